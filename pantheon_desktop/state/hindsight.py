"""Holds what was noted at some turn, by the user or an agent, against what the user has said since."""

from pantheon_desktop.index.turns import Pointer
from pantheon_desktop.language import conflicts, cues
from pantheon_desktop.language.terms import shared, terms
from pantheon_desktop.records import Item
from pantheon_desktop.state.items import REJECTED
from pantheon_desktop.state.statements import Statement


class Hindsight:
    def __init__(self, turns: list[Pointer], said: list[list[Statement]]) -> None:
        self.position = {turn.id: at for at, turn in enumerate(turns)}
        self._typed = [s for statements in said for s in statements if s.by_user and s.act != "pasted"]

    def typed_after(self, turn: str) -> list[Statement]:
        """Nothing, if that turn is on another line of work or comes after this one was handed off."""
        after = self.position.get(turn, len(self.position))
        return [statement for statement in self._typed if self.position[statement.source.id] > after]

    def overruling(self, noted: Item, turn: str) -> Statement | None:
        if noted.section == REJECTED:
            return None
        stance, subject, later = conflicts.stance_of(noted.text), terms(noted.text), self.typed_after(turn)
        for new in (statement for statement in later if statement.directs and not cues.is_question(statement.text)):
            if conflicts.gives_up(new.stance, stance) or conflicts.contradicts(new.stance, stance):
                return new
        replaced = (old for old in self._typed if old.replaced_by and shared(subject, old.terms) >= 0.6)
        return next((old.replaced_by for old in replaced if old.replaced_by in later), None)
