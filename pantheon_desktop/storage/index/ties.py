"""Finds the ways in which a session can hold the words of another session or project."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Callable, Collection
from typing import NamedTuple

import apsw

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.ids import ID_PATTERN
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.turns import Pointer, TurnStore, as_json

_ID = re.compile(rf"\b{ID_PATTERN}\b")
_FIRST_FOLDER = "CAST(s.header AS TEXT) ->> 'cwd'"


class SessionOrigin(NamedTuple):
    """Where a session began, and which sessions its client or a pasted handoff says that it comes from."""

    id: str
    space: str
    folder: str
    origins: list[str]
    was_moved: bool
    """Whether it was put in its space by `pantheon spaces --move`, or with its whole checkout."""


class Ties:
    """Answers which sessions come from, share turns with, quote or visit others."""

    def __init__(self, db: apsw.Connection, turns: TurnStore) -> None:
        self._db = db
        self._turns = turns

    def origins(self) -> list[SessionOrigin]:
        """Return the origin of every session. Unlike a lineage, this follows the handoff of a detached session too."""
        rows = self._db.execute(
            f"SELECT s.id, s.space, {_FIRST_FOLDER}, s.moves, s.parent, s.continues, "
            "CAST(s.header AS TEXT) ->> 'forked_from' FROM sessions s"
        )
        return [
            SessionOrigin(session, space, folder, [origin for origin in origins if origin], bool(moves))
            for session, space, folder, moves, *origins in rows
        ]

    def sharing_turns_with(self, sessions: Collection[str]) -> dict[str, set[str]]:
        """Return each session that has a turn of any of these, with which of these. Not every fork names its source."""
        rows = self._db.execute(
            "SELECT DISTINCT other.id, s.id FROM json_each(?) j CROSS JOIN sessions s ON s.id = j.value "
            "CROSS JOIN turns own ON own.session = s.row CROSS JOIN turns t ON t.id = own.id AND t.session != s.row "
            "CROSS JOIN sessions other ON other.row = t.session",
            (as_json(list(sessions)),),
        )
        sources = defaultdict(set)
        for session, source in rows:
            sources[session].add(source)
        return sources

    def quoting(self, sessions: Collection[str]) -> dict[str, set[str]]:
        """Return each session in which Pantheon's own output names any of these sessions, with which of these."""
        quoted: dict[str, set[str]] = defaultdict(set)
        for pointer in self._turns.pointers(f"t.flags & {Flag.ECHO} AND t.kind != 'tool_call'"):
            with contextlib.suppress(PantheonError):  # A file that is damaged is not sent anyway.
                named = set(_ID.findall(self._turns.whole(pointer).text))
                quoted[pointer.session].update(session for session in named if session in sessions)
        return quoted

    def visits(self) -> list[tuple[str, str]]:
        """Return each session that changed its folder, once with each other folder that it worked in."""
        return list(
            self._db.execute(
                "SELECT DISTINCT s.id, f.value FROM sessions s CROSS JOIN facts f "
                f"ON f.session = s.row AND f.name = 'cwd' WHERE f.value != {_FIRST_FOLDER}"
            )
        )

    def turns_said_in(self, session: str, is_wanted: Callable[[str], bool]) -> set[str]:
        """Return the ids of the turns that a session had while it worked in a folder for which `is_wanted` holds."""
        turns = sorted(self._turns.of_session(session), key=lambda turn: turn.seq)
        changes = self._db.execute(
            "SELECT f.seq, f.value FROM sessions s CROSS JOIN facts f ON f.session = s.row "
            "WHERE s.id = ? AND f.name = 'cwd' ORDER BY f.seq",
            (session,),
        )
        folder_from = {_first_turn_of_record(turns, seq): folder for seq, folder in changes}

        wanted = set()
        is_inside = False
        for index, turn in enumerate(turns):
            if index in folder_from:
                is_inside = is_wanted(folder_from[index])
            if is_inside:
                wanted.add(turn.id)
        return wanted


def _first_turn_of_record(turns: list[Pointer], fact_seq: int) -> int:
    """Return the index of the first turn of the client's record that gave a fact. A fact follows its record's turns."""
    index = max(0, sum(turn.seq <= fact_seq for turn in turns) - 1)
    # An aside, such as a reminder beside a prompt, comes first in its record.
    while index > 0 and turns[index - 1].kind == "injected" and turns[index - 1].time == turns[index].time:
        index -= 1
    return index
