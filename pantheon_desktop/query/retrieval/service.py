"""Answers questions, with learned embeddings where the user has turned them on and they work."""

import contextlib
from datetime import datetime

from pantheon_desktop.core.credentials import store_secret
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.settings import Embeddings, Settings
from pantheon_desktop.core.text import one_line
from pantheon_desktop.masking import Masker
from pantheon_desktop.projects.outgoing_gate import OutgoingGate
from pantheon_desktop.query.embeddings import local
from pantheon_desktop.query.embeddings.endpoint import KEY_VARIABLE, Endpoint, key_name
from pantheon_desktop.query.embeddings.provider import Provider
from pantheon_desktop.query.embeddings.store import PassageVectors
from pantheon_desktop.query.embeddings.worker import ModelProcess
from pantheon_desktop.query.retrieval import semantic
from pantheon_desktop.query.retrieval.retriever import Evidence, Retriever
from pantheon_desktop.storage.archive import Archive, Progress, Reader


class Retrieval:
    def __init__(self, archive: Archive, locations: Locations) -> None:
        self._archive = archive
        self._locations = locations
        self._processes: dict[str, ModelProcess] = {}

    def answer(self, reader: Reader, question: str, space: str | None, budget: int, settings: Settings) -> Evidence:
        now = datetime.now().astimezone()
        note = ""
        if settings.embeddings.enabled and settings.retrieval.vectors:
            try:
                if space:  # The question is about that space, and may quote it.
                    members = reader.catalog.members(space)
                    OutgoingGate(reader, settings.exclude).refuse_if_kept_from(settings.embeddings.url, *members)
                with self._store(settings.embeddings) as store:
                    if (centre := store.centre()) is not None:
                        [vector] = self.for_questions(settings.embeddings).embed([Masker(settings.mask).mask(question)])
                        if len(vector) != len(centre):
                            raise PantheonError("The model behind this name has changed.")
                        nearby = semantic.SemanticSearch(reader, store, centre, vector, space)
                        return Retriever(reader, settings.retrieval, space, nearby).retrieve(question, budget, now)
            except PantheonError as error:
                note = f" Embeddings were not used: {one_line(str(error), 160)}"
        return Retriever(reader, settings.retrieval, space).retrieve(question, budget, now, note)

    def prepare(self, chosen: Embeddings, key: str | None) -> None:
        """Fetch the model or save the key, and prove that it works."""
        if not chosen.url:
            local.fetch(chosen.model, self._locations.models)
        elif key:
            store_secret(key_name(chosen.url), key, KEY_VARIABLE)
        self._in_this_process(chosen).embed(["A test."])

    def embed_new(self, settings: Settings, progress: Progress) -> int:
        """Returns how many turns. It can take long, but holds up no writer, and what is done stays done."""
        chosen = settings.embeddings
        with self._archive.lock("embed"), self._store(chosen) as store:
            with self._archive.reading() as reader:
                kept = OutgoingGate(reader, settings.exclude).kept_from(chosen.url)
                turns = [turn for turn in semantic.unembedded(reader, store) if turn.session not in kept]
                if turns:
                    semantic.embed(reader, store, self._in_this_process(chosen), turns, progress)
            return len(turns)

    def kept_from_the_model(self, settings: Settings) -> set[str]:
        """Return the spaces and sessions of which the embedding model is sent nothing."""
        with self._archive.reading() as reader:
            return OutgoingGate(reader, settings.exclude).kept_from(settings.embeddings.url)

    def close(self) -> None:
        for process in self._processes.values():
            process.close()

    def _store(self, chosen: Embeddings) -> contextlib.AbstractContextManager[PassageVectors]:
        return PassageVectors.open(self._locations.vectors, f"{semantic.LAYOUT} {chosen.url} {chosen.model}")

    def _in_this_process(self, chosen: Embeddings) -> Provider:
        if chosen.url:
            return Endpoint(chosen.url, chosen.model)
        return local.LocalModel(local.folder_of(chosen.model, self._locations.models))

    def for_questions(self, chosen: Embeddings) -> Provider:
        if chosen.url:
            return Endpoint(chosen.url, chosen.model)
        return self._processes.setdefault(
            chosen.model, ModelProcess(local.folder_of(chosen.model, self._locations.models))
        )
