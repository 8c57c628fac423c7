"""Finds secrets that code passes as an argument, compares with, or falls back on as a default."""

import re
from collections.abc import Iterator

from pantheon_desktop.masking.engine import ByteSpan, compile_pattern
from pantheon_desktop.masking.names import NAME_END, find_name_start, is_secret
from pantheon_desktop.masking.rules.rule import Rule, value_after
from pantheon_desktop.masking.rules.syntax import BREAK, NEXT_LINE, QUOTE, is_between_strings, read_quoted
from pantheon_desktop.masking.values import looks_like_password

_STRING = rf"""{QUOTE}[^\n"'`\\]*{QUOTE}"""
_ARGUMENT = rf"(?:{_STRING}|[\w$.]+),\s*"

# A link is what stands between a secret's name and its string. There are two kinds.
_FALLBACK = (
    rf"(?:{QUOTE}[\])]+|\)?)\s*(?:\|\|=?|\?\?=?|\?:| or )\s*"  # env.NAME || "…"
    rf"|{QUOTE}\)(?:\.(?:unwrap_or(?:_else)?|orElse|getOrElse)\((?:\|_?\| )?| \{{ )"  # var("NAME").unwrap_or("…")
    rf"|{QUOTE},(?:[^\n()]*[ ,])?(?:default(?:Value|_value)?|fallback) ?[=:] ?"  # option("--name", default="…")
    rf"|(?:: ?\w+)? ?= ?\w*Field\((?:default=)?|: [\w.()]+\.default\(| ?\| ?default[( ]"  # name: str = Field("…")
)
_ARGUMENT_OR_TEST = (
    rf"{QUOTE}\]?,\s*"  # getenv("NAME", "…")
    rf"|{QUOTE}\]?\)+\.(?:fill|type|send_keys|sendKeys)\("  # getByLabel("Name").fill("…")
    rf"|{QUOTE}? ?[:=] ?(?:\[|{_STRING} -> |[\w.]+ \? )"  # names = ["…"], name = live ? "…"
    r"|\(|\.equals\(| [!=]==? "  # setName("…"), name == "…"
)
_NAME_AND_LINK = rf"{NAME_END}(?:{_FALLBACK}|{_ARGUMENT_OR_TEST})"
_UP_TO_A_STRING = rf"{_NAME_AND_LINK}{QUOTE}"
_NAME_AND_LINK_PARTS = re.compile(rb"(?s)([\w-]+)(.*?)\\*[\"'`]")
_IS_FALLBACK = re.compile(_FALLBACK.encode())
# The text before the name in getenv("NAME", "…") and its like.
_READS_A_SETTING = re.compile(
    rb"(?i:env\w*|environ\.\w+|env\.\w+|config|define|setdefault|[gs]etProperty|getOrDefault)\(\s*\\*[\"']$"
)
# The text before a name that is the first string of a call or a list, or is in a selector: put("NAME", "…")
_OPENS_A_PAIR = re.compile(rb"""[(\[{](?:[&\w.]+, )? ?\\*["'`][^"'`]*$|\[\w+=\\*["']$""")
_CONTEXT_BYTES = 40  # How much text is examined before the name and after the string.

# An assignment whose default comes after look-ups with any names: password = os.environ.get("PGPW") or "…"
_ASSIGNMENT = rf"{QUOTE}?\]?(?:: ?\w+ ?=| *(?:=>|:=|[:=]))"
_LOOK_UP = r"(?:[\w$.?]|::|->|[(\[][^\n()\[\]]*[)\]])+"
_GAP = rf"(?: |{NEXT_LINE})"
_OR_ELSE = rf"(?:{_GAP}*(?:\|\||\?\?|\?:)|{_GAP}+or){_GAP}*"
_UP_TO_A_DEFAULT = rf"({NAME_END}){_ASSIGNMENT}{_GAP}*(?:{_LOOK_UP}{_OR_ELSE})+({QUOTE})"
_DEFAULT_HINT = rf"(?:\|\||\?[?:]| or) *(?:{QUOTE}|{BREAK})"

# ${NAME:-default}, ${NAME:=default}, ${name:default}
_EXPANSION = rf"\$\{{([\w.-]*{NAME_END}):[-=]?([^\s{{}}?+][^\s{{}}]*)\}}"

