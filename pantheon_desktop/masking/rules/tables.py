"""Finds secrets in tables: the cell beside a secret's name, and the column under a secret's name."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pantheon_desktop.masking.engine import ByteSpan, compile_pattern
from pantheon_desktop.masking.names import NAME_END, find_name_start, is_secret
from pantheon_desktop.masking.rules.rule import Rule
from pantheon_desktop.masking.rules.syntax import BREAK, indent_before, line_spans, read_value, start_of_line
from pantheon_desktop.masking.values import looks_like_password

# A row of a Markdown or box table, a line of aligned columns, or `name value` in a configuration file.
_BETWEEN_CELLS = r"(?:[`*]* *(?:\||│) +\**|(?:[ \t]|\\t)+|,|</t[dh]><td>| ?\.\.+:? ?)"
_ROW = rf"(?:{NAME_END}|(?i:(?:api|secret|access) key)){_BETWEEN_CELLS}"
# Only a value with a digit, a symbol or odd capitals is worth reading.
_ROW_AND_VALUE = rf"""{_ROW}[`"']?[^\s"'`|]*(?:[\d!@#]|[A-Z]{{2}}[a-z])"""
_NAME_CELL = re.compile(rf"([\w-]+(?: [Kk]ey)?){_BETWEEN_CELLS}".encode())
_END_OF_CELL = re.compile(rb"""\\?[`"']?\**;?[ \t]{0,80}(?:[|\r\n"]|\xe2\x94\x82|\\[rn]|</td|\Z)""")

_HEADING = r"(?i:password|passwd|secret|token|api[ _]?key)"
# A header line in Markdown or CSV: `| Password |`, `user,password,role`
_HEADER = rf"""\| *\**{_HEADING}\** *(?:\||{BREAK})|\w"?,"?{_HEADING}"?(?:,"?\w+"?)*{BREAK}"""
_HEADING_CELL = re.compile(_HEADING.encode())
_PADDING = b" \t`*\"'\\|,"


class _SecretColumn(NamedTuple):
    """A table's column of secrets, as its header line describes it."""

    heading: bytes
    position: int
    separator: bytes
    separators_per_row: int


def _find_beside(data: bytes) -> Iterator[ByteSpan]:
    """Yield each value that fills the cell, or the rest of the line, after a secret's name."""
    for row in compile_pattern(_ROW_AND_VALUE).finditer(data):
        name_cell = _NAME_CELL.match(data, row.start())
        if not name_cell:
            continue
        value = read_value(data, name_cell.end(), closers=b";*")
        if not value or not _END_OF_CELL.match(data, value.end):
            continue

        name_start = find_name_start(data, row.start())
        name_end = name_cell.end(1)
        name = data[name_start:name_end]
        if name == b"PASS":  # A test report has PASS beside each test.
            continue
        # With a single space or comma between them, the name and the value are prose unless they start a line.
        is_a_row = name_cell.end() - name_end > 1 or indent_before(data, name_start) is not None
        if is_a_row and looks_like_password(value.text) and is_secret(name, value.text):
            yield value.span


def _find_below(data: bytes) -> Iterator[ByteSpan]:
    """Yield the cells under a heading such as `password`, in Markdown, CSV or a database's output."""
    first_header = compile_pattern(_HEADER).search(data)
    if not first_header:
        return

    column = None
    for line_start, line_end in line_spans(data, start_of_line(data, first_header.start())):
        line = data[line_start:line_end]
        if column and line.count(column.separator) == column.separators_per_row:
            if span := _secret_in_row(line, column):
                start, end = span
                yield line_start + start, line_start + end
        elif column is None or b"--" not in line:  # A line of dashes does not end the table.
            column = _secret_column(line)


def _secret_column(line: bytes) -> _SecretColumn | None:
    """Return the column of secrets that a header line announces, if the line is such a header."""
    if not _HEADING_CELL.search(line):
        return None
    separator = b"|" if line.count(b"|") > line.count(b",") else b","
    cells = [cell.strip(_PADDING) for cell in line.split(separator)]
    position = next((index for index, cell in enumerate(cells) if _HEADING_CELL.fullmatch(cell)), 0)
    if position == 0:  # Either no cell is a heading, or the heading is the first cell, which does not count.
        return None
    return _SecretColumn(cells[position], position, separator, len(cells) - 1)


def _secret_in_row(row: bytes, column: _SecretColumn) -> ByteSpan | None:
    """Return where in the row the column's cell holds a secret, if it does."""
    cells = row.split(column.separator)
    cell = cells[column.position]
    text = cell.strip(_PADDING)
    if not looks_like_password(text) or not is_secret(column.heading, text):
        return None
    cell_start = sum(len(earlier) + len(column.separator) for earlier in cells[: column.position])
    start = cell_start + cell.index(text)
    return start, start + len(text)


RULES = (
    Rule("secret", _ROW_AND_VALUE, _find_beside),
    Rule("secret", _HEADER, _find_below),
)
