"""The pieces of text that many rules share: quotes, line breaks, and what viewers and logs put before a line.

Each piece also matches as JSON spells it, since that is how a tool's call is stored.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pantheon_desktop.masking.engine import Span

QUOTE = r"""(?:\\*["'`])"""
BLANK = r"(?:[ \t]|\\t)"
BREAK = r"(?:\r?\n|(?:\\+r)?\\+n)"
IN_LINE = r"(?:[^\n\\]|\\+[^n\n\\])"
# An escape or a colour code ends in a letter or digit, yet what follows it starts a word.
ESCAPE = r"\\[nrt]|\\u[[:xdigit:]]{4}|%[[:xdigit:]]{2}|\[[\d;]*m"
WORD_START = rf"(?:^|[^[:alnum:]]|{ESCAPE})"

_TIME = r"\[?(?:[\d/-]{8,10}[T ])?\d\d:\d\d:\d\d[\d.,]*Z?\]? "
_LINE_NUMBER = r" *L?\d+(?:\t|\\t|→|[:|] ?)|[\w./-]+[:-]\d+[:-]"
_SOURCE = r"[\w.-]+ +\| |\[[\w./-]+\] |(?:INFO|DEBUG|WARN|ERROR):? |#\d+ [\d.]+ "
_MARGIN = rf"(?:{_TIME}|{_LINE_NUMBER}|{_SOURCE}|[+>])*"
NEXT_LINE = BREAK + _MARGIN

_BREAK = re.compile(rb"\r?\n|(?:\\{1,4}r)?\\{1,4}n")
_QUOTED = re.compile(
    rb"""(?:[bruf@$NL]|SecretStr\()?(?P<quote>\"\"\"|'''|\\{0,7}["']|`)"""
    rb"""(?P<value>(?>\\\\\\"|\\.|[^\\\n]){0,8192}?)(?P=quote)"""
)
_WORD = re.compile(rb"""(?:[^\s"'`\\<\xe3-\xe9\xef]|<(?!/)){1,8192}""")
# What follows when the quote closes a string instead: input("Password: "), "password=" + password + "&".
_AFTER_STRING = re.compile(rb"[\s,;]|[)\]}](?:[\s),;.\]}]|$)|\+[\w.()]+\+?$|\.\w+\(")
# The end of a line number, a time, a level, a container's name or grep's file name; then diff and comment marks.
_END_OF_MARGIN = re.compile(
    rb"(?:\A|[\n\"'`]|\\n|\d(?:\t|\\t|\xe2\x86\x92|[:|-] ?|Z? )|(?:[|\]>:]|\xe2\x94\x82|INFO|DEBUG|WARN|ERROR) |\.\w+:)"
    rb"[+-]?(?P<indent>[ \t#-]*)\Z"
)
_LONGEST_MARGIN = 80


class Value(NamedTuple):
    text: bytes
    span: Span
    is_quoted: bool


def read_quoted(data: bytes, start: int) -> Value | None:
    """The string that opens at this position, without its quotes."""
    quoted = _QUOTED.match(data, start)
    return Value(quoted["value"], quoted.span("value"), is_quoted=True) if quoted else None


def is_between_strings(value: Value) -> bool:
    """Whether what was read as a string is really the code between the end of one string and the start of the next."""
    return bool(_AFTER_STRING.match(value.text))


def read_value(data: bytes, start: int, closers: bytes = b",;)]}") -> Value | None:
    """The string or the word at this position. A word is given without the `closers` at its end."""
    if quoted := read_quoted(data, start):
        return None if is_between_strings(quoted) else quoted
    word = _WORD.match(data, start)
    text = word[0].rstrip(closers) if word else b""
    return Value(text, (start, start + len(text)), is_quoted=False) if text else None


def indent_before(data: bytes, position: int) -> bytes | None:
    """The indentation, if the position starts its line once a margin is set aside. Otherwise None."""
    margin = _END_OF_MARGIN.search(data[max(0, position - _LONGEST_MARGIN) : position])
    return margin["indent"] if margin else None


def lines(data: bytes, start: int = 0) -> Iterator[Span]:
    """Yields each line from this position on, without its break."""
    for line_break in _BREAK.finditer(data, start):
        yield start, line_break.start()
        start = line_break.end()
    yield start, len(data)