# Calls, up to the argument that is a password or a signing key: smtp.login(user, "…"), jwt.sign(claims, "…")
_LOGIN_CALLS = (
    rf"(?:auth ?= ?|(?:Basic|Digest)Auth\w*|basic_auth|\.login|\.auth(?:enticate)?|Credentials?|\.basic)\({_ARGUMENT}"
    rf"|(?:getConnection|new PDO|new mysqli|mysqli?_connect|new Sequelize)\({_ARGUMENT}{_ARGUMENT}"
    rf"|jwt\.(?:sign|verify|encode|decode)\((?:\{{[^\n{{}}]*\}},\s*|{_ARGUMENT})"
    rf"|(?:createHmac|WiFi\.begin)\({_ARGUMENT}"
    r"|(?:Fernet|hmac\.new|cookieParser|Stripe|bcrypt\.hash(?:Sync|pw)?)\(b?"
)
_LOGIN_HINT = (
    r"(?:[Aa]uth\w*|auth ?= ?|login|Credentials?|basic|getConnection|PDO|mysqli|_connect|Sequelize|jwt\.\w+|createHmac"
    r"|WiFi\.begin|Fernet|hmac\.new|cookieParser|Stripe|bcrypt\.\w+)\("
)


def _find_linked_strings(data: bytes) -> Iterator[ByteSpan]:
    """Yield each string that follows a secret's name as its default, its argument or what it is compared with."""
    for match in compile_pattern(_UP_TO_A_STRING).finditer(data):
        parts = _NAME_AND_LINK_PARTS.fullmatch(match[0])
        if not parts:
            continue
        value = read_quoted(data, match.start() + parts.end(2))
        if not value or is_between_strings(value):
            continue
        name_start = find_name_start(data, match.start())
        name = data[name_start : match.start() + parts.end(1)]
        if not is_secret(name, value.text):
            continue

        link = parts[2]
        before = data[max(0, name_start - _CONTEXT_BYTES) : name_start]
        after = data[value.end : value.end + _CONTEXT_BYTES]
        is_a_default = _IS_FALLBACK.fullmatch(link) or _READS_A_SETTING.search(before)
        # In a list of names, or in a call that shows a message, the next string is no secret.
        if is_a_default or (looks_like_password(value.text) and _belongs_to_the_name(before, link, after)):
            yield value.span


def _belongs_to_the_name(before: bytes, link: bytes, after: bytes) -> bool:
    """Return whether the string is the name's value, and not the next item of a list or the first of many arguments.

    `before` is the text before the name, and `after` is the text from the string's closing quote on.
    """
    if link == b"(":
        return after.lstrip(b"\\\"'`").startswith(b")")
    return b"," not in link or bool(_OPENS_A_PAIR.search(before))


def _find_assigned_defaults(data: bytes) -> Iterator[ByteSpan]:
    """Yield each string that an assignment to a secret's name falls back on."""
    for match in compile_pattern(_UP_TO_A_DEFAULT).finditer(data):
        name = data[find_name_start(data, match.start()) : match.end(1)]
        value = read_quoted(data, match.start(2))
        if value and not is_between_strings(value) and is_secret(name, value.text):
            yield value.span


def _find_logins(data: bytes) -> Iterator[ByteSpan]:
    """Yield the password or the key that is passed to a call which logs in or signs."""
    for call in compile_pattern(_LOGIN_CALLS).finditer(data):
        value = read_quoted(data, call.end())
        if value and is_secret(b"password", value.text) and not is_between_strings(value):
            yield value.span


def _find_expansions(data: bytes) -> Iterator[ByteSpan]:
    """Yield the default in `${NAME:-default}`, as shells, Compose and Spring write it."""
    for expansion in compile_pattern(_EXPANSION).finditer(data):
        name, default = expansion.groups()
        is_empty_or_an_offset = default == b"-" or default.isdigit()
        if not is_empty_or_an_offset and is_secret(name, default):
            yield expansion.span(2)


# This rule is apart from the others, which only run on a text with a keyword such as `password`.
LOGIN_RULE = Rule("password", _LOGIN_HINT, _find_logins)
RULES = (
    Rule("secret", _UP_TO_A_STRING, _find_linked_strings),
    Rule("secret", _DEFAULT_HINT, _find_assigned_defaults),
    value_after("secret", rf"#define \w*{NAME_END} +", looks_like_password),
    Rule("secret", rf"{NAME_END}:[^ ]", _find_expansions),
)
