"""Changes one value in a JSON text and leaves every other character alone. Comments and trailing commas are allowed."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Key = str | int

_STRING = r'"(?:[^"\\]|\\.)*+"'
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*.*?\*/)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[\]}}])")
_BETWEEN = re.compile(r"[\s,:]*")
_decoder = json.JSONDecoder()


class _Member(NamedTuple):
    key: Key
    start: int
    value: int
    end: int


def loads(text: str) -> Any:
    """Raises json.JSONDecodeError, with the true line."""
    plain = _blank(_TRAILING_COMMA, _blank(_COMMENT, text))
    return json.loads(plain) if plain.strip() else {}


def put(text: str, keys: Sequence[Key], value: Any) -> str:
    """Set a value, making the objects above it. An index just past a list's end adds to the list."""
    if not _blank(_COMMENT, text).strip():
        text += "{}\n" if text.endswith("\n") or not text else "\n{}\n"
    bare = _blank(_COMMENT, text)
    plain, step = _blank(_TRAILING_COMMA, bare), _step(bare)
    opening = len(plain) - len(plain.lstrip())
    for depth, key in enumerate(keys):
        members, closing = _members(plain, opening)
        if not (member := _named(members, key)):
            for inner in reversed(keys[depth + 1 :]):
                value = [value] if isinstance(inner, int) else {inner: value}
            name = "" if isinstance(key, int) else f"{json.dumps(key)}: "
            if members and "\n" not in text[opening:closing]:  # It stays on one line.
                end = members[-1].end
                return f"{text[:end]}, {name}{json.dumps(value, ensure_ascii=False)}{text[end:]}"
            indent = _indent(text, members[-1].start) if members else _indent(text, opening) + step
            new = name + _dumps(value, step, indent)
            return _insert(text, bare, members[-1].end if members else None, closing, f"\n{indent}{new}", opening)
        opening = member.value
    assert member
    return text[: member.value] + _dumps(value, step, _indent(text, member.start)) + text[member.end :]


def remove(text: str, keys: Sequence[Key]) -> str:
    """It must be there."""
    bare = _blank(_COMMENT, text)
    plain = _blank(_TRAILING_COMMA, bare)
    opening = len(plain) - len(plain.lstrip())
    for key in keys:
        members, _ = _members(plain, opening)
        member = _named(members, key)
        assert member
        opening = member.value
    assert member
    start = len(text[: member.start].rstrip())
    if (
        bare[start - 1] != text[start - 1]
        and "\n" not in text[member.end :].partition(plain[member.end :].strip()[0])[0]
    ):
        start = member.start  # The line break ends a comment, which must not swallow what follows.
    if comma := re.match(r"\s*,", bare[member.end :]):
        return (
            text[:start] + text[member.end : member.end + comma.end() - 1].strip(" ") + text[member.end + comma.end() :]
        )
    before = len(bare[:start].rstrip()) - 1
    return (text[:before] + text[before + 1 : start] if bare[before] == "," else text[:start]) + text[member.end :]


def _insert(text: str, bare: str, last: int | None, closing: int, new: str, opening: int) -> str:
    end = len(text[:closing].rstrip())
    after = text[end:] if "\n" in text[end:closing] else f"\n{_indent(text, opening)}{text[closing:]}"
    if last is None:
        return text[:end] + new + after
    if "," in bare[last:closing]:  # The user writes trailing commas.
        return f"{text[:end]}{new},{after}"
    return f"{text[:last]},{text[last:end]}{new}{after}"


def _members(plain: str, opening: int) -> tuple[list[_Member], int]:
    """Those of the object or list that opens there, and where it closes."""
    members: list[_Member] = []
    at = _skip(plain, opening + 1)
    while plain[at] not in "]}":
        key, value = _decoder.raw_decode(plain, at) if plain[opening] == "{" else (len(members), at)
        _, end = _decoder.raw_decode(plain, value := _skip(plain, value))
        members.append(_Member(key, at, value, end))
        at = _skip(plain, end)
    return members, at


def _named(members: list[_Member], key: Key) -> _Member | None:
    return next((member for member in reversed(members) if member.key == key), None)  # Of twins, readers take the last.


def _skip(plain: str, at: int) -> int:
    return match.end() if (match := _BETWEEN.match(plain, at)) else at


def _blank(pattern: re.Pattern[str], text: str) -> str:
    """With spaces in the place of the pattern's group, so that positions stay."""
    return pattern.sub(lambda match: re.sub(r"[^\n]", " ", match[1]) if match[1] else match[0], text)


def _step(bare: str) -> str:
    return found[1] if (found := re.search(r'^([ \t]+)"', bare, re.MULTILINE)) else "  "


def _indent(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip())]


def _dumps(value: Any, step: str, indent: str) -> str:
    return json.dumps(value, indent=step, ensure_ascii=False).replace("\n", f"\n{indent}")
