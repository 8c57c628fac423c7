"""Which vault each space is in. In any doubt a space stays on this machine."""

from collections import defaultdict

import apsw

from pantheon_desktop.settings import DEFAULT_VAULT, LOCAL


class Placements:
    """By the ids that sessions record, since spaces are joined by records that other people can write too."""

    def __init__(self, db: apsw.Connection, machine: str) -> None:
        self._vaults: dict[str, str] = {}
        self.held: dict[str, str] = {}
        """Why a space waits for the user to say where it belongs."""
        own: dict[str, str] = {}
        for space, vault, author in db.execute("SELECT space, vault, machine FROM placements ORDER BY time, vault"):
            self._vaults[space] = vault
            if author == machine:
                own[space] = vault
        for space, chosen in own.items():
            if chosen != DEFAULT_VAULT and self._vaults[space] not in (chosen, LOCAL):
                self.held[space] = f"another machine moved it from {chosen} to {self._vaults[space]}"
        groups: dict[str, list[str]] = defaultdict(list)
        for space, canonical in db.execute("SELECT id, canonical FROM spaces"):
            groups[canonical].append(space)
        for members in groups.values():
            if elsewhere := {self._vaults.get(space, DEFAULT_VAULT) for space in members} - {DEFAULT_VAULT}:
                for space in (space for space in members if space not in self._vaults):
                    if elsewhere == {LOCAL}:
                        self._vaults[space] = LOCAL
                    else:
                        self.held[space] = f"it has a new folder, and the rest of it is in {min(elsewhere - {LOCAL})}"
        self._groups = dict(groups)

    def vault_of(self, space: str) -> str:
        return LOCAL if space in self.held else self._vaults.get(space, DEFAULT_VAULT)

    def is_placed(self, space: str) -> bool:
        return space in self._vaults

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
