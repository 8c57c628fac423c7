"""Runs the rules over a text, and puts markers in place of what they find."""

import copy
import hashlib
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from pantheon_desktop.masking.engine import ByteSpan, PatternSet, compile_pattern, compile_set, secret_group
from pantheon_desktop.masking.known import ANY_MARKER, ELLIPSIS, KnownValues, escape_as_json, marker_for
from pantheon_desktop.masking.rules import RULES

RULES_REVISION = 2
"""Raise this when the built-in rules change, so that archives are masked again before their next push."""

_CUSTOM = "custom"  # The name in the marker for what the user's own patterns match.
_RULE_NAMES = sorted({_CUSTOM, *(rule.name for rule in RULES)})
# Only real names count, or any text could pass unmasked by imitating a marker.
_REAL_MARKER = rf"\[masked:({'|'.join(_RULE_NAMES)})\]"

# A marker can expose a secret that was glued to the masked one. The limit keeps a chain of such secrets linear.
_MAX_PASSES = 8
# The lengths at which `literal_masker` recognises a secret that has been cut short.
_MIN_TRUNCATED_CHARACTERS = 6
_MAX_TRUNCATED_CHARACTERS = 300


class _Secret(NamedTuple):
    """The bytes that one marker replaces."""

    start: int
    end: int
    rule_name: str


class Masker:
    """Masks the built-in kinds of secret, and whatever the user's RE2 `patterns` match.

    A pattern's whole match is masked, or only its group named `secret` if it has one.

    Raises:
        ValueError: a pattern is invalid or matches empty text.
    """

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self._custom_regexes = [_compile_custom(pattern) for pattern in patterns]
        self._known_values: KnownValues | None = None

        digest = hashlib.sha256(repr(sorted(set(patterns))).encode()).hexdigest()
        self.fingerprint = f"{RULES_REVISION}/{digest[:16]}"
        """Identifies the rules and the patterns. Two maskers with the same fingerprint give the same results."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Masker) and other.fingerprint == self.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def collecting_into(self, known_values: KnownValues | None) -> "Masker":
        """Return a copy that adds each secret which it masks to `known_values`. With None, the copy adds nothing."""
        masker = copy.copy(self)
        masker._known_values = known_values
        return masker

    def mask(self, text: str) -> str:
        """Return the text with `[masked:<rule-name>]` in place of each secret."""
        original = text.encode()
        data = original
        for _ in range(_MAX_PASSES):
            masked = self._mask_once(data)
            if masked == data:
                break
            data = masked

        if data is original:
            return text
        # In a user's pattern \C matches a single byte, and so can split a character.
        return data.decode(errors="replace")

    def _mask_once(self, data: bytes) -> bytes:
        hinted_rules = _prefilter()(data)
        if not hinted_rules and not self._custom_regexes:
            return data

        secrets: list[_Secret] = []
        for index in sorted(hinted_rules or ()):
            rule = RULES[index]
            secrets += [_Secret(start, end, rule.name) for start, end in rule.find(data)]
        matching_regexes = [regex for regex in self._custom_regexes if regex.search(data)]
        if not secrets and not matching_regexes:
            return data

        markers = _existing_markers(data)
        for regex in matching_regexes:
            secrets += [_Secret(start, end, _CUSTOM) for start, end in _find_between_markers(regex, data, markers)]

        if self._known_values is not None:
            for start, end, rule_name in secrets:
                self._known_values.add(data[start:end].decode(errors="replace"), rule_name)

        # Markers go first, so that a marker absorbs whatever a rule finds inside it, and keeps its name.
        return _replace(data, markers + secrets)


def literal_masker(secret: str) -> Callable[[str], str]:
    """Return a function that masks one exact secret.

    The function also finds the secret as JSON spells it in a tool's call, with other line breaks or none, and where a
    title or a quotation cuts it short.
    """
    spellings = {
        secret,
        secret.replace("\n", "\r\n"),
        " ".join(secret.split()),
        escape_as_json(secret),
        escape_as_json(secret, ascii_only=True),
    }
    lengths = range(_MIN_TRUNCATED_CHARACTERS, min(len(secret), _MAX_TRUNCATED_CHARACTERS))
    truncations = [secret[:length] + ELLIPSIS for length in lengths]
    longest_first = sorted([*spellings, *truncations], key=len, reverse=True)
    pattern = re.compile("|".join([_REAL_MARKER, *map(re.escape, longest_first)]))

    # If every spelling starts alike, a plain search for that start rules out most texts.
    head = secret.split()[0][:_MIN_TRUNCATED_CHARACTERS]
    always_starts_with_head = all(spelling.startswith(head) for spelling in spellings)

    def replacement(match: re.Match[str]) -> str:
        is_a_marker = bool(match[1])
        return match[0] if is_a_marker else marker_for(_CUSTOM)

    def mask(text: str) -> str:
        if always_starts_with_head and head not in text:
            return text
        return pattern.sub(replacement, text)

    return mask


def merge_masked_copies(first: str, second: str) -> str:
    """Merge two differently masked copies of a text. The result is masked wherever the copies differ."""
    from rapidfuzz.distance import Indel

    piece = re.compile(rf"{ANY_MARKER}|\w+|\W")
    first_pieces = piece.findall(first)
    edits = Indel.opcodes(first_pieces, piece.findall(second))

    merged: list[str] = []
    for is_shared, run in itertools.groupby(edits, lambda edit: edit.tag == "equal"):
        if is_shared:
            for edit in run:
                merged += first_pieces[edit.src_start : edit.src_end]
        else:
            merged.append(marker_for(_CUSTOM))
    return "".join(merged)


def could_be_masked_from(masked: str, text: str) -> bool:
    """Return whether masking `text`, by any rules, could have given `masked`."""
    pieces = re.split(ANY_MARKER, masked)
    if len(pieces) == 1:
        return masked == text

    first, *middle, last = pieces
    if not text.startswith(first):
        return False
    position = len(first)
    for piece in middle:
        start = text.find(piece, position)
        if start < 0:
            return False
        position = start + len(piece)
    return text[position:].endswith(last)


@cache
def _prefilter() -> PatternSet:
    """Return a function that gives the indexes of the rules which could find something in a text."""
    return compile_set(rule.hint for rule in RULES)


def _compile_custom(pattern: str) -> Any:
    """Compile one of the user's patterns, or raise ValueError with the reason why it cannot be used."""
    try:
        regex = compile_pattern(pattern)
    except ValueError as error:
        raise ValueError(f"{pattern!r} is not a valid RE2 pattern: {error}") from None

    # The second text is for patterns such as \b, which match nothing but need a word beside them.
    for text in (b"", b"a"):
        if any(match.start() == match.end() for match in regex.finditer(text)):
            raise ValueError(f"{pattern!r} matches even empty text")
    return regex


