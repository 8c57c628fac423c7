"""Stores vectors in a Chroma server. The HTTP API is used directly, because Chroma's Python client has no time-out."""

import os
from collections.abc import Collection, Sequence
from typing import Any

import httpx2

from pantheon_desktop.knowledge.memory.backends.network import TIMEOUT_SECONDS, http_url
from pantheon_desktop.query.embeddings.provider import Vectors

_KEYS_PER_PAGE = 5000
_BULK_TIMEOUT_SECONDS = 10 * TIMEOUT_SECONDS
"""An agent waits only for a query, so the other actions may take longer."""


class ChromaVectors:
    """A `VectorStore` in one Chroma collection. The URL's path may name a tenant and a database."""

    def __init__(self, url: str, prefix: str) -> None:
        address = httpx2.URL(http_url(url))
        tenant, _, database = address.path.strip("/").partition("/")
        path = f"/api/v2/tenants/{tenant or 'default_tenant'}/databases/{database or 'default_database'}/"
        key = os.environ.get("PANTHEON_CHROMA_KEY")
        self._http = httpx2.Client(
            base_url=address.copy_with(path=path),
            headers={"x-chroma-token": key} if key else {},
            timeout=httpx2.Timeout(TIMEOUT_SECONDS),
            trust_env=False,
        )
        self._collection_name = f"{prefix}-memories"

    def maker(self) -> str:
        collection = self._get_collection()
        return str(collection["metadata"]["maker"]) if collection else ""

    def reset(self, maker: str) -> None:
        if self._get_collection():
            self._http.delete(f"collections/{self._collection_name}").raise_for_status()
        collection = {
            "name": self._collection_name,
            "metadata": {"maker": maker},
            "configuration": {"hnsw": {"space": "cosine"}},
        }
        self._http.post("collections", json=collection).raise_for_status()

    def put(self, keys: Sequence[str], scopes: Sequence[str], vectors: Vectors) -> None:
        metadatas = [{"scope": scope} for scope in scopes]
        self._post("upsert", {"ids": keys, "metadatas": metadatas, "embeddings": vectors.tolist()})

    def remove(self, keys: Collection[str]) -> None:
        ids = list(keys)
        for start in range(0, len(ids), _KEYS_PER_PAGE):
            self._post("delete", {"ids": ids[start : start + _KEYS_PER_PAGE]})

    def keys(self) -> set[str]:
        ids: list[str] = []
        while True:
            page = self._post("get", {"include": [], "limit": _KEYS_PER_PAGE, "offset": len(ids)})
            if not page.get("ids"):
                return set(ids)
            ids += page["ids"]

    def nearest(self, vector: Vectors, scopes: Collection[str] | None, limit: int) -> list[tuple[str, float]]:
        where = None
        if scopes is not None:
            # Chroma refuses an empty list, and no vector has an empty scope.
            where = {"scope": {"$in": list(scopes) or [""]}}
        query = {"query_embeddings": [vector.tolist()], "where": where, "n_results": limit, "include": ["distances"]}

        result = self._post("query", query, TIMEOUT_SECONDS)
        if not result:
            return []
        return [(key, 1 - distance) for key, distance in zip(result["ids"][0], result["distances"][0], strict=True)]

    def close(self) -> None:
        self._http.close()

    def _get_collection(self) -> Any:
        """Return Chroma's description of the collection, or None if there is no collection."""
        response = self._http.get(f"collections/{self._collection_name}")
        if response.status_code == httpx2.codes.NOT_FOUND:
            return None
        return response.raise_for_status().json()

    def _post(self, action: str, body: dict[str, Any], timeout_seconds: float = _BULK_TIMEOUT_SECONDS) -> Any:
        """Run an action on the collection, and return the result, or {} if there is no collection.

        The collection's id is looked up each time, because a reset in another process changes the id.
        """
        collection = self._get_collection()
        if not collection:
            return {}
        response = self._http.post(f"collections/{collection['id']}/{action}", json=body, timeout=timeout_seconds)
        return response.raise_for_status().json()
