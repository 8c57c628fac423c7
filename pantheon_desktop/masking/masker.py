"""Runs the rules over a text and puts markers in place of what they find."""

import copy
import hashlib
import itertools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from pantheon_desktop.masking.engine import Span, combined, compiled, secret_group
from pantheon_desktop.masking.known import ELLIPSIS, KnownValues
from pantheon_desktop.masking.rules import RULES

RULES_REVISION = 1
"""Raised when the built-in rules change, so that archives are masked again before their next push."""

_CUSTOM = "custom"
# Only real names count, or anything could pass unmasked by dressing as a marker.
_MARKER = rf"\[masked:({'|'.join(sorted({_CUSTOM, *(rule.name for rule in RULES)}))})\]"
# A marker can expose a secret that was glued to the one it replaced. The limit keeps a chain of those linear.
_MAX_PASSES = 8
_TELLING_START, _LONGEST_START = 6, 300


class _Finding(NamedTuple):
    start: int
    end: int
    name: str


class Masker:
    """Masks the built-in kinds of secret, and whatever the user's RE2 patterns match.

    Raises:
        ValueError: a pattern is invalid or matches the empty string.
    """

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self._custom = [_checked(pattern) for pattern in patterns]
        self._found: KnownValues | None = None
        digest = hashlib.sha256(repr(sorted(set(patterns))).encode()).hexdigest()
        self.fingerprint = f"{RULES_REVISION}/{digest[:16]}"
        """Two maskers with the same one mask alike."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Masker) and other.fingerprint == self.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def noting(self, found: KnownValues | None) -> "Masker":
        """Return a masker like this one, which also adds each secret that it masks to `found`."""
        masker = copy.copy(self)
        masker._found = found
        return masker

    def mask(self, text: str) -> str:
        """Returns the text with `[masked:<rule-name>]` in place of each secret."""
        data = original = text.encode()
        for _ in range(_MAX_PASSES):
            masked = self._mask_once(data)
            if masked == data:
                break
            data = masked
        # A user's \C matches a single byte, and so can split a character.
        return text if data is original else data.decode(errors="replace")

    def _mask_once(self, data: bytes) -> bytes:
        hinted = _prefilter()(data)
        if not hinted and not self._custom:
            return data
        rules = [RULES[index] for index in sorted(hinted or ())]
        found = [_Finding(*span, rule.name) for rule in rules for span in rule.find(data)]
        custom = [regex for regex in self._custom if regex.search(data)]
        if not found and not custom:
            return data
        markers = [
            _Finding(match.start(), match.end(), match[1].decode()) for match in compiled(_MARKER).finditer(data)
        ]
        found += [_Finding(*span, _CUSTOM) for regex in custom for span in _find_between(markers, regex, data)]
        if self._found is not None:
            for start, end, name in found:
                self._found.add(data[start:end].decode(errors="replace"), name)
        # Markers go first, so that one absorbs whatever a rule finds inside it and keeps its name.
        return _replace(data, markers + found)


def literal_masker(secret: str) -> Callable[[str], str]:
    """Masks one text, also as JSON spells it in a tool's call, and where a title or a quotation cuts it short."""
    spellings = {secret, secret.replace("\n", "\r\n"), " ".join(secret.split())}
    spellings |= {json.dumps(secret, ensure_ascii=escaped)[1:-1] for escaped in (True, False)}
    starts = [f"{secret[:end]}{ELLIPSIS}" for end in range(_TELLING_START, min(len(secret), _LONGEST_START))]
    wanted = "|".join(map(re.escape, sorted([*spellings, *starts], key=len, reverse=True)))
    pattern = re.compile(f"{_MARKER}|{wanted}")
    head = secret.split()[0][:_TELLING_START]
    is_plain = all(spelling.startswith(head) for spelling in spellings)

    def mask(text: str) -> str:
        if is_plain and head not in text:
            return text
        return pattern.sub(lambda match: match[0] if match[1] else f"[masked:{_CUSTOM}]", text)

    return mask


def union(one: str, other: str) -> str:
    """Two copies of a text that were masked differently, masked wherever either is."""
    from rapidfuzz.distance import Indel

    tokens, others = (re.findall(r"\[masked:[\w-]+\]|\w+|\W", text) for text in (one, other))
    pieces = []
    for is_shared, steps in itertools.groupby(Indel.opcodes(tokens, others), lambda step: step.tag == "equal"):
        shared = (token for step in steps for token in tokens[step.src_start : step.src_end])
        pieces.append("".join(shared) if is_shared else f"[masked:{_CUSTOM}]")
    return "".join(pieces)


@cache
def _prefilter() -> Callable[[bytes], list[int] | None]:
    return combined(rule.hint for rule in RULES)


def _checked(pattern: str) -> Any:
    try:
        regex = compiled(pattern)
    except ValueError as error:
        raise ValueError(f"{pattern!r} is not a valid RE2 pattern: {error}") from None
    # The second text is for patterns such as \b, which match nothing but need a word beside them.
    if any(match.start() == match.end() for text in (b"", b"a") for match in regex.finditer(text)):
        raise ValueError(f"{pattern!r} matches even empty text")
    return regex


def _find_between(markers: list[_Finding], regex: Any, data: bytes) -> Iterator[Span]:
    """Keeps a user's pattern off the markers: `id=(?P<secret>.{20})` would eat more text on every pass."""
    group = secret_group(regex)
    starts = [0, *(marker.end for marker in markers)]
    ends = [*(marker.start for marker in markers), len(data)]
    for start, end in zip(starts, ends, strict=True):
        for match in regex.finditer(data, start, end):
            if match[group]:
                yield match.span(group)


def _replace(data: bytes, findings: list[_Finding]) -> bytes:
    """Overlapping findings become one marker, named after the leftmost, then the longest, then the first listed."""
    masked = bytearray()
    done = 0
    for start, end, name in sorted(findings, key=lambda finding: (finding.start, -finding.end)):
        if start >= done:
            masked += data[done:start]
            masked += f"[masked:{name}]".encode()
        done = max(done, end)
    masked += data[done:]
    return bytes(masked)
