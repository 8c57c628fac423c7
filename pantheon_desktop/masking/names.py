"""Judges how strongly a name, such as `DB_PASSWORD_READONLY` or `showPassword`, says that its value is a secret.

A name's keyword is the word that suggests a secret: `PASSWORD` in `DB_PASSWORD_READONLY`.
"""

import re
from enum import Enum, auto
from functools import lru_cache

from pantheon_desktop.masking.values import is_label, is_literal, looks_generated, looks_like_password, looks_random


class NameStrength(Enum):
    """How strongly a name says that its value is a secret.

    The weaker the name, the more the value itself must look like a secret.
    """

    SURE = auto()  # DB_PASSWORD
    LIKELY = auto()  # showPassword, password_billing
    POSSIBLE = auto()  # token, STRIPE_KEY
    FAINT = auto()  # key, salt
    NONE = auto()  # PASSWORD_FILE, next_page_token


_KINDS_OF_KEY = (
    "api|access|secret|private|priv|auth|encryption|signing|master|license|subscription|client|app|shared|account"
)
# An RE2 pattern for a name from its keyword to its end, such as PASSWORD_READONLY. It only finds candidates, which
# `name_strength` then judges.
NAME_END = (
    rf"(?:(?i:pass(?:words?|wd|phrase|code)?|pwd|psk|secrets?|token|cred(?:ential)?s?|(?:{_KINDS_OF_KEY})[_-]?keys?)"
    r"|_KEY|_auth|_AUTH|_PAT|_PW|_pw|_PIN|_SALT|COOKIE|_SIGNATURE|PHPSESSID|JSESSIONID)(?:[_A-Z0-9-][\w-]*)?"
)

_MAX_NAME_BYTES = 80
_MIN_POSSIBLE_PASSWORD_BYTES = 8  # Under a name that is only POSSIBLE, a shorter value is not taken for a password.

_NAME_BACKWARDS = re.compile(rb"[\w.-]*")
_ESCAPED_WHITESPACE = (b"\\n", b"\\r", b"\\t")
_WORD_OF_A_NAME = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

# The next four patterns read a name in snake_case.
# db_password, client_secret, api_key, smtp_pass, access_token
_SURE_KEYWORD = re.compile(
    r"(?:pass_?(?:word|wd|phrase|code)|secret(?:_?access)?(?:_?key)?|(?:api|access|encryption|master|shared)_?key|psk"
    r"|(?:db|smtp|mail|user|admin|root|store|key|ssh|ftp|redis|mysql|pg|wifi|require|auth|proxy)_?(?:pass|pwd?)"
    r"|(?:api|auth|access|refresh|bearer|bot|private|github)_?token)(?![a-z])"
)
# token, secrets, pin, credentials, signing_key
_POSSIBLE_KEYWORD = re.compile(
    rf"(?:token|passwords|secrets|api_?keys|(?<![a-z])(?:pass|pwd?|pat|pin|cred(?:ential)?s?)|_auth(?!_key)"
    rf"|(?:{_KINDS_OF_KEY})_?key)(?![a-z])"
)
# key, salt, webhook_signature
_FAINT_KEYWORD = re.compile(
    r"(?:key|salt|pepper|seed|auth|bearer|jwt|hmac|cookie|(?<=webhook_)signature|phpsessid|jsessionid)(?![a-z])"
)
# next_token, eos_token, cache_key, public_key
_HARMLESS_NAME = re.compile(
    r"(?:page|next|continuation|cancel|cancellation|sync|[be]os|pad|unk|sep|cls|mask|start|end|stop|max)_?token"
    r"|(?<![a-z])(?:cache|public|pub|publishable|idempotency|primary|partition|sort|storage|gpg|foreign|row|object|host|site"
    r"|socket|dedupe?|routing|lookup)_?key"
)
# A POSSIBLE keyword is SURE in these spellings: NPM_TOKEN, LDAP_PASS, ODBC's Pwd.
_SURE_AS_WRITTEN = re.compile(r"_(?:PASS|PW|TOKEN)$|[A-Z]_PWD$|^Pwd$|^TOKEN$|CLI_AUTH$")

# A name with one of these after its keyword holds a fact about the secret, and not the secret.
_METADATA_WORDS = frozenset(
    """
    file filename path dir url uri endpoint host port name names id ids arn ref env var prefix suffix header field
    param label placeholder hint text title message msg error description help prompt type kind format method mode
    length len size min max count limit usage budget index ttl timeout expiry expires expiration lifetime age at time
    date policy pattern regex rule rules strength hash hashed hasher digest algorithm alg encoding version class
    selector icon color style enabled required stdin command cmd provider store source location address fingerprint
    """.split()
)
# A name with only these after its keyword says as much as it would without them.
_VARIANT_WORDS = frozenset(
    """
    prod production dev development staging stage test qa uat local live sandbox value base data b plain plaintext
    raw old new current previous default primary secondary backup readonly ro rw read write only admin root user
    replica master main v string str
    """.split()
)
# A name with one of these before its keyword is usually a label, a switch or an action.
_ACTION_WORDS = frozenset(
    """
    show hide toggle reveal forgot forgotten reset change update edit enter confirm repeat retype copy generate
    invalid wrong incorrect missing weak empty expired is has have use uses needs allow ask remember validate verify
    label placeholder error err msg btn button title on handle existing
    """.split()
)

