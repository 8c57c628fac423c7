"""Values that a rule has recognised as secrets, to be masked also where nothing gives them away."""

import contextlib
import json
import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

ELLIPSIS = "…"
"""The mark that ends a text which has been cut short."""

_SHORTEST, _LONGEST = 6, 2000
_MOST_VALUES = 2000  # Each costs a search of all that the session says, and a dump of tokens can hold millions.
_LONG = 16
"""From this length, text does not spell a value by chance, even inside a longer word."""
_SHORTEST_NUMBER = 9
_ANY_MARKER = r"\[masked:[\w-]+\]"
# Words, numbers and names as prose and code spell them: postgres, Swordfish, test-password, apiKey, /run/secrets/db.
_WORD = r"(?:[A-Z]?[a-z]{2,}+|A[st]|By|I[dfns]|No|O[fnr]|To|Up|[A-Z]{2,}+(?![a-z]))"
_NAME = re.compile(rf"[\W_]*+(?:(?:{_WORD}++|[A-Za-z]|\d++)(?:[-_./\\: ,=]++|[.!?:$()\[\]]*+$))++")
_PASSPHRASE = re.compile(r"[a-z]{3,}(?:[- ][a-z]{3,}){3,}")
_CODE = re.compile(r"[\w.]+[(\[].*[)\]]|[^\W\d]+")
_GENERATED_PIECE = re.compile(rf"[\w%+/.-]{{{_LONG},}}=*")


class KnownValues:
    """The secrets of one session. They are held only in memory."""

    def __init__(self) -> None:
        self._rules: dict[str, str] = {}
        """The name of the rule that found each value."""

    def __len__(self) -> int:
        return len(self._rules)

    def add(self, value: str, rule: str) -> None:
        """Remember a value, unless ordinary text could hold it too."""
        # A cookie's header is masked whole, but it is the cookies in it that turn up elsewhere.
        pieces = _GENERATED_PIECE.findall(value.replace("=", " ")) if rule == "cookie" else []
        for piece in (value, *pieces):
            if piece not in self._rules and len(self._rules) < _MOST_VALUES and _is_distinctive(piece):
                self._rules[piece] = rule

    def __or__(self, other: "KnownValues") -> "KnownValues":
        return _of(other._rules | self._rules)

    def __sub__(self, other: "KnownValues") -> "KnownValues":
        return _of({value: rule for value, rule in self._rules.items() if value not in other._rules})

    def not_in(self, text: str) -> "KnownValues":
        """Return the values that a text does not hold."""
        return _of({value: rule for value, rule in self._rules.items() if value not in text})

    def masker_for(self, text: str) -> "ValueMasker | None":
        """Return what masks the values that a text may hold, plainly or as JSON. For most texts that is None."""
        spellings = {spelling: rule for value, rule in self._rules.items() for spelling in _spellings(value)}
        present = {spelling: rule for spelling, rule in spellings.items() if spelling in text}
        if ELLIPSIS in text:
            present |= _cut_short(spellings, text)
        return ValueMasker(present) if present else None


class ValueMasker:
    """Puts a marker in place of each of some exact texts."""

    def __init__(self, rules: dict[str, str]) -> None:
        self._rules = rules
        longest_first = sorted(rules, key=len, reverse=True)
        self._pattern = re.compile("|".join([_ANY_MARKER, *map(_standing_alone, longest_first)]))

    def __call__(self, text: str) -> str:
        if not any(value in text for value in self._rules):
            return text
        return self._pattern.sub(self._marker_for, text)

    def _marker_for(self, match: re.Match[str]) -> str:
        return f"[masked:{self._rules[match[0]]}]" if match[0] in self._rules else match[0]


def could_be(masked: str, text: str) -> bool:
    """Say whether masking a text, by any rules, could have given `masked`."""
    first, *rest = re.split(_ANY_MARKER, masked)
    if not rest:
        return masked == text
    if not text.startswith(first):
        return False
    position = len(first)
    for piece in rest[:-1]:
        if (position := text.find(piece, position)) < 0:
            return False
        position += len(piece)
    return text[position:].endswith(rest[-1])


def _of(rules: dict[str, str]) -> KnownValues:
    values = KnownValues()
    values._rules = rules
    return values


def _is_distinctive(value: str) -> bool:
    if not _SHORTEST <= len(value) <= _LONGEST or "[masked:" in value or "\n" in value:
        return False
    if value.isdigit():
        return len(value) >= _SHORTEST_NUMBER
    if _PASSPHRASE.fullmatch(value):
        return True
    if value.isascii() and value.isalpha():  # No word or name is this long in one case, and random letters are neither.
        is_of_one_case = value.islower() or value.isupper()
        return len(value) >= _LONG if is_of_one_case else not _NAME.fullmatch(value)
    return not (_NAME.fullmatch(value) or _CODE.fullmatch(value))


def _spellings(value: str) -> Iterator[str]:
    """Yield the value as text, JSON and URLs spell it. It may have been found in any of them."""
    plain = {value, unquote(value)}
    if "\\" in value:
        with contextlib.suppress(ValueError):
            plain.add(json.loads(f'"{value}"'))
    for text in (text for text in plain if len(text) >= _SHORTEST):
        escaped = json.dumps(text, ensure_ascii=False)[1:-1]
        yield from (text, escaped, json.dumps(text)[1:-1], quote(text, safe="", errors="replace"))
        yield json.dumps(escaped, ensure_ascii=False)[1:-1]  # A tool's call is JSON, and so is the line that stores it.


def _cut_short(spellings: dict[str, str], text: str) -> dict[str, str]:
    """Find the starts of values that a title or a subject ends with."""
    endings = [before[-_LONGEST:] for before in text.split(ELLIPSIS)[:-1]]
    joined = "\n".join(endings)
    found: dict[str, str] = {}
    for spelling, rule in spellings.items():
        if (head := spelling[: _LONG // 2]) in joined:
            starts = (ending[ending.rfind(head) :] for ending in endings if head in ending)
            found |= {start + ELLIPSIS: rule for start in starts if spelling.startswith(start)}
    return found


def _standing_alone(value: str) -> str:
    """A pattern for the value. A short one does not count inside a longer word, but does after an escape."""
    if len(value) >= _LONG:
        return re.escape(value)
    before = r"(?:(?<![^\W_])|(?<=\\[nrt])|(?<=-\w)|(?<=%\w\w)|(?<=[^\x00-\x7f]))" if value[0].isalnum() else ""
    after = r"(?![A-Za-z0-9])" if value[-1].isalnum() else ""
    return before + re.escape(value) + after
