"""Secrets in sentences and after labels, in plain text and Markdown."""

import re
from collections.abc import Iterator

from pantheon_desktop.masking.engine import Span, compiled
from pantheon_desktop.masking.names import NameStrength, evidence, is_secret, name_start
from pantheon_desktop.masking.rules.rule import Rule, matching, value_after
from pantheon_desktop.masking.rules.syntax import NEXT_LINE, QUOTE, Value, read_value
from pantheon_desktop.masking.values import FOREIGN_PASSWORD, is_credential, looks_like_password, looks_random

_NOUN = r"(?i:pass(?:word|phrase|code|wd)|\bpwd?|\bpass|secret|token|key|\bcred(?:ential)?s)"
# Whose secret it is: "for the staging database", "(admin)".
_OWNER = r" (?:is generated )?(?:for|of|on|to|from|I|we|you)(?: [\w@./'`-]+(?:://\S+')?){1,6}?"
_WHOSE = rf"(?:{_OWNER}| \d| value)?(?: \([^\n()]+\))?"
_COLON = r"(?::|：| =| [-–—→]| ->| =>)"
_VERB = (
    r"(?:(?: is| was| are|'s| will be| should be| (?:has been |was |is )?(?:re)?set to| (?:was )?changed to| to| as)"
    r"(?: now| still| just| currently| actually| simply)?:?)"
)
_BELOW = rf":\** *{NEXT_LINE}(?:{NEXT_LINE})?(?:```\w*{NEXT_LINE})? *"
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
_PARTS = re.compile(rb"([A-Za-z]+)(.*)", re.DOTALL)
_FOREIGN = re.compile(FOREIGN_PASSWORD.encode())
_STATES_A_VALUE = re.compile(rb"(?: is|:\**)[ *]*$")
_LONGEST_QUALIFIER = 24
_QUALIFIER = re.compile(rb"[A-Za-z]+ $")
_NAMES_SOMETHING = re.compile(rb"[_./(=<]|[a-z][A-Z]|^-")
_HASH_OR_ID = re.compile(rb"[0-9a-f]{7,12}|[0-9a-f]{40}")
_SENTENCE_END = b".,;:)]}*?"

_PASSWORD = r"""(?P<secret>[^\s"'`\\*]*[^\s"'`\\*.,;)])"""
_LOGIN = r"(?i:(?:log ?in|sign in|cred(?:ential)?s|user(?:name)? ?/ ?pass(?:word)?))"
_LOGIN_LEAD = (
    rf"{_LOGIN}(?: (?:for|to|on)(?: [\w.-]+){{1,6}}?)?\**(?::| with| as| are| is)\** +`?[\w.@+-]+`?(?: ?/ ?|:)`?"
)
_AS_THE_SECRET = r" (?:as|is|for) (?:the|my|your|our|a) (?:\w+ )?(?i:password|passphrase|api key)\b"


def _find_labelled(data: bytes) -> Iterator[Span]:
    """Yields the value in "the password is …", "**API key:** …" and their like."""
    read_to = 0
    for match in compiled(_LABELLED).finditer(data):
        if match.end(1) < read_to or not (value := read_value(data, match.end(1), closers=_SENTENCE_END)):
            continue
        read_to = 0 if value.is_quoted else value.span[1]
        if _FOREIGN.match(match[1]):
            if looks_like_password(value.text):
                yield value.span
        elif parts := _PARTS.match(match[1]):
            name = _whole_name(data, match.start(), match.start() + parts.end(1))
            if _is_stated_secret(name, parts[2], value):
                yield value.span


def _whole_name(data: bytes, noun_start: int, noun_end: int) -> bytes:
    """The noun with the word before it, which tells an `API key` from a `cache key`."""
    start = name_start(data, noun_start)
    qualifier = _QUALIFIER.search(data, max(0, start - _LONGEST_QUALIFIER), start)
    return data[qualifier.start() if qualifier else start : noun_end]


def _is_stated_secret(name: bytes, link: bytes, value: Value) -> bool:
    strength = evidence(name)
    is_beside = not link.strip(b" *`")
    # `pass` is also a verb, and a test's verdict. A name with a dot in it is code.
    noun = name.split()[-1]
    if strength is NameStrength.NONE or noun == b"PASS" or (noun == b"pass" and b" to " in link) or b"." in noun:
        return False
    if strength is NameStrength.FAINT or (strength is NameStrength.POSSIBLE and is_beside):
        return looks_random(value.text) and is_secret(name, value.text) and not _HASH_OR_ID.fullmatch(value.text)
    if looks_like_password(value.text):
        return is_secret(name, value.text) and not (is_beside and _HASH_OR_ID.fullmatch(value.text))
    if strength is not NameStrength.SURE or not name.lower().endswith((b"password", b"passphrase")):
        return False
    # A weak password counts where quotes set it apart, unless it reads as the name of something.
    is_stated = value.is_quoted and _STATES_A_VALUE.search(link) and not _NAMES_SOMETHING.search(value.text)
    return bool(is_stated) and is_credential(value.text) and is_secret(name, value.text)


RULES = (
    Rule("secret", _HINT, _find_labelled),
    # "Log in with admin / …"
    matching(
        "password", rf"{_LOGIN}(?:[*:]| (?:for|to|on|with|as|are|is))", f"{_LOGIN_LEAD}{_PASSWORD}", looks_like_password
    ),
    value_after("secret", r"in as [\w.@-]+ (?:with|using|and) ", looks_like_password),
    value_after("secret", r"(?i:(?:recovery|backup) (?:code|key))\**:\** ", looks_like_password),
    # "Use … as the password."
    matching(
        "secret",
        _AS_THE_SECRET,
        rf"{_PASSWORD}{QUOTE}?{_AS_THE_SECRET}",
        looks_like_password,
    ),
)
