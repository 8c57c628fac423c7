"""Any server with OpenAI's embeddings interface."""

import contextlib
from collections.abc import Sequence

import msgspec

from pantheon_desktop.core.credentials import KeyringError, load_secret
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.query.embeddings.provider import Vectors, unit_rows

KEY_VARIABLE = "PANTHEON_EMBEDDINGS_KEY"
_TIMEOUT_SECONDS = 30


class _Row(msgspec.Struct):
    index: int
    embedding: list[float]


class _Answer(msgspec.Struct):
    data: list[_Row]


def key_name(url: str) -> str:
    """A key belongs to one address, so that changing the setting never sends it to another."""
    return f"embeddings {url.rstrip('/')}"


class Endpoint:
    def __init__(self, url: str, model: str) -> None:
        self._url = url.rstrip("/")
        self._model = model
        self._key = None
        with contextlib.suppress(KeyringError):  # A server on this machine may need none.
            self._key = load_secret(key_name(url), KEY_VARIABLE)

    def embed(self, texts: Sequence[str]) -> Vectors:
        import httpx2

        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        request = {"model": self._model, "input": list(texts)}
        try:
            response = httpx2.post(f"{self._url}/embeddings", json=request, headers=headers, timeout=_TIMEOUT_SECONDS)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise PantheonError(
                f"The embeddings endpoint {self._url} cannot be reached ({type(error).__name__})."
            ) from None
        if response.status_code in (401, 403):
            raise PantheonError(
                f"{self._url} {'refused the key' if self._key else 'needs a key'}.\n"
                f"Give one to `pantheon embeddings on --key`, or set {KEY_VARIABLE}."
            )
        if not response.is_success:
            raise PantheonError(f"{self._url} answered {response.status_code} for the model {self._model!r}.")
        try:
            rows = sorted(msgspec.json.decode(response.content, type=_Answer).data, key=lambda row: row.index)
            return unit_rows([row.embedding for row in rows]).reshape(len(texts), len(rows[0].embedding))
        except (ValueError, IndexError):
            raise PantheonError(f"{self._url} did not answer with one embedding for each text.") from None
