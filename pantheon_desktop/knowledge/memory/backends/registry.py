"""Connects to the store that a setting's URL names.

A back end's library is imported only when a setting names that back end. In each function, `prefix` starts the name of
everything that the store keeps on its server.
"""

import importlib.metadata

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.extras import require_extra
from pantheon_desktop.knowledge.memory.protocols import JobQueue, ShortTermStore, VectorStore

_VECTOR_STORE_ENTRY_POINTS = "pantheon.vector_stores"
"""The group in which other packages declare vector stores. Each entry point is named after its URL's scheme."""
_LABELS = {"redis": "Redis", "rediss": "Redis", "kafka": "Kafka", "chroma": "Chroma", "qdrant": "Qdrant"}


def server_label(url: str) -> str:
    """Return the name that messages use for a URL's server. It has nothing of the address."""
    scheme = _base_scheme(url)
    return _LABELS.get(scheme, scheme)


def connect_short_term(url: str, prefix: str) -> ShortTermStore:
    """Return the short-term store at a URL. The settings allow only Redis."""
    require_extra("redis", "Using Redis", "redis")
    from pantheon_desktop.knowledge.memory.backends.redis_short_term import RedisShortTerm

    return RedisShortTerm(url, prefix)


def connect_queue(url: str, prefix: str) -> JobQueue:
    """Return the job queue at a URL. The settings allow only Kafka."""
    require_extra("kafka", "Using Kafka", "confluent_kafka")
    from pantheon_desktop.knowledge.memory.backends.kafka_queue import KafkaQueue

    return KafkaQueue(url, prefix)


def connect_vectors(url: str, prefix: str) -> VectorStore:
    """Return the vector store at a URL: Chroma, Qdrant, or a store that another package provides."""
    scheme = _base_scheme(url)
    if scheme == "chroma":
        from pantheon_desktop.knowledge.memory.backends.chroma_vectors import ChromaVectors

        return ChromaVectors(url, prefix)

    if scheme == "qdrant":
        require_extra("qdrant", "Using Qdrant", "qdrant_client")
        from pantheon_desktop.knowledge.memory.backends.qdrant_vectors import QdrantVectors

        return QdrantVectors(url, prefix)

    entry_points = list(importlib.metadata.entry_points(group=_VECTOR_STORE_ENTRY_POINTS, name=scheme))
    if not entry_points:
        raise PantheonError(f"No installed package provides {scheme}://.")
    store_class = entry_points[0].load()
    store: VectorStore = store_class(url, prefix)
    return store


def _base_scheme(url: str) -> str:
    """Return a URL's scheme without its transport, such as `chroma` for `chroma+https://host`."""
    scheme, _, _ = url.partition("://")
    return scheme.partition("+")[0].lower()
