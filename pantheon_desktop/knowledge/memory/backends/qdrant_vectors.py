"""Stores vectors in Qdrant: in a server, or with `qdrant:///folder` in the local mode of its client."""

import contextlib
import os
import uuid
from collections.abc import Collection, Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

import filelock
from qdrant_client import QdrantClient, models

from pantheon_desktop.knowledge.memory.backends.network import TIMEOUT_SECONDS, http_url
from pantheon_desktop.query.embeddings.provider import Vectors

_POINTS_PER_PAGE = 5000
_MAKER_POINT_ID = 0


class QdrantVectors:
    """A `VectorStore` in two Qdrant collections.

    The collection of vectors cannot be created until the first vectors give their width. The embedder's name is
    recorded before that, so it has a collection of its own.
    """

    def __init__(self, url: str, prefix: str) -> None:
        self._vector_collection = f"{prefix}-memories"
        self._maker_collection = f"{prefix}-maker"
        address = urlsplit(url)
        self._folder = address.path
        self._server: QdrantClient | None = None
        if address.netloc:
            self._server = QdrantClient(
                url=http_url(url),
                api_key=os.environ.get("PANTHEON_QDRANT_KEY") or None,
                timeout=TIMEOUT_SECONDS,
                check_compatibility=False,
            )

    def maker(self) -> str:
        with self._client() as client:
            if not client.collection_exists(self._maker_collection):
                return ""
            points = client.retrieve(self._maker_collection, [_MAKER_POINT_ID])
        return _payload_field(points[0], "maker") if points else ""

    def reset(self, maker: str) -> None:
        point = models.PointStruct(id=_MAKER_POINT_ID, vector={}, payload={"maker": maker})
        with self._client() as client:
            client.delete_collection(self._vector_collection)
            if not client.collection_exists(self._maker_collection):
                client.create_collection(self._maker_collection, vectors_config={})
            client.upsert(self._maker_collection, [point])

    def put(self, keys: Sequence[str], scopes: Sequence[str], vectors: Vectors) -> None:
        payloads: Any = [{"key": key, "scope": scope} for key, scope in zip(keys, scopes, strict=True)]
        batch = models.Batch(ids=[_point_id(key) for key in keys], vectors=vectors.tolist(), payloads=payloads)
        with self._client() as client:
            if not client.collection_exists(self._vector_collection):
                self._create_vector_collection(client, width=vectors.shape[1])
            client.upsert(self._vector_collection, batch)

    def remove(self, keys: Collection[str]) -> None:
        with self._client() as client:
            if keys and client.collection_exists(self._vector_collection):
                client.delete(self._vector_collection, models.PointIdsList(points=[_point_id(key) for key in keys]))

    def keys(self) -> set[str]:
        keys: set[str] = set()
        offset = None
        with self._client() as client:
            while client.collection_exists(self._vector_collection):
                points, offset = client.scroll(
                    self._vector_collection, limit=_POINTS_PER_PAGE, offset=offset, with_payload=["key"]
                )
                keys.update(_payload_field(point, "key") for point in points)
                if offset is None:
                    break
        return keys

    def nearest(self, vector: Vectors, scopes: Collection[str] | None, limit: int) -> list[tuple[str, float]]:
        scope_filter = None
        if scopes is not None:
            in_scopes = models.FieldCondition(key="scope", match=models.MatchAny(any=list(scopes)))
            scope_filter = models.Filter(must=[in_scopes])

        with self._client() as client:
            if not client.collection_exists(self._vector_collection):
                return []
            result = client.query_points(
                self._vector_collection, vector.tolist(), query_filter=scope_filter, limit=limit
            )
        return [(_payload_field(point, "key"), point.score) for point in result.points]

    def close(self) -> None:
        if self._server:
            self._server.close()

    def _create_vector_collection(self, client: QdrantClient, width: int) -> None:
        parameters = models.VectorParams(size=width, distance=models.Distance.COSINE)
        client.create_collection(self._vector_collection, parameters)
        if self._server:  # Local mode has no payload indexes.
            client.create_payload_index(self._vector_collection, "scope", models.PayloadSchemaType.KEYWORD)

    @contextlib.contextmanager
    def _client(self) -> Iterator[QdrantClient]:
        """Yield a client. Local mode admits one client at a time, so there each call locks and loads the folder."""
        if self._server:
            yield self._server
            return
        with filelock.FileLock(f"{self._folder}.lock"), contextlib.closing(QdrantClient(path=self._folder)) as client:
            yield client


def _point_id(key: str) -> str:
    """Return the UUID that stands for a key, since Qdrant's ids are UUIDs or numbers."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, key))


def _payload_field(point: models.Record | models.ScoredPoint, name: str) -> str:
    payload = point.payload or {}
    return str(payload[name])
