"""Finds the ways in which a session can hold the words of another session or project."""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Collection
from typing import NamedTuple

import apsw

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.storage.index.catalog import FIRST_FOLDER
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.tombstones import ID_IN_TEXT
from pantheon_desktop.storage.index.turns import Pointer, TurnStore, as_json


class SessionOrigin(NamedTuple):
    """Where a session began, and which sessions its client or a pasted handoff says that it comes from."""

    id: str
    space: str
    folder: str
    origins: list[str]
    was_moved: bool
    """Whether the session was put in its space by `pantheon spaces --move`, or with its whole checkout."""


class SessionRelations:
    """The queries about which sessions come from, share turns with or quote others, and which visit other folders."""

    def __init__(self, connection: apsw.Connection, turns: TurnStore) -> None:
        self._db = connection
        self._turns = turns

    def origins(self) -> list[SessionOrigin]:
        """Return the origin of every session. Unlike a lineage, this follows the handoff of a detached session too."""
        sql = f"""
            SELECT s.id, s.space, {FIRST_FOLDER}, s.moves,
                s.parent, s.continues, CAST(s.header AS TEXT) ->> 'forked_from'
            FROM sessions s
        """
        sessions = []
        for session_id, space_id, folder, moves, *possible_origins in self._db.execute(sql):
            origins = [origin for origin in possible_origins if origin]
            sessions.append(SessionOrigin(session_id, space_id, folder, origins, was_moved=bool(moves)))
        return sessions

    def sharing_turns_with(self, sessions: Collection[str]) -> dict[str, set[str]]:
        """Return, by session id, which of the given sessions each other session shares a turn with.

        This finds the forks that do not name their source.
        """
        sql = """
            SELECT DISTINCT other.id, s.id
            FROM json_each(?) j
            CROSS JOIN sessions s ON s.id = j.value
            CROSS JOIN turns own ON own.session = s.row
            CROSS JOIN turns t ON t.id = own.id AND t.session != s.row
            CROSS JOIN sessions other ON other.row = t.session
        """
        sources = defaultdict(set)
        for session_id, source_id in self._db.execute(sql, (as_json(list(sessions)),)):
            sources[session_id].add(source_id)
        return sources

    def quoting(self, sessions: Collection[str]) -> dict[str, set[str]]:
        """Return, by session id, which of the given sessions are named in Pantheon's own output in each session."""
        quoted: dict[str, set[str]] = defaultdict(set)
        for pointer in self._turns.pointers(f"t.flags & {Flag.ECHO} AND t.kind != 'tool_call'"):
            with contextlib.suppress(PantheonError):  # A file that is damaged is not sent anyway.
                named_ids = set(ID_IN_TEXT.findall(self._turns.read_full(pointer).text))
                quoted[pointer.session].update(session_id for session_id in named_ids if session_id in sessions)
        return quoted

    def visits(self) -> list[tuple[str, str]]:
        """Return a session's id and a folder, for each folder that a session worked in besides its first."""
        sql = f"""
            SELECT DISTINCT s.id, f.value
            FROM sessions s
            CROSS JOIN facts f ON f.session = s.row AND f.name = 'cwd'
            WHERE f.value != {FIRST_FOLDER}
        """
        return list(self._db.execute(sql))

    def turns_in_folders(self, session_id: str, is_wanted: Callable[[str], bool]) -> set[str]:
        """Return the ids of the turns that a session had while it worked in a folder for which `is_wanted` holds."""
        turns = self._turns.of_session(session_id)
        sql = """
            SELECT f.seq, f.value
            FROM sessions s
            CROSS JOIN facts f ON f.session = s.row
            WHERE s.id = ? AND f.name = 'cwd'
            ORDER BY f.seq
        """
        changes = self._db.execute(sql, (session_id,))
        new_folder_by_index = {_first_turn_of_record(turns, seq): folder for seq, folder in changes}

        turn_ids = set()
        is_inside = False
        for index, turn in enumerate(turns):
            if index in new_folder_by_index:
                is_inside = is_wanted(new_folder_by_index[index])
            if is_inside:
                turn_ids.add(turn.id)
        return turn_ids


def _first_turn_of_record(turns: list[Pointer], fact_seq: int) -> int:
    """Return the index of the first turn of the client's record that gave a fact. A fact follows its record's turns."""
    turns_before_fact = sum(1 for turn in turns if turn.seq <= fact_seq)
    index = max(0, turns_before_fact - 1)
    # An aside, such as a reminder beside a prompt, comes first in its record.
    while index > 0 and turns[index - 1].kind == "injected" and turns[index - 1].time == turns[index].time:
        index -= 1
    return index
