"""Short, stable identifiers. Citations depend on this derivation, so it must never change."""

import hashlib

ID_LENGTH = 10
ID_PATTERN = f"[a-z2-7]{{{ID_LENGTH}}}"
_DIGITS = "abcdefghijklmnopqrstuvwxyz234567"
_PAIRS = [high + low for high in _DIGITS for low in _DIGITS]


def derive_id(*parts: str) -> str:
    """The first 50 bits of the parts' SHA-256, in lower-case base 32."""
    digest = hashlib.sha256("\0".join(parts).encode(errors="surrogatepass")).digest()
    bits = int.from_bytes(digest[:7]) >> 6  # This is a scan's commonest call, and `base64` is three times as slow.
    first = _PAIRS[bits >> 40] + _PAIRS[bits >> 30 & 1023] + _PAIRS[bits >> 20 & 1023]
    return first + _PAIRS[bits >> 10 & 1023] + _PAIRS[bits & 1023]


USER_SPACE = derive_id("user")
"""In the place of a space's id, for the memories and skills that are the user's in every space."""
