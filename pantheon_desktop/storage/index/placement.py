"""Works out which vault each space is in. In any doubt a space is held back, and stays on this machine."""

from collections import defaultdict
from datetime import UTC, datetime
from pathlib import PurePosixPath

import apsw

from pantheon_desktop.core.settings import DEFAULT_VAULT, LOCAL


class Placements:
    """The vault of each space, as one machine sees it.

    A placement is for a recorded id, and not for a canonical id. Spaces are joined by records that other people can
    write too, so joining must not move a space to another vault.
    """

    def __init__(self, db: apsw.Connection, machine: str) -> None:
        self.hold_reasons: dict[str, str] = {}
        """The reason why a space is held back until the user chooses its vault, by recorded id."""
        self.unidentified: set[str] = set()
        """The spaces that are held back because their project could not be established."""
        self.placed_by_others: set[str] = set()
        """The spaces that are out of the default vault only by another machine's choice."""

        self._vaults: dict[str, str] = {}
        """The name of the vault that a space was put in, by recorded id."""
        self._members: dict[str, list[str]] = defaultdict(list)
        for space, canonical in db.execute("SELECT id, canonical FROM spaces"):
            self._members[canonical].append(space)

        self._apply_records(db, machine)
        self._place_new_members()
        self._hold_unknown_projects(db)
        self._hold_overlapping_folders(db)

    def vault_of(self, space: str) -> str:
        """Return the name of the vault that a recorded id is in. A space that is held back is in the local vault."""
        if space in self.hold_reasons:
            return LOCAL
        return self._placed_vault(space)

    def is_placed(self, space: str) -> bool:
        """Return whether a recorded id was put in a vault, and is not merely in the default vault for want of one."""
        return space in self._vaults

    def is_settled(self, space: str) -> bool:
        """Return whether a recorded id was put in a vault, or is held back already."""
        return space in self._vaults or space in self.hold_reasons

    @property
    def restricts_any(self) -> bool:
        """Whether any space is kept out of the default vault."""
        return any(vault != DEFAULT_VAULT for vault in self._vaults.values())

    def members(self, canonical: str) -> list[str]:
        """Return the recorded ids that make up one space."""
        return self._members.get(canonical, [canonical])

    def vaults_of(self, canonical: str) -> set[str]:
        """Return the vaults that the members of a space are in.

        There is more than one if part of the space is held back, or if two spaces in different vaults turned out to be
        the same project.
        """
        return set(map(self.vault_of, self.members(canonical)))

    def reason_to_choose_vault(self, canonical: str) -> str | None:
        """Return the reason why the user has to choose a space's vault, or None if there is no need to."""
        for member in self.members(canonical):
            if member in self.hold_reasons:
                return self.hold_reasons[member]

        vaults = sorted(self.vaults_of(canonical))
        return f"its folders are in {' and '.join(vaults)}" if len(vaults) > 1 else None

    def _placed_vault(self, space: str) -> str:
        """Return the vault that a recorded id would be in if it were not held back."""
        return self._vaults.get(space, DEFAULT_VAULT)

    def _apply_records(self, db: apsw.Connection, machine: str) -> None:
        """Put each space where its latest record says, and hold it back where that goes against this machine."""
        # A later row overrides an earlier row, so a choice overrides an arrival.
        sql = """
            SELECT space, vault, machine, arrived
            FROM placements
            WHERE NOT unknown
            ORDER BY NOT arrived, time, vault
        """
        placed_here: dict[str, str] = {}
        arrived_elsewhere: dict[str, str] = {}
        for space, vault, author, arrived in db.execute(sql):
            if arrived and author != machine:
                arrived_elsewhere[space] = vault
            else:
                self._vaults[space] = vault
            if author == machine:
                placed_here[space] = vault

        for space, vault in self._vaults.items():
            own_vault = placed_here.get(space, DEFAULT_VAULT)
            if vault == own_vault:
                continue
            if own_vault == DEFAULT_VAULT:
                self.placed_by_others.add(space)
            elif vault != LOCAL:
                self.hold_reasons[space] = f"another machine moved it from {own_vault} to {vault}"

        for space in arrived_elsewhere.keys() - self._vaults.keys():
            self.hold_reasons[space] = f"another machine received it from the vault {arrived_elsewhere[space]}"

    def _place_new_members(self) -> None:
        """Deal with each member that has no placement, in a space that is partly out of the default vault.

        The member is kept local if the rest of the space is, and is otherwise held back.
        """
        for members in self._members.values():
            other_vaults = set(map(self._placed_vault, members)) - {DEFAULT_VAULT}
            if not other_vaults:
                continue

            named_vaults = other_vaults - {LOCAL}
            unplaced = [space for space in members if not self.is_placed(space)]
            for space in unplaced:
                if named_vaults:
                    self.hold_reasons[space] = f"it has a new folder, and the rest of it is in {min(named_vaults)}"
                else:
                    self._vaults[space] = LOCAL

    def _hold_unknown_projects(self, db: apsw.Connection) -> None:
        reason = "its folder was gone or renamed, so it could be a project that you exclude or keep apart"
        for (space,) in db.execute("SELECT DISTINCT space FROM placements WHERE unknown"):
            if not self.is_placed(space):
                self.unidentified.add(space)
                self.hold_reasons[space] = reason

    def _hold_overlapping_folders(self, db: apsw.Connection) -> None:
        """Hold back each space with no placement that is at or below a folder which is out of the default vault.

        Outside a repository, each subfolder is a space of its own. So is a checkout that has changed its remote.
        """
        if not self._vaults:
            return

        places = list(db.execute("SELECT space, folder, repository OR remote != '' FROM places"))
        restricted = {folder for space, folder, _ in places if self._placed_vault(space) != DEFAULT_VAULT}
        for space, folder, is_a_project in places:
            if self.is_settled(space):
                continue
            if not is_a_project and _is_inside_any(folder, restricted):
                self.hold_reasons[space] = "it lies inside a space that is not in the default vault"
            elif folder in restricted:
                self.hold_reasons[space] = "its folder belonged to a space that is not in the default vault"


def _is_inside_any(folder: str, others: set[str]) -> bool:
    """Return whether a folder lies below any of some other folders. The root of the file system does not count."""
    return any(str(parent) in others for parent in PurePosixPath(folder).parents if len(parent.parts) > 1)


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
        """Return when any machine last chose a vault for a space id. If none has, return the start of 1970."""
        microseconds = self._db.execute("SELECT max(time) FROM placements WHERE space = ?", (space_id,)).get
        return datetime.fromtimestamp((microseconds or 0) / 1e6, UTC)
