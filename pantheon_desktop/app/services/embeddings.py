"""Turns embeddings on and off, and embeds new turns."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.settings import DEFAULT_EMBEDDING_MODEL, Settings, SettingsFile, Value
from pantheon_desktop.storage.archive import Progress
from pantheon_desktop.storage.archive.repair import retry_after_index_rebuild

if TYPE_CHECKING:
    from pantheon_desktop.knowledge.memory.vectors import Embedder
    from pantheon_desktop.query.retrieval.service import RetrievalService


class EmbeddingService:
    """Manages the embedding model that the settings name. It loads numpy only when a model is used."""

    def __init__(self, settings_file: SettingsFile, retrieval: Callable[[], "RetrievalService"]) -> None:
        self._settings_file = settings_file
        self._retrieval = retrieval

    def enable(self, model: str | None, *, url: str, key: str | None) -> None:
        """Try a local model or an endpoint, and save it in the settings if it works."""
        if url and not model:
            raise PantheonError("Name the endpoint's model too, such as text-embedding-3-small.")
        if model and not url and Path(model).is_dir():
            model = str(Path(model).absolute())
        values: dict[str, Value] = {"enabled": True, "model": model or DEFAULT_EMBEDDING_MODEL, "url": url}

        _, new_settings = self._settings_file.with_values("embeddings", values)
        self._retrieval().set_up_embeddings(new_settings.embeddings, key)
        self._settings_file.save("embeddings", values)

    def disable(self) -> None:
        """Turn embeddings off in the settings."""
        self._settings_file.save("embeddings", {"enabled": False})

    @retry_after_index_rebuild
    def embed_new(self, progress: Progress) -> int:
        """Embed the spoken turns that have no embedding yet, and return how many there were."""
        settings = self._settings_file.load()
        if not settings.embeddings.enabled:
            return 0
        return self._retrieval().embed_new_turns(settings, progress)

    def memory_embedder(self, settings: Settings) -> "Embedder":
        """Return what embeds memories under these settings: their model, or else the embedder that needs no model."""
        from pantheon_desktop.knowledge.memory.vectors import MODEL_FREE_EMBEDDER, Embedder

        embeddings = settings.embeddings
        if not embeddings.enabled:
            return MODEL_FREE_EMBEDDER
        retrieval = self._retrieval()
        return Embedder(
            f"{embeddings.url} {embeddings.model}",
            retrieval.provider_for_questions(embeddings),
            lambda: retrieval.withheld_from_embedding(settings),
        )
