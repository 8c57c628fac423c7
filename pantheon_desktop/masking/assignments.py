"""Finds values given to names such as `password`, in configuration, commands and code.

RE2 finds each name. The value after it is read with `re`, which has the lookahead that this takes. Reading stays
linear: a bare value is read once, and a quoted one ends where the next in the same quotes would begin.
"""

import re
from collections.abc import Iterator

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
    rb"(?:page|next|continuation|cancel|cancellation|sync|[be]os|pad|unk|sep|cls|mask|start|end|stop)[_-]?token$"
    rb"|(?:cache|public|publishable|idempotency|primary|partition|sort|storage|gpg)_key$|bypass$|^oldpwd$|^--no-",
    re.IGNORECASE,
)

_QUOTED = re.compile(
    rb"""(?:[bruf@]|SecretStr\()?(?P<quote>\"\"\"|'''|\\{0,7}["']|`)"""
    rb"""(?P<value>(?>\\\\\\"|\\.|[^\\\n]){0,8192}?)(?P=quote)"""
)
_UNCLOSED = re.compile(rb"""\\*["']([\w+/=.-]+)""")
# What follows when the quote closes a string instead: input("Password: "), "password=" + password + "&".
_AFTER_STRING = re.compile(rb"[\s),;\]}]|\+[\w.()]+\+?$|\.\w+\(")
# Ends at a space, a quote, an escaped line break, CJK text, a closing tag or the next `;name=`.
_BARE_END = re.compile(rb"""[\s"'`\xe3-\xe9\xef]|\\{1,8}["'nrt]|</|[;&,?][A-Za-z][\w ]{0,30}=|&&""")
_EXPRESSION = re.compile(
    rb"[(\[{=>|:~]|[&*!]{1,2}[A-Za-z_.]+$|[A-Za-z_][\w.?!]*(?:\(|\[|::|->|<[A-Za-z])|\.{0,2}/[a-z._-]+/|https?://"
    rb"|[A-Za-z_$][A-Za-z_]*\d?[?!]?\.[A-Za-z_][A-Za-z_.?]*\d?!?$"
)
_CONSTANT = re.compile(rb"[A-Z][A-Z0-9]*_[A-Z0-9_]+")
_VARIABLE = re.compile(rb"[A-Za-z_]+|[a-z_]*(?:pw|pass|password|key|token|secret)\d")
_COMPOUND_NAME = re.compile(rb"_|[a-z][A-Z]")
_LINE_START = re.compile(rb"""(?:\A|\n|\\n)(?:[ \t]*\d+(?:\t|\xe2\x86\x92|[:|] ?))?[+-]?(?P<indent>[ \t#-]*)\Z""")
_REST_OF_LINE = re.compile(rb"""(?P<words>(?: [a-z0-9]{1,20}){0,7})[ \t]{0,80}(?:\Z|[\r\n]|\\[rn]|[ \t]\#)""")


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
            yield from _bare_secret(data, head.start(name_group), name, operator, (start, read_to))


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


def _bare_secret(data: bytes, name_start: int, name: bytes, operator: bytes, span: Span) -> Iterator[Span]:
    start, end = span
    word = data[start:end]
    value = word.rstrip(b",;)]}\\")
    if not is_literal(word) or not is_literal(value) or _EXPRESSION.match(value) or _CONSTANT.fullmatch(value):
        return
    end = start + len(value)
    if not _SURE_NAME.search(name):
        if looks_generated(value):
            yield start, end
    elif name.isupper() and operator == b"=":
        # In the environment nothing is a variable without a $, so even POSTGRES_PASSWORD=password is real.
        if value != name and not (_VARIABLE.fullmatch(value) and word.endswith((b",", b")"))):
            yield start, end
    elif not is_credential(value):
        return
    elif not _VARIABLE.fullmatch(value.rstrip(b".:")) or looks_generated(value):
        if b":" not in operator or _is_more_than_a_word(value) or _LINE_START.search(_before(data, name_start)):
            yield start, end
    elif word_end := _end_of_plain_words(data, name_start, name, operator, (start, end)):
        yield start, word_end


def _is_more_than_a_word(value: bytes) -> bool:
    return len(value) >= 6 and not value.isdigit() and any(map(bytes.isdigit, (value[i : i + 1] for i in range(64))))


def _before(data: bytes, position: int) -> bytes:
    return data[max(0, position - 60) : position]


def _end_of_plain_words(data: bytes, name_start: int, name: bytes, operator: bytes, span: Span) -> int | None:
    """Where a value of letters alone ends, if its place shows it to be a password and not a variable or prose."""
    start, end = span
    value = data[start:end]
    if name.startswith((b"self.", b"this.")) or data[end : end + 1] in (b",", b")", b"}"):
        return None
    if name.startswith((b"--", b"x-", b"X-")):
        return None if value.isupper() else end
    if _COMPOUND_NAME.search(value) and re.search(rb"(?i)pass|pw|secret|token|key|str", value):
        return None
    if operator == b"=":
        return end
    line = _LINE_START.search(_before(data, name_start))
    rest = _REST_OF_LINE.match(data, end)
    # An INI file does not indent `name = value`, and code nearly always does.
    if not line or not rest or (b"=" in operator and line["indent"]):
        return None
    if rest["words"] and (name.istitle() or not value.islower() or any(map(is_common_word, rest["words"].split()))):
        return None
    return rest.end("words")
