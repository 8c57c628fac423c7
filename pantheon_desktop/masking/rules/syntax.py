"""Matches and reads the pieces of text that many rules share: quotes, words, line breaks and margins.

A margin is what a viewer or a log puts before each line, such as a line number or a time. Each piece also matches as
JSON spells it, since that is how a tool's call is stored.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pantheon_desktop.masking.engine import ByteSpan

# The patterns that are plain strings are parts of RE2 patterns.
QUOTE = r"""(?:\\*["'`])"""
BLANK = r"(?:[ \t]|\\t)"
BREAK = r"(?:\r?\n|(?:\\+r)?\\+n)"
IN_LINE = r"(?:[^\n\\]|\\+[^n\n\\])"  # One character or escape that does not end the line.
BARE_WORD = r"""[^\s"'`\\]+"""
# An escape or a colour code ends in a letter or digit, yet what follows it starts a word.
ESCAPE = r"\\[nrt]|\\u[[:xdigit:]]{4}|%[[:xdigit:]]{2}|\[[\d;]*m"
WORD_START = rf"(?:^|[^[:alnum:]]|{ESCAPE})"

# 2026-12-01T10:00:00.123Z, [10:00:00]
_TIME = r"\[?(?:[\d/-]{8,10}[T ])?\d\d:\d\d:\d\d[\d.,]*Z?\]? "
# 12→, L12:, conf/app.txt:12:
_LINE_NUMBER = r" *L?\d+(?:\t|\\t|→|[:|] ?)|[\w./-]+[:-]\d+[:-]"
# web-1  |, [main], INFO, and Docker's #5 0.31
_SOURCE = r"[\w.-]+ +\| |\[[\w./-]+\] |(?:INFO|DEBUG|WARN|ERROR):? |#\d+ [\d.]+ "
_MARGIN = rf"(?:{_TIME}|{_LINE_NUMBER}|{_SOURCE}|[+>])*"
NEXT_LINE = BREAK + _MARGIN

_BREAK = re.compile(rb"\r?\n|(?:\\{1,4}r)?\\{1,4}n")
# A string on one line, with its prefix if it has one: "a", b'a', \"a\", SecretStr("a"
_QUOTED = re.compile(
    rb"""(?:[bruf@$NL]|SecretStr\()?(?P<quote>\"\"\"|'''|\\{0,7}["']|`)"""
    rb"""(?P<value>(?>\\\\\\"|\\.|[^\\\n]){0,8192}?)(?P=quote)"""
)
# A word ends at a space, a quote, a backslash, a closing tag, or the first byte of a CJK character.
_WORD = re.compile(rb"""(?:[^\s"'`\\<\xe3-\xe9\xef]|<(?!/)){1,8192}""")
# What follows when the quote closes a string instead: input("Password: "), "password=" + password + "&".
_AFTER_STRING = re.compile(rb"[\s,;]|[)\]}](?:[\s),;.\]}]|$)|\+[\w.()]+\+?$|\.\w+\(")
# The end of a line number, a time, a level, a container's name or grep's file name; then diff and comment marks.
_END_OF_MARGIN = re.compile(
    rb"(?:\A|[\n\"'`]|\\n|\d(?:\t|\\t|\xe2\x86\x92|[:|-] ?|Z? )|(?:[|\]>:]|\xe2\x94\x82|INFO|DEBUG|WARN|ERROR) |\.\w+:)"
    rb"[+-]?(?P<indent>[ \t#-]*)\Z"
)
_MAX_MARGIN_BYTES = 80


class Value(NamedTuple):
    """A string or a word that may be a secret. Quotes are no part of the text or the span."""

    text: bytes
    span: ByteSpan
    is_quoted: bool

    @property
    def end(self) -> int:
        """The position just after the text."""
        return self.span[1]


def read_quoted(data: bytes, start: int) -> Value | None:
    """Return the quoted string that opens at this position, if a string does."""
    match = _QUOTED.match(data, start)
    if not match:
        return None
    return Value(match["value"], match.span("value"), is_quoted=True)


def is_between_strings(value: Value) -> bool:
    """Return whether what was read as a string is really the code between the end of one string and the next."""
    return bool(_AFTER_STRING.match(value.text))


def read_value(data: bytes, start: int, closers: bytes = b",;)]}") -> Value | None:
    """Return the quoted string or the word at this position. Any `closers` are stripped from the end of a word."""
    if quoted := read_quoted(data, start):
        return None if is_between_strings(quoted) else quoted

    word = _WORD.match(data, start)
    text = word[0].rstrip(closers) if word else b""
    if not text:
        return None
    return Value(text, (start, start + len(text)), is_quoted=False)


def indent_before(data: bytes, position: int) -> bytes | None:
    """Return the indentation between a line's margin and this position, or None if other text stands there."""
    margin = _END_OF_MARGIN.search(data[max(0, position - _MAX_MARGIN_BYTES) : position])
    return margin["indent"] if margin else None


def line_spans(data: bytes, start: int = 0) -> Iterator[ByteSpan]:
    """Yield each line from this position on, without its break. A break that is escaped as in JSON counts too."""
    for line_break in _BREAK.finditer(data, start):
        yield start, line_break.start()
        start = line_break.end()
    yield start, len(data)


def start_of_line(data: bytes, position: int) -> int:
    """Return the position after the last real line break before this position, or 0."""
    return data.rfind(b"\n", 0, position) + 1
