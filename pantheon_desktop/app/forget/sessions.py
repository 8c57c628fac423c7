"""Forgets a session or a space, and previews what goes with it."""

import functools
from dataclasses import dataclass, field

from pantheon_desktop.app.forget.history import Reach
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Space, Turn
from pantheon_desktop.core.settings import LOCAL, SettingsFile
from pantheon_desktop.core.text import counted
from pantheon_desktop.projects import identity
from pantheon_desktop.projects.kept_out import KeptOut
from pantheon_desktop.storage.archive import Archive, Reader
from pantheon_desktop.storage.archive.tombstones import Withdrawal
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.spaces import current_places
from pantheon_desktop.storage.index.tombstones import Withdrawn
from pantheon_desktop.storage.sync.remote_contents import RemoteContentsStore

_MAX_LISTED_NAMES = 8


@dataclass(frozen=True, kw_only=True)
class Forgotten:
    """What forgetting removed, or would remove."""

    sessions: list[str]
    """The sessions that go, with their subagents."""
    space: str | None
    """The name that the user gave, if a whole space goes."""
    vaults: list[str]
    """The vaults that have or once had any of it. `local` stands for a space that is only on this machine."""
    turns: int
    """The number of turns that go."""
    forks: list[str]
    """The sessions that stay, and lose the turns that they share with the forgotten sessions."""
    sources: list[str]
    """The sessions that the forgotten sessions were forked from. They keep all of their turns."""
    quoting: list[str]
    """The other sessions that stay, and lose what they quote."""
    memories: list[str]
    """The ids of the memories that go."""
    skills: list[str]
    """The names of the skills that go."""
    folders: list[str]
    """For a space, every folder in which it was seen."""
    visitors: list[str]
    """The sessions of other spaces that stay, and lose the turns that they had in this space's folders."""
    reach: Reach = field(default_factory=Reach)

    @property
    def consequences(self) -> list[str]:
        """What goes, as the items of a list for the user. They quote no archived text."""
        lines = [f"{counted(self.turns, 'turn')} in {counted(len(self.sessions), 'session')}, with any private copies."]
        if self.folders:
            lines.append(f"The space has {_count_and_list(self.folders, 'folder')}.")
        if self.visitors:
            lines.append(f"The turns that {_count_and_list(self.visitors, 'other session')} had in its folders.")
        if self.forks:
            lines.append(f"The same turns in {_count_and_list(self.forks, 'fork')}.")
        if self.quoting:
            quoting = _count_and_list(self.quoting, "other session")
            lines.append(f"Handoffs and search results that quote it, in {quoting}.")
        if self.forks or self.quoting or self.visitors:
            lines.append("The private copies of those sessions, and clients' titles and summaries that draw on it.")
        if self.memories:
            noun = "memory" if len(self.memories) == 1 else "memories"
            lines.append(f"{len(self.memories)} {noun}, in all versions.")
        if self.skills:
            lines.append(f"{_count_and_list(self.skills, 'skill')}.")
        if self.sources:
            sources = _count_and_list(self.sources, "session")
            lines.append(f"It is a fork, so the turns that it shares with {sources} stay.")
        return lines


@dataclass(frozen=True)
class _Selection:
    """What the tombstones will name."""

    space_ids: list[str]
    """The recorded ids of the space that goes, or none if only a session goes."""
    spaces_by_session: dict[str, str]
    """The sessions that go, each with its space's id."""
    turns_by_session: dict[str, set[str]]
    """For each session that goes, the ids of its own turns, which go from every session that has them."""
    inherited_turns: set[str]
    """The ids of the turns that those sessions took from sessions that stay."""
    turns_by_visitor: dict[str, set[str]]
    """The sessions of other spaces that worked in this space's folders, each with the turns that it had there."""


def plan_to_forget(archive: Archive, remotes: RemoteContentsStore, session: str | None, space: str | None) -> Forgotten:
    """Return what `forget` would remove, and change nothing."""
    with archive.reading() as reader:
        selection = _select(reader, session, space)
        return _describe(reader, remotes, selection, space)


