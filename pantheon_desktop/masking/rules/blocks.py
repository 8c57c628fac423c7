"""Blocks whose values are secret whatever their keys are called, such as the data of a Kubernetes Secret."""

import re
from collections.abc import Iterator
from itertools import pairwise

from pantheon_desktop.masking.engine import Span, compiled
from pantheon_desktop.masking.rules.rule import Rule
from pantheon_desktop.masking.rules.syntax import BREAK, QUOTE, lines, read_value
from pantheon_desktop.masking.values import is_literal, looks_like_password, looks_random

_SECRET_KIND = rf"kind{QUOTE}?: ?{QUOTE}?Secret\b|type{QUOTE}?: ?{QUOTE}?Opaque"
_KIND = re.compile(rb"""kind\\{0,3}"?: ?\\{0,3}"?(\w+)""")
_DOCUMENT_EDGE = re.compile(rb"---|apiVersion")
_DATA = re.compile(rb"""(?:(?<![A-Za-z])|(?<=\\[nt]))(?:data|stringData)\\{0,3}"?:(?: ?(?P<brace>\{)|(?=\s|$))""")
_LIST_NAME = r"(?i:api_?keys|secrets|passwords|tokens)"
_LIST_HINT = rf"{_LIST_NAME}{QUOTE}?:(?: ?\{{|{BREAK})"
_LIST = re.compile(rf"""{_LIST_NAME}\\{{0,3}}"?:(?: ?(?P<brace>\{{)|$)""".encode())
_JSON_ENTRY = re.compile(rb'": ?(?=\\*")')
_KEY = re.compile(rb"(?<![\w.-])[\w.-]++:(?= |$)")
_BASE64 = re.compile(rb"(?:[A-Za-z0-9+/]{4})++(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")


def _find_data(data: bytes) -> Iterator[Span]:
    """Yields the values under `data` and `stringData` in each document that is a Secret."""
    edges = [0, *(edge.start() for edge in _DOCUMENT_EDGE.finditer(data)), len(data)]
    for start, end in pairwise(edges):
        document = data[start:end]
        kind = _KIND.search(document)
        if (kind and kind[1] != b"Secret") or not compiled(_SECRET_KIND).search(document):
            continue
        for entry in _entries(document, _DATA):
            value = read_value(document, entry)
            if value and is_literal(value.text) and (_BASE64.fullmatch(value.text) or looks_like_password(value.text)):
                yield start + value.span[0], start + value.span[1]


def _find_listed(data: bytes) -> Iterator[Span]:
    """Yields the random values under a heading such as `api_keys`."""
    first = compiled(_LIST_HINT).search(data)
    start = data.rfind(b"\n", 0, first.start()) + 1 if first else len(data)
    for entry in _entries(data, _LIST, start):
        if (value := read_value(data, entry)) and looks_random(value.text):
            yield value.span


def _entries(document: bytes, heading: re.Pattern[bytes], first_line: int = 0) -> Iterator[int]:
    """Yields where each value under the heading starts."""
    column = None  # Of the heading, while its block lasts. Every line has a margin of about the same width.
    is_json = False
    for start, end in lines(document, first_line):
        if block := heading.search(document, start, end):
            # The first line of a string in JSON starts at its quote.
            line_start = max(start, document.rfind(b'"', start, block.start()) + 1)
            column, is_json = block.start() - line_start, bool(block["brace"])
            start = block.end()
        if column is None:
            continue
        if is_json:
            closing = document.find(b"}", start, end)
            yield from (entry.end() for entry in _JSON_ENTRY.finditer(document, start, end if closing < 0 else closing))
            column = column if closing < 0 else None
        elif not block and (keys := list(_KEY.finditer(document[start:end]))):
            if keys[-1].start() <= column + 1:
                column = None
            else:
                yield start + keys[-1].end() + 1


RULES = (
    Rule("secret", _SECRET_KIND, _find_data),
    Rule("secret", _LIST_HINT, _find_listed),
)
