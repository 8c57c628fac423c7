"""Looks up spaces, their names, and the places in which they were seen."""

import apsw

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Space
from pantheon_desktop.storage.index.spaces import places_in

NO_SPACE = "this\u00a0project"
"""The name and the id of a space that is always empty, for a project of which nothing is archived."""
_MAX_NAMES_IN_ERROR = 20


class SpaceCatalog:
    """The queries about spaces.

    Sessions, memories and places carry a recorded id. A space as users know it is made of one or more recorded ids,
    its members, and one of the members is its canonical id.
    """

    def __init__(self, connection: apsw.Connection) -> None:
        self._db = connection

    def canonical(self, space_id: str) -> str:
        """Return the canonical id of the space that a recorded id is part of. An unknown id is returned as it is."""
        return self._db.execute("SELECT canonical FROM spaces WHERE id = ?", (space_id,)).get or space_id

    def canonical_ids(self) -> dict[str, str]:
        """Return the canonical id of its space for every recorded id."""
        return dict(self._db.execute("SELECT id, canonical FROM spaces"))

    def members(self, space_id: str) -> list[str]:
        """Return all recorded ids of the space that a recorded id is part of."""
        rows = self._db.execute("SELECT id FROM spaces WHERE canonical = ?", (self.canonical(space_id),))
        return [member for (member,) in rows] or [space_id]

    def name_of(self, space_id: str) -> str | None:
        """Return the name of the space that a recorded id is part of."""
        name: str | None = self._db.execute("SELECT name FROM spaces WHERE id = ?", (space_id,)).get
        return name

    def names(self) -> dict[str, str]:
        """Return the name of its space for every recorded id."""
        return dict(self._db.execute("SELECT id, name FROM spaces"))

    def canonical_names(self) -> dict[str, str]:
        """Return each space's name by its canonical id, in the order of the names."""
        return dict(self._db.execute("SELECT DISTINCT canonical, name FROM spaces ORDER BY name"))

    def matching_name(self, name: str) -> list[str]:
        """Return the canonical ids of the spaces with this name or id, or failing that with a folder of this name."""
        wanted = name.strip().lower()
        names = self.canonical_names()
        matches = [space_id for space_id, space_name in names.items() if wanted in (space_id, space_name.lower())]
        if matches:
            return matches

        folders = self._db.execute("SELECT DISTINCT canonical, p.name FROM places p JOIN spaces ON id = space")
        return sorted({space_id for space_id, folder_name in folders if folder_name.lower() == wanted})

    def resolve_name(self, name: str) -> str:
        """Return the canonical id of the space that a user means. Raise PantheonError unless exactly one fits."""
        if name == NO_SPACE:
            return NO_SPACE
        matches = self.matching_name(name)
        if len(matches) == 1:
            return matches[0]

        names = self.canonical_names()
        if matches:
            matching_names = ", ".join(names[space_id] for space_id in matches)
            raise PantheonError(f"{name!r} fits more than one space: {matching_names}.")

        examples = ", ".join(list(names.values())[:_MAX_NAMES_IN_ERROR])
        advice = f"The spaces are: {examples}." if names else "Run `pantheon scan`."
        raise PantheonError(f"No space is called {name!r}.\n{advice}")

    def chosen_name(self, space_id: str) -> str:
        """Return the name that the user last gave a recorded id, or "" if there is none."""
        sql = "SELECT name FROM namings WHERE space = ? ORDER BY time DESC LIMIT 1"
        return self._db.execute(sql, (space_id,)).get or ""

    def merges(self) -> dict[str, str]:
        """Return each recorded id that the user has merged, with the canonical id of the space that it is now in."""
        # SQLite takes the bare column from the row that has the maximum.
        latest = "SELECT space, part_of, max(time) FROM namings GROUP BY space"
        sql = f"SELECT space, canonical FROM ({latest}) JOIN spaces ON id = space WHERE part_of != ''"
        return dict(self._db.execute(sql))

    def unused_starters(self) -> set[str]:
        """Return the canonical ids of the starters that a clone has left, and that have no session, memory or skill.

        A starter is a repository that was cloned in order to begin another project.
        """
        starters = "SELECT canonical FROM spaces WHERE id IN (SELECT left FROM places)"
        in_use = "SELECT space FROM sessions UNION SELECT space FROM memories UNION SELECT space FROM skills"
        rows = self._db.execute(f"{starters} EXCEPT SELECT canonical FROM spaces WHERE id IN ({in_use})")
        return {space_id for (space_id,) in rows}

    def places(self) -> list[Space]:
        """Return every recorded place."""
        return places_in(self._db)

    def places_of(self, space_id: str) -> list[Space]:
        """Return the places of one recorded id, without the places of the other members of its space."""
        return places_in(self._db, "space = ?", space_id)

    def places_of_members(self, space_id: str) -> list[Space]:
        """Return the places of all members of the space that a recorded id is part of."""
        return places_in(self._db, "space IN (SELECT id FROM spaces WHERE canonical = ?)", self.canonical(space_id))

    def places_at(self, folder: str) -> list[Space]:
        """Return the places that were recorded at exactly this folder, in any space."""
        return places_in(self._db, "folder = ?", folder)

    def places_of_repository(self, birth: str) -> list[Space]:
        """Return the places at which the repository with this `Space.birth` was seen, under any folder or remote."""
        return places_in(self._db, "birth = ?", birth)

    def departures(self) -> list[Space]:
        """Return the places whose checkout has left the starter that it was cloned from."""
        return places_in(self._db, "left != ''")

    def repository_folders(self) -> list[str]:
        """Return each folder in which a git repository was seen."""
        return [folder for (folder,) in self._db.execute("SELECT DISTINCT folder FROM places WHERE repository")]
