"""Secrets that code passes as an argument or falls back on."""

import re
from collections.abc import Iterator

from pantheon_desktop.masking.engine import Span, compiled
from pantheon_desktop.masking.names import NAME_END, is_secret, name_start
from pantheon_desktop.masking.rules.rule import Rule, value_after
from pantheon_desktop.masking.rules.syntax import QUOTE, is_between_strings, read_quoted
from pantheon_desktop.masking.values import looks_like_password

_STRING = rf"""{QUOTE}[^\n"'`\\]*{QUOTE}"""
_ARGUMENT = rf"(?:{_STRING}|[\w$.]+),\s*"
# What can stand between a name and the string that is given to it.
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
_GIVEN = rf"{NAME_END}(?:{_FALLBACK}|{_ARGUMENT_OR_TEST})"
_GIVEN_A_STRING = rf"{_GIVEN}{QUOTE}"
_PARTS = re.compile(rb"(?s)([\w-]+)(.*?)\\*[\"'`]")
_IS_FALLBACK = re.compile(_FALLBACK.encode())
_READS_A_SETTING = re.compile(
    rb"(?i:env\w*|environ\.\w+|env\.\w+|config|define|setdefault|[gs]etProperty|getOrDefault)\(\s*\\*[\"']$"
)
_OPENS_A_PAIR = re.compile(rb"""[(\[{](?:[&\w.]+, )? ?\\*["'`][^"'`]*$|\[\w+=\\*["']$""")
_LONGEST_CALL = 40
_EXPANSION = rf"\$\{{([\w.-]*{NAME_END}):"

# Calls whose last argument here is a password or a signing key.
_LOGIN_CALLS = (
    rf"(?:auth ?= ?|(?:Basic|Digest)Auth\w*|basic_auth|\.login|\.auth(?:enticate)?|Credentials?|\.basic)\({_ARGUMENT}"
    rf"|(?:getConnection|new PDO|new mysqli|mysqli?_connect|new Sequelize)\({_ARGUMENT}{_ARGUMENT}"
    rf"|jwt\.(?:sign|verify|encode|decode)\((?:\{{[^\n{{}}]*\}},\s*|{_ARGUMENT})|(?:createHmac|WiFi\.begin)\({_ARGUMENT}"
    r"|(?:Fernet|hmac\.new|cookieParser|Stripe|bcrypt\.hash(?:Sync|pw)?)\(b?"
)
_LOGIN_HINT = (
    r"(?:[Aa]uth\w*|auth ?= ?|login|Credentials?|basic|getConnection|PDO|mysqli|_connect|Sequelize|jwt\.\w+|createHmac"
    r"|WiFi\.begin|Fernet|hmac\.new|cookieParser|Stripe|bcrypt\.\w+)\("
)


def _find_given(data: bytes) -> Iterator[Span]:
    """Yields each string that follows a secret's name as its default, its argument or what it is compared with."""
    for match in compiled(_GIVEN_A_STRING).finditer(data):
        parts = _PARTS.fullmatch(match[0])
        value = parts and read_quoted(data, match.start() + parts.end(2))
        if not parts or not value or is_between_strings(value):
            continue
        start = name_start(data, match.start())
        if not is_secret(data[start : match.start() + parts.end(1)], value.text):
            continue
        # In a list of names, or in a call that shows a message, the next string is no secret.
        end = value.span[1]
        before = data[max(0, start - _LONGEST_CALL) : start]
        is_default = _IS_FALLBACK.fullmatch(parts[2]) or _READS_A_SETTING.search(before)
        if is_default or (
            looks_like_password(value.text) and _is_its_value(before, parts[2], data[end : end + _LONGEST_CALL])
        ):
            yield value.span


def _is_its_value(before: bytes, link: bytes, after: bytes) -> bool:
    """Whether the string is not just the next in a long list, or the first of a call's many arguments."""
    if link == b"(":
        return after.lstrip(b"\\\"'`").startswith(b")")
    return b"," not in link or bool(_OPENS_A_PAIR.search(before))


def _find_logins(data: bytes) -> Iterator[Span]:
    for call in compiled(_LOGIN_CALLS).finditer(data):
        value = read_quoted(data, call.end())
        if value and is_secret(b"password", value.text) and not is_between_strings(value):
            yield value.span


def _find_expansions(data: bytes) -> Iterator[Span]:
    """Yields the default in `${NAME:-default}`, as shells, Compose and Spring write it."""
    for expansion in compiled(_EXPANSION + r"[-=]?([^\s{}?+][^\s{}]*)\}").finditer(data):
        if expansion[2] != b"-" and not expansion[2].isdigit() and is_secret(expansion[1], expansion[2]):
            yield expansion.span(2)


LOGINS = Rule("password", _LOGIN_HINT, _find_logins)
RULES = (
    Rule("secret", _GIVEN_A_STRING, _find_given),
    value_after("secret", rf"#define \w*{NAME_END} +", looks_like_password),
    Rule("secret", rf"{NAME_END}:[^ ]", _find_expansions),
)
