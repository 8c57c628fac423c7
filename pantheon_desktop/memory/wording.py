"""What consolidation reads in memories' words. In doubt both are kept, as a wrong merge hides a true fact."""

import re

from pantheon_desktop.language.conflicts import contradicts, gives_up, stance_of
from pantheon_desktop.language.features import features
from pantheon_desktop.text import clip, size

GIST_BYTES = 400
_FILLER = {"a", "an", "the", "please", "remember", "note", "that"}
_WORD = re.compile(r"[^\W_]+(?:[_./:'’-]+[^\W_]+)*[+#%]*|[<>=!]+|-(?=\w)")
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
    if new and old and _words(new["subject"]) == _words(old["subject"]) and len(features(old["subject"])) > 0:
        values = [re.sub(r"(?i)^(?:now|at|in|on) ", "", match["value"]) for match in (new, old)]
        are_values = all(_EXACT_VALUE.search(value) and len(value.split()) <= 3 for value in values)
        is_of_one_kind = len({any(map(str.isdigit, value)) for value in values}) == 1
        is_plain = not any(map(_DETAIL.search, values))
        return (
            is_plain and not says_the_same(*values) and ((are_values and is_of_one_kind) or bool(_CHANGE.search(later)))
        )
    now, before = stance_of(later), stance_of(earlier)
    is_about_the_same = now.purpose == before.purpose
    return is_about_the_same and (gives_up(now, before) or contradicts(now, before))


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
    return [word for word in _WORD.findall(text.lower()) if word not in _FILLER]
