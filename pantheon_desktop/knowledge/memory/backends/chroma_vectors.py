"""Vectors in a Chroma server. Its HTTP API is used directly, as its Python client has no time-out."""

import os
from collections.abc import Collection, Sequence
from typing import Any

import httpx2

from pantheon_desktop.knowledge.memory.backends import TIMEOUT_SECONDS, web_address
from pantheon_desktop.query.embeddings.provider import Vectors

_PAGE = 5000


class ChromaVectors:
    def __init__(self, url: str, prefix: str) -> None:
        address = httpx2.URL(web_address(url))
        tenant, _, database = address.path.strip("/").partition("/")
        path = f"/api/v2/tenants/{tenant or 'default_tenant'}/databases/{database or 'default_database'}/"
        key = os.environ.get("PANTHEON_CHROMA_KEY")
        self._web = httpx2.Client(
            base_url=address.copy_with(path=path),
            headers={"x-chroma-token": key} if key else {},
            timeout=httpx2.Timeout(TIMEOUT_SECONDS),
            trust_env=False,
        )
        self._name = f"{prefix}-memories"

    def maker(self) -> str:
        return str(found["metadata"]["maker"]) if (found := self._collection()) else ""

    def reset(self, maker: str) -> None:
        if self._collection():
            self._web.delete(f"collections/{self._name}").raise_for_status()
        options = {"name": self._name, "metadata": {"maker": maker}, "configuration": {"hnsw": {"space": "cosine"}}}
        self._web.post("collections", json=options).raise_for_status()

    def put(self, keys: Sequence[str], scopes: Sequence[str], vectors: Vectors) -> None:
        self._post("upsert", ids=keys, metadatas=[{"scope": one} for one in scopes], embeddings=vectors.tolist())

    def remove(self, keys: Collection[str]) -> None:
        names = list(keys)
        for start in range(0, len(names), _PAGE):
            self._post("delete", ids=names[start : start + _PAGE])

    def keys(self) -> set[str]:
        found: list[str] = []
        while page := self._post("get", include=[], limit=_PAGE, offset=len(found)).get("ids"):
            found += page
        return set(found)

    def nearest(self, vector: Vectors, scopes: Collection[str] | None, limit: int) -> list[tuple[str, float]]:
        where = None if scopes is None else {"scope": {"$in": list(scopes) or [""]}}
        found = self._post(
            "query", query_embeddings=[vector.tolist()], where=where, n_results=limit, include=["distances"]
        )
        pairs = zip(found["ids"][0], found["distances"][0], strict=True) if found else ()
        return [(key, 1 - distance) for key, distance in pairs]

    def close(self) -> None:
        self._web.close()

    def _collection(self) -> Any:
        response = self._web.get(f"collections/{self._name}")
        return None if response.status_code == httpx2.codes.NOT_FOUND else response.raise_for_status().json()

    def _post(self, action: str, **body: Any) -> Any:
        """By the collection's id, which another process's reset changes."""
        if not (collection := self._collection()):
            return {}
        seconds = TIMEOUT_SECONDS * (1 if action == "query" else 10)  # No agent waits for the others.
        response = self._web.post(f"collections/{collection['id']}/{action}", json=body, timeout=seconds)
        return response.raise_for_status().json()
