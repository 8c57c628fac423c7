"""Decides whether two instructions can both hold, by what each asks for, forbids and gives up."""

import re
from typing import NamedTuple

from pantheon_desktop.analysis.language.cues import is_negated
from pantheon_desktop.analysis.language.terms import Terms, jaccard, term_overlap, whole_terms

_MIN_SIMILARITY_BUT_FOR_A_NUMBER = 0.5

# In each of the next four patterns, the only group that takes part in a match is the thing that is meant.
_REST_OF_THE_CLAUSE = (
    r"(?P<thing>.+?)(?=[,;:!?(]|\.(?:\s|$)| [-–—] | (?:and|but|because|since|so|as|when|if|unless)\b|$)"
)
# "never log card numbers", "tabs, not spaces"
_FORBIDDING = re.compile(
    r"(?i)(?:\b|(?=,))(?:never|do not|don['’]?t|must(?: not|n['’]?t)|should(?: not|n['’]?t)|avoid|stop|no more|"
    r"no longer|without|remove|delete|^no|, not|and not) (?!(?:know|think|forget|worry|mind|care)\b)"
    + _REST_OF_THE_CLAUSE
)
# "instead of npm", "drop the cache"
_DROPPING = re.compile(
    r"(?i)\b(?:instead of|rather than|in place of|better than|(?:drop|scrap|ditch|abandon)(?:p?ed|p?ing)?"
    r"|forget(?: about)?|get rid of|throw (?:out|away)|no longer|away from) (?!(?:that|this|it)\b)"
    + _REST_OF_THE_CLAUSE,
)
# "replace npm with", "switch from Redis to", "rename store to"
_REPLACING = re.compile(
    r"(?i)\b(?:(?:replac|swapp?)(?:e|ed|ing)? (?P<replaced>.{1,80}?) (?:with|by|for)"
    r"|(?:renam|chang|switch|mov|migrat|swapp?)(?:e|ed|ing)?\b.{0,50}?\bfrom (?P<left>.{1,80}?) to"
    r"|renam(?:e|ed|ing) (?P<renamed>\S+) (?:to|→|->)) "
)
# "rip out the cache", "take the cache out"
_TAKING_OUT = re.compile(r"(?i)\b(?:rip|take|pull|tear|back)(?: out (?!of)(\S+(?: \S+)?)| ((?:\w+ ){1,3})out\b(?! of))")
# Each match of the last three patterns holds one of these, which are far quicker to look for.
_SIGNS_OF_GIVING_UP = (
    "instead", " than", "in place", "drop", "scrap", "ditch", "abandon", "forget", "get rid", "throw", "longer",
    "replac", "swap", "renam", "from", " out",
)  # fmt: skip
# "Drop the cache for the reports" gives up the cache, and not the reports.
_END_OF_A_NOUN_PHRASE = re.compile(r" (?:for|in|on|from|to|with|of|we|you|that) ")

_ADOPTING = re.compile(
    r"(?i)\b(?:use|add|install|keep|always|must|go (?:ahead|with)|switch to|you (?:can|may)|feel free|"
    r"is (?:fine|ok)|allowed)\b"
)
# "use Redis for the cache"
_USING = re.compile(
    r"(?i)\b(?:use|go with|stick (?:to|with)|switch to) (?P<thing>.+?)"
    r"(?: (?:for|as|in) (?P<purpose>.+?))?(?=[,;:!?(]|\.(?:\s|$)| (?:and|but|because|since|so|when|if|instead)\b|$)"
)
_ADDING = re.compile(r"(?i)\b(?:also|as well|in addition|too\W*$|another)")
_NUMBER = re.compile(r"\d[\w.]*")


class Stance(NamedTuple):
    """What a sentence is for, and what it is against. The index stores the fields by position."""

    wanted: Terms
    """All the terms outside the phrases that forbid something or give something up."""
    forbidden: Terms
    """The X of "never X" or "avoid X"."""
    dropped: Terms
    """The X of "instead of X", "drop X" or "from X to Y"."""
    chosen: Terms
    """The X of "use X for Y"."""
    purpose: Terms
    """The Y of "use X for Y"."""
    numbers: Terms
    adopts: bool
    """Whether the sentence takes something up or allows it, and does not merely mention it."""
    adds: bool
    """Whether the sentence adds to earlier instructions, with a word such as "also"."""

    @property
    def subject(self) -> Terms:
        """The terms that the sentence wants or forbids."""
        return self.wanted | self.forbidden

    @property
    def is_empty(self) -> bool:
        """Whether the sentence names nothing at all, as with "do it"."""
        return not (self.wanted or self.forbidden or self.dropped)


