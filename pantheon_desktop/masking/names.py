"""Judges how strongly a name, such as `DB_PASSWORD_READONLY` or `showPassword`, says that its value is a secret."""

import re
from enum import Enum, auto
from functools import lru_cache

from pantheon_desktop.masking.values import is_label, is_literal, looks_generated, looks_like_password, looks_random


class NameStrength(Enum):
    """What a name says of its value. The less it says, the more the value itself must look like a secret."""

    SURE = auto()  # DB_PASSWORD
    LIKELY = auto()  # showPassword, password_billing
    POSSIBLE = auto()  # token, STRIPE_KEY
    FAINT = auto()  # key, salt
    NONE = auto()  # PASSWORD_FILE, next_page_token


_KINDS_OF_KEY = (
    "api|access|secret|private|priv|auth|encryption|signing|master|license|subscription|client|app|shared|account"
)
# An RE2 pattern for a name from its telling word to its end. `evidence` has the last say.
NAME_END = (
    rf"(?:(?i:pass(?:words?|wd|phrase|code)?|pwd|psk|secrets?|token|cred(?:ential)?s?|(?:{_KINDS_OF_KEY})[_-]?keys?)"
    r"|_KEY|_auth|_AUTH|_PAT|_PW|_pw|_PIN|_SALT|COOKIE|_SIGNATURE|PHPSESSID|JSESSIONID)(?:[_A-Z0-9-][\w-]*)?"
)

_LONGEST_NAME = 80
_NAME_BACKWARDS = re.compile(rb"[\w.-]*")
_ESCAPES = (b"\\n", b"\\r", b"\\t")
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

