"""Finds secrets in URLs, connection strings, headers and cookies."""

import base64
import re

from pantheon_desktop.masking.rules.rule import pattern_rule, secret_after
from pantheon_desktop.masking.rules.syntax import BARE_WORD, BLANK, QUOTE
from pantheon_desktop.masking.values import (
    is_credential,
    is_literal,
    looks_generated,
    looks_like_password,
    looks_random,
)

# What comes before a parameter of a URL, also as HTML and JSON escape it.
BEFORE_PARAMETER = r"(?:[?&#]|&amp;|\\u0026)"

# Between a header's name and its value, in HTTP or in code: `: `, `"] = "`, `", "`
_HEADER_GAP = rf"""(?:{QUOTE}?\]?[ \t]*(?:=>|[:=])|\\*["'],)[ \t]*(?:f["']|{QUOTE}?)"""
_AUTHORIZATION = rf"(?i:authorization){_HEADER_GAP}"
_HEADER_VALUE = r"[\w.~+/=:|*$%{<-][\w.~+/=:|*$%{}<>(!@#-]*"
_URL_CHARACTER = r"""[^\s"'`<>\\&#),;\]\x{80}-\x{10ffff}]"""
_PORT_AND_PATH = re.compile(rb"(?:\d+|\$\w+|port)[/?,]")
_COOKIE = r"""[\w.%-]+=(?:"[\w.%+/=:-]+"|[^\s;"'`\\]*)"""
_COOKIES = rf"{_COOKIE}(?:;[ ]?{_COOKIE})*"
_SESSION_COOKIE = r"(?:sessionid|\.sid|[a-z]_session|_sess|\.AspNet[\w.]+|ASP\.NET_SessionId|remember_me)"
# What follows the password for Go's MySQL driver: @tcp(db:3306), @/shop
_GO_ADDRESS = r"@(?:(?:tcp|unix|cloudsql)\(|\([\w.]+:\d|/[a-z]\w+(?:[\s\"'?]|$))"
_USER_AND_PASSWORD = re.compile(rb"[!-9;-~]*:[ -~]+")


def _is_url_password(value: bytes) -> bool:
    """Return whether the text before the @ is a password, and not a port and a path as in `host:8080/a@b`."""
    return is_literal(value) and not _PORT_AND_PATH.match(value)


def _has_a_value(pairs: bytes) -> bool:
    """Return whether any value in `a=1; b=2` is literal."""
    return any(is_literal(pair.partition(b"=")[2]) for pair in pairs.split(b";"))


def _has_a_generated_value(pair: bytes) -> bool:
    """Return whether the text after the first = looks generated."""
    return looks_generated(pair.partition(b"=")[2])


def _is_a_bare_token(value: bytes) -> bool:
    """Return whether the first word of an Authorization header is a token. AWS's scheme only looks like a token."""
    return looks_generated(value) and not value.startswith(b"AWS4-")


