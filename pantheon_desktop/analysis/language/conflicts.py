"""Whether two instructions can both hold."""

import re
from typing import NamedTuple

from pantheon_desktop.analysis.language.cues import NEGATED
from pantheon_desktop.analysis.language.terms import Terms, likeness, shared, whole_terms

_UP_TO_THE_CLAUSES_END = (
    r"(?P<what>.+?)(?=[,;:!?(]|\.(?:\s|$)| [-–—] | (?:and|but|because|since|so|as|when|if|unless)\b|$)"
)
_FORBIDDING = re.compile(
    r"(?i)(?:\b|(?=,))(?:never|do not|don['’]?t|must(?: not|n['’]?t)|should(?: not|n['’]?t)|avoid|stop|no more|"
    r"no longer|without|remove|delete|^no|, not|and not) (?!(?:know|think|forget|worry|mind|care)\b)"
    + _UP_TO_THE_CLAUSES_END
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
    *("replac", "swap", "renam", "from", " out"),
)
_ADOPTING = re.compile(
    r"(?i)\b(?:use|add|install|keep|always|must|go (?:ahead|with)|switch to|you (?:can|may)|feel free|"
    r"is (?:fine|ok)|allowed)\b"
)
_TAKING_OUT = re.compile(r"(?i)\b(?:rip|take|pull|tear|back)(?: out (?!of)(\S+(?: \S+)?)| ((?:\w+ ){1,3})out\b(?! of))")
_USING = re.compile(
    r"(?i)\b(?:use|go with|stick (?:to|with)|switch to) (?P<thing>.+?)"
    r"(?: (?:for|as|in) (?P<purpose>.+?))?(?=[,;:!?(]|\.(?:\s|$)| (?:and|but|because|since|so|when|if|instead)\b|$)"
)
_ADDING = re.compile(r"(?i)\b(?:also|as well|in addition|too\W*$|another)")
_VALUE = re.compile(r"\d[\w.]*")


class Stance(NamedTuple):
    """What a sentence is for, and what it is against."""

    wanted: Terms
    forbidden: Terms
    dropped: Terms
    """What it names as given up: "instead of X", "drop X", "from X to Y"."""
    thing: Terms
    purpose: Terms
    """In "use Redis for the cache", the thing is Redis and the purpose is the cache."""
    values: Terms
    adopts: bool
    """It takes something up or allows it, and does not merely mention it."""
    adds: bool

    @property
    def subject(self) -> Terms:
        return self.wanted | self.forbidden


def may_give_up(sentence: str) -> bool:
    """Far quicker than finding its stance."""
    lowered = sentence.lower()
    return any(word in lowered for word in _SIGNS_OF_GIVING_UP)


def stance_of(sentence: str) -> Stance:
    patterns = (_DROPPING, _EXCHANGING, _TAKING_OUT) if may_give_up(sentence) else ()
    givings_up = [m for p in patterns for m in p.finditer(sentence) if not NEGATED.search(sentence[: m.start()])]
    forbiddings = list(_FORBIDDING.finditer(sentence))
    # In each pattern, the one group that takes part is the thing meant.
    forbidden, dropped = ([match[match.lastindex or 0] for match in found] for found in (forbiddings, givings_up))
    rest = sentence
    for start, end in (match.span(match.lastindex or 0) for match in (*forbiddings, *givings_up)):
        rest = rest[:start] + " " * (end - start) + rest[end:]
    wanted = whole_terms(rest)
    # "Drop the cache for the reports" gives up the cache, and not the reports.
    heads = (re.split(r" (?:for|in|on|from|to|with|of|we|you|that) ", phrase)[0] for phrase in dropped)
    using = _USING.search(" ".join(rest.split()))
    return Stance(
        wanted=wanted,
        forbidden=whole_terms(" ".join(forbidden)) - wanted,
        dropped=whole_terms(" ".join(heads)) - wanted,
        thing=whole_terms(using["thing"] if using else ""),
        purpose=whole_terms(using["purpose"] or "" if using else ""),
        values=frozenset(_VALUE.findall(rest.lower().rstrip("."))),
        adopts=bool(_ADOPTING.search(rest)),
        adds=bool(_ADDING.search(sentence)),
    )


def gives_up(later: Stance, earlier: Stance) -> bool:
    """The later one names what the earlier one asked for, as given up."""
    return bool(later.dropped) and len(later.dropped & earlier.wanted) > len(later.dropped) / 2


def contradicts(later: Stance, earlier: Stance) -> bool:
    """One forbids the very thing that the other asks for, or they choose different things for one purpose."""
    competes = bool(later.purpose) and later.purpose == earlier.purpose and later.thing.isdisjoint(earlier.thing)
    return (competes and not later.adds) or _forbids(earlier, later) or _forbids(later, earlier)


def revalues(later: Stance, earlier: Stance) -> bool:
    """They say the same but for a number: "time out after 30 s", "time out after 60 s"."""
    if not (later.values and earlier.values) or later.values & earlier.values or later.adds:
        return False
    old, new = (frozenset(term for term in stance.wanted if not term[0].isdigit()) for stance in (earlier, later))
    return later.forbidden == earlier.forbidden and shared(old, new) == 1 and likeness(old, new) >= 0.5


def _forbids(one: Stance, other: Stance) -> bool:
    """One word in common is only a mention, unless the thing is taken up or is all that the sentence is about."""
    if not one.forbidden or not one.forbidden <= other.wanted:
        return False
    is_the_deed = len(one.forbidden) > 1 or other.adopts or other.wanted == one.forbidden
    return is_the_deed and len(other.wanted) <= 2 * len(one.forbidden) + 2
