"""Finds the values of blocks that are secret whatever their keys are called, such as a Kubernetes Secret's data."""

import re
from collections.abc import Iterator
from itertools import pairwise

from pantheon_desktop.masking.engine import ByteSpan, compile_pattern
from pantheon_desktop.masking.rules.rule import Rule
from pantheon_desktop.masking.rules.syntax import BREAK, QUOTE, line_spans, read_value, start_of_line
from pantheon_desktop.masking.values import is_literal, looks_like_password, looks_random

_SECRET_KIND = rf"kind{QUOTE}?: ?{QUOTE}?Secret\b|type{QUOTE}?: ?{QUOTE}?Opaque"
_KIND = re.compile(rb"""kind\\{0,3}"?: ?\\{0,3}"?(\w+)""")
_DOCUMENT_EDGE = re.compile(rb"---|apiVersion")
# `data:` or `stringData:` in YAML, and `"data": {` in JSON.
_DATA_HEADING = re.compile(
    rb"""(?:(?<![A-Za-z])|(?<=\\[nt]))(?:data|stringData)\\{0,3}"?:(?: ?(?P<brace>\{)|(?=\s|$))"""
)

_LIST_NAME = r"(?i:api_?keys|secrets|passwords|tokens)"
_LIST_HINT = rf"{_LIST_NAME}{QUOTE}?:(?: ?\{{|{BREAK})"
# `api_keys:` at the end of a line in YAML, and `"secrets": {` in JSON.
_LIST_HEADING = re.compile(rf"""{_LIST_NAME}\\{{0,3}}"?:(?: ?(?P<brace>\{{)|$)""".encode())

_BEFORE_JSON_VALUE = re.compile(rb'": ?(?=\\*")')
_YAML_KEY = re.compile(rb"(?<![\w.-])[\w.-]++:(?= |$)")
_BASE64 = re.compile(rb"(?:[A-Za-z0-9+/]{4})++(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")


def _find_kubernetes_data(data: bytes) -> Iterator[ByteSpan]:
    """Yield the values under `data` and `stringData` in each document that is a Secret."""
    edges = [0, *(edge.start() for edge in _DOCUMENT_EDGE.finditer(data)), len(data)]
    for document_start, document_end in pairwise(edges):
        document = data[document_start:document_end]
        if not _is_a_kubernetes_secret(document):
            continue
        for value_start in _value_starts(document, _DATA_HEADING):
            value = read_value(document, value_start)
            if value and _is_secret_data(value.text):
                start, end = value.span
                yield document_start + start, document_start + end


def _is_a_kubernetes_secret(document: bytes) -> bool:
    kind = _KIND.search(document)
    if kind and kind[1] != b"Secret":
        return False
    return bool(compile_pattern(_SECRET_KIND).search(document))


def _is_secret_data(value: bytes) -> bool:
    return is_literal(value) and (bool(_BASE64.fullmatch(value)) or looks_like_password(value))


def _find_listed(data: bytes) -> Iterator[ByteSpan]:
    """Yield the random values under a heading such as `api_keys`."""
    first_heading = compile_pattern(_LIST_HINT).search(data)
    if not first_heading:
        return
    for value_start in _value_starts(data, _LIST_HEADING, start_of_line(data, first_heading.start())):
        value = read_value(data, value_start)
        if value and looks_random(value.text):
            yield value.span


def _value_starts(document: bytes, heading_pattern: re.Pattern[bytes], first_line: int = 0) -> Iterator[int]:
    """Yield where each value starts in the YAML or JSON blocks under a heading, reading from offset `first_line`.

    A JSON block ends at its closing brace, and a YAML block at a key that is indented no further than the heading.
    Columns can be compared because every line has a margin of about the same width.
    """
    heading_column = None  # None outside a block.
    is_json = False
    for start, end in line_spans(document, first_line):
        heading = heading_pattern.search(document, start, end)
        if heading:
            # The first line of a string in JSON starts at the string's quote.
            line_start = max(start, document.rfind(b'"', start, heading.start()) + 1)
            heading_column = heading.start() - line_start
            is_json = bool(heading["brace"])
            start = heading.end()
        if heading_column is None:
            continue

        if is_json:
            closing_brace = document.find(b"}", start, end)
            if closing_brace >= 0:
                end = closing_brace
                heading_column = None
            yield from (match.end() for match in _BEFORE_JSON_VALUE.finditer(document, start, end))
        elif not heading and (keys := list(_YAML_KEY.finditer(document[start:end]))):
            key = keys[-1]  # Any earlier match is part of the margin.
            if key.start() <= heading_column + 1:
                heading_column = None
            else:
                yield start + key.end() + 1


RULES = (
    Rule("secret", _SECRET_KIND, _find_kubernetes_data),
    Rule("secret", _LIST_HINT, _find_listed),
)