def _is_encoded_login(value: bytes) -> bool:
    """Return whether the value is `user:password` in base64."""
    unpadded = value.rstrip(b"=")
    whole_groups = unpadded[: len(unpadded) // 4 * 4]
    return bool(_USER_AND_PASSWORD.fullmatch(base64.b64decode(whole_groups)))


RULES = (
    # scheme://user:password@host
    secret_after(
        "url-password",
        r""":\\?/\\?/[^\s:/?#"'`<>\[\\]*:""",
        r"""[^\s/"'`\\]+|[^\s\d@/"'`\\][^\s@:"'`\\]*""",
        _is_url_password,
        then=r"@[\w\[$<{]",
    ),
    # https://token@host
    pattern_rule("url-token", "://[[:alnum:]]+@", "https?://(?P<secret>[[:alnum:]]{20,})@", looks_generated),
    # Parameters that always hold a secret, and then parameters that only sometimes do.
    secret_after(
        "url-token",
        rf"{BEFORE_PARAMETER}(?i:(?:access|refresh|id|auth|api|private|x-amz-security)?[_-]?token"
        r"|api[_-]?key|(?:client_|app_?)?secret)=",
        f"{_URL_CHARACTER}+",
        is_credential,
    ),
    secret_after(
        "url-token",
        rf"{BEFORE_PARAMETER}(?i:key|auth|appid|code|jwt|sid|session(?:_?id)?|(?:x-amz-|x-goog-)?signature)=",
        f"{_URL_CHARACTER}{{16,}}",
        looks_generated,
    ),
    # An Authorization header with a known scheme, with no scheme, with a list of fields, and with an unknown scheme.
    secret_after(
        "authorization",
        rf"{_AUTHORIZATION}(?i:bearer|basic|token|bot|api-?key|key|negotiate|ntlm|ssws|splunk) +",
        _HEADER_VALUE,
        is_credential,
    ),
    secret_after("authorization", _AUTHORIZATION, _HEADER_VALUE, _is_a_bare_token),
    secret_after(
        "authorization",
        rf"{_AUTHORIZATION}(?:Digest|OAuth|AWS4-HMAC-SHA256) ",
        r"""(?:=\\*"[^\n"]*"|[^\n"'\\])+""",
        _has_a_value,
    ),
    secret_after("authorization", rf"{_AUTHORIZATION}[A-Za-z-]+ ", _HEADER_VALUE, looks_random),
    # A scheme and its value, without the header's name.
    secret_after("authorization", "Basic ", "[[:alnum:]+/]{12,}=*", _is_encoded_login),
    secret_after("authorization", "[Bb]earer +", r"[\w.~+/=-]{16,}", looks_generated),
    # A Cookie header, curl's flags for cookies, and the session cookies of common frameworks.
    secret_after("cookie", rf"(?i:cookie){_HEADER_GAP}|--cookie[ =]{QUOTE}?| -b \$?{QUOTE}", _COOKIES, _has_a_value),
    secret_after("cookie", " -b ", _COOKIES, _has_a_generated_value),
    secret_after("cookie", f"{_SESSION_COOKIE}=", r"[\w.%+/=:-]{12,}", looks_generated),
    # A mapping in code, as in cookies={"session": "…"}.
    secret_after(
        "cookie",
        rf"(?i:cookies?){QUOTE}? ?[:=] ?\{{\s*{QUOTE}?[\w.-]+{QUOTE}?: ?{QUOTE}",
        r"[\w.%+/=:-]+",
        looks_generated,
    ),
    # A line of a cookie jar: after the path come a switch, the expiry, the name and the value.
    secret_after("cookie", rf"(?:TRUE|FALSE){BLANK}+\d+{BLANK}+[\w.-]+{BLANK}+", r"""[^\s"\\]+""", looks_generated),
    # A browser's cookies in JSON.
    secret_after(
        "cookie",
        rf"value{QUOTE}: ?{QUOTE}",
        r"[\w.%+/=:-]+",
        looks_generated,
        then=rf"{QUOTE},(?:\s|\\n)*{QUOTE}domain",
    ),
    # A call such as cookies.set("name", "…").
    secret_after(
        "cookie", rf"(?i:cookies?)(?:\.set)?\({QUOTE}[\w.-]+{QUOTE}, ?{QUOTE}", r"[\w.%+/=:-]+", looks_generated
    ),
    # ODBC puts braces around a password.
    secret_after("url-password", r";(?i:pwd|password)=\{", r"[^\s{}]+", looks_like_password, then=r"\}"),
    # A query inside another query.
    secret_after("url-token", r"(?i:(?:password|secret|token|api_?key)%3D)", r"[\w.~!*-]+", looks_like_password),
    # Connection strings with no scheme: Go's MySQL driver, Oracle's, and `user:password@host:port`.
    pattern_rule(
        "url-password", _GO_ADDRESS, rf"(?:\.\w+:\d+:\w*)?\w:(?P<secret>{BARE_WORD}){_GO_ADDRESS}", is_literal
    ),
    secret_after("url-password", r"jdbc:oracle:\w+:\w+/", BARE_WORD, then="@"),
    secret_after("url-password", r"(?:sqlplus|expdp|impdp|sqlldr|rman target)(?: -\w+)* \w+/", r"""[^\s"'`\\@]+"""),
    pattern_rule(
        "url-password",
        r"@[\w.-]+:\d",
        r"""\w:(?P<secret>[^\s"'`\\/:]+)@[\w.-]+:\d\d""",
        looks_like_password,
    ),
)
