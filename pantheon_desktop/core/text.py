"""Measures and shortens text. Budgets count four bytes of UTF-8 as one token."""

import re
import unicodedata

BYTES_PER_TOKEN = 4
ELLIPSIS = "…"
CUT_MARK = "[…]"
"""Stands where whole sentences or list items are left out of a quotation."""
# Terminal escape sequences, other control characters, and the marks that reverse the direction of what follows.
_CONTROLS = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def size(text: str) -> int:
    return len(text.encode())


def tokens(text: str) -> int:
    return -(-size(text) // BYTES_PER_TOKEN)


_IGNORABLE = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u2800\u3164\ufe00-\ufe0f\uffa0\ufff0-\ufff8\U000e0000-\U000e0fff]"
)


def printable(text: str) -> str:
    """Archived text must not be able to steer a terminal."""
    return _CONTROLS.sub("", text)


def visible(text: str) -> str:
    """Nor may it say more to a model than a person can see."""
    return "".join(one for one in printable(text) if unicodedata.category(one) != "Cf" and not _IGNORABLE.match(one))


def clip(text: str, limit: int) -> str:
    """At most `limit` bytes, ending at a word where one is near."""
    data = text[: limit + 1].encode()
    if len(data) <= limit:
        return text
    head = data[: max(0, limit - size(ELLIPSIS))].decode(errors="ignore")
    word_end = head.rfind(" ")
    return (head[:word_end] if word_end > 0.8 * len(head) else head).rstrip() + ELLIPSIS


def one_line(text: str, limit: int) -> str:
    return clip(" ".join(printable(text[: limit * 20]).split()), limit)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def short_size(size: int) -> str:
    """Bytes as file managers say them: 12 KB, 3.4 MB."""
    unit, name = next((pair for pair in ((1e9, "GB"), (1e6, "MB")) if size >= pair[0]), (1e3, "KB"))
    return f"{size / unit:.{1 if unit > 1e3 and size < 10 * unit else 0}f} {name}"


def short_number(number: int) -> str:
    """A token count as people say it: 950, 84k, 1M, 1.2M."""
    if number < 1000:
        return str(number)
    return f"{number / 1000:.0f}k" if number < 999_500 else f"{round(number / 1_000_000, 1):g}M"
