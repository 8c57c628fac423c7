"""Finds private keys, however they are printed: whole or cut short, escaped, or behind any margin."""

import re
from collections.abc import Iterator

from pantheon_desktop.masking.engine import ByteSpan, compile_pattern
from pantheon_desktop.masking.rules.rule import Rule, pattern_rule, secret_after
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
# Up to two short lines, such as the rest of the key and a checksum, and then the END line.
_LAST_LINES = rf"(?:{_GAP}{_BASE64}+){{0,2}}{_GAP}{_END}"
# A line that was cut short. Unlike a word, it mixes cases, or letters with digits or padding.
_CUT_LINE = rf"{_GAP}{_BASE64}*(?:[a-z][A-Z]|[A-Za-z]\d|\d[A-Za-z]|[[:alnum:]]=){_BASE64}*"
_PRIVATE_KEY = (
    rf"{_BEGIN}{_ARMOR_HEADERS}(?:{_GAP})?"
    rf"(?:{_BASE64}{{16,}}(?:{_GAP}{_BASE64}{{16,}})*{_LAST_LINES}"  # A whole key.
    rf"|{_BASE64}{{16,}}{_END}"  # A key with no line breaks.
    rf"|{_FIRST_LINE}(?:{_GAP}{_BASE64}{{24,}})*(?:{_CUT_LINE})?)"  # A key whose end is missing.
)
# A key whose start is missing.
_PRIVATE_KEY_TAIL = rf"(?:\\n)?(?P<secret>{_BASE64}{{60,}}(?:{_GAP}{_BASE64}{{60,}})*{_LAST_LINES})"

_FULL_LINE = rf"{_BASE64}{{60,}}"
_ARMOR_OR_LINE = rf"{_BEGIN}|{_END}|-----(?:BEGIN|END)|{_FULL_LINE}"
# How far apart two lines of one key can be in a log.
_MAX_GAP_BYTES = 300
_MAX_GAP_BREAKS = 5
_BREAK = re.compile(rb"\n|\\n")


def _find_in_logs(data: bytes) -> Iterator[ByteSpan]:
    """Yield each key whose lines have anything at all between them, such as a log's times and names.

    A key is a run of full lines of base64 that follows a private key's BEGIN line, or leads to its END line.
    """
    key_start = 0
    previous_end = 0
    has_begin_line = False
    has_key_lines = False

    for piece in compile_pattern(_ARMOR_OR_LINE).finditer(data):
        text = piece[0]
        is_near = _is_a_short_gap(data, previous_end, piece.start())
        is_armor = text.startswith(b"-")

        if is_near and not is_armor:  # The run goes on.
            if not has_begin_line and not has_key_lines:
                key_start = piece.start()
            has_key_lines = True
        elif is_near and has_key_lines and b"END" in text and b"PRIVATE" in text:  # The run ends as a key does.
            yield key_start, piece.end()
            has_begin_line = False
            has_key_lines = False
        else:  # The run has broken off, and this piece may start another.
            if has_begin_line and has_key_lines:
                yield key_start, previous_end
            key_start = piece.start()
            has_begin_line = b"BEGIN" in text and b"PRIVATE" in text
            has_key_lines = not is_armor
        previous_end = piece.end()

    if has_begin_line and has_key_lines:
        yield key_start, previous_end


def _is_a_short_gap(data: bytes, start: int, end: int) -> bool:
    return end - start <= _MAX_GAP_BYTES and len(_BREAK.findall(data, start, end)) <= _MAX_GAP_BREAKS


RULES = (
    pattern_rule("private-key", _BEGIN, _PRIVATE_KEY),
    pattern_rule("private-key", _END, _PRIVATE_KEY_TAIL),
    Rule("private-key", f"{_BEGIN}|{_END}", _find_in_logs),
    pattern_rule("private-key", "AGE-SECRET-KEY-1", "AGE-SECRET-KEY-1[[:alnum:]]{50,}"),
    # A PEM block that was encoded again, as in a kubeconfig: the five dashes and BEGIN, then the kinds of private key.
    pattern_rule(
        "private-key",
        "LS0tLS1CRUdJTiB",
        rf"{WORD_START}(?P<secret>LS0tLS1CRUdJTiB(?:SU0EgUFJJ|FQyBQUklW|QUklWQVRF|PUEVOU1NI)[[:alnum:]+/=]{{40,}})",
    ),
    # PuTTY's files.
    secret_after("private-key", r"Private-Lines: \d+", rf"(?:{BREAK}{IN_LINE}*[[:alnum:]+/=]{{20}})+", bool),
    # The private parts of a JSON Web Key.
    secret_after("private-key", rf'"(?:d[pq]?|[pqk]|qi)\\*": ?{QUOTE}', r"[\w-]{40,}", looks_random, then=QUOTE),
)
