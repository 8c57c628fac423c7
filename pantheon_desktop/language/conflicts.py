"""Whether two instructions can both hold."""

import re
from typing import NamedTuple

from pantheon_desktop.language.terms import Terms, shared, whole_terms

_UP_TO_THE_CLAUSES_END = (
    r"(?P<what>.+?)(?=[,;:!?(]|\.(?:\s|$)| [-–—] | (?:and|but|because|since|so|as|when|if|unless)\b|$)"
)
_FORBIDDING = re.compile(
    r"(?i)\b(?:never|do not|don['’]?t|must(?: not|n['’]?t)|should(?: not|n['’]?t)|avoid|stop|no more|no longer|"
    rf"without|remove|delete|^no|, not|and not) (?!(?:know|think|forget|worry|mind|care)\b){_UP_TO_THE_CLAUSES_END}"
)
_DROPPING = re.compile(
    r"(?i)\b(?:instead of|rather than|in place of|better than|(?:drop|scrap|ditch|abandon)(?:p?ed|p?ing)?"
    r"|forget(?: about)?|get rid of|throw (?:out|away)|no longer|away from) (?!(?:that|this|it)\b)"
    + _UP_TO_THE_CLAUSES_END,
)
_EXCHANGING = re.compile(
    r"(?i)\b(?:(?:replac|swapp?)(?:e|ed|ing)? (?P<replaced>.{1,80}?) (?:with|by|for)"
    r"|(?:renam|chang|switch|mov|migrat|swapp?)(?:e|ed|ing)?\b.{0,50}?\bfrom (?P<left>.{1,80}?) to"
    r"|renam(?:e|ed|ing) (?P<renamed>\S+) (?:to|→|->)) "
)
_SIGNS_OF_GIVING_UP = (
    *("instead", " than", "in place", "drop", "scrap", "ditch", "abandon", "forget", "get rid", "throw", "longer"),
    *("replac", "swap", "renam", "from"),
)
_ADOPTING = re.compile(
    r"(?i)\b(?:use|add|install|keep|always|must|go (?:ahead|with)|switch to|you (?:can|may)|feel free|"
    r"is (?:fine|ok)|allowed)\b"
)
_VALUE = re.compile(r"\d[\w.]*")


class Stance(NamedTuple):
    """What a sentence is for, and what it is against."""

    wanted: Terms
    forbidden: Terms
    dropped: Terms
    """What it names as given up: "instead of X", "drop X", "from X to Y"."""
    adopts: bool
    """It takes something up or allows it, and does not merely mention it."""

    @property
    def subject(self) -> Terms:
        return self.wanted | self.forbidden


def may_give_up(sentence: str) -> bool:
    """Far quicker than finding its stance."""
    lowered = sentence.lower()
    return any(word in lowered for word in _SIGNS_OF_GIVING_UP)


def stance_of(sentence: str) -> Stance:
    forbidden = [match["what"] for match in _FORBIDDING.finditer(sentence)]
    dropped = [match["what"] for match in _DROPPING.finditer(sentence)]
    dropped += [next(filter(None, match.groups())) for match in _EXCHANGING.finditer(sentence)]
    rest = sentence
    for phrase in (*forbidden, *dropped):
        rest = rest.replace(phrase, " ", 1)
    wanted = whole_terms(rest)
    # "Drop the cache for the reports" gives up the cache, and not the reports.
    heads = (re.split(r" (?:for|in|on|from|to|with|of|we|you|that) ", phrase)[0] for phrase in dropped)
    return Stance(
        wanted,
        whole_terms(" ".join(forbidden)) - wanted,
        whole_terms(" ".join(heads)) - wanted,
        bool(_ADOPTING.search(rest)),
    )


def opposed(earlier: Stance, later: Stance) -> bool:
    """One asks for the very thing that the other forbids."""
    return _forbids(earlier, later) or _forbids(later, earlier)


def gives_up(later: Stance, earlier: Stance) -> bool:
    """The later one names what the earlier one asked for, as given up."""
    common = later.dropped & earlier.wanted
    return bool(common) and len(common) > len(later.dropped) / 2


def revalues(earlier: Stance, later: Stance) -> bool:
    """They say the same but for a number: "time out after 30 s", "time out after 60 s"."""
    old, new = ({term for term in stance.wanted if _VALUE.fullmatch(term)} for stance in (earlier, later))
    return bool(old and new) and old.isdisjoint(new) and shared(earlier.wanted - old, later.wanted - new) >= 0.75


def _forbids(one: Stance, other: Stance) -> bool:
    """One word in common is only a mention, unless the thing is taken up or is all that the sentence is about."""
    is_the_deed = len(one.forbidden) > 1 or other.adopts or other.wanted == one.forbidden
    is_the_point = len(other.wanted) <= 2 * len(one.forbidden) + 2
    return bool(one.forbidden) and one.forbidden <= other.wanted and is_the_deed and is_the_point
