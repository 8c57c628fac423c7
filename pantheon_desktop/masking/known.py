"""Remembers the secrets that rules have found, so that they are also masked where no rule would recognise them."""

import contextlib
import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, unquote

ELLIPSIS = "…"
"""The mark that ends a text which has been cut short."""
ANY_MARKER = r"\[masked:[\w-]+\]"
"""A pattern for a marker with any rule's name."""

_MIN_VALUE_CHARACTERS = 6
_MAX_VALUE_CHARACTERS = 2000
_MIN_NUMBER_DIGITS = 9
_MAX_VALUES = 2000  # Each costs a search of the whole session, and a dump of tokens can hold millions.
_UNMISTAKABLE_CHARACTERS = 16  # From this length, text does not spell a value by chance, even inside a longer word.
_MIN_TRUNCATED_CHARACTERS = 8  # A value that is cut shorter than this is not recognised.

_WORD = r"(?:[A-Z]?[a-z]{2,}+|A[st]|By|I[dfns]|No|O[fnr]|To|Up|[A-Z]{2,}+(?![a-z]))"
# Words, numbers and names as prose and code spell them: postgres, Swordfish, test-password, apiKey, /run/secrets/db.
_ORDINARY_TEXT = re.compile(rf"[\W_]*+(?:(?:{_WORD}++|[A-Za-z]|\d++)(?:[-_./\\: ,=]++|[.!?:$()\[\]]*+$))++")
# Four words or more: correct-horse-battery-staple.
_PASSPHRASE = re.compile(r"[a-z]{3,}(?:[- ][a-z]{3,}){3,}")
# A call, a subscript, or a name with no digit in any script: read(path), env["KEY"].
_CODE = re.compile(r"[\w.]+[(\[].*[)\]]|[^\W\d]+")
_COOKIE_VALUE = re.compile(rf"[\w%+/.-]{{{_UNMISTAKABLE_CHARACTERS},}}=*")

# A value may start after punctuation, an escape such as \n, a flag such as -p, a %20, or a character outside ASCII.
_START_OF_A_WORD = r"(?:(?<![^\W_])|(?<=\\[nrt])|(?<=-\w)|(?<=%\w\w)|(?<=[^\x00-\x7f]))"
_END_OF_A_WORD = r"(?![A-Za-z0-9])"


def marker_for(rule_name: str) -> str:
    """Return the text that stands in place of a secret which the named rule found."""
    return f"[masked:{rule_name}]"


class KnownValues:
    """The secrets of one session, each with the name of the rule that found it. They are held only in memory."""

    def __init__(self, rule_names: dict[str, str] | None = None) -> None:
        self._rule_names = rule_names or {}

    def __len__(self) -> int:
        return len(self._rule_names)

    def __or__(self, other: "KnownValues") -> "KnownValues":
        return KnownValues(other._rule_names | self._rule_names)

    def __sub__(self, other: "KnownValues") -> "KnownValues":
        return KnownValues({value: name for value, name in self._rule_names.items() if value not in other._rule_names})

    def add(self, value: str, rule_name: str) -> None:
        """Remember a value, unless ordinary text could hold it too."""
        candidates = [value]
        if rule_name == "cookie":
            # The header is masked whole, but it is the single cookies that turn up elsewhere.
            candidates += _COOKIE_VALUE.findall(value.replace("=", " "))

        for candidate in candidates:
            has_room = len(self._rule_names) < _MAX_VALUES
            if has_room and candidate not in self._rule_names and _is_distinctive(candidate):
                self._rule_names[candidate] = rule_name

    def not_in(self, text: str) -> "KnownValues":
        """Return the values that a text does not hold."""
        return KnownValues({value: name for value, name in self._rule_names.items() if value not in text})

    def masker_for(self, text: str) -> "ValueMasker | None":
        """Return a masker for the values that a text holds in any spelling, or None if the text holds none."""
        return self.masker_for_all([text])

    def masker_for_all(self, texts: Iterable[str]) -> "ValueMasker | None":
        """Return a masker for the values that any of some texts holds. Only one text is in memory at a time."""
        spellings: dict[str, str] = {}
        for value, rule_name in self._rule_names.items():
            spellings |= dict.fromkeys(_spellings(value), rule_name)

        present: dict[str, str] = {}
        for text in texts:
            present |= {spelling: name for spelling, name in spellings.items() if spelling in text}
            if ELLIPSIS in text:
                present |= _truncated_spellings(spellings, text)
        return ValueMasker(present) if present else None


