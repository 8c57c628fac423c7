"""The gate for what may be archived. `outgoing.py` is its other side."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Placement, Session, Space
from pantheon_desktop.core.settings import LOCAL
from pantheon_desktop.projects import identity
from pantheon_desktop.projects.detection import Project
from pantheon_desktop.projects.exclusions import ProjectNames, expand, matches, names_of
from pantheon_desktop.projects.kept_out import KeptOut
from pantheon_desktop.storage.archive import Reader, Writer
from pantheon_desktop.storage.index.placement import Placements
from pantheon_desktop.storage.index.spaces import places_in


class ArchiveGate:
    """Judges by the user's exclusions, and by what they had forgotten."""

    def __init__(self, reader: Reader, exclude: Sequence[str]) -> None:
        self._reader = reader
        self._exclude = exclude
        self.kept_out = KeptOut(reader.archive.locations.kept_out)

    def excludes_session(self, header: Session, cwd: str, project: Project) -> bool:
        """Say whether a session began in an excluded project, or comes from one that did, and remember it if so."""
        if not self._exclude:
            return False
        names = self._names_at(cwd, project) | self._names_of_space(header.space)
        for session in filter(None, (header.id, header.parent, header.forked_from)):
            names |= self.kept_out.names(session) | self._names_of_session(session)
        self._remember_folder(cwd, project)
        return self._keeps_out(names, header.id)

    def is_of_a_forgotten_project(self, header: Session, project: Project, modified: float) -> bool:
        """Say whether a new session began while its project was forgotten. If so, it stays out for good."""
        if self.kept_out.names("forgotten", header.id).words:
            return True
        if is_forgotten := identity.is_forgotten(self._reader, project, modified):
            self.kept_out.remember(ProjectNames(words=frozenset([header.id])), "forgotten", header.id)
        return is_forgotten

    def excludes_visit(self, session_id: str, cwd: str) -> bool:
        """Say whether a folder that a session has moved to is in an excluded project, and remember it if so."""
        project = identity.project_of(self._reader, cwd)
        names = self._names_at(cwd, project) | self.kept_out.names(session_id, cwd)
        self._remember_folder(cwd, project)
        return self._keeps_out(names, session_id, cwd)

    def keeps_out(self, cwd: str) -> str | None:
        """Return why nothing is archived in a folder, as a clause, or None if it is."""
        if not cwd:
            return None
        project = identity.project_of(self._reader, cwd)
        if self.is_excluded(self._names_at(cwd, project)):
            return "The user has excluded this project from Pantheon"
        if identity.is_forgotten(self._reader, project):
            return "The user has had this project forgotten"
        return None

    def refuse_if_kept_out(self, cwd: str, consequence: str) -> None:
        """Raise PantheonError in an excluded or a forgotten project. `consequence` is as "nothing was stored"."""
        if reason := self.keeps_out(cwd):
            raise PantheonError(f"{reason}, so {consequence}.")

    def hold_if_unknown(self, writer: Writer, place: Space) -> None:
        """Hold a new session's space back if it could be any project, and the user restricts some project."""
        if not place.missing or place.remote:
            return
        placements = Placements(writer.db, self._reader.archive.machine)
        if not (self._exclude or placements.restricts_any) or placements.is_settled(place.id):
            return
        members = placements.members(self._reader.catalog.canonical(place.id))
        seen = (one for member in members for one in places_in(writer.db, "space = ?", member))
        # A launcher's worktree joins a project by its name alone, and two projects can share one.
        if place.worktree or not any(one.remote or not one.missing for one in seen):
            machine, now = self._reader.archive.machine, datetime.now(UTC)
            writer.add_placement(
                Placement(space=place.id, time=now, vault=LOCAL, machine=machine, arrived=True, unknown=True)
            )

    def excludes_space(self, space_id: str) -> bool:
        """Say whether an archived space is excluded, by its name or remote or by all of its folders."""
        own_folders = [names_of(place.folder) for place in places_in(self._reader.db, "space = ?", space_id)]
        is_by_folder = bool(own_folders) and all(map(self.is_excluded, own_folders))
        return is_by_folder or self.is_excluded(self._names_of_space(space_id))

    def unused_patterns(self) -> list[str]:
        """Return the exclusions that match no folder, and no project that Pantheon has seen."""
        known = list(self.kept_out.all_names())
        for place in places_in(self._reader.db) if self._exclude else ():
            known.append(names_of(place.folder) | self._names_of_space(place.id))
        return [
            pattern
            for pattern in self._exclude
            if not (any(matches(pattern, names) for names in known) or _is_a_folder(expand(pattern)))
        ]

    def is_excluded(self, names: ProjectNames) -> bool:
        """Say whether any of the user's patterns matches a project of these names."""
        return any(matches(pattern, names) for pattern in self._exclude)

    def _keeps_out(self, names: ProjectNames, *key: str) -> bool:
        if is_excluded := self.is_excluded(names):
            self.kept_out.remember(names, *key)
        return is_excluded

    def _remember_folder(self, cwd: str, project: Project) -> None:
        """Remember an excluded folder, for the sessions that are found there after it has been deleted."""
        if not project.missing:
            for folder in {cwd, project.folder}:
                self._keeps_out(self._names_at(cwd, project), "folder", folder)

    def _names_at(self, cwd: str, project: Project) -> ProjectNames:
        names = names_of(project.folder, project.remote, project.space_id) | ProjectNames(names_of(cwd).paths)
        for place in identity.places_of(self._reader, project)[:1]:
            names |= self._names_of_space(place.id)
        if project.missing:  # While the folder is there, it speaks for itself. It may be another project by now.
            for folder in {project.folder, cwd, *(parent.as_posix() for parent in Path(cwd).parents)}:
                names |= self.kept_out.names("folder", folder)
        return names

    def _names_of_session(self, session_id: str) -> ProjectNames:
        space = self._reader.db.execute("SELECT space FROM sessions WHERE id = ?", (session_id,)).get
        return self._names_of_space(space) if space else ProjectNames()

    def _names_of_space(self, space_id: str) -> ProjectNames:
        """Return the names of a space, with its remotes. Its other folders are left out: one clone can be excluded."""
        catalog, names = self._reader.catalog, ProjectNames()
        canonical = catalog.canonical(space_id)
        for place in places_in(self._reader.db, "space IN (SELECT id FROM spaces WHERE canonical = ?)", canonical):
            names |= names_of("", place.remote, catalog.name_of(canonical) or "", canonical)
        return names


def _is_a_folder(path: str) -> bool:
    return Path(path).is_absolute() and Path(path).is_dir()
