"""Answers questions, and keeps the archive's embeddings up to date where the user has turned them on."""

import contextlib
from datetime import datetime

from pantheon_desktop.core.credentials import store_secret
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.settings import EmbeddingSettings, Settings
from pantheon_desktop.core.text import one_line
from pantheon_desktop.masking import Masker
from pantheon_desktop.projects.outgoing_gate import OutgoingGate
from pantheon_desktop.query.embeddings import local
from pantheon_desktop.query.embeddings.endpoint import KEY_VARIABLE, Endpoint, keyring_name
from pantheon_desktop.query.embeddings.provider import Provider
from pantheon_desktop.query.embeddings.store import PassageVectors
from pantheon_desktop.query.embeddings.worker import ModelProcess
from pantheon_desktop.query.retrieval import semantic
from pantheon_desktop.query.retrieval.retriever import Evidence, Retriever
from pantheon_desktop.storage.archive import Archive, Progress, Reader

_ERROR_NOTE_BYTES = 160


class RetrievalService:
    """Retrieves evidence from an archive, and owns the processes in which local embedding models run."""

    def __init__(self, archive: Archive, locations: Locations) -> None:
        self._archive = archive
        self._locations = locations
        self._model_processes: dict[str, ModelProcess] = {}

    def answer(self, reader: Reader, question: str, space: str | None, budget: int, settings: Settings) -> Evidence:
        """Return the evidence for a question, within a budget of tokens.

        If embeddings are on and fail, the evidence is found without them, and its text says why.
        """
        now = datetime.now().astimezone()
        note = ""
        if settings.embeddings.enabled and settings.retrieval.vectors:
            try:
                _refuse_if_private(reader, space, settings)
                with self._open_store(settings.embeddings) as store:
                    if search := self._semantic_search(reader, store, question, space, settings):
                        return Retriever(reader, settings.retrieval, space, search).retrieve(question, budget, now)
            except PantheonError as error:
                note = f" Embeddings were not used: {one_line(str(error), _ERROR_NOTE_BYTES)}"
        return Retriever(reader, settings.retrieval, space).retrieve(question, budget, now, note)

    def set_up_embeddings(self, embeddings: EmbeddingSettings, key: str | None) -> None:
        """Download the local model or save the endpoint's key, and check that a text can be embedded."""
        if not embeddings.url:
            local.download_model(embeddings.model, self._locations.models)
        elif key:
            store_secret(keyring_name(embeddings.url), key, KEY_VARIABLE)
        self._provider_in_this_process(embeddings).embed(["A test."])

    def embed_new_turns(self, settings: Settings, progress: Progress) -> int:
        """Embed the turns that have no vectors yet, and return how many there were.

        This can take long, but it holds up no writer, and an interrupted run keeps what it has done.
        """
        embeddings = settings.embeddings
        with self._archive.lock("embed"), self._open_store(embeddings) as store, self._archive.reading() as reader:
            withheld = OutgoingGate(reader, settings.capture.exclude).kept_from(embeddings.url)
            turns = [turn for turn in semantic.unembedded_turns(reader, store) if turn.session not in withheld]
            if turns:
                semantic.embed_turns(reader, store, self._provider_in_this_process(embeddings), turns, progress)
        return len(turns)

    def withheld_from_embedding(self, settings: Settings) -> set[str]:
        """Return the spaces and sessions of which the embedding model is sent nothing."""
        with self._archive.reading() as reader:
            return OutgoingGate(reader, settings.capture.exclude).kept_from(settings.embeddings.url)

    def provider_for_questions(self, embeddings: EmbeddingSettings) -> Provider:
        """Return a provider for a few short texts. A local model runs in a child process, which exits when idle."""
        if embeddings.url:
            return Endpoint(embeddings.url, embeddings.model)
        folder = local.model_folder(embeddings.model, self._locations.models)
        return self._model_processes.setdefault(embeddings.model, ModelProcess(folder))

    def close(self) -> None:
        """Stop the processes of the local models."""
        for process in self._model_processes.values():
            process.close()

    def _semantic_search(
        self, reader: Reader, store: PassageVectors, question: str, space: str | None, settings: Settings
    ) -> semantic.SemanticSearch | None:
        """Embed the masked question and compare it with the store. Return None if nothing is embedded yet."""
        centre = store.centre()
        if centre is None:
            return None
        masked_question = Masker(settings.capture.mask).mask(question)
        [vector] = self.provider_for_questions(settings.embeddings).embed([masked_question])
        if len(vector) != len(centre):
            raise PantheonError("The embedding model has changed, and its vectors no longer fit the stored ones.")
        return semantic.SemanticSearch(reader, store, centre, vector, space)

    def _open_store(self, embeddings: EmbeddingSettings) -> contextlib.AbstractContextManager[PassageVectors]:
        """Open the stored vectors. Any that were made with another model or layout are dropped."""
        embedder_name = f"{semantic.LAYOUT} {embeddings.url} {embeddings.model}"
        return PassageVectors.open(self._locations.vectors, embedder_name)

    def _provider_in_this_process(self, embeddings: EmbeddingSettings) -> Provider:
        if embeddings.url:
            return Endpoint(embeddings.url, embeddings.model)
        return local.LocalModel(local.model_folder(embeddings.model, self._locations.models))


def _refuse_if_private(reader: Reader, space: str | None, settings: Settings) -> None:
    """Raise PantheonError if the space is kept from the embedding model. A question about a space may quote it."""
    if space:
        members = reader.spaces.members(space)
        with reader.archive.unscoped.reading() as unscoped:  # A paired caller's own view lacks what is kept from it.
            OutgoingGate(unscoped, settings.capture.exclude).refuse_if_kept_from(settings.embeddings.url, *members)
