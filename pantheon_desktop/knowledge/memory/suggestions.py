"""Suggests as memories the user's decisions and rules that have outlasted a handoff."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from pantheon_desktop.analysis.language import cues
from pantheon_desktop.analysis.language.prompts import read_prompt
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Item
from pantheon_desktop.core.text import one_line
from pantheon_desktop.handoff.state.extraction import extract_state
from pantheon_desktop.storage.archive import Reader

_MAX_LINEAGES = 5
_MAX_DECISION_CHARACTERS = 600


@dataclass(frozen=True)
class Suggestion:
    """A statement of the user's that is likely to be worth remembering."""

    id: str
    """The id that its memory gets. It is the same on every machine, so the suggestion is answered only once."""
    text: str
    kind: str
    """Either "rule" or "decision"."""
    source: str
    """The citation of the turn that has the statement."""
    space: str


def find_suggestions(reader: Reader, space_id: str | None, mask: Callable[[str], str]) -> list[Suggestion]:
    """Return the unanswered suggestions from the latest lineages of a space, or with None of all spaces."""
    suggestions: dict[str, Suggestion] = {}
    for session_id in reader.lineages.latest_ends(space_id, _MAX_LINEAGES):
        row = reader.catalog.session(session_id)
        for item in extract_state(reader, row, mask, row.head).items:
            is_inherited = item.citation and not item.citation.startswith(session_id)
            if not is_inherited:
                continue
            for kind, text in _rules_and_decisions(item):
                memory_id = derive_id("offer", item.citation, text)
                if not reader.memories.has(memory_id):
                    suggestions[memory_id] = Suggestion(memory_id, text, kind, item.citation, row.space)
    return list(suggestions.values())


def _rules_and_decisions(item: Item) -> Iterator[tuple[str, str]]:
    """Yield the kind and text of the user's answer in a dialog, or of their sentences that read as rules or choices.

    A wrong guess costs little, because the user judges each suggestion.
    """
    if item.speaker != "user":
        return

    if item.role == "decision":
        questions = [question.text for question in item.beside]
        yield "decision", one_line(" ".join([*questions, item.text]), _MAX_DECISION_CHARACTERS)
        return

    for sentence in read_prompt(item.text).own_sentences:
        if cues.sets_rule(sentence):
            yield "rule", sentence
        elif cues.makes_choice(sentence):
            yield "decision", sentence
