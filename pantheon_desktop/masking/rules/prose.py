"""Finds secrets in sentences and after labels, in plain text and Markdown."""

import re
from collections.abc import Iterator

from pantheon_desktop.masking.engine import ByteSpan, compile_pattern
from pantheon_desktop.masking.names import NameStrength, find_name_start, is_secret, name_strength
from pantheon_desktop.masking.rules.rule import Rule, pattern_rule, value_after
from pantheon_desktop.masking.rules.syntax import NEXT_LINE, QUOTE, Value, read_value
from pantheon_desktop.masking.values import FOREIGN_PASSWORD, is_credential, looks_like_password, looks_random

_NOUN = r"(?i:pass(?:word|phrase|code|wd)|\bpwd?|\bpass|secret|token|key|\bcred(?:ential)?s)"
# Whose secret it is: "for the staging database", "(admin)".
_OWNER = r" (?:is generated )?(?:for|of|on|to|from|I|we|you)(?: [\w@./'`-]+(?:://\S+')?){1,6}?"
_WHOSE = rf"(?:{_OWNER}| \d| value)?(?: \([^\n()]+\))?"
_COLON = r"(?::|：| =| [-–—→]| ->| =>)"
# "is", "was changed to", "should be just"
_VERB = (
    r"(?:(?: is| was| are|'s| will be| should be| (?:has been |was |is )?(?:re)?set to| (?:was )?changed to| to| as)"
    r"(?: now| still| just| currently| actually| simply)?:?)"
)
# A colon, and then the value on a later line, perhaps in a code block.
_BELOW = rf":\** *{NEXT_LINE}(?:{NEXT_LINE})?(?:```\w*{NEXT_LINE})? *"
# Everything before the value: "the password for staging is ", "**API key:** ", "Passwort: "
_LABEL = (
    rf"{_NOUN}[*`_]*{_WHOSE}[*_]*(?:{_VERB}?{_BELOW}|(?:{_COLON}[*_]*(?:</\w+>)?|{_VERB})? +)(?:\*\*|<code>)?"
    rf"|(?:{FOREIGN_PASSWORD})\**(?: ?[:：=]|是|为|は|는| ist| est| es| é)?\** *"
)
# A value must be marked as one, or hold a digit, a symbol or a capital inside it. Most prose is passed over that way.
_LABELLED = rf"""({_LABEL})(?:{QUOTE}|[^\s"'`\\]*(?:[\d!@#$%]|[a-z][A-Z]))"""
# The start of any link to the value, or of the value itself.
_AFTER_NOUN = (
    r"[*`_]*(?:[:：]|'s| (?:(?:is|was|are|will|should|has|changed|(?:re)?set|for|of|on|to|as|from|we|you|value)\b"
    r"|[^a-z ]|[a-z_.+/-]+[A-Z\d!@#$%]))"
)
_HINT = f"{_NOUN}{_AFTER_NOUN}|{FOREIGN_PASSWORD}"

_NOUN_AND_LINK = re.compile(rb"([A-Za-z]+)(.*)", re.DOTALL)
_FOREIGN = re.compile(FOREIGN_PASSWORD.encode())
_STATES_A_VALUE = re.compile(rb"(?: is|:\**)[ *]*$")
_MAX_QUALIFIER_BYTES = 24
_QUALIFIER = re.compile(rb"[A-Za-z]+ $")
# The marks of a variable, a path, a call or a flag.
_NAMES_SOMETHING = re.compile(rb"[_./(=<]|[a-z][A-Z]|^-")
_HASH_OR_ID = re.compile(rb"[0-9a-f]{7,12}|[0-9a-f]{40}")
_CLOSING_PUNCTUATION = b".,;:)]}*?"