def forget(archive: Archive, remotes: RemoteContentsStore, session: str | None, space: str | None) -> Forgotten:
    """Write the tombstones for a session or a space, and carry them out in the vault's files and the index.

    The caller cleans the caches, git's history and the remotes afterwards.
    """
    with archive.writing() as writer:
        reader = archive.reader_in(writer)
        selection = _select(reader, session, space)
        forgotten = _describe(reader, remotes, selection, space)  # Afterwards there is nothing left to describe.

        # The space's own tombstones come last. Until then the space exists, so an interrupted forget can be repeated.
        withdrawal = Withdrawal(writer, archive.vault)
        for session_id, space_id in selection.spaces_by_session.items():
            withdrawal.withdraw_session(space_id, session_id, selection.turns_by_session[session_id])
        for visitor_id, turn_ids in selection.turns_by_visitor.items():
            withdrawal.withdraw_turns(reader.catalog.session(visitor_id).header.space, visitor_id, turn_ids)
        for place in _places(reader, selection.space_ids):
            if place.birth:
                KeptOut(archive.locations.kept_out).note_forgotten_repository(place.birth)
        for space_id in selection.space_ids:
            withdrawal.withdraw_space(space_id, reader.memories.ids_in(space_id))

        # Nothing is deleted until all of the tombstones are on disk.
        archive.reconcile(writer)
    return forgotten


# Selecting what goes


def _select(reader: Reader, session: str | None, space: str | None) -> _Selection:
    """Work out what goes with the session or the space that the user named."""
    if (session is None) == (space is None):
        raise PantheonError("Name either a session or a space to forget.")
    if session and Citation.parse(session).turn is not None:
        raise PantheonError("Only a whole session can be forgotten. To remove some of its text, redact that text.")

    spaces_by_session = reader.catalog.spaces_by_session()
    if space:
        space_ids = reader.spaces.members(reader.spaces.resolve_name(space))
        _refuse_name_of_one_folder(reader, space, space_ids)
        named_ids = [session_id for session_id, space_id in spaces_by_session.items() if space_id in space_ids]
    else:
        space_ids = []
        named_ids = [reader.catalog.session(session or "").header.id]
    session_ids = _with_subagents(reader, named_ids)
    leaving = set(session_ids)

    turns_by_session = {}
    inherited_turns: set[str] = set()
    for session_id in session_ids:
        header = reader.catalog.session(session_id).header
        turns = _turns_without_text(reader, session_id)
        own_turns = reader.dependents.own_turns(header, turns, leaving)
        turns_by_session[session_id] = own_turns
        inherited_turns |= {turn.id for turn in turns} - own_turns

    return _Selection(
        space_ids=space_ids,
        spaces_by_session={session_id: spaces_by_session[session_id] for session_id in session_ids},
        turns_by_session=turns_by_session,
        inherited_turns=inherited_turns,
        turns_by_visitor=_turns_by_visitor(reader, space_ids, leaving),
    )


def _refuse_name_of_one_folder(reader: Reader, given_name: str, space_ids: list[str]) -> None:
    """Raise PantheonError if the user named one folder of a space that has others, and may mean only that folder."""
    space_name = reader.spaces.name_of(space_ids[0]) or ""
    folder_names = {place.name.lower() for place in _places(reader, space_ids)}
    wanted = given_name.strip().lower()
    if wanted != space_name.lower() and wanted in folder_names and len(folder_names) > 1:
        raise PantheonError(
            f"{given_name!r} is only one folder of the space {space_name!r}, so nothing was forgotten.\n"
            f"Name {space_name!r} to forget all of it, or first separate the folders with "
            "`pantheon spaces --split` or `--move`."
        )


def _places(reader: Reader, space_ids: list[str]) -> list[Space]:
    """Return the current records of where these spaces were seen."""
    return [place for place in current_places(reader.spaces.places()) if place.id in space_ids]


def _with_subagents(reader: Reader, session_ids: list[str]) -> list[str]:
    """Return these sessions, followed by their subagents at every depth."""
    family = list(session_ids)
    seen = set(session_ids)
    for session_id in family:  # The loop also reaches the subagents that it appends.
        for child_id in reader.catalog.children(session_id):
            if child_id not in seen:
                seen.add(child_id)
                family.append(child_id)
    return family


def _turns_without_text(reader: Reader, session_id: str) -> list[Turn]:
    """Return a session's turns from the index alone, with only the fields that tell whose turns they are."""
    return [
        Turn(id=pointer.id, kind=pointer.kind, copy=bool(pointer.flags & Flag.COPY))
        for pointer in reader.turns.of_session(session_id)
    ]


