"""Changes one value in a JSON text and leaves every other character alone. Comments and trailing commas are allowed.

Comments and trailing commas are replaced with spaces to give plain JSON of the same length. Python's own decoder finds
positions in that copy, and the original text is then cut at the same positions.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

Key = str | int
"""A name in an object, or an index in a list."""

_STRING = r'"(?:[^"\\]|\\.)*+"'
# Both patterns also match strings, without their group, so that the inside of a string is skipped.
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*.*?\*/)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(,)(?=\s*[\]}}])")
_SEPARATORS = re.compile(r"[\s,:]*")
_INDENTED_NAME = re.compile(r'^([ \t]+)"', re.MULTILINE)
_DEFAULT_INDENT = "  "

_decoder = json.JSONDecoder()


def loads(text: str) -> Any:
    """Parse a text, taking an empty one as `{}`. Raises json.JSONDecodeError, whose line number is the text's own."""
    plain = _Source(text).plain
    return json.loads(plain) if plain.strip() else {}


def set_value(text: str, keys: Sequence[Key], value: Any) -> str:
    """Return the text with a value set, and with any objects or lists above the value created.

    An index just past the end of a list appends to the list.
    """
    source = _Source(text)
    if not source.uncommented.strip():
        line_break = "\n" if text and not text.endswith("\n") else ""
        source = _Source(text + line_break + "{}\n")

    container = source.root()
    member = container.find(keys[0])
    depth = 0
    while member and depth + 1 < len(keys):
        depth += 1
        container = source.container_at(member.value_start)
        member = container.find(keys[depth])

    if member:
        return source.with_value_replaced(member, value)
    return source.with_member_added(container, keys[depth], _nest(keys[depth + 1 :], value))


def remove_value(text: str, keys: Sequence[Key]) -> str:
    """Return the text without a value and its comma. Comments stay. Raises KeyError if there is no such value."""
    source = _Source(text)
    member = source.root().require(keys[0])
    for key in keys[1:]:
        member = source.container_at(member.value_start).require(key)
    return source.without_member(member)


class _Member(NamedTuple):
    """A name and its value in an object, or an item of a list, with its positions in the text."""

    key: Key
    start: int
    value_start: int
    end: int


class _Container(NamedTuple):
    """An object or a list, with the positions of its brackets."""

    opening: int
    closing: int
    members: list[_Member]

    def find(self, key: Key) -> _Member | None:
        """Return the member with this key. Of several, return the last, which is the one that JSON readers use."""
        return next((member for member in reversed(self.members) if member.key == key), None)

    def require(self, key: Key) -> _Member:
        """Return the member with this key, or raise KeyError."""
        member = self.find(key)
        if member is None:
            raise KeyError(key)
        return member


