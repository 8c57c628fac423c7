"""Gets embeddings from any server that has OpenAI's embeddings interface."""

import contextlib
from collections.abc import Sequence
from http import HTTPStatus

import msgspec

from pantheon_desktop.core.credentials import KeyringError, load_secret
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.query.embeddings.provider import Vectors, unit_rows

KEY_VARIABLE = "PANTHEON_EMBEDDINGS_KEY"

_TIMEOUT_SECONDS = 30


class _Embedding(msgspec.Struct):
    index: int
    """The place of the text in the request."""
    embedding: list[float]


class _ResponseBody(msgspec.Struct):
    data: list[_Embedding]


def keyring_name(url: str) -> str:
    """Return the name under which the keyring holds a server's key.

    A key belongs to one address, so that changing the setting never sends the key to another server.
    """
    return f"embeddings {url.rstrip('/')}"


class Endpoint:
    """A provider of embeddings that sends the texts to a server."""

    def __init__(self, url: str, model: str) -> None:
        self._url = url.rstrip("/")
        self._model = model
        self._key = None
        with contextlib.suppress(KeyringError):  # A server on this machine may need no key.
            self._key = load_secret(keyring_name(url), KEY_VARIABLE)

    def embed(self, texts: Sequence[str]) -> Vectors:
        body = self._request(texts)
        try:
            embeddings = msgspec.json.decode(body, type=_ResponseBody).data
            rows = [item.embedding for item in sorted(embeddings, key=lambda item: item.index)]
            return unit_rows(rows).reshape(len(texts), len(rows[0]))  # Fails unless there is a row for each text.
        except (ValueError, IndexError):
            raise PantheonError(f"{self._url} did not answer with one embedding for each text.") from None

    def _request(self, texts: Sequence[str]) -> bytes:
        """Send the texts, and return the body of a successful response."""
        import httpx2

        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        request = {"model": self._model, "input": list(texts)}
        try:
            response = httpx2.post(f"{self._url}/embeddings", json=request, headers=headers, timeout=_TIMEOUT_SECONDS)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            cause = type(error).__name__
            raise PantheonError(f"The embeddings endpoint {self._url} cannot be reached ({cause}).") from None

        if response.status_code in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            problem = "refused the key" if self._key else "needs a key"
            raise PantheonError(
                f"{self._url} {problem}.\nGive a key to `pantheon embeddings on --key`, or set {KEY_VARIABLE}."
            )
        if not response.is_success:
            raise PantheonError(f"{self._url} answered {response.status_code} for the model {self._model!r}.")
        return response.content
