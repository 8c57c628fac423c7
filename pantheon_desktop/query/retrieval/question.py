"""Takes a question apart: its words, its exact names and quotations, its period, and what it is about."""

import re
from dataclasses import dataclass
from datetime import datetime

from pantheon_desktop.analysis.language.terms import STOP_WORDS, split_words
from pantheon_desktop.query.retrieval.dates import Period, period_in

_MAX_WORDS = 48
_MAX_LITERALS = 48
_MIN_PHRASE_WORDS = 2
_MAX_PHRASE_WORDS = 12

# Exactly one group takes part in a match.
_LITERAL = re.compile(
    r"""
      `([^`]+)` | ["“]([^"”]+)["”]      # quoted text
    | ( (?:--|\b)\w+(?:[_./:-]\w+)+     # a_b, a.b, a/b, --dry-run
      | \b\w*[a-z][A-Z]\w+              # orderStore
      | --\w+                           # --force
      )
    """,
    re.VERBOSE,
)
_ABOUT_THE_USER = re.compile(r"\b(?:I|[Mm]y|me|user|user's)\b")
_ABOUT_THE_AGENT = re.compile(r"(?i)\b(?:you|your|agent|assistant)\b")
_ABOUT_A_FAILURE = re.compile(r"(?i)\b(?:error|fail|crash|exception|traceback|warn|broke)")


@dataclass(frozen=True, kw_only=True)
class Question:
    """The parts of a question that the stages of retrieval use."""

    text: str
    words: list[str]
    """The distinct words to search for, in order and in lower case."""
    literals: list[str]
    """The quotations and names from code, in lower case."""
    phrase: str
    """The whole question in lower case, if it is a few words that may well be a quotation, or else ""."""
    period: Period | None
    is_about_the_user: bool
    is_about_a_failure: bool


def parse_question(text: str, now: datetime, *, read_dates: bool) -> Question:
    """Return the parts of a question. With `read_dates`, the words that name a period are not searched for."""
    period, rest = period_in(text, now) if read_dates else (None, text)
    literals = [match[match.lastindex or 0].lower() for match in _LITERAL.finditer(rest)]
    return Question(
        text=text,
        words=_words_to_search_for(split_words(rest) or split_words(text)),
        literals=literals[:_MAX_LITERALS],
        phrase=_as_a_phrase(text),
        period=period,
        is_about_the_user=bool(_ABOUT_THE_USER.search(text)) and not _ABOUT_THE_AGENT.search(text),
        is_about_a_failure=bool(_ABOUT_A_FAILURE.search(text)),
    )


def _words_to_search_for(words: list[str]) -> list[str]:
    """Return the distinct words. Stop words are left out, unless there are no other words."""
    content_words = [word for word in words if word not in STOP_WORDS]
    return list(dict.fromkeys(content_words or words))[:_MAX_WORDS]


def _as_a_phrase(text: str) -> str:
    words = text.lower().split()
    if not _MIN_PHRASE_WORDS <= len(words) <= _MAX_PHRASE_WORDS:
        return ""
    return " ".join(words).strip("\"'`?.")
