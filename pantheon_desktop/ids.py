"""Short, stable identifiers. Citations depend on this derivation, so it must never change."""

import base64
import hashlib

ID_LENGTH = 10
ID_PATTERN = f"[a-z2-7]{{{ID_LENGTH}}}"


def derive_id(*parts: str) -> str:
    """The first 50 bits of the parts' SHA-256, in lower-case base 32."""
    digest = hashlib.sha256("\0".join(parts).encode(errors="surrogatepass")).digest()
    return base64.b32encode(digest[:10]).decode()[:ID_LENGTH].lower()


USER_SPACE = derive_id("user")
"""In the place of a space's id, for the memories and skills that are the user's in every space."""


def citation(session_id: str, turn_id: str) -> str:
    return f"{session_id}#{turn_id}"
