"""Which vault each space is in. In any doubt a space stays on this machine."""

from collections import defaultdict
from datetime import UTC, datetime
from pathlib import PurePosixPath

import apsw

from pantheon_desktop.core.settings import DEFAULT_VAULT, LOCAL


class Placements:
    """By the ids that sessions record, since spaces are joined by records that other people can write too."""

    def __init__(self, db: apsw.Connection, machine: str) -> None:
        self._vaults: dict[str, str] = {}
        self.held: dict[str, str] = {}
        """Why a space waits for the user to say where it belongs."""
        self.unknown: set[str] = set()
        """Those of them whose project could not be established."""
        self.followed: set[str] = set()
        """The spaces that are out of the default vault only by another machine's choice."""
        self._groups: dict[str, list[str]] = defaultdict(list)
        for space, canonical in db.execute("SELECT id, canonical FROM spaces"):
            self._groups[canonical].append(space)
        self._follow_the_records(db, machine)
        self._extend_to_new_folders()
        self._hold_the_unknown(db)
        self._extend_to_subfolders(db)

    def _follow_the_records(self, db: apsw.Connection, machine: str) -> None:
        own: dict[str, str] = {}
        seen_elsewhere: dict[str, str] = {}
        sql = (
            "SELECT space, vault, machine, arrived FROM placements WHERE NOT unknown ORDER BY NOT arrived, time, vault"
        )
        for space, vault, author, arrived in db.execute(sql):
            (seen_elsewhere if arrived and author != machine else self._vaults)[space] = vault
            if author == machine:
                own[space] = vault
        for space, vault in self._vaults.items():
            if own.get(space, DEFAULT_VAULT) == DEFAULT_VAULT != vault:
                self.followed.add(space)
            elif own.get(space, vault) != vault != LOCAL:
                self.held[space] = f"another machine moved it from {own[space]} to {vault}"
        for space in seen_elsewhere.keys() - self._vaults.keys():
            self.held[space] = f"another machine has it from the vault {seen_elsewhere[space]}"

    def _extend_to_new_folders(self) -> None:
        for members in self._groups.values():
            if elsewhere := {self._vaults.get(space, DEFAULT_VAULT) for space in members} - {DEFAULT_VAULT}:
                for space in (space for space in members if space not in self._vaults):
                    if elsewhere == {LOCAL}:
                        self._vaults[space] = LOCAL
                    else:
                        self.held[space] = f"it has a new folder, and the rest of it is in {min(elsewhere - {LOCAL})}"

    def _hold_the_unknown(self, db: apsw.Connection) -> None:
        for (space,) in db.execute("SELECT DISTINCT space FROM placements WHERE unknown"):
            if space not in self._vaults:
                self.unknown.add(space)
                self.held[space] = (
                    "its folder was gone or renamed, so it could be a project that you exclude or keep apart"
                )

    def _extend_to_subfolders(self, db: apsw.Connection) -> None:
        """Outside a repository, each folder is a space of its own. So is a checkout that has changed its remote."""
        if not self._vaults:
            return
        places = list(db.execute("SELECT space, folder, repository OR remote != '' FROM places"))
        kept = {folder for space, folder, _ in places if self._vaults.get(space, DEFAULT_VAULT) != DEFAULT_VAULT}
        for space, folder, is_a_project in places:
            above = (str(parent) for parent in PurePosixPath(folder).parents if len(parent.parts) > 1)
            if not (is_a_project or space in self._vaults or kept.isdisjoint(above)):
                self.held.setdefault(space, "it lies inside a space that is not in the default vault")
            elif folder in kept and space not in self._vaults:
                self.held.setdefault(space, "its folder was that of a space that is not in the default vault")

    def vault_of(self, space: str) -> str:
        return LOCAL if space in self.held else self._vaults.get(space, DEFAULT_VAULT)

    def is_placed(self, space: str) -> bool:
        return space in self._vaults

    def is_settled(self, space: str) -> bool:
        """Say whether a space has a vault, or is held back already."""
        return space in self._vaults or space in self.held

    @property
    def restricts_any(self) -> bool:
        """Whether any space is kept out of the default vault."""
        return any(vault != DEFAULT_VAULT for vault in self._vaults.values())

    def members(self, canonical: str) -> list[str]:
        """The recorded ids that make up one space."""
        return self._groups.get(canonical, [canonical])

    def vaults_of(self, canonical: str) -> set[str]:
        """One, unless part of it is held or two spaces in different vaults turned out to be the same project."""
        return set(map(self.vault_of, self.members(canonical)))

    def doubt_about(self, canonical: str) -> str | None:
        if reason := next(filter(None, map(self.held.get, self.members(canonical))), None):
            return reason
        vaults = sorted(self.vaults_of(canonical))
        return f"its folders are in {' and '.join(vaults)}" if len(vaults) > 1 else None


class PlacementRecords:
    """The queries about the records that put spaces in vaults."""

    def __init__(self, connection: apsw.Connection) -> None:
        self._db = connection

    def seen_from(self, machine: str) -> Placements:
        """Work out which vault each space is in, on the machine with this id.

        The result does not follow later writes, and can be used after the reader is closed.
        """
        return Placements(self._db, machine)

    def latest_time(self, space_id: str) -> datetime:
        """Return when a recorded id was last placed, on any machine. If it never was, return the start of 1970."""
        microseconds = self._db.execute("SELECT max(time) FROM placements WHERE space = ?", (space_id,)).get
        return datetime.fromtimestamp((microseconds or 0) / 1e6, UTC)