class ValueMasker:
    """A function that puts markers in place of exact values. `rule_names` gives the name for each value's marker."""

    def __init__(self, rule_names: dict[str, str]) -> None:
        self._rule_names = rule_names
        longest_first = sorted(rule_names, key=len, reverse=True)
        # Markers are matched too, so that no value is found inside a marker.
        self._pattern = re.compile("|".join([ANY_MARKER, *map(_pattern_for, longest_first)]))

    def __call__(self, text: str) -> str:
        if not any(value in text for value in self._rule_names):
            return text
        return self._pattern.sub(self._replacement, text)

    def _replacement(self, match: re.Match[str]) -> str:
        if match[0] in self._rule_names:
            return marker_for(self._rule_names[match[0]])
        return match[0]


def _is_distinctive(value: str) -> bool:
    """Return whether a value is unlikely to occur in prose or code for any other reason."""
    if not _MIN_VALUE_CHARACTERS <= len(value) <= _MAX_VALUE_CHARACTERS:
        return False
    if "[masked:" in value or "\n" in value:
        return False
    if value.isdigit():
        return len(value) >= _MIN_NUMBER_DIGITS
    if _PASSPHRASE.fullmatch(value):
        return True

    if value.isascii() and value.isalpha():
        if value.islower() or value.isupper():
            return len(value) >= _UNMISTAKABLE_CHARACTERS  # No word is this long.
        return not _ORDINARY_TEXT.fullmatch(value)  # Random letters do not read as camelCase.
    return not (_ORDINARY_TEXT.fullmatch(value) or _CODE.fullmatch(value))


def _spellings(value: str) -> Iterator[str]:
    """Yield the value as plain text, JSON and URLs spell it. It may have been found in any of those spellings."""
    decodings = {value, unquote(value)}
    if "\\" in value:
        with contextlib.suppress(ValueError):
            decodings.add(json.loads(f'"{value}"'))

    for text in decodings:
        if len(text) < _MIN_VALUE_CHARACTERS:
            continue
        escaped = escape_as_json(text)
        yield text
        yield escaped
        yield escape_as_json(text, ascii_only=True)
        yield quote(text, safe="", errors="replace")
        yield escape_as_json(escaped)  # A tool's call is JSON, and so is the line that stores the call.


def escape_as_json(text: str, *, ascii_only: bool = False) -> str:
    """Return the text as it is spelt between the quotes of a JSON string."""
    return json.dumps(text, ensure_ascii=ascii_only)[1:-1]


def _truncated_spellings(spellings: dict[str, str], text: str) -> dict[str, str]:
    """Return each start of a spelling that stands before an ellipsis in the text, with the name of its rule.

    Titles and subjects are cut short in this way. Each key of the result ends with the ellipsis.
    """
    endings = [before[-_MAX_VALUE_CHARACTERS:] for before in text.split(ELLIPSIS)[:-1]]
    all_endings = "\n".join(endings)

    truncated: dict[str, str] = {}
    for spelling, rule_name in spellings.items():
        head = spelling[:_MIN_TRUNCATED_CHARACTERS]
        if head not in all_endings:
            continue
        starts = (ending[ending.rfind(head) :] for ending in endings if head in ending)
        truncated |= {start + ELLIPSIS: rule_name for start in starts if spelling.startswith(start)}
    return truncated


def _pattern_for(value: str) -> str:
    """Return a pattern that matches the value. A short value does not count inside a longer word."""
    if len(value) >= _UNMISTAKABLE_CHARACTERS:
        return re.escape(value)
    before = _START_OF_A_WORD if value[0].isalnum() else ""
    after = _END_OF_A_WORD if value[-1].isalnum() else ""
    return before + re.escape(value) + after
