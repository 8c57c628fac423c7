"""Takes a question apart."""

import re
from dataclasses import dataclass
from datetime import datetime

from pantheon_desktop.query.retrieval.dates import Period, period_in
from pantheon_desktop.storage.index.fulltext import CAMEL_PART, UNSPACED_RUN

MAX_WORDS = 48
_PHRASE_WORDS = 12
STOP_WORDS = frozenset(
    """a about after again ago all also am an and any are as at be because been before being between both but by
    can could d did didn do does doesn doing don done during each else ever for from had has have having he her
    here him his how i if in into is isn it its just ll m many me mine more most much my no nor not of off on
    once only or other our out over own re s same shall she should so some such t than that the their them then
    there these they this those through to too under until up us ve very was wasn we were what when where
    whether which while who whom whose why will with would you your""".split()
)
# Everyday verbs and nouns are rare in code and logs, where rarity would make them seem to be the question's point.
LIGHT_WORDS = frozenset(
    """actually already ask asked became become came come decide decided end ended even first get give gave go
    going got happen happened keep kept kind last like made make mean need new one put really said say still
    take tell thing things told took tried try use used want wanted way went""".split()
)
WORD = re.compile(r"[^\W_]+")
# Quoted text, and anything with the shape of a name in code: a_b, a.b, a/b, aB, --flag.
_LITERAL = re.compile(r"""`([^`]+)`|["“]([^"”]+)["”]|((?:--|\b)\w+(?:[_./:-]\w+)+|\b\w*[a-z][A-Z]\w+|--\w+)""")
_ABOUT_THE_USER = re.compile(r"\b(?:I|[Mm]y|me|user|user's)\b")
_ABOUT_A_FAILURE = re.compile(r"(?i)\b(?:error|fail|crash|exception|traceback|warn|broke)")
_ABOUT_THE_AGENT = re.compile(r"(?i)\b(?:you|your|agent|assistant)\b")


@dataclass(frozen=True)
class Question:
    text: str
    words: list[str]
    """In lower case and in order. For scripts without spaces, each pair of characters is a word."""
    literals: list[str]
    phrase: str
    """All of it, in lower case, if it is a few words that may well be a quotation."""
    period: Period | None
    about_the_user: bool
    about_a_failure: bool


def parse(text: str, now: datetime, *, dates: bool) -> Question:
    period, rest = period_in(text, now) if dates else (None, text)
    everything = _words(rest) or _words(text)
    words = [word for word in everything if word not in STOP_WORDS] or everything
    literals = [next(filter(None, groups)).lower() for groups in _LITERAL.findall(rest)]
    phrase = " ".join(text.lower().split()).strip("\"'`?.") if 2 <= len(text.split()) <= _PHRASE_WORDS else ""
    about_the_user = bool(_ABOUT_THE_USER.search(text)) and not _ABOUT_THE_AGENT.search(text)
    return Question(
        text,
        list(dict.fromkeys(words))[:MAX_WORDS],
        literals[:MAX_WORDS],
        phrase,
        period,
        about_the_user,
        bool(_ABOUT_A_FAILURE.search(text)),
    )


def _words(text: str) -> list[str]:
    words = []
    for word in WORD.findall(UNSPACED_RUN.sub(r" \g<0> ", text)):
        if UNSPACED_RUN.match(word):
            words += [word[at : at + 2] for at in range(max(1, len(word) - 1))]
        else:
            parts = CAMEL_PART.findall(word)
            words += [part.lower() for part in (word, *(parts if len(parts) > 1 else ()))]
    return words