# These read a name in lower case, with _ between its words.
_SURE = re.compile(
    r"(?:pass_?(?:word|wd|phrase|code)|secret(?:_?access)?(?:_?key)?|(?:api|access|encryption|master|shared)_?key|psk"
    r"|(?:db|smtp|mail|user|admin|root|store|key|ssh|ftp|redis|mysql|pg|wifi|require|auth|proxy)_?(?:pass|pwd?)"
    r"|(?:api|auth|access|refresh|bearer|bot|private|github)_?token)(?![a-z])"
)
_SURE_AS_WRITTEN = re.compile(r"_(?:PASS|PW|TOKEN)$|[A-Z]_PWD$|^Pwd$|^TOKEN$|CLI_AUTH$")
_POSSIBLE = re.compile(
    rf"(?:token|passwords|secrets|api_?keys|(?<![a-z])(?:pass|pwd?|pat|pin|cred(?:ential)?s?)|_auth(?!_key)|(?:{_KINDS_OF_KEY})_?key)(?![a-z])"
)
_FAINT = re.compile(
    r"(?:key|salt|pepper|seed|auth|bearer|jwt|hmac|cookie|(?<=webhook_)signature|phpsessid|jsessionid)(?![a-z])"
)
_HARMLESS = re.compile(
    r"(?:page|next|continuation|cancel|cancellation|sync|[be]os|pad|unk|sep|cls|mask|start|end|stop|max)_?token"
    r"|(?<![a-z])(?:cache|public|pub|publishable|idempotency|primary|partition|sort|storage|gpg|foreign|row|object|host|site"
    r"|socket|dedupe?|routing|lookup)_?key"
)
# A name with one of these after its telling word holds a fact about the secret.
_FACTS = frozenset(
    """
    file filename path dir url uri endpoint host port name names id ids arn ref env var prefix suffix header field
    param label placeholder hint text title message msg error description help prompt type kind format method mode
    length len size min max count limit usage budget index ttl timeout expiry expires expiration lifetime age at time
    date policy pattern regex rule rules strength hash hashed hasher digest algorithm alg encoding version class
    selector icon color style enabled required stdin command cmd provider store source location address fingerprint
    """.split()
)
# A name with only these after its telling word says as much as it would without them.
_VARIANTS = frozenset(
    """
    prod production dev development staging stage test qa uat local live sandbox value base data b plain plaintext
    raw old new current previous default primary secondary backup readonly ro rw read write only admin root user
    replica master main v string str
    """.split()
)
# A name with one of these before its telling word is usually a label, a switch or an action.
_ACTIONS = frozenset(
    """
    show hide toggle reveal forgot forgotten reset change update edit enter confirm repeat retype copy generate
    invalid wrong incorrect missing weak empty expired is has have use uses needs allow ask remember validate verify
    label placeholder error err msg btn button title on handle existing
    """.split()
)
_CONSTANT = re.compile(rb"[A-Z0-9_]+_(?:PASS|PASSWORD|PWD|SECRET|TOKEN|KEY)")
_UUID = re.compile(rb"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ROUTE = re.compile(rb"[.~]{0,2}/[a-z._/:-]+$|https?://")


def name_start(data: bytes, inside: int) -> int:
    """Where the name that reaches this position begins."""
    backwards = _NAME_BACKWARDS.match(data[max(0, inside - _LONGEST_NAME) : inside][::-1])
    start = inside - (backwards.end() if backwards else 0)
    # The letter of an escaped line break is no part of the name after it.
    return start + 1 if 0 < start < inside and data.startswith(_ESCAPES, start - 1) else start


def evidence(name: bytes) -> NameStrength:
    """How strongly the name says that its value is a secret."""
    return _evidence(name[-_LONGEST_NAME:].decode(errors="replace"))


def is_secret(name: bytes, value: bytes) -> bool:
    """Whether a value that is known to be text, and not code, is a secret under this name."""
    match evidence(name):
        case NameStrength.SURE:
            return is_literal(value) and not (is_label(value) or _is_a_reference(name, value))
        case NameStrength.LIKELY:
            return looks_like_password(value)
        case NameStrength.POSSIBLE:
            is_unusual = looks_generated(value) or (len(value) >= 8 and looks_like_password(value))
            return is_unusual and not _is_a_reference(name, value)
        case NameStrength.FAINT:
            return looks_random(value) and not (name.lower().split()[-1] == b"key" and _UUID.fullmatch(value))
        case NameStrength.NONE:
            return False


def is_constant(value: bytes) -> bool:
    """Whether the value is the name of a variable that holds a secret."""
    return bool(_CONSTANT.fullmatch(value))


def _is_a_reference(name: bytes, value: bytes) -> bool:
    """Whether the value is a place or another name, as in `API_KEY = "api_key"`."""
    if value == name or is_constant(value) or _ROUTE.match(value):
        return True
    words = _in_words(value[:_LONGEST_NAME].decode(errors="replace"))
    is_plain = value.replace(b"_", b"").replace(b"-", b"").isalpha()
    return is_plain and "_" in words and _in_words(name.decode(errors="replace")).endswith(words)


def _in_words(name: str) -> str:
    return "_".join(_WORDS.findall(name)).lower()


@lru_cache(maxsize=4096)
def _evidence(name: str) -> NameStrength:
    words = _in_words(name)
    if name.startswith("--no-") or (_HARMLESS.search(words) and not _SURE.search(words)):
        return NameStrength.NONE
    if found := list(_SURE.finditer(words)):
        strength = NameStrength.SURE
    elif found := list(_POSSIBLE.finditer(words)):
        strength = NameStrength.SURE if _SURE_AS_WRITTEN.search(name) else NameStrength.POSSIBLE
    elif found := list(_FAINT.finditer(words)):
        # A constant such as THEME_KEY or KEY_F12 names a setting as often as a secret.
        strength = NameStrength.POSSIBLE if name.isupper() and name.endswith(("_KEY", "_SALT")) else NameStrength.FAINT
    else:
        return NameStrength.NONE
    before, after = words[: found[-1].start()].split("_"), words[found[-1].end() :].split("_")[1:]
    if _FACTS.intersection(after):
        return NameStrength.NONE
    if not _VARIANTS.issuperset(after):
        return _weakened(strength, name)
    return NameStrength.LIKELY if strength is NameStrength.SURE and _ACTIONS.intersection(before) else strength


def _weakened(strength: NameStrength, name: str) -> NameStrength:
    """An unknown suffix may say whose secret it is (`API_KEY_MAPS`), or name something else (`tokenParser`)."""
    if strength is NameStrength.SURE:
        return NameStrength.LIKELY
    return strength if name.isupper() else NameStrength.FAINT