_CONSTANT = re.compile(rb"[A-Z0-9_]+_(?:PASS|PASSWORD|PWD|SECRET|TOKEN|KEY)")
_UUID = re.compile(rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PATH_OR_URL = re.compile(rb"[.~]{0,2}/[a-z._/:-]+$|https?://")


def find_name_start(data: bytes, position: int) -> int:
    """Return where the name that reaches this position begins."""
    before = data[max(0, position - _MAX_NAME_BYTES) : position]
    backwards = _NAME_BACKWARDS.match(before[::-1])
    start = position - backwards.end() if backwards else position

    # The letter of an escaped line break is no part of the name that follows.
    if 0 < start < position and data.startswith(_ESCAPED_WHITESPACE, start - 1):
        return start + 1
    return start


def name_strength(name: bytes) -> NameStrength:
    """Return how strongly the name says that its value is a secret."""
    return _judge_name(name[-_MAX_NAME_BYTES:].decode(errors="replace"))


def is_secret(name: bytes, value: bytes) -> bool:
    """Return whether a value is a secret under this name. The caller must know that the value is text, not code."""
    match name_strength(name):
        case NameStrength.SURE:
            return is_literal(value) and not (is_label(value) or _is_a_reference(name, value))
        case NameStrength.LIKELY:
            return looks_like_password(value)
        case NameStrength.POSSIBLE:
            is_long_enough = len(value) >= _MIN_POSSIBLE_PASSWORD_BYTES
            is_unusual = looks_generated(value) or (is_long_enough and looks_like_password(value))
            return is_unusual and not _is_a_reference(name, value)
        case NameStrength.FAINT:
            return looks_random(value) and not _is_a_record_key(name, value)
        case NameStrength.NONE:
            return False


def is_constant(value: bytes) -> bool:
    """Return whether the value is the name of a constant that holds a secret, such as `DB_PASSWORD`."""
    return bool(_CONSTANT.fullmatch(value))


def _is_a_record_key(name: bytes, value: bytes) -> bool:
    """Return whether the value is a UUID that is called just `key`."""
    return name.lower().split()[-1] == b"key" and bool(_UUID.fullmatch(value))


def _is_a_reference(name: bytes, value: bytes) -> bool:
    """Return whether the value is a path, a URL or another name, as in `API_KEY = "api_key"`."""
    if value == name or is_constant(value) or _PATH_OR_URL.match(value):
        return True
    if not value.replace(b"_", b"").replace(b"-", b"").isalpha():
        return False
    value_words = _snake_case(value[:_MAX_NAME_BYTES].decode(errors="replace"))
    name_words = _snake_case(name.decode(errors="replace"))
    return "_" in value_words and name_words.endswith(value_words)


def _snake_case(name: str) -> str:
    return "_".join(_WORD_OF_A_NAME.findall(name)).lower()


@lru_cache(maxsize=4096)
def _judge_name(name: str) -> NameStrength:
    """Return the strength of the name's keyword, as adjusted by the words before and after the keyword."""
    words = _snake_case(name)
    is_harmless = _HARMLESS_NAME.search(words) and not _SURE_KEYWORD.search(words)
    if is_harmless or name.startswith("--no-"):
        return NameStrength.NONE

    strength, keyword = _strongest_keyword(name, words)
    if keyword is None:
        return NameStrength.NONE
    words_before = words[: keyword.start()].split("_")
    words_after = words[keyword.end() :].split("_")[1:]

    if _METADATA_WORDS.intersection(words_after):
        return NameStrength.NONE
    if not _VARIANT_WORDS.issuperset(words_after):
        return _weaken_for_suffix(strength, name)
    if strength is NameStrength.SURE and _ACTION_WORDS.intersection(words_before):
        return NameStrength.LIKELY
    return strength


def _strongest_keyword(name: str, words: str) -> tuple[NameStrength, re.Match[str] | None]:
    """Return the strength of the name's strongest keyword, and its last match in `words`, the name in snake_case."""
    if keywords := list(_SURE_KEYWORD.finditer(words)):
        return NameStrength.SURE, keywords[-1]
    if keywords := list(_POSSIBLE_KEYWORD.finditer(words)):
        strength = NameStrength.SURE if _SURE_AS_WRITTEN.search(name) else NameStrength.POSSIBLE
        return strength, keywords[-1]
    if keywords := list(_FAINT_KEYWORD.finditer(words)):
        # A constant such as THEME_KEY names a setting as often as a secret.
        is_a_constant = name.isupper() and name.endswith(("_KEY", "_SALT"))
        strength = NameStrength.POSSIBLE if is_a_constant else NameStrength.FAINT
        return strength, keywords[-1]
    return NameStrength.NONE, None


def _weaken_for_suffix(strength: NameStrength, name: str) -> NameStrength:
    """Return the strength of a name that has an unknown word after its keyword.

    That word may say whose secret it is (`API_KEY_MAPS`), or make the name mean something else (`tokenParser`).
    """
    if strength is NameStrength.SURE:
        return NameStrength.LIKELY
    return strength if name.isupper() else NameStrength.FAINT
