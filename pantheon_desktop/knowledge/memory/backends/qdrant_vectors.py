"""Vectors in Qdrant: a server, or with `qdrant:///folder` its client's local mode."""

import contextlib
import os
import uuid
from collections.abc import Collection, Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

import filelock
from qdrant_client import QdrantClient, models

from pantheon_desktop.knowledge.memory.backends import TIMEOUT_SECONDS, web_address
from pantheon_desktop.query.embeddings.provider import Vectors

_PAGE = 5000


class QdrantVectors:
    """A collection needs its width, which only the first vectors give. So the maker has a collection of its own."""

    def __init__(self, url: str, prefix: str) -> None:
        self._name, self._label = f"{prefix}-memories", f"{prefix}-maker"
        self._folder, self._server = urlsplit(url).path, None
        if urlsplit(url).netloc:
            key = os.environ.get("PANTHEON_QDRANT_KEY") or None
            self._server = QdrantClient(
                url=web_address(url), api_key=key, timeout=TIMEOUT_SECONDS, check_compatibility=False
            )

    def maker(self) -> str:
        with self._client() as client:
            found = client.retrieve(self._label, [0]) if client.collection_exists(self._label) else []
            return str((found[0].payload or {})["maker"]) if found else ""

    def reset(self, maker: str) -> None:
        with self._client() as client:
            client.delete_collection(self._name)
            if not client.collection_exists(self._label):
                client.create_collection(self._label, vectors_config={})
            client.upsert(self._label, [models.PointStruct(id=0, vector={}, payload={"maker": maker})])

    def put(self, keys: Sequence[str], scopes: Sequence[str], vectors: Vectors) -> None:
        payloads: Any = [{"key": key, "scope": scope} for key, scope in zip(keys, scopes, strict=True)]
        with self._client() as client:
            if not client.collection_exists(self._name):
                shape = models.VectorParams(size=vectors.shape[1], distance=models.Distance.COSINE)
                client.create_collection(self._name, shape)
                if self._server:
                    client.create_payload_index(self._name, "scope", models.PayloadSchemaType.KEYWORD)
            client.upsert(self._name, models.Batch(ids=[*map(_id, keys)], vectors=vectors.tolist(), payloads=payloads))

    def remove(self, keys: Collection[str]) -> None:
        with self._client() as client:
            if keys and client.collection_exists(self._name):
                client.delete(self._name, models.PointIdsList(points=[*map(_id, keys)]))

    def keys(self) -> set[str]:
        found, offset = set(), None
        with self._client() as client:
            while client.collection_exists(self._name):
                points, offset = client.scroll(self._name, limit=_PAGE, offset=offset, with_payload=["key"])
                found |= {(point.payload or {})["key"] for point in points}
                if offset is None:
                    break
        return found

    def nearest(self, vector: Vectors, scopes: Collection[str] | None, limit: int) -> list[tuple[str, float]]:
        within = models.FieldCondition(key="scope", match=models.MatchAny(any=list(scopes or ())))
        condition = None if scopes is None else models.Filter(must=[within])
        with self._client() as client:
            if not client.collection_exists(self._name):
                return []
            found = client.query_points(self._name, vector.tolist(), query_filter=condition, limit=limit)
        return [((point.payload or {})["key"], point.score) for point in found.points]

    def close(self) -> None:
        if self._server:
            self._server.close()

    @contextlib.contextmanager
    def _client(self) -> Iterator[QdrantClient]:
        """Local mode admits one client at a time, so each call takes its turn and loads the folder anew."""
        if self._server:
            yield self._server
        else:
            with filelock.FileLock(f"{self._folder}.lock"), contextlib.closing(QdrantClient(path=self._folder)) as own:
                yield own


def _id(key: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_OID, key))
