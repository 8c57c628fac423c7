"""Lists, renames and merges spaces. Each change is a new record in the vault, so it can be undone."""

from collections import Counter, defaultdict
from datetime import UTC, datetime

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Naming
from pantheon_desktop.core.settings import LOCAL
from pantheon_desktop.core.text import one_line
from pantheon_desktop.query.views import SpaceView
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.placement import Placements

_LONGEST_NAME = 60
_MEANS_EVERY_SPACE = ("all", "*")


def listed(reader: Reader, machine: str) -> list[SpaceView]:
    folders: dict[str, set[str]] = defaultdict(set)
    for name, folder in reader.db.execute("SELECT spaces.name, folder FROM spaces LEFT JOIN places ON id = space"):
        folders[name].update([folder] if folder else ())
    sql = "SELECT p.name, count(*) FROM sessions s JOIN spaces p ON p.id = s.space WHERE parent IS NULL GROUP BY 1"
    sessions = Counter(dict(reader.db.execute(sql)))
    merged = {name for _, name in _merged(reader)}
    placements, ids = Placements(reader.db, machine), dict(reader.db.execute("SELECT name, canonical FROM spaces"))
    return [
        SpaceView(
            name=name,
            sessions=sessions[name],
            folders=sorted(folders[name]),
            merged=name in merged,
            vault=min(placements.vaults_of(ids[name]) - {LOCAL}, default=LOCAL),
            held=placements.doubt_about(ids[name]),
        )
        for name in sorted(folders.keys() - _deserted(reader), key=str.lower)
    ]


def _deserted(reader: Reader) -> set[str]:
    """Return the names of the starters whose clones have all become projects of their own, and left nothing behind."""
    in_use = "SELECT space FROM sessions UNION SELECT space FROM memories UNION SELECT space FROM skills"
    left = "SELECT name FROM spaces WHERE id IN (SELECT left FROM places)"
    return {name for (name,) in reader.db.execute(f"{left} EXCEPT SELECT name FROM spaces WHERE id IN ({in_use})")}


def renaming(reader: Reader, space: str, name: str) -> list[Naming]:
    space_id = reader.catalog.space_named(space)
    if len(name.strip()) > _LONGEST_NAME or name.strip().lower() in _MEANS_EVERY_SPACE:
        raise PantheonError(f"A space's name has at most {_LONGEST_NAME} characters, and is not “all”.")
    name = one_line(name, 4 * _LONGEST_NAME)
    others = reader.db.execute("SELECT name FROM spaces WHERE canonical != ?", (space_id,))
    if any(other.lower() == name.lower() for (other,) in others):
        raise PantheonError(f"Another space is called {name!r}. Choose another name, or merge the two.")
    return [Naming(space=space_id, time=datetime.now(UTC), name=name)]


def merging(reader: Reader, space: str, into: str, machine: str) -> list[Naming]:
    source, target = reader.catalog.space_named(space), reader.catalog.space_named(into)
    if source == target:
        raise PantheonError("Those are one space already.")
    placements = Placements(reader.db, machine)
    if len(placements.vaults_of(source) | placements.vaults_of(target)) > 1:
        raise PantheonError("Those are in different vaults. Move them into the same one first.")
    return [Naming(space=source, time=datetime.now(UTC), name=_own_name(reader, source), part_of=target)]


def splitting(reader: Reader, space: str) -> list[Naming]:
    whole = reader.db.execute("SELECT name FROM spaces WHERE id = ?", (reader.catalog.space_named(space),)).get
    parts = [part for part, name in _merged(reader) if name == whole]
    return [Naming(space=part, time=datetime.now(UTC), name=_own_name(reader, part)) for part in parts]


def _merged(reader: Reader) -> list[tuple[str, str]]:
    """Each space that the user has merged, with the name of the one that it is now part of."""
    latest = "SELECT space, part_of, max(time) FROM namings GROUP BY space"
    return list(reader.db.execute(f"SELECT space, name FROM ({latest}) JOIN spaces ON id = space WHERE part_of != ''"))


def _own_name(reader: Reader, space_id: str) -> str:
    sql = "SELECT name FROM namings WHERE space = ? ORDER BY time DESC LIMIT 1"
    return reader.db.execute(sql, (space_id,)).get or ""
