"""Finds values given to names such as `password`, in configuration, commands and code.

RE2 finds each name. The value after it is read with `re`, which has the lookahead that this takes. Reading stays
linear: a bare value is read once, and a quoted one ends where the next in the same quotes would begin.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pantheon_desktop.masking.engine import Span, compiled
from pantheon_desktop.masking.values import is_common_word, is_credential, is_literal, looks_generated

_NAME_END = (
    r"(?:(?i:pass(?:word|wd|phrase)?|pwd|secret|token|credentials?"
    r"|(?:api|access|secret|private|auth|encryption|signing|master|license|subscription|client|app)[_-]?key"
    r"(?:[_-]base|-data)?)|_KEY|_auth|_AUTH|_PAT|_PW)(?i:_?\d|_(?:prod|production|dev|staging|test|value))?"
)
_CLOSE = r"""(?:\\*["']\]?)?"""
_TYPE = r"(?::[ ]?&?(?:str|[Ss]tring|bytes|SecretStr|Optional\[str\]|str \| None)|[ ]string|\[\])"
_OPERATOR = rf"{_CLOSE}(?:{_TYPE}?[ \t]*(?:=>|[:?]?=)|[ \t]*:)[ \t]*"
_FLAG = rf"--[\w-]*{_NAME_END}"
_FLAG_GAP = r"""[ ]+|\\*["'],[ ]*"""
HINT = rf"{_NAME_END}{_OPERATOR}|{_FLAG}(?:{_FLAG_GAP})"
# An escaped line break is matched so that its letter is not taken for the start of the name.
_HEAD = rf"(?:\\[nrt])?(?:([\w.-]*{_NAME_END})({_OPERATOR})|({_FLAG})({_FLAG_GAP}))"

# Other names, such as `token`, `pass` and `pwd`, have everyday meanings, so their values must look generated.
_SURE_NAME = re.compile(
    rb"(?i:pass(?:word|wd|phrase)|secret|(?:api|access|encryption|master)[_-]?key|(?:db|smtp|mail|user|admin)_?pass"
    rb"|(?:api|auth|access|refresh|bearer|bot|private|github)[_-]?token)|_(?:PASS|PW|TOKEN)$|[A-Z]_PWD$|^Pwd$|^TOKEN$"
)
_HARMLESS_NAME = re.compile(
    rb"(?:page|next|continuation|cancel|cancellation|sync|[be]os|pad|unk|sep|cls|mask|start|end|stop|max)[_-]?token$"
    rb"|(?:cache|public|publishable|idempotency|primary|partition|sort|storage|gpg)_key$|bypass$|^oldpwd$|^--no-",
    re.IGNORECASE,
)

_CONTEXT_BYTES = 200
_QUOTED = re.compile(
    rb"""(?:[bruf@]|SecretStr\()?(?P<quote>\"\"\"|'''|\\{0,7}["']|`)"""
    rb"""(?P<value>(?>\\\\\\"|\\.|[^\\\n]){0,8192}?)(?P=quote)"""
)
_UNCLOSED = re.compile(rb"""\\*["']([\w+/=.-]+)""")
# What follows when the quote closes a string instead: input("Password: "), "password=" + password + "&".
_AFTER_STRING = re.compile(rb"[\s),;\]}]|\+[\w.()]+\+?$|\.\w+\(")
# Ends at a space, a quote, an escaped line break, CJK text, a closing tag or the next `;name=`.
_BARE_END = re.compile(rb"""[\s"'`\xe3-\xe9\xef]|\\{1,8}["'nrt]|</|[;&,?][A-Za-z][\w ]{0,30}=|&&""")
_EXPRESSION = re.compile(rb"[(\[{=>|:~]|[&*!]{1,2}[A-Za-z_.]+$|[A-Za-z_][\w.?!]*(?:\(|\[|::|->|<[A-Za-z])")
_PLACE_OR_COUNT = re.compile(rb"[.~]{0,2}/[a-z._-]+/|https?://|-?\d{1,3}$")
_ATTRIBUTE = re.compile(rb"[A-Za-z_$][A-Za-z_]*\d?[?!]?\.[A-Za-z_][A-Za-z_.?]*\d?!?")
_CONSTANT = re.compile(rb"[A-Z0-9_]+_(?:PASS|PASSWORD|PWD|SECRET|TOKEN|KEY)")
_VARIABLE = re.compile(rb"[A-Za-z_]+|[a-z_]*(?:pw|pass|password|key|token|secret)\d")
_COMPOUND_NAME = re.compile(rb"_|[a-z][A-Z]")
_NAMES_A_SECRET = re.compile(rb"pass|pw|secret|token|key|str", re.IGNORECASE)
_HAS_DIGIT = re.compile(rb"\d")
_LINE_START = re.compile(rb"""(?:\A|[\n"'`]|\\n)(?:[ \t]*\d+(?:\t|\xe2\x86\x92|[:|] ?))?[+-]?(?P<indent>[ \t#-]*)\Z""")
_REST_OF_LINE = re.compile(rb"""["'`]|(?P<words>(?: [a-z0-9]{1,20}){0,7})[ \t]{0,80}(?:\Z|[\r\n]|\\[rn]|[ \t]\#)""")


class _Bare(NamedTuple):
    """An assignment whose value has no quotes, with the text around it."""

    before: bytes
    name: bytes
    operator: bytes
    value: bytes
    after: bytes


def find_assignments(data: bytes) -> Iterator[Span]:
    """Yields each value that is given to a secret's name and is not code, prose or a placeholder."""
    read_to = 0
    for head in compiled(_HEAD).finditer(data):
        start = head.end()
        name_group = 1 if head[1] else 3
        name, operator = head[name_group], head[name_group + 1]
        if start < read_to or _HARMLESS_NAME.search(name):
            continue
        if quoted := _QUOTED.match(data, start):
            if _is_secret_string(name, quoted["value"]):
                read_to = quoted.end()
                yield quoted.span("value")
        elif unclosed := _UNCLOSED.match(data, start):
            if looks_generated(unclosed[1]):
                yield unclosed.span(1)
        else:
            stop = _BARE_END.search(data, start)
            read_to = stop.start() if stop else len(data)
            name_start = head.start(name_group)
            before = data[max(0, name_start - _CONTEXT_BYTES) : name_start]
            word = data[start:read_to]
            value = word.rstrip(b",;:)]}\\")
            end = start + len(value)
            bare = _Bare(before, name, operator, value, data[end : end + _CONTEXT_BYTES])
            if is_literal(word) and (length := _secret_length(bare)):
                yield start, start + length


def _is_secret_string(name: bytes, value: bytes) -> bool:
    if _AFTER_STRING.match(value) or not is_literal(value) or _CONSTANT.fullmatch(value):
        return False
    if not _SURE_NAME.search(name):
        return looks_generated(value)
    # A label or a message, as in {"password": "Password"} or "Enter the password".
    words = value.rstrip(b".:! ").split(maxsplit=20)
    if len(words) > 1:
        return not (value[:1].isupper() and any(map(is_common_word, words)))
    return value != name and value not in (b"Password", b"string", b"str")


def _secret_length(bare: _Bare) -> int:
    """How many bytes to mask from the start of the value: none for code or prose."""
    before, name, operator, value, after = bare
    if value == name or not is_literal(value) or _PLACE_OR_COUNT.match(value) or _CONSTANT.fullmatch(value):
        return 0
    if name.isupper() and operator == b"=" and _SURE_NAME.search(name) and not after.startswith((b",", b")", b"]")):
        # In the environment a variable has a $, so any other word is the secret itself, unless it opens a call.
        return 0 if value.endswith((b"(", b"[", b"{")) else len(value)
    if _EXPRESSION.match(value) or _ATTRIBUTE.fullmatch(value):
        return 0
    if looks_generated(value):
        return len(value)
    if not _SURE_NAME.search(name) or not (is_credential(value) or value in (b"password", b"secret")):
        return 0
    if _VARIABLE.fullmatch(value.rstrip(b".")):
        return _plain_words_length(bare)
    # In the middle of a line a colon is usually prose.
    is_setting = b":" not in operator or _LINE_START.search(before) or (len(value) > 5 and _HAS_DIGIT.search(value))
    return len(value) if is_setting else 0


def _plain_words_length(bare: _Bare) -> int:
    """A value of letters alone could be a variable or prose, so only its place can show it to be a password."""
    before, name, operator, value, after = bare
    if name.startswith((b"self.", b"this.")) or after.startswith((b",", b")", b"}")):
        return 0
    if name.startswith((b"--", b"x-", b"X-")):
        return 0 if value.isupper() or is_common_word(value) else len(value)
    if _COMPOUND_NAME.search(value) and _NAMES_A_SECRET.search(value):
        return 0
    if operator == b"=":
        return len(value)
    line, rest = _LINE_START.search(before), _REST_OF_LINE.match(after)
    # An INI file does not indent `name = value`, and code nearly always does.
    if not line or not rest or (b"=" in operator and line["indent"]):
        return 0
    words = rest["words"] or b""
    if words and (name.istitle() or not value.islower() or any(map(is_common_word, (value + words).split()))):
        return 0
    return len(value + words)
