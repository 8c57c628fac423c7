"""The decisions and rules that have outlasted a handoff, which are likely to be worth remembering."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from pantheon_desktop.analysis.language import cues
from pantheon_desktop.analysis.language.prompts import read_prompt
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Item
from pantheon_desktop.core.text import one_line
from pantheon_desktop.handoff.state.extraction import working_state
from pantheon_desktop.storage.archive import Reader

_LINEAGES = 5
_LONGEST = 600


@dataclass(frozen=True)
class Suggestion:
    id: str
    """The id that its memory gets, so that it is offered once on all machines."""
    text: str
    kind: str
    source: str
    space: str


def offers(reader: Reader, space: str | None, mask: Callable[[str], str]) -> list[Suggestion]:
    found: dict[str, Suggestion] = {}
    for session in reader.lineages.latest_ends(space, _LINEAGES):
        row = reader.catalog.session(session)
        for item in working_state(reader, row, mask, row.head).items:
            has_lasted = item.citation and not item.citation.startswith(session)
            for kind, text in _worth_offering(item) if has_lasted else ():
                name = derive_id("offer", item.citation, text)
                if not reader.memories.has(name):
                    found[name] = Suggestion(name, text, kind, item.citation, row.space)
    return list(found.values())


def _worth_offering(item: Item) -> Iterator[tuple[str, str]]:
    """Yield the user's answer in a dialog, or their sentences that read as rules or choices. They judge each offer."""
    if item.speaker != "user":
        return
    if item.role == "decision":
        yield "decision", one_line(" ".join([*(asked.text for asked in item.beside), item.text]), _LONGEST)
        return
    for sentence in read_prompt(item.text).own_sentences:
        if cues.sets_rule(sentence):
            yield "rule", sentence
        elif cues.makes_choice(sentence):
            yield "decision", sentence
