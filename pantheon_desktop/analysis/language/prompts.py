"""Reads what a whole prompt does: whether it corrects the agent, reverses a decision, or sets a rule."""

import re
from dataclasses import dataclass

from pantheon_desktop.analysis.language import cues
from pantheon_desktop.analysis.language.prompt_lines import prose_lines
from pantheon_desktop.analysis.language.sentences import has_an_open_quote, split_sentences
from pantheon_desktop.analysis.language.terms import Terms, terms
from pantheon_desktop.core.text import ELLIPSIS

_MAX_SENTENCE_CHARACTERS = 1200
# People react at the ends of a message. In the middle of a long message, the same words describe something.
_OPENING_SENTENCES = 4
_CLOSING_SENTENCES = 2

_LEADING_NO = re.compile(r"(?i)\W*(?:no|nope|nah)\b\W*")
_BETWEEN_CLAUSES = re.compile(r"(?<=;) | (?=(?:and|but) )")
_LINK_TARGET = re.compile(r"(?<=\])\([^()\s]{12,}\)")
_TERMS_OF_RESUMING = terms(
    "handoff hand resume pick left above below context session previous carry stopped paste read"
)


@dataclass(frozen=True)
class Prompt:
    """What the user's own words in a prompt say."""

    own_sentences: list[str]
    """The sentences that the user wrote, as opposed to what they pasted."""
    terms: Terms
    has_pasted_prose: bool
    corrects: bool
    """Whether the prompt opens by contradicting the agent, or finds fault with the agent's work."""
    reverses: bool
    """Whether the prompt withdraws or replaces an earlier decision."""

    @property
    def is_small_talk(self) -> bool:
        """Whether the prompt is no more than "ok" or "carry on from this handoff"."""
        return bool(self.own_sentences) and not self.has_pasted_prose and self.terms <= _TERMS_OF_RESUMING

    @property
    def sets_rule(self) -> bool:
        """Whether the prompt sets a rule."""
        return any(map(cues.sets_rule, self.own_sentences))


def read_prompt(text: str, *, was_asked: bool = False) -> Prompt:
    """Return what a prompt says. `was_asked` means that the agent has just put a question that "no" simply answers."""
    own: list[str] = []
    has_pasted_prose = False
    for line in prose_lines(text):
        sentences = _sentences_of(line.text)
        if not line.is_pasted:
            own += sentences
        elif sentences:
            has_pasted_prose = True

    opening = own[0] if own else ""
    reactions = _ends_of(own)
    if was_asked and (answer := _LEADING_NO.match(opening)):
        reactions[0] = opening[answer.end() :]
        protests = False
    else:
        protests = cues.protests(opening)

    return Prompt(
        own_sentences=own,
        terms=terms(" ".join(own)),
        has_pasted_prose=has_pasted_prose,
        corrects=protests or any(map(cues.objects, reactions)),
        reverses=any(map(cues.reverses, reactions)),
    )


def _ends_of(sentences: list[str]) -> list[str]:
    """Return a new list of the first and the last few sentences."""
    later_sentences = sentences[_OPENING_SENTENCES:]
    return sentences[:_OPENING_SENTENCES] + later_sentences[-_CLOSING_SENTENCES:]


def _sentences_of(line: str) -> list[str]:
    """Return a line's sentences, without bold marks and the targets of links, which take room and say nothing."""
    plain = _LINK_TARGET.sub(f"({ELLIPSIS})", line.replace("**", "")).strip()
    sentences: list[str] = []
    for sentence in split_sentences(plain):
        sentences += _split_choice_from_rule(sentence[:_MAX_SENTENCE_CHARACTERS])
    return sentences


def _split_choice_from_rule(sentence: str) -> list[str]:
    """Return the sentence, or its two clauses if the first makes a choice and the second sets a rule.

    In "use SQLite, but never touch the schema", the rule has to outlive the choice.
    """
    for boundary in _BETWEEN_CLAUSES.finditer(sentence):
        first = sentence[: boundary.start()]
        second = sentence[boundary.end() :]
        if has_an_open_quote(first) or first.count("(") != first.count(")"):
            continue
        if cues.makes_choice(first) and not cues.sets_rule(first) and cues.sets_rule(second):
            return [first, second]
    return [sentence]