def _turns_by_visitor(reader: Reader, space_ids: list[str], leaving: set[str]) -> dict[str, set[str]]:
    """Return the sessions that stay and worked in these spaces' folders, each with the turns that it had there."""
    if not space_ids:
        return {}

    @functools.cache
    def is_inside(folder: str) -> bool:
        return not identity.spaces_around(reader, folder).isdisjoint(space_ids)

    relations = reader.relations
    visitors = {
        session_id for session_id, folder in relations.visits() if session_id not in leaving and is_inside(folder)
    }
    # A session that began there was moved out by the user, and belongs to another project.
    moved_out = {origin.id for origin in relations.origins() if origin.id in visitors and is_inside(origin.folder)}
    return {visitor: relations.turns_in_folders(visitor, is_inside) for visitor in sorted(visitors - moved_out)}


# Describing what goes


def _describe(reader: Reader, remotes: RemoteContentsStore, selection: _Selection, space: str | None) -> Forgotten:
    """Return all that goes with a selection, including what derives from it."""
    session_ids = set(selection.spaces_by_session)
    turn_ids = set().union(*selection.turns_by_session.values(), *selection.turns_by_visitor.values())

    dependents = reader.dependents
    withdrawn = dependents.withdrawn_with(session_ids, turn_ids)
    forks = dependents.sharers(turn_ids, session_ids | selection.turns_by_visitor.keys()).keys()
    sources = dependents.sharers(selection.inherited_turns - turn_ids, session_ids).keys() - forks
    quoting = dependents.quoting(withdrawn) - session_ids - forks
    folders = {place.folder for place in _places(reader, selection.space_ids) if place.folder}

    return Forgotten(
        sessions=list(selection.spaces_by_session),
        space=space,
        vaults=_affected_vaults(reader, remotes, selection),
        turns=len(turn_ids),
        forks=sorted(forks),
        sources=sorted(sources),
        quoting=sorted(quoting),
        memories=_affected_memories(reader, selection.space_ids, withdrawn),
        skills=_affected_skills(reader, selection.space_ids, withdrawn),
        folders=sorted(folders),
        visitors=list(selection.turns_by_visitor),
    )


def _affected_vaults(reader: Reader, remotes: RemoteContentsStore, selection: _Selection) -> list[str]:
    """Return the vaults that the selection's spaces are in, and those that once held any of its sessions."""
    locations = reader.archive.locations
    connections = SettingsFile(locations.settings, locations.settings_note).load().vaults
    all_holdings = remotes.all()
    ever_connected = connections.keys() | {contents.vault for contents in all_holdings}

    placements = reader.placements.seen_from(reader.archive.machine)
    vaults = set()
    for space_id in {*selection.space_ids, *selection.spaces_by_session.values()}:
        # A space without a placement counts as being in the default vault, even if there is no such vault yet.
        vault = placements.vault_of(space_id)
        vaults.add(vault if vault in ever_connected else LOCAL)

    for contents in all_holdings:
        if not contents.subjects.isdisjoint(selection.spaces_by_session):
            vaults.add(contents.vault)
    return sorted(vaults)


def _affected_memories(reader: Reader, space_ids: list[str], withdrawn: Withdrawn) -> list[str]:
    """Return the ids of the memories that are in these spaces, or have a version that came from what is withdrawn."""
    memory_ids = []
    for entry in reader.memories.undeleted():
        memory = entry.memory
        if memory.space in space_ids or any(
            withdrawn.applies_to(version) for version in reader.memories.versions(memory)
        ):
            memory_ids.append(memory.id)
    return memory_ids


def _affected_skills(reader: Reader, space_ids: list[str], withdrawn: Withdrawn) -> list[str]:
    """Return the names of the skills that are in these spaces, or cite what is withdrawn."""
    skills = [skill for skill in reader.memories.skills() if not skill.deleted]
    return [skill.name for skill in skills if skill.space in space_ids or withdrawn.applies_to(skill)]


def _count_and_list(names: list[str], noun: str) -> str:
    """Return a phrase such as "2 forks (7nbp3jsq7j, fxsz25e4ug)", which lists only the first few names."""
    listed = ", ".join(names[:_MAX_LISTED_NAMES])
    if len(names) > _MAX_LISTED_NAMES:
        listed += " and more"
    return f"{counted(len(names), noun)} ({listed})"