class _Source:
    """A text, with two copies in which every position is the same."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.uncommented = _blank_out(_COMMENT, text)
        self.plain = _blank_out(_TRAILING_COMMA, self.uncommented)

    def root(self) -> _Container:
        """Return the outermost object or list."""
        return self.container_at(len(self.plain) - len(self.plain.lstrip()))

    def container_at(self, opening: int) -> _Container:
        """Return the object or list whose opening bracket is at this position."""
        is_object = self.plain[opening] == "{"
        members: list[_Member] = []
        start = self._skip_separators(opening + 1)
        while self.plain[start] not in "]}":
            if is_object:
                key, key_end = _decoder.raw_decode(self.plain, start)
                value_start = self._skip_separators(key_end)
            else:
                key = len(members)
                value_start = start
            _, end = _decoder.raw_decode(self.plain, value_start)
            members.append(_Member(key, start, value_start, end))
            start = self._skip_separators(end)
        return _Container(opening, start, members)

    def with_value_replaced(self, member: _Member, value: Any) -> str:
        """Return the text with a new value for a member."""
        value_text = self._format(value, self._indent_at(member.start))
        return self.text[: member.value_start] + value_text + self.text[member.end :]

    def with_member_added(self, container: _Container, key: Key, value: Any) -> str:
        """Return the text with a new last member in a container, laid out like the other members."""
        label = "" if isinstance(key, int) else f"{json.dumps(key)}: "
        if not container.members:
            indent = self._indent_at(container.opening) + self._indent_step()
            return self._with_line_added(container, indent + label + self._format(value, indent))

        last = container.members[-1]
        is_on_one_line = "\n" not in self.text[container.opening : container.closing]
        if is_on_one_line:
            return f"{self.text[: last.end]}, {label}{json.dumps(value, ensure_ascii=False)}{self.text[last.end :]}"

        indent = self._indent_at(last.start)
        return self._with_line_added(container, indent + label + self._format(value, indent))

    def without_member(self, member: _Member) -> str:
        """Return the text without a member, the white space before it, and the comma after it or else before it."""
        start = self._removal_start(member)
        before = self.text[:start]
        after = self.text[member.end :]

        if next_comma := re.match(r"\s*,", self.uncommented[member.end :]):
            comments = after[: next_comma.end() - 1].strip(" ")
            return before + comments + after[next_comma.end() :]

        previous_token = len(self.uncommented[:start].rstrip()) - 1
        if self.uncommented[previous_token] == ",":
            before = before[:previous_token] + before[previous_token + 1 :]
        return before + after

    def _with_line_added(self, container: _Container, line: str) -> str:
        """Return the text with a member on a new line, after the container's last member and any comments on that."""
        content_end = len(self.text[: container.closing].rstrip())
        before = self.text[:content_end]
        after = self.text[content_end:]
        if "\n" not in self.text[content_end : container.closing]:  # The closing bracket moves to a line of its own.
            after = "\n" + self._indent_at(container.opening) + self.text[container.closing :]

        if not container.members:
            return f"{before}\n{line}{after}"
        last_end = container.members[-1].end
        if "," in self.uncommented[last_end : container.closing]:  # The user writes trailing commas.
            return f"{before}\n{line},{after}"
        return f"{before[:last_end]},{before[last_end:]}\n{line}{after}"

    def _removal_start(self, member: _Member) -> int:
        """Return where the white space before a member starts, or the member's own start if that space must stay.

        The space must stay if its line break ends a comment, which would otherwise swallow what follows the member.
        """
        space_start = len(self.text[: member.start].rstrip())
        follows_comment = self.uncommented[space_start - 1] != self.text[space_start - 1]
        next_token = self.plain[member.end :].lstrip()[0]
        ends_its_line = "\n" in self.text[member.end :].partition(next_token)[0]
        return member.start if follows_comment and not ends_its_line else space_start

    def _skip_separators(self, position: int) -> int:
        separators = _SEPARATORS.match(self.plain, position)
        return separators.end() if separators else position

    def _indent_at(self, position: int) -> str:
        """Return the indentation of the line that a position is on."""
        line_start = self.text.rfind("\n", 0, position) + 1
        line = self.text[line_start:position]
        return line.removesuffix(line.lstrip())

    def _indent_step(self) -> str:
        """Return one level of the text's own indentation."""
        first_indented = _INDENTED_NAME.search(self.uncommented)
        return first_indented[1] if first_indented else _DEFAULT_INDENT

    def _format(self, value: Any, indent: str) -> str:
        """Return a value as indented JSON, for a line that starts with `indent`."""
        return json.dumps(value, indent=self._indent_step(), ensure_ascii=False).replace("\n", f"\n{indent}")


def _nest(keys: Sequence[Key], value: Any) -> Any:
    """Wrap a value in new containers, so that the keys `["a", 0]` give `{"a": [value]}`."""
    for key in reversed(keys):
        value = [value] if isinstance(key, int) else {key: value}
    return value


def _blank_out(pattern: re.Pattern[str], text: str) -> str:
    """Replace each match of the pattern's group with spaces. Line breaks stay, so positions and line numbers do too."""

    def blanked(match: re.Match[str]) -> str:
        return re.sub(r"[^\n]", " ", match[1]) if match[1] else match[0]

    return pattern.sub(blanked, text)
