"""The stores that a server stands behind. Each module imports its library only when a setting names it."""

import functools
import importlib.metadata
from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from pantheon_desktop.core.errors import PantheonError

VECTOR_STORES = "pantheon.vector_stores"
"""The entry points of other packages. Each is named after its URL's scheme."""
TIMEOUT_SECONDS = 3


class BackEnd(NamedTuple):
    label: str
    extra: str
    maker: str


_BUILT_IN = {
    "redis": BackEnd("Redis", "redis", "redis_short_term:RedisShortTerm"),
    "rediss": BackEnd("Redis", "redis", "redis_short_term:RedisShortTerm"),
    "kafka": BackEnd("Kafka", "kafka", "kafka_queue:KafkaQueue"),
    "chroma": BackEnd("Chroma", "chroma", "chroma_vectors:ChromaVectors"),
    "qdrant": BackEnd("Qdrant", "qdrant", "qdrant_vectors:QdrantVectors"),
}


def label_of(url: str) -> str:
    return _BUILT_IN[kind].label if (kind := _kind(url)) in _BUILT_IN else kind


def connect(url: str, prefix: str) -> Any:
    """`prefix` starts the name of all that it keeps on the server."""
    return _maker(_kind(url))(url, prefix)


def web_address(url: str) -> str:
    """`chroma://host` is plain HTTP, and `chroma+https://host` is not."""
    parts = urlsplit(url)
    return parts._replace(scheme=parts.scheme.partition("+")[2] or "http").geturl().rstrip("/")


def _kind(url: str) -> str:
    return url.partition("://")[0].partition("+")[0].lower()


@functools.cache
def _maker(kind: str) -> Callable[[str, str], Any]:
    if known := _BUILT_IN.get(kind):
        module, _, name = known.maker.partition(":")
        try:
            found: Callable[[str, str], Any] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
        except ImportError:
            raise PantheonError(f"Its library is missing. Install Pantheon with the extra [{known.extra}].") from None
    elif point := next(iter(importlib.metadata.entry_points(group=VECTOR_STORES, name=kind)), None):
        found = point.load()
    else:
        raise PantheonError(f"No installed package provides {kind}://.")
    return found
