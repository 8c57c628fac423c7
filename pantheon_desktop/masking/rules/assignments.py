"""Finds values given to names such as `password`, in configuration, commands and code.

RE2 finds each name. The value after it is read with `re`, which has the lookahead that this takes. Reading stays
linear: a bare value is read once, and a quoted one ends where the next in the same quotes would begin.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pantheon_desktop.masking.engine import Span, compiled
from pantheon_desktop.masking.names import NAME_END, NameStrength, evidence, is_constant, is_secret, name_start
from pantheon_desktop.masking.rules.rule import Rule
from pantheon_desktop.masking.rules.syntax import indent_before, is_between_strings, read_quoted
from pantheon_desktop.masking.values import (
    is_common_word,
    is_credential,
    is_label,
    is_literal,
    looks_generated,
    looks_random,
)

_CLOSE = r"""(?:\\*["']\]?|\]|&quot;)?"""
_STRING_TYPE = r"str|[Ss]tring\??|bytes|SecretStr|(?:Optional|Final)\[str\]|Final|str \| None"
_TYPE = rf"(?::[ ]?&?(?:'static )?(?:{_STRING_TYPE})|[ ]string|\[\d*\]| \{{ get;(?: \w+;)? \}})"
_OPERATOR = rf"{_CLOSE}(?:{_TYPE}?[ \t]*(?:=>|<-|[:?]?=)|[ \t]*:)[ \t]*(?:\[\]byte\(|&\w+ |&quot;)?"
_FLAG_GAP = r"""[ ]+|\\*["'],[ ]*"""
_FLAG = r"""(?:--|[ "']-)[\w.-]*"""
# Names such as `key` are everywhere in code, so they are only looked at before a value that has a digit in it.
_FAINT_NAME = r"(?i:key|salt|pepper|seed|auth|bearer|jwt|hmac|cookie|\bpw)\d?"
_LONG_VALUE = r"""b?\\*["']?[\w+/-]*(?:[A-Za-z]\d|\d[A-Za-z])"""
_NAME = rf"{NAME_END}(?:\.[a-z]\w*)?"
_HEAD = rf"{_NAME}{_OPERATOR}|{_FLAG}(?:{NAME_END}|-key|-auth|-bearer|pw)(?:{_FLAG_GAP})"
_FAINT_HEAD = rf"{_FAINT_NAME}{_OPERATOR}"
_HEAD_PARTS = re.compile(rb"""[ "']?([\w.-]+)(.*)""", re.DOTALL)

_CONTEXT_BYTES = 200
_UNCLOSED = re.compile(rb"""\\*["']([\w+/=.-]+)""")
# A value ends at a space, a closing quote, an escaped line break, CJK text or a closing tag.
_END = rb"""[\s`\xe3-\xe9\xef]|["'](?![A-Za-z0-9])|(?<=[(\[{=])["']|\\{1,8}["'nrt]|</|&&|&quot;|\)\]"""
_END_IN_A_LIST = re.compile(_END + rb"|[;&,?][A-Za-z][\w ]{0,30}=")
_END_ALONE = re.compile(_END + rb"|[;,](?:[A-Z_]{1,30}|[A-Za-z][a-z_ ]{2,30})=")
_EXPRESSION = re.compile(rb"[(\[{=>|:~]|[&*!]{1,2}[A-Za-z_.]+$|[A-Za-z_][\w.?!]*(?:\(|\[|::|->|<[A-Za-z])")
_PLACE_OR_COUNT = re.compile(rb"[.~]{0,2}/[a-z._-]+/|https?://|//[a-z]?$|-?\d{1,3}$")
_ATTRIBUTE = re.compile(rb"[A-Za-z_$][A-Za-z_]*\d?[?!]?\.[A-Za-z_][A-Za-z_.?]*\d?!?")
_VARIABLE = re.compile(rb"[A-Za-z_]+|[a-z_]*(?:pw|pass|password|key|token|secret)\d")
_COMPOUND_NAME = re.compile(rb"_|[a-z][A-Z]")
_NAMES_A_SECRET = re.compile(rb"pass|pw|secret|token|key|str", re.IGNORECASE)
_HAS_DIGIT = re.compile(rb"\d")
_REST_OF_LINE = re.compile(rb"""["'`]|(?P<words>(?: [a-z0-9]{1,20}){0,7})[ \t]{0,80}(?:\Z|[\r\n]|\\[rn]|[ \t]\#)""")


class _Bare(NamedTuple):
    """An assignment whose value has no quotes, with the text around it."""

    indent: bytes | None  # None in the middle of a line.
    name: bytes
    operator: bytes
    value: bytes
    after: bytes


def _find(data: bytes, heads: Iterator[Span]) -> Iterator[Span]:
    """Yields each value that is given to a secret's name and is not code, prose, a label or a placeholder."""
    read_to = 0
    for head_start, start in heads:
        parts = _HEAD_PARTS.match(data, head_start, start)
        if start < read_to or not parts:
            continue
        name_at = name_start(data, parts.start(1))
        name, operator = data[name_at : parts.end(1)], parts[2]
        is_verdict = name == b"PASS" and operator.startswith(b":") and data.endswith(b"--- ", 0, name_at)
        if is_verdict or evidence(name) is NameStrength.NONE:
            continue
        if quoted := read_quoted(data, start):
            if not is_between_strings(quoted) and is_secret(name, quoted.text):
                read_to = quoted.span[1]
                yield quoted.span
        elif unclosed := _UNCLOSED.match(data, start):
            if looks_generated(unclosed[1]) and is_secret(name, unclosed[1]):
                yield unclosed.span(1)
        else:
            read_to = _end_of_bare_value(data, name_at, name, operator, start)
            word = data[start:read_to]
            value = word.rstrip(b",;:)]}\\")
            if not is_literal(word) or data.endswith(b"${", 0, name_at):
                continue
            end = start + len(value)
            bare = _Bare(indent_before(data, name_at), name, operator, value, data[end : end + _CONTEXT_BYTES])
            if length := _secret_length(bare):
                yield start, start + length


def _find_named(data: bytes) -> Iterator[Span]:
    return _find(data, (head.span() for head in compiled(_HEAD).finditer(data)))


def _find_faintly_named(data: bytes) -> Iterator[Span]:
    return _find(data, (head.span(1) for head in compiled(f"({_FAINT_HEAD}){_LONG_VALUE}").finditer(data)))


def _end_of_bare_value(data: bytes, name_at: int, name: bytes, operator: bytes, start: int) -> int:
    """In a query or a connection string `&name=` starts the next pair. Elsewhere it can be part of a password."""
    is_in_a_list = data.endswith((b"?", b"&", b";", b","), 0, name_at) or (operator == b"=" and not name.isupper())
    stop = (_END_IN_A_LIST if is_in_a_list else _END_ALONE).search(data, start)
    return stop.start() if stop else len(data)


def _secret_length(bare: _Bare) -> int:
    """How many bytes to mask from the start of the value: none for code or prose."""
    indent, name, operator, value, after = bare
    if b"," in operator:  # In a list of strings, only another string is the flag's value.
        return 0
    if value == name or not is_literal(value) or _PLACE_OR_COUNT.match(value) or is_constant(value):
        return 0
    is_sure = evidence(name) is NameStrength.SURE
    if name.isupper() and operator == b"=" and is_sure and not after.startswith((b",", b")", b"]")):
        # In the environment a variable has a $, so any other word is the secret itself, unless it opens a call.
        return 0 if value.endswith((b"(", b"[", b"{")) else len(value)
    if _is_code(value):
        return 0
    if not is_sure:
        is_variable = b" =" in operator and not looks_generated(value)
        return len(value) if is_secret(name, value) and not is_variable else 0
    if looks_generated(value):
        return len(value)
    if is_label(value) or not (is_credential(value) or value in (b"password", b"secret")):
        return 0
    if _VARIABLE.fullmatch(value.rstrip(b".")):
        return _plain_words_length(bare)
    # In the middle of a line a colon is usually prose.
    is_setting = b":" not in operator or indent is not None or (len(value) > 5 and _HAS_DIGIT.search(value))
    return len(value) if is_setting else 0


def _is_code(value: bytes) -> bool:
    if not (_EXPRESSION.match(value) or _ATTRIBUTE.fullmatch(value)):
        return False
    # A generated password can hold a bracket by chance.
    return b"." in value or value.startswith(b"{") or not looks_random(value.translate(None, b"()[]{}<>"))


def _plain_words_length(bare: _Bare) -> int:
    """A value of letters alone could be a variable or prose, so only its place can show it to be a password."""
    indent, name, operator, value, after = bare
    if name.startswith((b"self.", b"this.")) or after.startswith((b",", b")", b"}")):
        return 0
    if name.startswith(b"-") and not name.startswith(b"--") and b"=" not in operator:
        return len(value) if name.endswith((b"storepass", b"keypass")) else 0
    if name.startswith((b"--", b"x-", b"X-")):
        return 0 if value.isupper() or is_common_word(value) else len(value)
    if _COMPOUND_NAME.search(value) and _NAMES_A_SECRET.search(value):
        return 0
    if operator == b"=":
        return len(value)
    rest = _REST_OF_LINE.match(after)
    # An INI file does not indent `name = value`, and code nearly always does.
    if indent is None or not rest or (b"=" in operator and indent):
        return 0
    words = rest["words"] or b""
    if words and (name.istitle() or not value.islower() or any(map(is_common_word, (value + words).split()))):
        return 0
    return len(value + words)


RULES = (
    Rule("secret", _HEAD, _find_named),
    Rule("secret", _FAINT_HEAD, _find_faintly_named),
)
