"""Measures, cleans and shortens text, and formats numbers. Budgets count four bytes of UTF-8 as one token."""

import math
import re
import unicodedata

BYTES_PER_TOKEN = 4
ELLIPSIS = "…"
CUT_MARK = "[…]"
"""Stands where whole sentences or list items are left out of a quotation."""

_MIN_SHARE_KEPT = 0.8  # To end at a word, `clip` gives up less than a fifth of the text that fits.
_CHARACTERS_READ_PER_BYTE = 20  # `one_line` reads only the start of a huge text, with room for runs of white space.

_KILOBYTE = 1000
_MEGABYTE = 1000**2
_GIGABYTE = 1000**3

_CONTROLS = re.compile(
    r"\x1b\[[0-9;?]*[ -/]*[@-~]"  # A terminal's escape sequence.
    r"|[\x00-\x08\x0b-\x1f\x7f-\x9f"  # Control characters, except the tab and the line feed.
    r"\u202a-\u202e\u2066-\u2069]"  # Marks that change the direction of the text after them.
)
# Characters that are drawn as nothing, beyond Unicode's format characters: fillers, variation selectors and tags.
_BLANK_CHARACTER = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u2800\u3164\ufe00-\ufe0f\uffa0\ufff0-\ufff8\U000e0000-\U000e0fff]"
)


def size_in_bytes(text: str) -> int:
    """Return the length of a text in bytes of UTF-8."""
    return len(text.encode())


def count_tokens(text: str) -> int:
    """Return how many tokens a text counts as in a budget."""
    return math.ceil(size_in_bytes(text) / BYTES_PER_TOKEN)


def replace_surrogates(text: str) -> str:
    """Replace each lone surrogate with a question mark, so that the text can be encoded as UTF-8.

    Python puts lone surrogates in paths and arguments that are not valid UTF-8, and JSON can spell them too.
    """
    return text.encode(errors="replace").decode()


def printable(text: str) -> str:
    """Remove escape sequences and control characters, so that archived text cannot steer a terminal."""
    return _CONTROLS.sub("", text)


def visible(text: str) -> str:
    """Remove control characters and invisible characters, so that a model reads no more than a person can see."""
    return "".join(character for character in printable(text) if not _is_invisible(character))


def _is_invisible(character: str) -> bool:
    is_format_character = unicodedata.category(character) == "Cf"
    return is_format_character or bool(_BLANK_CHARACTER.match(character))


def clip(text: str, limit: int) -> str:
    """Shorten a text to at most `limit` bytes.

    A shortened text ends in an ellipsis, which follows a whole word if a word ends nearby.
    """
    encoded = text[: limit + 1].encode()
    if len(encoded) <= limit:
        return text

    room = max(0, limit - size_in_bytes(ELLIPSIS))
    kept = encoded[:room].decode(errors="ignore")  # The cut may fall inside a character.
    last_space = kept.rfind(" ")
    if last_space > _MIN_SHARE_KEPT * len(kept):
        kept = kept[:last_space]
    return kept.rstrip() + ELLIPSIS


def one_line(text: str, limit: int) -> str:
    """Return the start of a text as one printable line of at most `limit` bytes."""
    start = text[: limit * _CHARACTERS_READ_PER_BYTE]
    words = printable(start).split()
    return clip(" ".join(words), limit)


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, such as "1 turn" or "1,200 turns". The plural must be regular."""
    ending = "" if number == 1 else "s"
    return f"{number:,} {noun}{ending}"


def short_size(byte_count: int) -> str:
    """Format a number of bytes as file managers do: 12 KB, 3.4 MB, 56 MB."""
    for unit_bytes, unit_name in ((_GIGABYTE, "GB"), (_MEGABYTE, "MB")):
        if byte_count >= unit_bytes:
            amount = byte_count / unit_bytes
            decimals = 1 if amount < 10 else 0
            return f"{amount:.{decimals}f} {unit_name}"
    return f"{byte_count / _KILOBYTE:.0f} KB"


def short_number(number: int) -> str:
    """Format a count of tokens as people say it: 950, 84k, 1M, 1.2M."""
    if number < 1000:
        return str(number)
    thousands = round(number / 1000)
    if thousands < 1000:
        return f"{thousands}k"
    millions = round(number / 1_000_000, 1)
    return f"{millions:g}M"
