"""Secrets in URLs, connection strings, headers and cookies."""

import base64
import re

from pantheon_desktop.masking.rules.rule import after, matching
from pantheon_desktop.masking.rules.syntax import BLANK, QUOTE
from pantheon_desktop.masking.values import (
    is_credential,
    is_literal,
    looks_generated,
    looks_like_password,
    looks_random,
)

QUERY = r"(?:[?&#]|&amp;|\\u0026)"

_HEADER_GAP = rf"""(?:{QUOTE}?\]?[ \t]*(?:=>|[:=])|\\*["'],)[ \t]*(?:f["']|{QUOTE}?)"""
_AUTHORIZATION = rf"(?i:authorization){_HEADER_GAP}"
_HEADER_VALUE = r"[\w.~+/=:|*$%{<-][\w.~+/=:|*$%{}<>(!@#-]*"
_URL_TEXT = r"""[^\s"'`<>\\&#),;\]\x{80}-\x{10ffff}]"""
_PORT_AND_PATH = re.compile(rb"(?:\d+|\$\w+|port)[/?,]")
_COOKIE = r"""[\w.%-]+=(?:"[\w.%+/=:-]+"|[^\s;"'`\\]*)"""
_COOKIES = rf"{_COOKIE}(?:;[ ]?{_COOKIE})*"
_SESSION_COOKIE = r"(?:sessionid|\.sid|[a-z]_session|_sess|\.AspNet[\w.]+|ASP\.NET_SessionId|remember_me)"
_DSN_PASSWORD = r"""[^\s"'`\\]+"""
_GO_ADDRESS = r"@(?:(?:tcp|unix|cloudsql)\(|\([\w.]+:\d|/[a-z]\w+(?:[\s\"'?]|$))"
_LOGIN = re.compile(rb"[!-9;-~]*:[ -~]+")


def _is_url_password(value: bytes) -> bool:
    return is_literal(value) and not _PORT_AND_PATH.match(value)


def _has_a_value(pairs: bytes) -> bool:
    return any(is_literal(pair.partition(b"=")[2]) for pair in pairs.split(b";"))


def _is_encoded_login(value: bytes) -> bool:
    """Whether the value is `user:password` in base64."""
    whole_groups = value.rstrip(b"=")
    whole_groups = whole_groups[: len(whole_groups) // 4 * 4]
    return bool(_LOGIN.fullmatch(base64.b64decode(whole_groups)))


RULES = (
    after(
        "url-password",
        r""":\\?/\\?/[^\s:/?#"'`<>\[\\]*:""",
        r"""[^\s/"'`\\]+|[^\s\d@/"'`\\][^\s@:"'`\\]*""",
        _is_url_password,
        then=r"@[\w\[$<{]",
    ),
    matching("url-token", "://[[:alnum:]]+@", "https?://(?P<secret>[[:alnum:]]{20,})@", looks_generated),
    after(
        "url-token",
        rf"{QUERY}(?i:(?:access|refresh|id|auth|api|private|x-amz-security)?[_-]?token|api[_-]?key|(?:client_|app_?)?secret)=",
        f"{_URL_TEXT}+",
        is_credential,
    ),
    after(
        "url-token",
        rf"{QUERY}(?i:key|auth|appid|code|jwt|sid|session(?:_?id)?|(?:x-amz-|x-goog-)?signature)=",
        f"{_URL_TEXT}{{16,}}",
        looks_generated,
    ),
    after(
        "authorization",
        rf"{_AUTHORIZATION}(?i:bearer|basic|token|bot|api-?key|key|negotiate|ntlm|ssws|splunk) +",
        _HEADER_VALUE,
        is_credential,
    ),
    after(
        "authorization",
        _AUTHORIZATION,
        _HEADER_VALUE,
        lambda value: looks_generated(value) and not value.startswith(b"AWS4-"),
    ),
    after(
        "authorization",
        rf"{_AUTHORIZATION}(?:Digest|OAuth|AWS4-HMAC-SHA256) ",
        r"""(?:=\\*"[^\n"]*"|[^\n"'\\])+""",
        _has_a_value,
    ),
    after("authorization", rf"{_AUTHORIZATION}[A-Za-z-]+ ", _HEADER_VALUE, looks_random),
    after("authorization", "Basic ", "[[:alnum:]+/]{12,}=*", _is_encoded_login),
    after("authorization", "[Bb]earer +", r"[\w.~+/=-]{16,}", looks_generated),
    after("cookie", rf"(?i:cookie){_HEADER_GAP}|--cookie[ =]{QUOTE}?| -b \$?{QUOTE}", _COOKIES, _has_a_value),
    after("cookie", " -b ", _COOKIES, lambda pairs: looks_generated(pairs.partition(b"=")[2])),
    after("cookie", f"{_SESSION_COOKIE}=", r"[\w.%+/=:-]{12,}", looks_generated),
    # A mapping in code, as in cookies={"session": "…"}.
    after(
        "cookie",
        rf"(?i:cookies?){QUOTE}? ?[:=] ?\{{\s*{QUOTE}?[\w.-]+{QUOTE}?: ?{QUOTE}",
        r"[\w.%+/=:-]+",
        looks_generated,
    ),
    # A line of a cookie jar: after the path come a switch, the expiry, the name and the value.
    after("cookie", rf"(?:TRUE|FALSE){BLANK}+\d+{BLANK}+[\w.-]+{BLANK}+", r"""[^\s"\\]+""", looks_generated),
    # A browser's cookies in JSON.
    after(
        "cookie",
        rf"value{QUOTE}: ?{QUOTE}",
        r"[\w.%+/=:-]+",
        looks_generated,
        then=rf"{QUOTE},(?:\s|\\n)*{QUOTE}domain",
    ),
    after("cookie", rf"(?i:cookies?)(?:\.set)?\({QUOTE}[\w.-]+{QUOTE}, ?{QUOTE}", r"[\w.%+/=:-]+", looks_generated),
    # ODBC puts braces around a password.
    after("url-password", r";(?i:pwd|password)=\{", r"[^\s{}]+", looks_like_password, then=r"\}"),
    # A query inside another query.
    after("url-token", r"(?i:(?:password|secret|token|api_?key)%3D)", r"[\w.~!*-]+", looks_like_password),
    # Connection strings with no scheme: Go's MySQL driver, Oracle's, and `user:password@host:port`.
    matching(
        "url-password", _GO_ADDRESS, rf"(?:\.\w+:\d+:\w*)?\w:(?P<secret>{_DSN_PASSWORD}){_GO_ADDRESS}", is_literal
    ),
    after("url-password", r"jdbc:oracle:\w+:\w+/", _DSN_PASSWORD, then="@"),
    after("url-password", r"(?:sqlplus|expdp|impdp|sqlldr|rman target)(?: -\w+)* \w+/", r"""[^\s"'`\\@]+"""),
    matching(
        "url-password",
        r"@[\w.-]+:\d",
        r"""\w:(?P<secret>[^\s"'`\\/:]+)@[\w.-]+:\d\d""",
        looks_like_password,
    ),
)
