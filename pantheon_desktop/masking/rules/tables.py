"""Secrets in a table: the cell beside a secret's name, or the column under one."""

import re
from collections.abc import Iterator

from pantheon_desktop.masking.engine import Span, compiled
from pantheon_desktop.masking.names import NAME_END, is_secret, name_start
from pantheon_desktop.masking.rules.rule import Rule
from pantheon_desktop.masking.rules.syntax import BREAK, indent_before, lines, read_value
from pantheon_desktop.masking.values import looks_like_password

# A row of a Markdown or box table, a line of aligned columns, or `name value` in a configuration file.
_BETWEEN_CELLS = r"(?:[`*]* *(?:\||│) +\**|(?:[ \t]|\\t)+|,|</t[dh]><td>| ?\.\.+:? ?)"
_ROW = rf"(?:{NAME_END}|(?i:(?:api|secret|access) key)){_BETWEEN_CELLS}"
_ROW_AND_VALUE = rf"""{_ROW}[`"']?[^\s"'`|]*(?:[\d!@#]|[A-Z]{{2}}[a-z])"""
_PARTS = re.compile(rf"([\w-]+(?: [Kk]ey)?){_BETWEEN_CELLS}".encode())
_END_OF_CELL = re.compile(rb"""\\?[`"']?\**;?[ \t]{0,80}(?:[|\r\n"]|\xe2\x94\x82|\\[rn]|</td|\Z)""")

_HEADING = r"(?i:password|passwd|secret|token|api[ _]?key)"
_HEADER = rf"""\| *\**{_HEADING}\** *(?:\||{BREAK})|\w"?,"?{_HEADING}"?(?:,"?\w+"?)*{BREAK}"""
_HEADING_CELL = re.compile(_HEADING.encode())
_PADDING = b" \t`*\"'\\|,"


def _find_beside(data: bytes) -> Iterator[Span]:
    """Yields each value that fills the cell, or the rest of the line, after a secret's name."""
    for row in compiled(_ROW_AND_VALUE).finditer(data):
        parts = _PARTS.match(data, row.start())
        value = parts and read_value(data, parts.end(), closers=b";*")
        if not parts or not value or not _END_OF_CELL.match(data, value.span[1]):
            continue
        start = name_start(data, row.start())
        is_a_row = parts.end() - parts.end(1) > 1 or indent_before(data, start) is not None
        name = data[start : parts.end(1)]
        # A report on tests has PASS beside each one.
        if is_a_row and name != b"PASS" and looks_like_password(value.text) and is_secret(name, value.text):
            yield value.span


def _find_below(data: bytes) -> Iterator[Span]:
    """Yields the cells under a heading such as `password`, in Markdown, CSV or a database's output."""
    heading, separator, width, column = b"", b"", 0, 0
    header = compiled(_HEADER).search(data)
    first_line = data.rfind(b"\n", 0, header.start()) + 1 if header else len(data)
    for start, end in lines(data, first_line):
        line = data[start:end]
        if heading and line.count(separator) == width:
            cell = line.split(separator)[column]
            text = cell.strip(_PADDING)
            if looks_like_password(text) and is_secret(heading, text):
                at = start + sum(len(before) + 1 for before in line.split(separator)[:column]) + cell.index(text)
                yield at, at + len(text)
                continue
        elif b"--" not in line:
            heading = b""
        if not heading and _HEADING_CELL.search(line):
            separator = b"|" if line.count(b"|") > line.count(b",") else b","
            cells = [cell.strip(_PADDING) for cell in line.split(separator)]
            width = len(cells) - 1
            column = next((at for at, cell in enumerate(cells) if _HEADING_CELL.fullmatch(cell)), 0)
            heading = cells[column] if column else b""


RULES = (
    Rule("secret", _ROW_AND_VALUE, _find_beside),
    Rule("secret", _HEADER, _find_below),
)
