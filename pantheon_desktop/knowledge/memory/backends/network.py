"""Holds what the back ends share about reaching their servers."""

from urllib.parse import urlsplit

TIMEOUT_SECONDS = 3


def http_url(url: str) -> str:
    """Return the HTTP address of a store: `chroma://host` is plain HTTP, and `chroma+https://host` is HTTPS."""
    parts = urlsplit(url)
    _, _, transport = parts.scheme.partition("+")
    return parts._replace(scheme=transport or "http").geturl().rstrip("/")
