"""What consolidation reads in memories' words. In doubt both are kept, as a wrong merge hides a true fact."""

import re

from pantheon_desktop.analysis.language.conflicts import contradicts, gives_up, stance_of
from pantheon_desktop.analysis.language.features import features
from pantheon_desktop.core.text import clip, size

GIST_BYTES = 400
_FILLER = {"a", "an", "the", "please", "remember", "note", "that"}
_PROPERTY = re.compile(
    r"(?i)(?P<subject>.{3,80}?)(?: (?:now|currently))?"
    r"(?: (?:is|are|defaults to|runs on|listens on|lives in|(?:has )?moved to)|\s?=) (?P<value>.{1,80})"
)
_EXACT_VALUE = re.compile(r"\d|\w[/.:@]\w|`|\b[A-Z]")
_CHANGE = re.compile(r"(?i)\b(?:now|moved|instead|no longer|any ?more|from now on)\b")
_DETAIL = re.compile(r"(?i)\b(?:not|also|too|when|if|unless|except|for|because|\w+ed|\w+ing)\b")
_SENTENCE = re.compile(r"(?<=[.!?。])\s+|\n+")


def says_the_same(one: str, other: str) -> bool:
    """The same words in the same order, but for case, articles and punctuation."""
    return _words(one) == _words(other)


def outdates(later: str, earlier: str) -> bool:
    """Only between single statements: one that is partly outdated still holds in part."""
    if len(_SENTENCE.split(earlier.strip())) > 1 or re.search(r"(?i)[,;]| (?:and|but) ", earlier):
        return False
    new, old = (_PROPERTY.fullmatch(text.strip().rstrip(".")) for text in (later, earlier))
    if new and old and _words(new["subject"]) == _words(old["subject"]) and features(old["subject"]):
        values = [re.sub(r"(?i)^(?:(?:now|at|in|on) )+", "", match["value"]) for match in (new, old)]
        are_exact = all(
            _EXACT_VALUE.search(one) and len(one.split()) <= 3 and not _DETAIL.search(one) for one in values
        )
        # A thing can be React and TypeScript at once, but is not on two ports.
        is_renumbered = len({re.sub(r"\d+", "0", value.lower()) for value in values}) == 1
        is_one_of_many = re.match(r"(?i)(?:an?|one|another) ", earlier)
        has_changed = bool(is_renumbered or _CHANGE.search(later)) and not says_the_same(*values)
        return are_exact and has_changed and not is_one_of_many
    now, before = stance_of(later), stance_of(earlier)
    is_reversed = contradicts(now, before) and features(later) <= features(earlier)  # Not an exception to it.
    return now.purpose == before.purpose and (gives_up(now, before) or is_reversed)


def gist(text: str) -> str:
    """A long text's first sentence, then those that add the most new terms. Empty if it is short already."""
    if size(text) <= GIST_BYTES:
        return ""
    sentences = list(dict.fromkeys(filter(None, map(str.strip, _SENTENCE.split(text)))))
    chosen, known = {0}, set(features(sentences[0]))
    room = GIST_BYTES - size(sentences[0])
    while fitting := [at for at, one in enumerate(sentences) if size(one) < room and features(one) - known]:
        best = max(fitting, key=lambda at: len(features(sentences[at]) - known) / (40 + size(sentences[at])))
        chosen.add(best)
        known |= features(sentences[best])
        room -= size(sentences[best]) + 1
    return clip(" ".join(sentences[at] for at in sorted(chosen)), GIST_BYTES)


def _words(text: str) -> list[str]:
    """A path or a flag stays exactly as it is."""
    bare = (re.sub(r"(?<=[^./])[.,;:!]$", "", word).strip('`"“”') for word in text.split())
    return [word for word in (one.lower() if one.isalpha() else one for one in bare) if word and word not in _FILLER]
