"""What a secret looks like. There is no rule on randomness alone, as that would mask hashes and ids."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

Groups = Mapping[str, str]


@dataclass(frozen=True)
class Rule:
    name: str
    hint: str
    """A simple pattern that every match contains. All hints are looked for in one pass."""
    pattern: str
    """Groups whose names start with `secret` are masked; without any, the whole match is."""
    accepts: Callable[[str, Groups], bool] = lambda secret, groups: True


# Also after an escaped line break or a percent-encoded separator, which end in a letter or a digit.
_EDGE = r"(?:\b|\\[nrt]|%[0-9A-F]{2}|_)"
_QUOTE = r"""(?:\\*["'`])"""
_BASE64_URL = "[A-Za-z0-9_-]"
_ALNUM = "[A-Za-z0-9]"


def _is_generated(secret: str, _groups: Groups) -> bool:
    """Tells `sk-` and a key from `sk-` and a name in kebab case."""
    return bool(re.search(r"[A-Za-z0-9]{16}", secret) or (re.search(r"[0-9]", secret) and re.search(r"[A-Z]", secret)))


def _token(name: str, prefix: str, body: str) -> Rule:
    return Rule(name, prefix, f"{_EDGE}(?P<secret>(?:{prefix}){body})")


_PROVIDERS = [
    _token("anthropic", "sk-ant-", f"{_BASE64_URL}{{20,}}"),
    _token("openrouter", "sk-or-v1-", f"{_ALNUM}{{32,}}"),
    Rule("openai", f"sk-{_BASE64_URL}{{8}}", f"{_EDGE}(?P<secret>sk-{_BASE64_URL}{{20,}})", _is_generated),
    _token("xai", "xai-", f"{_ALNUM}{{40,}}"),
    _token("groq", "gsk_", f"{_ALNUM}{{40,}}"),
    _token("perplexity", "pplx-", f"{_ALNUM}{{40,}}"),
    _token("hugging-face", "hf_", f"{_ALNUM}{{30,}}"),
    _token("replicate", "r8_", f"{_ALNUM}{{35,}}"),
    _token("google", r"AIza|GOCSPX-|ya29\.|1//0", f"{_BASE64_URL}{{26,}}(?:\\.{_BASE64_URL}{{10,}})*"),
    _token("aws", "AKIA|ASIA|ABIA|ACCA", r"[A-Z0-9]{16}\b"),
    _token("github", "gh[pousr]_|github_pat_", "[A-Za-z0-9_]{30,}"),
    _token("gitlab", "gl(?:pat|dt|rt|ptt|cbt|oas|soat)-", f"{_BASE64_URL}{{20,}}(?:\\.[a-z0-9]{{2,}})*"),
    _token("slack", r"xox[abeprs]-|xoxe\.xox[bp]-|xapp-", "[0-9][A-Za-z0-9-]{10,}"),
    _token("stripe", "[sr]k_(?:live|test)_|whsec_", f"{_ALNUM}{{16,}}"),
    _token("npm", "npm_", f"{_ALNUM}{{36,}}"),
    _token("pypi", "pypi-Ag", f"{_BASE64_URL}{{30,}}"),
    _token("docker", "dckr_(?:pat|oat)_", f"{_BASE64_URL}{{20,}}"),
    _token("sendgrid", r"SG\.", f"{_BASE64_URL}{{16,}}\\.{_BASE64_URL}{{16,}}"),
    _token("twilio", "SK[0-9a-f]{4}", r"[0-9a-f]{28}\b"),
    _token("digitalocean", "do[opr]_v1_", "[0-9a-f]{64}"),
    _token("shopify", "shp(?:at|ca|pa|ss)_", "[0-9a-fA-F]{32}"),
    _token("linear", "lin_api_", f"{_ALNUM}{{30,}}"),
    _token("notion", "ntn_", f"{_ALNUM}{{40,}}"),
    _token("supabase", "sbp_|sb_secret_", f"{_BASE64_URL}{{30,}}"),
    _token("sentry", "sntry[su]_", "[A-Za-z0-9+/=_]{40,}"),
    _token("tailscale", "tskey-", "[A-Za-z0-9-]{20,}"),
    _token("vault", r"hv[sb]\.", f"{_BASE64_URL}{{24,}}"),
    _token("atlassian", "ATATT3", "[A-Za-z0-9_=-]{40,}"),
    _token("age", "AGE-SECRET-KEY-1", "[A-Z0-9]{50,}"),
    _token("jwt", "eyJ", f"{_BASE64_URL}{{8,}}\\.eyJ{_BASE64_URL}{{8,}}\\.{_BASE64_URL}*"),
    Rule("telegram", "[0-9]:AA", f"(?P<secret>[0-9]{{8,10}}:AA{_BASE64_URL}{{33}})"),
    Rule(
        "webhook",
        r"hooks\.slack\.com|/api/webhooks/",
        r"(?:hooks\.slack\.com/[a-z]+|discord(?:app)?\.com/api/webhooks)/(?P<secret>[A-Za-z0-9_/-]{20,})",
    ),
]

# Between a key's lines: line breaks, escaped or not, and whatever a diff, a listing or a string literal adds.
_KEY_GAP = r"""(?:\\+[nr]|[\s"',+>#*:→|-]|\d{1,6}[\s:→|-]){0,40}"""
_KEY_HEADER = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{1,100}"
_KEY_LINE = "[A-Za-z0-9+/=]"
_KEY_LABEL = "[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_PRIVATE_KEY = Rule(
    "private-key",
    "PRIVATE KEY",
    # It needs a body, so that a mention of the first line swallows nothing. It does not need its last line.
    f"-----BEGIN{_KEY_LABEL}(?:{_KEY_GAP}{_KEY_HEADER})*(?:{_KEY_GAP}{_KEY_LINE}{{16,}})+"
    f"(?:(?:{_KEY_GAP}{_KEY_LINE}{{1,15}})?(?:{_KEY_GAP}={_KEY_LINE}{{4}})?{_KEY_GAP}-----END{_KEY_LABEL})?",
)

_PLACEHOLDER = re.compile(
    r"\$[{(]|\$[A-Za-z_]+$|\$[A-Z_0-9]+$|\$env:|#?\{.*\}$|\{\{|<.*>$|%\w+%$|%\(?\w*\)?[sdvq]$|\[(?:masked|redacted)|\W*$"
    r"|(?i:x+$|your[_ -]|redacted$|(?:true|false|null|nil|none|undefined|required|optional|string|str)$)"
)
_VARIABLE = re.compile(r"[A-Za-z_]+(?:(?:\.|->|::)\w+)+$|[A-Z]+(?:_[A-Z]+)+$|[*&~/.]")


def _is_literal(secret: str, _groups: Groups) -> bool:
    return not _PLACEHOLDER.match(secret)


def _is_credential(secret: str, groups: Groups) -> bool:
    """Not the next word of a sentence, as in "Authorization: Bearer tokens are required"."""
    wordlike = re.fullmatch(r"[A-Za-z]?[a-z_.-]*|[A-Z_]+", secret) and len(secret) < 24
    return _is_literal(secret, groups) and not wordlike and not _VARIABLE.match(secret)


def _is_assigned_secret(secret: str, groups: Groups) -> bool:
    """Code assigns to these names all the time. What gives a secret away is a literal value."""
    name, separator = groups["name"], groups["separator"]
    if not _is_literal(secret, groups) or secret.lower().replace("-", "_") in name.lower().replace("-", "_"):
        return False
    is_password = bool(re.search(r"(?i)pass|pwd", name))
    mixed = bool(re.search(r"[0-9]", secret) and re.search(r"[A-Za-z]", secret))
    if "secret_bare" not in groups:
        is_name_or_message = re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+|.*[:?] *|.*\b[Pp]assword\b.* .*", secret)
        strong = " " not in secret and len(secret) >= (8 if mixed or name.isupper() or "secret" in name.lower() else 24)
        return not is_name_or_message and (is_password or strong)
    if groups.get("call") or (_VARIABLE.match(secret) and not (mixed and secret[0] in "*&/")):
        return False
    if name.isupper() and separator == "=":  # As in a shell or a .env file.
        return is_password or len(secret) >= 6
    if not is_password:
        return mixed and len(secret) >= 12
    is_identifier = re.fullmatch(r"\w*(?:_|[a-z][A-Z])\w*|[A-Z][a-z]+|bytes|bool|int|any|text|pw|pwd|\w{1,3}", secret)
    ends_a_setting = groups.get("end") is not None and separator in ("=", ": ")
    return mixed or secret.isdigit() or (ends_a_setting and not is_identifier)


_PASSWORD = "pass(?:word|wd|phrase)|[_.-]pass|[_;]pwd"
_SECRET_NAME = (
    f"{_PASSWORD}|secret|token|credentials?|_auth"
    "|(?:api|access|secret|private|account|auth|signing|encryption|master|licen[sc]e|subscription)[_-]?key(?:_base)?"
)
_BARE = r"""[^\s"'`,;()\[\]{}<>\\]"""
_VALUE = (
    r"""(?:[bu]?"(?P<secret_double>(?:[^"\\\n]|\\.){1,300})"|[bu]?'(?P<secret_single>[^'\n]{1,300})'"""
    r"""|\\+"(?P<secret_escaped>[^"\\\n]{1,300})\\+\""""
    rf"|(?P<secret_bare>{_BARE}+)(?:(?P<call>[(\[{{<])|(?P<end>;\w|[ \t\r]*(?:\n|\\n|$)|[ \t]+#))?)"
)

_IN_CONTEXT = [
    Rule(
        "password",
        r"://[^\s/@]*:[^\s/]*@",
        r"""://[^\s:/"'<>]{0,100}:(?P<secret>[^\s/"'<>]{1,200})@[\w\[]""",
        _is_literal,
    ),
    Rule("token", r"://\w{8,}@", r"https?://(?P<secret>\w{20,200})@\w", _is_credential),
    Rule(
        "token",
        "(?i:[?&](?:key|sig|x-amz-signature)=)",
        r"(?i:[?&](?:key|sig|x-amz-signature)=)(?P<secret>[\w%+/=.-]{16,})",
        _is_credential,
    ),
    Rule(
        "authorization",
        "(?i:authorization)",
        rf"(?i:authorization){_QUOTE}?\]?[ \t]*[:=,][ \t]*{_QUOTE}?(?:(?i:bearer|basic|token|bot|negotiate|api-?key) +)?"
        r"(?P<secret>[\w~+/=.:-]{6,})",
        _is_credential,
    ),
    Rule("authorization", "Bearer ", r"Bearer (?P<secret>[\w~+/=.-]{20,})", _is_credential),
    Rule("cookie", "(?i:cookie:)", r"""(?i:cookie:) *(?P<secret>[\w.-]+=[^\n"'\\]{8,})""", _is_literal),
    Rule(
        "password", "curl ", rf"curl [^\n]{{0,300}}?(?:-u|--user) *{_QUOTE}?[\w.@-]*:(?P<secret>{_BARE}+)", _is_literal
    ),
    Rule(
        "password",
        "--(?:password|token|api-key|secret) ",
        rf"--(?:password|token|api-key|secret) +{_QUOTE}?(?P<secret>[^\s\"'`\\-]{_BARE}{{3,}})",
        _is_credential,
    ),
    Rule(
        "secret",
        rf"(?i:{_SECRET_NAME}){_QUOTE}?\]?[ \t]*[:=]",
        rf"(?P<name>[\w.-]{{0,40}}(?i:{_SECRET_NAME})){_QUOTE}?\]?"
        rf"(?P<separator>(?:: ?(?:str|string) ?=|[ \t]*(?::=|=>|[:=]))[ \t]*){_VALUE}",
        _is_assigned_secret,
    ),
]

RULES = [_PRIVATE_KEY, *_PROVIDERS, *_IN_CONTEXT]
"""Where two cover the same text, the earlier one names it."""
