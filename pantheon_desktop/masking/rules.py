"""The built-in rules, most specific first: where two find exactly the same text, the earlier one names it.

RE2 is linear for one search. To stay linear over many, no pattern may read past its match and across the next one.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from pantheon_desktop.masking import assignments
from pantheon_desktop.masking.engine import Span, compiled, secret_group
from pantheon_desktop.masking.values import is_credential, is_literal, looks_generated


class Rule(NamedTuple):
    name: str
    # Occurs wherever the rule can find something. Hints hold no long counts, which would bloat their joint automaton.
    hint: str
    find: Callable[[bytes], Iterator[Span]]


def _rule(name: str, hint: str, pattern: str, accepts: Callable[[bytes], bool] = bool) -> Rule:
    def find(data: bytes) -> Iterator[Span]:
        regex = compiled(pattern)
        group = secret_group(regex)
        return (match.span(group) for match in regex.finditer(data) if accepts(match[group]))

    return Rule(name, hint, find)


# An escape or a colour code ends in a letter or digit, yet what follows it starts a word.
_ESCAPE = r"\\[nrt]|\\u[[:xdigit:]]{4}|%[[:xdigit:]]{2}|\[[\d;]*m"
_WORD_START = rf"(?:^|[^[:alnum:]]|{_ESCAPE})"
# For short prefixes, which turn up by chance after the punctuation inside base64.
_OUTSIDE_BASE64 = rf"(?:^|[^\w+/-]|{_ESCAPE})[+_-]?"


def _key(name: str, prefix: str, body: str, start: str = _WORD_START, accepts: Callable[[bytes], bool] = bool) -> Rule:
    """A credential that is known by its prefix."""
    return _rule(name, f"{start}(?:{prefix})", f"{start}(?P<secret>(?:{prefix})(?:{body}))", accepts)


def _after(name: str, lead: str, secret: str, accepts: Callable[[bytes], bool] = is_literal, then: str = "") -> Rule:
    """A secret that is known by what leads up to it."""
    return _rule(name, lead, f"(?:{lead})(?P<secret>{secret}){then}", accepts)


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

_QUOTE = r"""(?:\\*["'`])?"""
_HEADER_GAP = rf"""(?:{_QUOTE}\]?[ \t]*(?:=>|[:=])|["'],)[ \t]*(?:f["']|{_QUOTE})"""
_AUTHORIZATION = rf"(?i:authorization){_HEADER_GAP}"
_HEADER_VALUE = r"[\w.~+/=:|*$%{<-][\w.~+/=:|*$%{}<>(!@#-]*"
_ARGUMENT = r"""[^\s"'`\\]+"""
_URL_TEXT = r"""[^\s"'`<>\\&#),;\]\x{80}-\x{10ffff}]"""
_QUERY = r"(?:[?&#]|&amp;|\\u0026)"
_CURL_USER = r"[ \t](?:-[a-zA-Z]*u[ ]*|--(?:proxy-)?user[ =])"
_CURL = rf"curl\b(?:[^\n&]|&[^\n&]|\\\r?\n)*?{_CURL_USER}"
_PORT_AND_PATH = re.compile(rb"(?:\d+|\$\w+|port)[/?,]")
# As in `find /var/lib/mysql -print` and `docker run --name mysql -p3306:3306`.
_OTHER_P_OPTION = re.compile(rb"rint[0f]?|erm|ath|rune|[\d.]+:[\d:]+")


def _is_url_password(value: bytes) -> bool:
    return is_literal(value) and not _PORT_AND_PATH.match(value)


def _is_mysql_password(value: bytes) -> bool:
    return is_credential(value) and not _OTHER_P_OPTION.fullmatch(value)


def _has_a_value(pairs: bytes) -> bool:
    return any(is_literal(pair.partition(b"=")[2]) for pair in pairs.split(b";"))


RULES = (
    _rule("private-key", _BEGIN, _PRIVATE_KEY),
    _rule("private-key", _END, _PRIVATE_KEY_TAIL),
    _key("private-key", "AGE-SECRET-KEY-1", "[[:alnum:]]{50,}"),
    # A PEM block that was encoded again, as in a kubeconfig: the five dashes and BEGIN, then the kinds of private key.
    _key("private-key", "LS0tLS1CRUdJTiB(?:SU0EgUFJJ|FQyBQUklW|QUklWQVRF|PUEVOU1NI)", "[[:alnum:]+/=]{40,}"),
    _key("anthropic", "sk-ant-", r"[a-z]+\d\d-[\w-]{16,}|[\w-]{32,}|[[:alnum:]]{20}[\w-]*"),
    _key("openrouter", "sk-or-v1-", "[[:alnum:]]{20,}"),
    _key("openai", "sk-(?:proj|svcacct|admin|service|None)-", r"[\w-]{20,}"),
    _key("openai", "sk-", r"[[:alnum:]]{20}[\w-]*"),
    # Gateways with OpenAI's interface issue keys that have - and _ in them.
    _key("openai", "sk-", r"[\w-]{20,}", _OUTSIDE_BASE64, lambda key: not key.islower() and looks_generated(key)),
    _key("xai", "xai-", "[[:alnum:]]{32,}"),
    _key("groq", "gsk_", "[[:alnum:]]{32,}"),
    _key("perplexity", "pplx-", "[[:alnum:]]{32,}"),
    _key("replicate", "r8_", "[[:alnum:]]{37,}", _OUTSIDE_BASE64),
    _key("hugging-face", "hf_|api_org_", "[[:alnum:]]{30,}"),
    _key("google", "AIza", r"[\w-]{35,}"),
    _key("google", r"ya29\.(?:[a-z]\.)?|GOCSPX-", r"[\w-]{20,}"),
    _key("google", "1//0", r"[\w-]{40,}", _OUTSIDE_BASE64),
    _key("aws", "AKIA|ASIA|ABIA|ACCA", r"[A-Z0-9]{16}\b"),
    _after("aws", rf"(?i:secret[ _-]?access[ _-]?key){_QUOTE}[ \t:=]+{_QUOTE}", "[[:alnum:]+/]{40,}", bool),
    # The file that the AWS console hands out has the secret in the column after the id.
    _rule("aws", "AKIA", r"AKIA[A-Z0-9]{16}[\s,:]+(?P<secret>[[:alnum:]+/]{40,})", looks_generated),
    _after("azure", "(?i:AccountKey|SharedAccessKey)=", "[[:alnum:]+/]{20,}=*", bool),
    _after("azure", rf"{_QUERY}sig=", "[[:alnum:]%+/=]{20,}", bool),
    _key("pantheon", "pantheon_", "[0-9a-f]{64}"),
    _key("github", "gh[pousr]_", "[[:alnum:]]{30,}"),
    _key("github", "github_pat_", r"\w{30,}"),
    _key("gitlab", "gl(?:pat|dt|rt|ptt|cbt|ft|oas|soat|imt|agent)-", r"[\w-]{20,}(?:\.\w\w\.\w{9})?"),
    _key("slack", r"(?:xoxe\.)?xox[abeprsocd]-|xapp-", r"[[:alnum:]%-]{16,}"),
    _after("slack", r"hooks\.slack\.com/(?:services|workflows|triggers)/", "[[:alnum:]/]{20,}"),
    _after("discord", r"discord(?:app)?\.com/api/webhooks/\d+/", r"[\w-]{20,}"),
    _rule("telegram", r"\d:AA", r"\d{8,}:AA[\w-]{32,}"),
    _key("stripe", "[sr]k_(?:live|test)_|whsec_", "[[:alnum:]]{16,}"),
    _key("npm", "npm_", "[[:alnum:]]{36,}"),
    _key("pypi", "pypi-Ag", r"[\w-]{30,}"),
    _key("rubygems", "rubygems_", "[[:xdigit:]]{48,}"),
    _key("docker", "dckr_[po]at_", r"[\w-]{20,}"),
    _key("sendgrid", r"SG\.", r"[\w-]{16,}\.[\w-]{16,}"),
    _key("twilio", "SK[0-9a-f]", r"[0-9a-f]{31}\b"),
    _key("digitalocean", "do[opr]_v1_", "[[:alnum:]]{40,}"),
    _key("shopify", "shp(?:at|ca|pa|ss)_", "[[:alnum:]]{32,}"),
    _key("linear", "lin_api_", "[[:alnum:]]{32,}"),
    _key("notion", "ntn_", "[[:alnum:]]{40,}"),
    _key("atlassian", "ATATT3", r"[\w=-]{40,}"),
    _key("supabase", "sbp_|sb_secret_", r"[\w-]{30,}", accepts=looks_generated),
    _key("vault", r"hv[sb]\.", r"[\w-]{24,}", accepts=looks_generated),
    _key("tailscale", "tskey-", r"[\w-]{24,}", accepts=looks_generated),
    _key("jwt", "eyJ", r"[\w-]{8,}\.(?:ey[\w-]+(?:\.[\w-]*)?|[\w-]*(?:\.[\w-]{8,}){3}|[\w-]+\.[\w-]{16,})"),
    _after(
        "url-password",
        r""":\\?/\\?/[^\s:/?#"'`<>\[\\]*:""",
        r"""[^\s/"'`\\]+|[^\s\d@/"'`\\][^\s@:"'`\\]*""",
        _is_url_password,
        then=r"@[\w\[$<{]",
    ),
    _after("url-token", "https?://", "[[:alnum:]]{20,}", looks_generated, then="@"),
    _after(
        "url-token",
        rf"{_QUERY}(?i:(?:access|refresh|id|auth|api|private|x-amz-security)?[_-]?token|api[_-]?key|client_secret)=",
        f"{_URL_TEXT}+",
        is_credential,
    ),
    _after(
        "url-token", rf"{_QUERY}(?i:key|auth|(?:x-amz-|x-goog-)?signature)=", f"{_URL_TEXT}{{16,}}", looks_generated
    ),
    _after(
        "authorization",
        rf"{_AUTHORIZATION}(?i:bearer|basic|token|bot|api-?key|key|negotiate|ntlm) +",
        _HEADER_VALUE,
        is_credential,
    ),
    _after(
        "authorization",
        _AUTHORIZATION,
        _HEADER_VALUE,
        lambda value: looks_generated(value) and not value.startswith(b"AWS4-"),
    ),
    _after(
        "authorization",
        rf"{_AUTHORIZATION}(?:Digest|OAuth|AWS4-HMAC-SHA256) ",
        r"""(?:=\\*"[^\n"]*"|[^\n"'\\])+""",
        _has_a_value,
    ),
    _after("authorization", "Bearer +", r"[\w.~+/=-]{16,}", looks_generated),
    _after(
        "cookie",
        rf"(?i:cookie){_HEADER_GAP}|--cookie[ ]{_QUOTE}",
        r"""{pair}(?:;[ ]?{pair})*""".format(pair=r"""[\w.%-]+=(?:"[\w.%+/=:-]+"|[^\s;"'`\\]*)"""),
        _has_a_value,
    ),
    _rule("password", _CURL_USER, rf"""{_CURL}'[^\s:"']*:(?P<secret>[^\n']+)'""", is_literal),
    _rule("password", _CURL_USER, rf"""{_CURL}"[^\s:"']*:(?P<secret>[^\n"]+)["]""", is_literal),
    _rule("password", _CURL_USER, rf"""{_CURL}{_QUOTE}[^\s:"']*:(?P<secret>{_ARGUMENT})""", is_literal),
    _rule(
        "password",
        "mysql|mariadb",
        rf"(?:mysql|mariadb)[a-z]* (?:[^\n|;&]*? )?-p{_QUOTE}(?P<secret>{_ARGUMENT})",
        _is_mysql_password,
    ),
    _after("password", rf"sshpass -p ?{_QUOTE}", _ARGUMENT),
    _after("password", r"(?:IDENTIFIED BY|PASSWORD|(?i:with password|identified by)) '", r"[^\s']+", then="'"),
    _after("password", r"ENV [A-Z_]*(?:PASSWORD|SECRET|TOKEN|API_KEY) +", _ARGUMENT),
    _after("password", r"""define\( ?["'][A-Z_]*(?:PASSWORD|SECRET|TOKEN|KEY)["'], ?["']""", r"""[^\n"']+"""),
    _rule(
        "password", "docker login ", rf"docker login (?:[^\n|;&]*? )?-p ?{_QUOTE}(?P<secret>{_ARGUMENT})", is_literal
    ),
    _after("password", r'"auth": ?"', r"[A-Za-z0-9+/]{12,}={0,2}", then='"'),
    _after("password", "<(?i:password|passphrase)>", r"[^\s<]+", then="</"),
    _rule("password", r"\slogin\s", rf"machine \S+\s+login \S+\s+password (?P<secret>{_ARGUMENT})", is_literal),
    Rule("secret", assignments.HINT, assignments.find_assignments),
)