_PASSWORD = r"""(?P<secret>[^\s"'`\\*]*[^\s"'`\\*.,;)])"""
_LOGIN = r"(?i:(?:log ?in|sign in|cred(?:ential)?s|user(?:name)? ?/ ?pass(?:word)?))"
# Everything before the password in "log in to staging with admin / …" and "credentials: admin:…".
_LOGIN_LEAD = (
    rf"{_LOGIN}(?: (?:for|to|on)(?: [\w.-]+){{1,6}}?)?\**(?::| with| as| are| is)\** +`?[\w.@+-]+`?(?: ?/ ?|:)`?"
)
_AS_THE_SECRET = r" (?:as|is|for) (?:the|my|your|our|a) (?:\w+ )?(?i:password|passphrase|api key)\b"


def _find_labelled(data: bytes) -> Iterator[ByteSpan]:
    """Yield the value in "the password is …", "**API key:** …" and their like."""
    read_to = 0
    for match in compile_pattern(_LABELLED).finditer(data):
        label = match[1]
        if match.end(1) < read_to:
            continue
        value = read_value(data, match.end(1), closers=_CLOSING_PUNCTUATION)
        if value is None:
            continue
        read_to = 0 if value.is_quoted else value.end

        if _FOREIGN.match(label):
            if looks_like_password(value.text):
                yield value.span
        elif parts := _NOUN_AND_LINK.match(label):
            name = _qualified_noun(data, match.start(), match.start() + parts.end(1))
            if _is_stated_secret(name, parts[2], value):
                yield value.span


def _qualified_noun(data: bytes, noun_start: int, noun_end: int) -> bytes:
    """Return the noun with the word before it, which tells an `API key` from a `cache key`."""
    start = find_name_start(data, noun_start)
    qualifier = _QUALIFIER.search(data, max(0, start - _MAX_QUALIFIER_BYTES), start)
    if qualifier:
        start = qualifier.start()
    return data[start:noun_end]


def _is_stated_secret(name: bytes, link: bytes, value: Value) -> bool:
    """Return whether a sentence gives a secret. `link` is the text between the name and the value, such as " is "."""
    strength = name_strength(name)
    if strength is NameStrength.NONE or _has_another_meaning(name.split()[-1], link):
        return False

    has_no_link = not link.strip(b" *`")  # As in "use the token …".
    is_a_hash = bool(_HASH_OR_ID.fullmatch(value.text))
    if strength is NameStrength.FAINT or (strength is NameStrength.POSSIBLE and has_no_link):
        return looks_random(value.text) and is_secret(name, value.text) and not is_a_hash
    if looks_like_password(value.text):
        return is_secret(name, value.text) and not (has_no_link and is_a_hash)
    return strength is NameStrength.SURE and _is_a_quoted_weak_password(name, link, value)


def _has_another_meaning(noun: bytes, link: bytes) -> bool:
    """Return whether the noun is a test's result, the verb "pass", or code with a dot in it."""
    return noun == b"PASS" or (noun == b"pass" and b" to " in link) or b"." in noun


def _is_a_quoted_weak_password(name: bytes, link: bytes, value: Value) -> bool:
    """Return whether quotes set a plain word apart as the password, and the word does not read as a name."""
    if not value.is_quoted or not name.lower().endswith((b"password", b"passphrase")):
        return False
    if not _STATES_A_VALUE.search(link) or _NAMES_SOMETHING.search(value.text):
        return False
    return is_credential(value.text) and is_secret(name, value.text)


RULES = (
    Rule("secret", _HINT, _find_labelled),
    # "Log in with admin / …"
    pattern_rule(
        "password", rf"{_LOGIN}(?:[*:]| (?:for|to|on|with|as|are|is))", f"{_LOGIN_LEAD}{_PASSWORD}", looks_like_password
    ),
    # "Log in as root with …"
    value_after("secret", r"in as [\w.@-]+ (?:with|using|and) ", looks_like_password),
    value_after("secret", r"(?i:(?:recovery|backup) (?:code|key))\**:\** ", looks_like_password),
    # "Use … as the password."
    pattern_rule(
        "secret",
        _AS_THE_SECRET,
        rf"{_PASSWORD}{QUOTE}?{_AS_THE_SECRET}",
        looks_like_password,
    ),
)