def stance_of(sentence: str) -> Stance:
    """Return what a sentence asks for, forbids and gives up."""
    forbidden_spans = [_span_of_the_thing(match) for match in _FORBIDDING.finditer(sentence)]
    dropped_spans = _dropped_spans(sentence)
    forbidden = [sentence[start:end] for start, end in forbidden_spans]
    dropped = [_END_OF_A_NOUN_PHRASE.split(sentence[start:end])[0] for start, end in dropped_spans]

    rest = _blank_out(sentence, forbidden_spans + dropped_spans)
    wanted = whole_terms(rest)
    using = _USING.search(" ".join(rest.split()))
    chosen, purpose = using.groups(default="") if using else ("", "")

    return Stance(
        wanted=wanted,
        forbidden=whole_terms(" ".join(forbidden)) - wanted,
        dropped=whole_terms(" ".join(dropped)) - wanted,
        chosen=whole_terms(chosen),
        purpose=whole_terms(purpose),
        numbers=frozenset(_NUMBER.findall(rest.lower().rstrip("."))),
        adopts=bool(_ADOPTING.search(rest)),
        adds=bool(_ADDING.search(sentence)),
    )


def repeats(later: Stance, earlier: Stance) -> bool:
    """Return whether the two sentences want, forbid and give up exactly the same things."""
    return (later.wanted, later.forbidden, later.dropped) == (earlier.wanted, earlier.forbidden, earlier.dropped)


def gives_up(later: Stance, earlier: Stance) -> bool:
    """Return whether most of what the later sentence gives up is what the earlier sentence asked for."""
    return len(later.dropped & earlier.wanted) > len(later.dropped) / 2


def contradicts(later: Stance, earlier: Stance) -> bool:
    """Return whether one sentence forbids what the other asks for, or they choose different things for one purpose."""
    has_the_same_purpose = bool(later.purpose) and later.purpose == earlier.purpose
    if has_the_same_purpose and later.chosen.isdisjoint(earlier.chosen) and not later.adds:
        return True
    return _forbids(earlier, later) or _forbids(later, earlier)


def changes_a_number(later: Stance, earlier: Stance) -> bool:
    """Return whether the sentences say the same but for a number: "time out after 30 s", "time out after 60 s"."""
    if not later.numbers or not earlier.numbers or later.numbers & earlier.numbers:
        return False
    if later.adds or later.forbidden != earlier.forbidden:
        return False
    old = _without_numbers(earlier.wanted)
    new = _without_numbers(later.wanted)
    return term_overlap(old, new) == 1 and jaccard(old, new) >= _MIN_SIMILARITY_BUT_FOR_A_NUMBER


def _dropped_spans(sentence: str) -> list[tuple[int, int]]:
    """Return the places of the things that the sentence gives up. "Do not drop X" gives up nothing."""
    lowered = sentence.lower()
    if not any(sign in lowered for sign in _SIGNS_OF_GIVING_UP):
        return []
    spans = []
    for pattern in (_DROPPING, _REPLACING, _TAKING_OUT):
        matches = pattern.finditer(sentence)
        spans += [_span_of_the_thing(match) for match in matches if not is_negated(sentence, match.start())]
    return spans


def _span_of_the_thing(match: re.Match[str]) -> tuple[int, int]:
    return match.span(match.lastindex or 0)


def _blank_out(text: str, spans: list[tuple[int, int]]) -> str:
    """Return the text with spaces in place of the spans."""
    for start, end in spans:
        text = text[:start] + " " * (end - start) + text[end:]
    return text


def _without_numbers(terms: Terms) -> Terms:
    return frozenset(term for term in terms if not term[0].isdigit())


def _forbids(ban: Stance, request: Stance) -> bool:
    """Return whether `ban` forbids the very thing that `request` asks for."""
    if not ban.forbidden or not ban.forbidden <= request.wanted:
        return False
    # One word in common is only a mention, unless the request takes the thing up or is about nothing else.
    is_only_a_mention = len(ban.forbidden) == 1 and not request.adopts and request.wanted != ban.forbidden
    is_mostly_about_other_things = len(request.wanted) > 2 * len(ban.forbidden) + 2
    return not is_only_a_mention and not is_mostly_about_other_things
