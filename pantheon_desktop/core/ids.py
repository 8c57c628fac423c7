"""Derives short, stable ids. Citations depend on the derivation, so it must never change."""

import hashlib

ID_LENGTH = 10
ID_PATTERN = f"[a-z2-7]{{{ID_LENGTH}}}"

_BASE32_DIGITS = "abcdefghijklmnopqrstuvwxyz234567"
_DIGIT_PAIRS = [high + low for high in _BASE32_DIGITS for low in _BASE32_DIGITS]
"""The two digits that spell each number of ten bits."""
_TEN_BITS = 0b11111_11111


def derive_id(*parts: str) -> str:
    """Return the first 50 bits of the parts' SHA-256, in lower-case base 32."""
    digest = hashlib.sha256("\0".join(parts).encode(errors="surrogatepass")).digest()
    bits = int.from_bytes(digest[:7]) >> 6  # Seven bytes are 56 bits.
    # This is a scan's commonest call, and `base64` is three times as slow.
    return (
        _DIGIT_PAIRS[bits >> 40]
        + _DIGIT_PAIRS[bits >> 30 & _TEN_BITS]
        + _DIGIT_PAIRS[bits >> 20 & _TEN_BITS]
        + _DIGIT_PAIRS[bits >> 10 & _TEN_BITS]
        + _DIGIT_PAIRS[bits & _TEN_BITS]
    )


USER_SPACE = derive_id("user")
"""Stands in for a space's id in the memories and skills that belong to the user, and so apply in every space."""
