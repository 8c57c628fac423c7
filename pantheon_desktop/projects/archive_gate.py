"""The gate for what may be archived. `outgoing_gate.py` decides what may then leave the machine."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Placement, Session, Space
from pantheon_desktop.core.settings import DEFAULT_VAULT, LOCAL
from pantheon_desktop.projects import identity
from pantheon_desktop.projects.detection import Project, addresses_around
from pantheon_desktop.projects.exclusions import (
    ProjectNames,
    expand,
    matches,
    names_of_address,
    names_of_folder,
    names_of_plain_folder,
    names_of_remote,
    short_names,
)
from pantheon_desktop.projects.kept_out import KeptOut
from pantheon_desktop.storage.archive import Reader, Writer
from pantheon_desktop.storage.index.placement import Placements


class ArchiveGate:
    """Keeps out of the archive the projects that the user has excluded, or has had forgotten."""

    def __init__(self, reader: Reader, exclude: Sequence[str]) -> None:
        self._reader = reader
        self._exclude = exclude
        self.kept_out = KeptOut(reader.archive.locations.kept_out)

    def excludes_session(self, header: Session, cwd: str, project: Project) -> bool:
        """Return whether a session began in an excluded project, or comes from one that did. If so, remember it."""
        if not self._exclude:
            return False
        names = self._names_at(cwd, project) | self._names_of_space(header.space)
        for session in (header.id, header.parent, header.forked_from):
            if session:
                names |= self.kept_out.names(session) | self._names_of_session(session)
        self._remember_checkout(cwd, project)
        return self._remember_if_excluded(names, header.id)

    def is_of_a_forgotten_project(self, header: Session, project: Project, modified: float) -> bool:
        """Return whether a new session began while its project was forgotten. If so, it stays out for good."""
        if self.kept_out.names("forgotten", header.id).words:
            return True
        if not identity.is_forgotten(self._reader, project, modified):
            return False
        self.kept_out.remember(short_names(header.id), "forgotten", header.id)
        return True

    def excludes_visit(self, session_id: str, began_in: str, cwd: str) -> bool:
        """Return whether a session has moved to a folder of an excluded or a forgotten project. If so, remember it."""
        if not self._exclude and (cwd == began_in or self._reader.loader.withdrawn.is_empty()):
            return False

        project = identity.project_of(self._reader, cwd)
        is_own_project = project.space_id == identity.project_of(self._reader, began_in).space_id
        if not is_own_project and identity.is_forgotten(self._reader, project):
            return True

        names = self._names_at(cwd, project) | self.kept_out.names(session_id, cwd)
        self._remember_checkout(cwd, project)
        return self._remember_if_excluded(names, session_id, cwd)

    def excludes_folder(self, cwd: str) -> bool:
        """Return whether a folder is in an excluded project."""
        if not self._exclude:
            return False
        return self.is_excluded(self._names_at(cwd, identity.project_of(self._reader, cwd)))

    def keeps_out(self, cwd: str) -> str | None:
        """Return why nothing is archived in a folder, as a clause, or None if its sessions are archived."""
        if not cwd:
            return None
        if self.excludes_folder(cwd):
            return "The user has excluded this project from Pantheon"
        if identity.is_forgotten(self._reader, identity.project_of(self._reader, cwd)):
            return "The user has had this project forgotten"
        return None

    def refuse_if_kept_out(self, cwd: str, consequence: str) -> None:
        """Raise PantheonError in an excluded or a forgotten project, with a clause such as "nothing was stored"."""
        if reason := self.keeps_out(cwd):
            raise PantheonError(f"{reason}, so {consequence}.")

    def hold_if_unknown(self, writer: Writer, place: Space) -> None:
        """Hold a new session's space back from sync if it could be a project that the user restricts."""
        could_be_any = place.missing and not place.remote
        if not could_be_any and not place.birth:
            return
        machine = self._reader.archive.machine
        placements = writer.placements.seen_from(machine)
        if not (self._exclude or placements.restricts_any) or placements.is_settled(place.id):
            return

        if could_be_any:
            is_in_doubt = not self._is_part_of_known_project(place, placements)
        else:
            is_in_doubt = self._is_restricted_repository_renamed(place, placements)
        if is_in_doubt:
            now = datetime.now(UTC)
            hold = Placement(space=place.id, time=now, vault=LOCAL, machine=machine, arrived=True, unknown=True)
            writer.add_placement(hold)

    def excludes_space(self, space_id: str) -> bool:
        """Return whether an archived space is excluded, by its name or remote or by all of its folders."""
        places = self._reader.spaces.places_of(space_id)
        if places and all(self.is_excluded(_names_of_folder_of(place)) for place in places):
            return True
        return self.is_excluded(self._names_of_space(space_id))

    def unused_patterns(self) -> list[str]:
        """Return the exclusions that match no folder, and no project that Pantheon has seen."""
        if not self._exclude:
            return []
        known = list(self.kept_out.all_names())
        for place in self._reader.spaces.places():
            known.append(names_of_folder(place.folder) | self._names_of_space(place.id))

        def is_used(pattern: str) -> bool:
            return any(matches(pattern, names) for names in known) or _is_folder(expand(pattern))

        return [pattern for pattern in self._exclude if not is_used(pattern)]

    def is_excluded(self, names: ProjectNames) -> bool:
        """Return whether any of the user's patterns matches a project of these names."""
        return any(matches(pattern, names) for pattern in self._exclude)

    def _is_part_of_known_project(self, place: Space, placements: Placements) -> bool:
        if place.worktree:
            return False  # A launcher's worktree joins a project by its name alone, and two projects can share one.
        for member in placements.members(self._reader.spaces.canonical(place.id)):
            if any(seen.remote or not seen.missing for seen in self._reader.spaces.places_of(member)):
                return True
        return False

    def _is_restricted_repository_renamed(self, place: Space, placements: Placements) -> bool:
        same_repository = self._reader.spaces.places_of_repository(place.birth)
        return any(placements.vault_of(earlier.id) != DEFAULT_VAULT for earlier in same_repository)

    def _remember_if_excluded(self, names: ProjectNames, *key: str) -> bool:
        if not self.is_excluded(names):
            return False
        self.kept_out.remember(names, *key)
        return True

    def _remember_checkout(self, cwd: str, project: Project) -> None:
        """Remember an excluded checkout, which may later be deleted, renamed or given another remote."""
        if project.missing:
            return
        names = self._names_at(cwd, project)
        for folder in {cwd, project.folder}:
            self._remember_if_excluded(names, "folder", folder)
        if project.birth:
            # By the top folder's names, since excluding one subfolder does not exclude the repository.
            self._remember_if_excluded(self._names_at(project.folder, project), "repository", project.birth)

    def _names_at(self, cwd: str, project: Project) -> ProjectNames:
        """Return every name that the project in a folder has, or had when it was kept out before."""
        names = names_of_folder(project.folder) | names_of_remote(project.remote) | short_names(project.space_id)
        names |= ProjectNames(paths=names_of_folder(cwd).paths)
        for address in addresses_around(cwd):
            names |= names_of_address(address)
        if not project.repository and not project.missing:
            names |= names_of_plain_folder(project.folder)
        if places := identity.places_of(self._reader, project):
            names |= self._names_of_space(places[0].id)

        if project.birth:
            names |= self.kept_out.names("repository", project.birth)
            for earlier in self._reader.spaces.places_of_repository(project.birth):
                names |= names_of_folder(earlier.folder)
        if project.missing:  # While the folder is there, it speaks for itself. It may be another project by now.
            parents = [parent.as_posix() for parent in Path(cwd).parents]
            for folder in {project.folder, cwd, *parents}:
                names |= self.kept_out.names("folder", folder)
        return names

    def _names_of_session(self, session_id: str) -> ProjectNames:
        space = self._reader.catalog.space_of(session_id)
        return self._names_of_space(space) if space else ProjectNames()

    def _names_of_space(self, space_id: str) -> ProjectNames:
        """Return a space's name, id and remotes. Its folders are left out, so that one clone can be excluded alone."""
        spaces = self._reader.spaces
        names = short_names(spaces.name_of(space_id) or "", spaces.canonical(space_id))
        for place in spaces.places_of_members(space_id):
            names |= names_of_remote(place.remote)
        return names


def _names_of_folder_of(place: Space) -> ProjectNames:
    if place.repository or place.missing:
        return names_of_folder(place.folder)
    return names_of_plain_folder(place.folder)


def _is_folder(path: str) -> bool:
    return Path(path).is_absolute() and Path(path).is_dir()
