"""What a whole prompt does."""

import re
from dataclasses import dataclass

from pantheon_desktop.analysis.language import cues
from pantheon_desktop.analysis.language.sentences import Sentence, typed_sentences
from pantheon_desktop.analysis.language.terms import Terms, terms

_NO = re.compile(r"(?i)\W*(?:no|nope|nah)\b\W*")
_CARRYING_ON = terms("handoff hand resume pick left above below context session previous carry stopped paste read")


@dataclass(frozen=True)
class Prompt:
    sentences: list[Sentence]
    own: list[str]
    """The sentences that are the person's own."""
    terms: Terms
    protests: bool
    """It opens by contradicting the agent."""
    objects: bool
    reverses: bool

    @property
    def corrects(self) -> bool:
        return self.protests or self.objects

    @property
    def says_little(self) -> bool:
        """Such as "ok" or "carry on from this handoff"."""
        return self.terms <= _CARRYING_ON and bool(self.own) and len(self.own) == len(self.sentences)

    @property
    def constrains(self) -> bool:
        return any(map(cues.rule_in, self.own))


def read_prompt(text: str, *, was_asked: bool = False) -> Prompt:
    """`was_asked` says that the agent has just put a yes-or-no question."""
    sentences = typed_sentences(text)
    own = [sentence.text for sentence in sentences if not sentence.pasted]
    opening = own[0] if own else ""
    # People react at the ends of a message. In the middle of a long one the same words describe something.
    ends = own if len(own) <= 6 else [*own[:4], *own[-2:]]
    no = _NO.match(opening) if was_asked else None
    if no:
        ends = [opening[no.end() :], *ends[1:]]
    return Prompt(
        sentences,
        own,
        terms(" ".join(own)),
        protests=not no and cues.protests(opening),
        objects=any(map(cues.objects, ends)),
        reverses=any(map(cues.reverses, ends)),
    )
