"""Private keys, however they are printed."""

import re
from collections.abc import Iterator

from pantheon_desktop.masking.engine import Span, compiled
from pantheon_desktop.masking.rules.rule import Rule, after, matching
from pantheon_desktop.masking.rules.syntax import BREAK, IN_LINE, QUOTE, WORD_START
from pantheon_desktop.masking.values import looks_random

_BEGIN = r"-{4,5} ?BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)? ?-{4,5}"
_END = _BEGIN.replace("BEGIN", "END")
_BASE64 = r"(?:[[:alnum:]+/=]|\\/)"
# Between a key's lines: real or escaped breaks, line numbers, diff and comment marks, quotes, grep's file names.
_GAP = r"""(?:\\+[nrt]|\n[\w./-]+(?::|-\d+-)|\n[ ]*L\d+:|[\s\d"'`\\,.+|:>#*/→│-])+"""
_ARMOR_HEADERS = rf"(?:{_GAP}(?:Proc-Type|DEK-Info|Version|Comment|Charset): [^\n\\]*)*"
# Without an END line, the first line must be long or open as DER, OpenSSH and PGP keys do. A mention has no such line.
_FIRST_LINE = rf"(?:{_BASE64}{{40,}}|(?:MI[GHI]|M[CH][4cQ]|b3Blbn|lQ[A-Z]|xc[A-Z]){_BASE64}{{5,}})"
_LAST_LINES = rf"(?:{_GAP}{_BASE64}+){{0,2}}{_GAP}{_END}"
_CUT_LINE = rf"{_GAP}{_BASE64}*(?:[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]|[[:alnum:]]=){_BASE64}*"
_PRIVATE_KEY = (
    rf"{_BEGIN}{_ARMOR_HEADERS}(?:{_GAP})?(?:{_BASE64}{{16,}}(?:{_GAP}{_BASE64}{{16,}})*{_LAST_LINES}|{_BASE64}{{16,}}{_END}"
    rf"|{_FIRST_LINE}(?:{_GAP}{_BASE64}{{24,}})*(?:{_CUT_LINE})?)"
)
_PRIVATE_KEY_TAIL = rf"(?:\\n)?(?P<secret>{_BASE64}{{60,}}(?:{_GAP}{_BASE64}{{60,}})*{_LAST_LINES})"

_FULL_LINE = rf"{_BASE64}{{60,}}"
_ARMOR_OR_LINE = rf"{_BEGIN}|{_END}|-----(?:BEGIN|END)|{_FULL_LINE}"
_LONGEST_LOG_PREFIX = 300
_MOST_BREAKS = 5
_BREAK = re.compile(rb"\n|\\n")


def _find_in_logs(data: bytes) -> Iterator[Span]:
    """Yields each key whose lines have anything at all between them, such as a log's times and names."""
    start = end = 0
    has_begun = has_lines = False
    for piece in compiled(_ARMOR_OR_LINE).finditer(data):
        text = piece[0]
        is_near = _is_near(data, end, piece.start())
        is_armor = text.startswith(b"-")
        if is_near and not is_armor:
            start = start if has_begun or has_lines else piece.start()
            has_lines = True
        elif is_near and has_lines and b"END" in text and b"PRIVATE" in text:
            yield start, piece.end()
            has_begun = has_lines = False
        else:
            if has_begun and has_lines:
                yield start, end
            start = piece.start()
            has_begun = b"BEGIN" in text and b"PRIVATE" in text
            has_lines = not is_armor
        end = piece.end()
    if has_begun and has_lines:
        yield start, end


def _is_near(data: bytes, end: int, start: int) -> bool:
    return start - end <= _LONGEST_LOG_PREFIX and len(_BREAK.findall(data, end, start)) <= _MOST_BREAKS


RULES = (
    matching("private-key", _BEGIN, _PRIVATE_KEY),
    matching("private-key", _END, _PRIVATE_KEY_TAIL),
    Rule("private-key", f"{_BEGIN}|{_END}", _find_in_logs),
    matching("private-key", "AGE-SECRET-KEY-1", "AGE-SECRET-KEY-1[[:alnum:]]{50,}"),
    # A PEM block that was encoded again, as in a kubeconfig: the five dashes and BEGIN, then the kinds of private key.
    matching(
        "private-key",
        "LS0tLS1CRUdJTiB",
        rf"{WORD_START}(?P<secret>LS0tLS1CRUdJTiB(?:SU0EgUFJJ|FQyBQUklW|QUklWQVRF|PUEVOU1NI)[[:alnum:]+/=]{{40,}})",
    ),
    # PuTTY's files.
    after("private-key", r"Private-Lines: \d+", rf"(?:{BREAK}{IN_LINE}*[[:alnum:]+/=]{{20}})+", bool),
    # The private parts of a JSON Web Key.
    after("private-key", rf'"(?:d[pq]?|[pqk]|qi)\\*": ?{QUOTE}', r"[\w-]{40,}", looks_random, then=QUOTE),
)
