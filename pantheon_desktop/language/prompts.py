"""What a whole prompt does."""

from dataclasses import dataclass

from pantheon_desktop.language import cues
from pantheon_desktop.language.prose import Sentence, typed_sentences
from pantheon_desktop.language.terms import Terms, terms

_CARRYING_ON = terms("handoff hand resume pick left above below context session previous carry stopped paste read")


@dataclass(frozen=True)
class Prompt:
    sentences: list[Sentence]
    own: list[str]
    """The sentences that are the person's own."""
    terms: Terms
    corrects: bool
    reverses: bool
    assents: bool

    @property
    def says_little(self) -> bool:
        """Such as "ok" or "carry on from this handoff"."""
        return self.terms <= _CARRYING_ON and bool(self.own) and len(self.own) == len(self.sentences)

    @property
    def constrains(self) -> bool:
        return any(map(cues.rule_in, self.own))


def read_prompt(text: str) -> Prompt:
    sentences = typed_sentences(text)
    own = [sentence.text for sentence in sentences if not sentence.pasted]
    # People react at the ends of a message. In the middle of a long one the same words describe something.
    ends = own if len(own) <= 6 else [*own[:4], *own[-2:]]
    return Prompt(
        sentences,
        own,
        terms(" ".join(own)),
        corrects=bool(own) and (cues.protests(own[0]) or any(map(cues.objects, ends))),
        reverses=any(map(cues.reverses, ends)),
        assents=bool(own) and cues.assents(own[0]) and (len(own[0]) < 30 or own[0].lower().startswith("y")),
    )