def _existing_markers(data: bytes) -> list[_Secret]:
    matches = compile_pattern(_REAL_MARKER).finditer(data)
    return [_Secret(match.start(), match.end(), match[1].decode()) for match in matches]


def _find_between_markers(regex: Any, data: bytes, markers: list[_Secret]) -> Iterator[ByteSpan]:
    """Yield what a user's pattern finds outside the markers.

    If it saw the markers, a pattern such as `id=(?P<secret>.{20})` would take more text on every pass.
    """
    group = secret_group(regex)
    gap_starts = [0, *(marker.end for marker in markers)]
    gap_ends = [*(marker.start for marker in markers), len(data)]
    for start, end in zip(gap_starts, gap_ends, strict=True):
        for match in regex.finditer(data, start, end):
            if match[group]:
                yield match.span(group)


def _replace(data: bytes, secrets: list[_Secret]) -> bytes:
    """Put a marker in place of each secret.

    Secrets that overlap become one marker, named after the leftmost, then the longest, then the first listed.
    """
    masked = bytearray()
    position = 0
    for start, end, rule_name in sorted(secrets, key=lambda secret: (secret.start, -secret.end)):
        if start >= position:
            masked += data[position:start]
            masked += marker_for(rule_name).encode()
        position = max(position, end)
    masked += data[position:]
    return bytes(masked)
