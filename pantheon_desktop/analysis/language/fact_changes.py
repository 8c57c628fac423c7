"""Compares and shortens the texts of memories, for consolidation.

In doubt, two memories count as different, since a wrong merge hides a true fact.
"""

import re

from pantheon_desktop.analysis.language.conflicts import contradicts, gives_up, stance_of
from pantheon_desktop.analysis.language.features import features
from pantheon_desktop.analysis.language.sentences import split_sentences
from pantheon_desktop.core.text import clip, size_in_bytes

GIST_BYTES = 400
_SENTENCE_OVERHEAD_BYTES = 40  # Counted with each sentence's size, so that a gist does not favour fragments.
_MAX_VALUE_WORDS = 3

# Far fewer than the stop words, since "on", "off" and "not" change what a memory says.
_IGNORED_WORDS = {"a", "an", "the", "please", "remember", "note", "that"}
_CLOSING_PUNCTUATION = re.compile(r"(?<=[^./])[.,;:!]$")  # Not the last dot of `..` or `./.`.

# Any place at which a second statement could start. This errs towards finding one, where splitting sentences does not.
_MAY_START_A_STATEMENT = re.compile(r"(?i)[,;\n]|[.!?。]\s| (?:and|but) ")
# "The API now listens on 8443", "timeout = 30"
_PROPERTY = re.compile(
    r"(?i)(?P<subject>.{3,80}?)(?: (?:now|currently))?"
    r"(?: (?:is|are|defaults to|runs on|listens on|lives in|(?:has )?moved to)|\s?=) (?P<value>.{1,80})"
)
_BEFORE_A_VALUE = re.compile(r"(?i)^(?:(?:now|at|in|on) )+")
# A number, a path, an address, code or a proper name.
_EXACT_VALUE = re.compile(r"\d|\w[/.:@]\w|`|\b[A-Z]")
_QUALIFICATION = re.compile(r"(?i)\b(?:not|also|too|when|if|unless|except|for|because|\w+ed|\w+ing)\b")
_ANNOUNCES_A_CHANGE = re.compile(r"(?i)\b(?:now|moved|instead|no longer|any ?more|from now on)\b")
_ONE_OF_MANY = re.compile(r"(?i)(?:an?|one|another) ")
_NUMBER = re.compile(r"\d+")


def says_the_same(first: str, second: str) -> bool:
    """Return whether two texts have the same words in the same order, but for case, articles and punctuation."""
    return _normal_words(first) == _normal_words(second)


def outdates(later: str, earlier: str) -> bool:
    """Return whether the later text makes the earlier text untrue.

    The earlier text must be a single statement, since a text that is partly outdated still holds in part.
    """
    if _MAY_START_A_STATEMENT.search(earlier.strip()):
        return False

    new = _read_property(later)
    old = _read_property(earlier)
    if new and old and says_the_same(new["subject"], old["subject"]) and features(old["subject"]):
        announces_a_change = bool(_ANNOUNCES_A_CHANGE.search(later))
        return not _ONE_OF_MANY.match(earlier) and _replaces_value(new["value"], old["value"], announces_a_change)
    return _reverses_instruction(later, earlier)


def gist(text: str) -> str:
    """Return a long text's first sentence, with those that add the most new terms. Return "" for a short text."""
    if size_in_bytes(text) <= GIST_BYTES:
        return ""
    sentences = list(dict.fromkeys(sentence for line in text.splitlines() for sentence in split_sentences(line)))
    if not sentences:
        return clip(text.strip(), GIST_BYTES)

    chosen = {sentences[0]}
    covered = set(features(sentences[0]))
    room = GIST_BYTES - size_in_bytes(sentences[0])

    def new_terms_per_byte(sentence: str) -> float:
        return len(features(sentence) - covered) / (_SENTENCE_OVERHEAD_BYTES + size_in_bytes(sentence))

    while candidates := [
        sentence for sentence in sentences if size_in_bytes(sentence) < room and features(sentence) - covered
    ]:
        best = max(candidates, key=new_terms_per_byte)
        chosen.add(best)
        covered |= features(best)
        room -= size_in_bytes(best) + len(" ")
    return clip(" ".join(sentence for sentence in sentences if sentence in chosen), GIST_BYTES)


def _read_property(text: str) -> re.Match[str] | None:
    """Return the groups `subject` and `value`, if the whole text states a property."""
    return _PROPERTY.fullmatch(text.strip().rstrip("."))


def _replaces_value(new: str, old: str, announces_a_change: bool) -> bool:
    """Return whether a property's new value takes the place of its old value, and does not merely add to it."""
    new = _BEFORE_A_VALUE.sub("", new)
    old = _BEFORE_A_VALUE.sub("", old)
    if not _is_exact(new) or not _is_exact(old) or says_the_same(new, old):
        return False
    # A thing can be React and TypeScript at once, but is not on two ports.
    differs_only_in_numbers = _NUMBER.sub("0", new.lower()) == _NUMBER.sub("0", old.lower())
    return differs_only_in_numbers or announces_a_change


def _is_exact(value: str) -> bool:
    """Return whether a value is a short name or number, and not a description."""
    is_short = len(value.split()) <= _MAX_VALUE_WORDS
    return is_short and bool(_EXACT_VALUE.search(value)) and not _QUALIFICATION.search(value)


def _reverses_instruction(later: str, earlier: str) -> bool:
    """Return whether the later text gives up or contradicts what the earlier text asks for, for the same purpose."""
    new = stance_of(later)
    old = stance_of(earlier)
    if new.purpose != old.purpose:
        return False
    # A text that brings in new terms may be only an exception to the earlier text.
    return gives_up(new, old) or (contradicts(new, old) and features(later) <= features(earlier))


def _normal_words(text: str) -> list[str]:
    """Return the text's words without case, quotes and punctuation. A path or a flag keeps its case."""
    words = []
    for piece in text.split():
        word = _CLOSING_PUNCTUATION.sub("", piece).strip('`"“”')
        if word.isalpha():
            word = word.lower()
        if word and word not in _IGNORED_WORDS:
            words.append(word)
    return words
