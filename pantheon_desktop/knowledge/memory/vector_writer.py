"""Embeds long-term memories, and writes their vectors to the vector store."""

import logging

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Memory
from pantheon_desktop.knowledge.memory.store_set import StoreSet
from pantheon_desktop.knowledge.memory.vectors import Embedder
from pantheon_desktop.storage.archive import Archive, Progress
from pantheon_desktop.storage.index.memories import vector_key

_MEMORIES_PER_REQUEST = 256
_HARMLESS_TEXT = "Is it the text?"
"""A text that any working model embeds. It tells a model that refuses some text from a model that is down."""

_log = logging.getLogger(__name__)


class VectorWriter:
    """Embeds long-term memories and stores their vectors, during one run of consolidation."""

    def __init__(self, archive: Archive, stores: StoreSet, embedder: Embedder) -> None:
        self._archive = archive
        self._vectors = stores.vectors
        self._metrics = stores.metrics
        self._embedder = embedder
        self._embedded_keys: set[str] = set()
        self.embedded_count = 0

    def reset_if_embedder_changed(self) -> bool:
        """Empty the vector store unless this embedder made its vectors, and return whether it was emptied."""
        if self._vectors.maker() == self._embedder.name:
            return False
        self._vectors.reset(self._embedder.name)
        self._metrics.clear_refusals()
        return True

    def try_to_embed(self, memory_ids: list[str]) -> bool:
        """Embed some memories. Return False if a failure, or a store that needs a reset, leaves them to a sweep."""
        try:
            if self._vectors.maker() != self._embedder.name:
                return False
            self._embed(memory_ids)
        except PantheonError as error:
            _log.warning("Nothing was embedded: %s", error)
            return False
        return True

    def embed_all(self, memory_ids: list[str], progress: Progress) -> None:
        """Embed any number of memories, a request at a time."""
        total = len(memory_ids)
        for start in range(0, total, _MEMORIES_PER_REQUEST):
            end = min(start + _MEMORIES_PER_REQUEST, total)
            self._embed(memory_ids[start:end])
            progress(end, total)

    def embeddable(self, memory_ids: list[str]) -> list[Memory]:
        """Return, in the order of their ids, the memories that are long-term and may be sent to the model."""
        withheld_spaces = self._embedder.withheld_spaces() if memory_ids else set()
        with self._archive.reading() as reader:
            long_term = {stored.memory.id: stored.memory for stored in reader.memories.long_term_among(memory_ids)}
        memories = [long_term[memory_id] for memory_id in dict.fromkeys(memory_ids) if memory_id in long_term]
        return [memory for memory in memories if memory.space not in withheld_spaces]

    def _embed(self, memory_ids: list[str]) -> None:
        """Embed the embeddable memories among these, except for those that this run has embedded already."""
        memories = [memory for memory in self.embeddable(memory_ids) if vector_key(memory) not in self._embedded_keys]
        if memories:
            self._embed_batch(memories)

    def _embed_batch(self, memories: list[Memory]) -> None:
        """Embed memories in one request. A text that the model refuses is found by halving, and is set aside."""
        try:
            vectors = self._embedder.provider.embed([memory.text for memory in memories])
        except PantheonError as error:
            self._embedder.provider.embed([_HARMLESS_TEXT])  # This raises too if no text is to blame.
            if len(memories) == 1:
                _log.warning("Memory %s could not be embedded: %s", memories[0].id, error)
                self._metrics.record_refusal(vector_key(memories[0]))
            else:
                middle = len(memories) // 2
                self._embed_batch(memories[:middle])
                self._embed_batch(memories[middle:])
            return

        keys = [vector_key(memory) for memory in memories]
        self._vectors.put(keys, [memory.space for memory in memories], vectors)
        self._embedded_keys.update(keys)
        self.embedded_count += len(memories)
