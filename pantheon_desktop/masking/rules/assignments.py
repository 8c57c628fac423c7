"""Finds values given to names such as `password`, in configuration, commands and code.

RE2 finds the head of each assignment, which is its name and its operator. The value is read with `re`, which has the
lookahead that this takes. Reading stays linear: a bare value is read once, and a quoted value ends where the next
string in the same quotes would begin.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pantheon_desktop.masking.engine import ByteSpan, compile_pattern
from pantheon_desktop.masking.names import (
    NAME_END,
    NameStrength,
    find_name_start,
    is_constant,
    is_secret,
    name_strength,
)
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

# What closes the name in config["password"] or "password".
_AFTER_NAME = r"""(?:\\*["']\]?|\]|&quot;)?"""
_STRING_TYPE = r"str|[Ss]tring\??|bytes|SecretStr|(?:Optional|Final)\[str\]|Final|str \| None"
# A declaration between the name and its operator: `: str`, ` string`, `[32]`, ` { get; set; }`
_TYPE = rf"(?::[ ]?&?(?:'static )?(?:{_STRING_TYPE})|[ ]string|\[\d*\]| \{{ get;(?: \w+;)? \}})"
# =, :, :=, ?=, => or <-, and any wrapper before the value: Go's []byte( or a YAML anchor.
_OPERATOR = rf"{_AFTER_NAME}(?:{_TYPE}?[ \t]*(?:=>|<-|[:?]?=)|[ \t]*:)[ \t]*(?:\[\]byte\(|&\w+ |&quot;)?"
# Between a flag and its value, in a command line or in a list of strings.
_FLAG_GAP = r"""[ ]+|\\*["'],[ ]*"""
_FLAG = r"""(?:--|[ "']-)[\w.-]*"""
# Names such as `key` are everywhere in code, so they are only looked at before a value that has a digit in it.
_FAINT_NAME = r"(?i:key|salt|pepper|seed|auth|bearer|jwt|hmac|cookie|\bpw)\d?"
_VALUE_WITH_A_DIGIT = r"""b?\\*["']?[\w+/-]*(?:[A-Za-z]\d|\d[A-Za-z])"""
_NAME = rf"{NAME_END}(?:\.[a-z]\w*)?"
# `password = `, `"apiKey": `, `--password `
_HEAD = rf"{_NAME}{_OPERATOR}|{_FLAG}(?:{NAME_END}|-key|-auth|-bearer|pw)(?:{_FLAG_GAP})"
_FAINT_HEAD = rf"{_FAINT_NAME}{_OPERATOR}"
_HEAD_PARTS = re.compile(rb"""[ "']?([\w.-]+)(.*)""", re.DOTALL)

_CONTEXT_BYTES = 200  # How much of the text after a bare value is examined.
_MIN_INLINE_PASSWORD_BYTES = 6  # For a value after a colon in the middle of a line.

# A string whose end was cut off.
_UNCLOSED_STRING = re.compile(rb"""\\*["']([\w+/=.-]+)""")
# A value ends at a space, a closing quote, an escaped line break, CJK text or a closing tag.
_VALUE_END = rb"""[\s`\xe3-\xe9\xef]|["'](?![A-Za-z0-9])|(?<=[(\[{=])["']|\\{1,8}["'nrt]|</|&&|&quot;|\)\]"""
# It also ends where the next pair starts: `&page=` in a query, `;PORT=` elsewhere.
_VALUE_END_IN_A_LIST = re.compile(_VALUE_END + rb"|[;&,?][A-Za-z][\w ]{0,30}=")
_VALUE_END_ALONE = re.compile(_VALUE_END + rb"|[;,](?:[A-Z_]{1,30}|[A-Za-z][a-z_ ]{2,30})=")

# The start of code: [1, 2], &config, get_password(, Option<String
_EXPRESSION = re.compile(rb"[(\[{=>|:~]|[&*!]{1,2}[A-Za-z_.]+$|[A-Za-z_][\w.?!]*(?:\(|\[|::|->|<[A-Za-z])")
# /run/secrets/db, https://example.com, 12
_PATH_OR_COUNT = re.compile(rb"[.~]{0,2}/[a-z._-]+/|https?://|//[a-z]?$|-?\d{1,3}$")
# self.token, user?.password
_ATTRIBUTE = re.compile(rb"[A-Za-z_$][A-Za-z_]*\d?[?!]?\.[A-Za-z_][A-Za-z_.?]*\d?!?")
# entered, new_password2
_VARIABLE = re.compile(rb"[A-Za-z_]+|[a-z_]*(?:pw|pass|password|key|token|secret)\d")
_COMPOUND_NAME = re.compile(rb"_|[a-z][A-Z]")
_NAMES_A_SECRET = re.compile(rb"pass|pw|secret|token|key|str", re.IGNORECASE)
_HAS_DIGIT = re.compile(rb"\d")
# What may follow a value that ends its line: a closing quote, or more words of a passphrase and perhaps a comment.
_REST_OF_LINE = re.compile(rb"""["'`]|(?P<words>(?: [a-z0-9]{1,20}){0,7})[ \t]{0,80}(?:\Z|[\r\n]|\\[rn]|[ \t]\#)""")


class _Head(NamedTuple):
    """An assignment's name and operator."""

    name: bytes
    operator: bytes
    """Everything between the name and the value. For a flag, that is usually a space."""
    start: int
    end: int
    """Where the value starts."""


class _BareAssignment(NamedTuple):
    """An assignment whose value has no quotes, with the text around it."""

    indent: bytes | None
    """None if the assignment is in the middle of a line."""
    name: bytes
    operator: bytes
    value: bytes
    after: bytes


def _find_named(data: bytes) -> Iterator[ByteSpan]:
    """Yield the secrets that are given to names such as `password` and `token`."""
    heads = compile_pattern(_HEAD).finditer(data)
    return _find_values(data, (head.span() for head in heads))


def _find_faintly_named(data: bytes) -> Iterator[ByteSpan]:
    """Yield the secrets that are given to names such as `key` and `salt`."""
    heads = compile_pattern(f"({_FAINT_HEAD}){_VALUE_WITH_A_DIGIT}").finditer(data)
    return _find_values(data, (head.span(1) for head in heads))


def _find_values(data: bytes, head_spans: Iterator[ByteSpan]) -> Iterator[ByteSpan]:
    """Yield the value after each head, unless the value is code, prose, a label or a placeholder."""
    read_to = 0
    for head_start, value_start in head_spans:
        if value_start < read_to:
            continue
        head = _read_head(data, head_start, value_start)
        if head is None:
            continue

        if quoted := read_quoted(data, value_start):
            if not is_between_strings(quoted) and is_secret(head.name, quoted.text):
                read_to = quoted.end
                yield quoted.span
        elif unclosed := _UNCLOSED_STRING.match(data, value_start):
            if looks_generated(unclosed[1]) and is_secret(head.name, unclosed[1]):
                yield unclosed.span(1)
        else:
            read_to = _end_of_bare_value(data, head)
            if secret := _bare_secret(data, head, read_to):
                yield value_start, value_start + len(secret)


def _read_head(data: bytes, start: int, end: int) -> _Head | None:
    """Return the head that RE2 found in this span, with its whole name, or None if the name is not a secret's."""
    parts = _HEAD_PARTS.match(data, start, end)
    if not parts:
        return None
    name_start = find_name_start(data, parts.start(1))
    name = data[name_start : parts.end(1)]
    operator = parts[2]

    is_a_go_test_result = name == b"PASS" and operator.startswith(b":") and data.endswith(b"--- ", 0, name_start)
    if is_a_go_test_result or name_strength(name) is NameStrength.NONE:
        return None
    return _Head(name, operator, name_start, end)


def _end_of_bare_value(data: bytes, head: _Head) -> int:
    """Return where the unquoted value after the head ends.

    In a query or a connection string, `&name=` starts the next pair. Elsewhere it can be part of a password.
    """
    follows_a_separator = data.endswith((b"?", b"&", b";", b","), 0, head.start)
    is_in_a_list = follows_a_separator or (head.operator == b"=" and not head.name.isupper())
    value_end = _VALUE_END_IN_A_LIST if is_in_a_list else _VALUE_END_ALONE
    match = value_end.search(data, head.end)
    return match.start() if match else len(data)


def _bare_secret(data: bytes, head: _Head, word_end: int) -> bytes | None:
    """Return the secret that starts after the head, or None if the unquoted word there is no secret."""
    word = data[head.end : word_end]
    is_an_expansion = data.endswith(b"${", 0, head.start)  # `code.py` reads ${NAME:-default}.
    if is_an_expansion or not is_literal(word):
        return None

    value = word.rstrip(b",;:)]}\\")
    value_end = head.end + len(value)
    after = data[value_end : value_end + _CONTEXT_BYTES]
    assignment = _BareAssignment(indent_before(data, head.start), head.name, head.operator, value, after)
    return None if _cannot_be_a_secret(assignment) else _secret_of(assignment)


def _cannot_be_a_secret(assignment: _BareAssignment) -> bool:
    """Return whether the value is ruled out whatever its name is."""
    if b"," in assignment.operator:  # In a list of strings, only another string is the flag's value.
        return True
    value = assignment.value
    if value == assignment.name or not is_literal(value):
        return True
    return bool(_PATH_OR_COUNT.match(value)) or is_constant(value)


def _secret_of(assignment: _BareAssignment) -> bytes | None:
    """Return the value, with any further words of a passphrase, or None if the value is code or prose."""
    _, name, operator, value, after = assignment
    is_sure = name_strength(name) is NameStrength.SURE

    is_an_environment_variable = name.isupper() and operator == b"=" and not after.startswith((b",", b")", b"]"))
    if is_sure and is_an_environment_variable:
        # In a shell a variable has a $, so any other word is the secret itself, unless it opens a call.
        return None if value.endswith((b"(", b"[", b"{")) else value
    if _is_code(value):
        return None
    if is_sure:
        return _secret_under_a_sure_name(assignment)

    is_a_variable = b" =" in operator and not looks_generated(value)
    return value if is_secret(name, value) and not is_a_variable else None


def _is_code(value: bytes) -> bool:
    if not (_EXPRESSION.match(value) or _ATTRIBUTE.fullmatch(value)):
        return False
    if b"." in value or value.startswith(b"{"):
        return True
    # A generated password can hold a bracket by chance.
    return not looks_random(value.translate(None, b"()[]{}<>"))


def _secret_under_a_sure_name(assignment: _BareAssignment) -> bytes | None:
    """Return the secret in an assignment to a name such as `password`, whose value is not an expression."""
    value = assignment.value
    if looks_generated(value):
        return value
    if is_label(value):
        return None
    if not is_credential(value) and value not in (b"password", b"secret"):
        return None
    if _VARIABLE.fullmatch(value.rstrip(b".")):
        return _secret_of_plain_words(assignment)

    # In the middle of a line, a colon is usually prose.
    may_be_prose = b":" in assignment.operator and assignment.indent is None
    if may_be_prose and (len(value) < _MIN_INLINE_PASSWORD_BYTES or not _HAS_DIGIT.search(value)):
        return None
    return value


def _secret_of_plain_words(assignment: _BareAssignment) -> bytes | None:
    """Return the secret in an assignment whose value could be a variable or prose, if its place shows a password."""
    _, name, operator, value, after = assignment
    if name.startswith((b"self.", b"this.")) or after.startswith((b",", b")", b"}")):
        return None

    is_a_single_dash_flag = name.startswith(b"-") and not name.startswith(b"--")
    if is_a_single_dash_flag and b"=" not in operator:
        return value if name.endswith((b"storepass", b"keypass")) else None  # The flags of Java's keytool.
    if name.startswith((b"--", b"x-", b"X-")):  # A long flag or a header.
        return None if value.isupper() or is_common_word(value) else value

    if _COMPOUND_NAME.search(value) and _NAMES_A_SECRET.search(value):  # A variable such as db_password.
        return None
    if operator == b"=":
        return value
    return _secret_on_a_line_of_its_own(assignment)


def _secret_on_a_line_of_its_own(assignment: _BareAssignment) -> bytes | None:
    """Return the password or passphrase if the assignment is a whole line of a file such as YAML or INI."""
    indent, name, operator, value, after = assignment
    rest_of_line = _REST_OF_LINE.match(after)
    if indent is None or not rest_of_line:
        return None
    if indent and b"=" in operator:  # An INI file does not indent `name = value`, and code nearly always does.
        return None

    more_words = rest_of_line["words"]
    if not more_words:
        return value
    passphrase = value + more_words
    is_prose = name.istitle() or not value.islower() or any(map(is_common_word, passphrase.split()))
    return None if is_prose else passphrase


RULES = (
    Rule("secret", _HEAD, _find_named),
    Rule("secret", _FAINT_HEAD, _find_faintly_named),
)
