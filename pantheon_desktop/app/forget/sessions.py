"""Forgets a session or a space, and says beforehand what goes with it."""

import functools
from dataclasses import dataclass, field

from pantheon_desktop.app.forget.history import Reach
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Space, Turn
from pantheon_desktop.core.text import counted
from pantheon_desktop.projects import identity
from pantheon_desktop.projects.kept_out import KeptOut
from pantheon_desktop.storage.archive import Archive, Reader
from pantheon_desktop.storage.archive.tombstones import Withdrawal
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.spaces import in_force
from pantheon_desktop.storage.sync.remote_contents import Holdings

_MEMORIES_IN_A_TOMBSTONE = 5000
_NAMED = 8


@dataclass(frozen=True, kw_only=True)
class Forgotten:
    """What forgetting took, or would take."""

    sessions: list[str]
    """With their subagents."""
    space: str | None
    vaults: list[str]
    """Those that have it or once had it, or `local`."""
    turns: int
    forks: list[str]
    """Sessions that stay, and lose the turns that they took from these."""
    sources: list[str]
    """Sessions that these were forked from, and that keep their own turns."""
    quoting: list[str]
    """Other sessions that stay, and lose what they quote."""
    memories: list[str]
    skills: list[str]
    folders: list[str]
    """For a space, every folder in which it was seen."""
    visitors: list[str]
    """Sessions of other spaces that stay, and lose the turns that they had in this space's folders."""
    reach: Reach = field(default_factory=Reach)

    @property
    def consequences(self) -> list[str]:
        """In sentences that hold no archived text."""
        lines = [f"{counted(self.turns, 'turn')} in {counted(len(self.sessions), 'session')}, with any private copies."]
        if self.folders:
            lines.append(f"The space has {_named(self.folders, 'folder')}.")
        if self.visitors:
            lines.append(f"What was said there by {_named(self.visitors, 'other session')}.")
        if self.forks:
            lines.append(f"The same turns in {_named(self.forks, 'fork')}.")
        if self.quoting:
            lines.append(f"Handoffs and search results that quote it, in {_named(self.quoting, 'other session')}.")
        if self.forks or self.quoting or self.visitors:
            lines.append("The private copies of those, and clients' titles and summaries that draw on it.")
        if self.memories:
            lines.append(
                f"{len(self.memories)} {'memory' if len(self.memories) == 1 else 'memories'}, in all versions."
            )
        if self.skills:
            lines.append(f"{_named(self.skills, 'skill')}.")
        if self.sources:
            lines.append(f"But not the turns that it shares with {_named(self.sources, 'session')}, as it is the fork.")
        return lines


@dataclass(frozen=True)
class _Choice:
    spaces: list[str]
    """The recorded ids of a space that goes whole."""
    homes: dict[str, str]
    """Each session that goes, with its space."""
    turns: dict[str, set[str]]
    """For each of them, the turns that go from every session."""
    inherited: set[str]
    visits: dict[str, set[str]]
    """Each session of another space that worked in this space's folders, with the turns that it had there."""


def plan_to_forget(archive: Archive, holdings: Holdings, session: str | None, space: str | None) -> Forgotten:
    """Say what `forget` would take, and change nothing."""
    with archive.reading() as reader:
        return _described(archive, reader, holdings, _choose(archive, reader, session, space), space)


def forget(archive: Archive, holdings: Holdings, session: str | None, space: str | None) -> Forgotten:
    """Write the tombstones, and carry them out in the vault's files and the index."""
    with archive.writing() as writer:
        reader, withdrawal = archive.reader_in(writer), Withdrawal(writer, archive.vault)
        choice = _choose(archive, reader, session, space)
        result = _described(archive, reader, holdings, choice, space)
        for name, home in choice.homes.items():
            withdrawal.forget(home, name, choice.turns[name])
        for visitor, turns in choice.visits.items():
            withdrawal.forget_turns(reader.catalog.session(visitor).header.space, visitor, turns)
        for place in _places(reader, choice.spaces):
            if place.birth:
                KeptOut(archive.locations.kept_out).note_forgotten_repository(place.birth)
        for member in choice.spaces:
            # By name too, for a vault that the space has left. That one is not told to forget all of it.
            memories = reader.memories.ids_in(member)
            for start in range(0, len(memories), _MEMORIES_IN_A_TOMBSTONE):
                withdrawal.bury(member, memories=tuple(memories[start : start + _MEMORIES_IN_A_TOMBSTONE]))
            withdrawal.bury(member, spaces=(member,))
        archive.take_in(writer)
    return result


def _choose(archive: Archive, reader: Reader, session: str | None, space: str | None) -> _Choice:
    if (session is None) == (space is None):
        raise PantheonError("Name either a session or a space to forget.")
    if session and Citation.parse(session).turn is not None:
        raise PantheonError("A session is forgotten whole. To remove some of its text, redact that.")
    homes = reader.catalog.spaces_by_session()
    if space:
        whole = reader.spaces.members(reader.spaces.resolve_name(space))
        _refuse_name_of_a_part(reader, space, whole)
        named = [name for name in homes if homes[name] in whole]
    else:
        whole, named = [], [reader.catalog.session(session or "").header.id]
    sessions = _with_subagents(reader, named)
    turns, inherited = {}, set()
    for name in sessions:
        pointers = reader.turns.of_session(name)
        held = [Turn(id=one.id, kind=one.kind, copy=bool(one.flags & Flag.COPY)) for one in pointers]
        turns[name] = reader.dependents.own_turns(reader.catalog.session(name).header, held, set(sessions))
        inherited |= {turn.id for turn in held} - turns[name]
    visits = _visits(reader, whole, set(sessions))
    return _Choice(whole, {name: homes[name] for name in sessions}, turns, inherited, visits)


def _places(reader: Reader, spaces: list[str]) -> list[Space]:
    return [place for place in in_force(reader.spaces.places()) if place.id in spaces]


def _refuse_name_of_a_part(reader: Reader, typed: str, spaces: list[str]) -> None:
    """Raise PantheonError if the user named one folder of a space that has others, and may mean only that one."""
    name = reader.spaces.name_of(spaces[0]) or ""
    folder_names = {place.name.lower() for place in _places(reader, spaces)}
    wanted = typed.strip().lower()
    if wanted != name.lower() and wanted in folder_names and len(folder_names) > 1:
        raise PantheonError(
            f"{typed!r} is only one folder of the space {name!r}, so nothing was forgotten.\n"
            f"Name {name!r} to forget all of it, or first part them with `pantheon spaces --split` or `--move`."
        )


def _visits(reader: Reader, spaces: list[str], leaving: set[str]) -> dict[str, set[str]]:
    """Return the sessions that stay and worked in these spaces' folders, each with the turns that it had there."""
    if not spaces:
        return {}

    @functools.cache
    def is_inside(folder: str) -> bool:
        return not identity.spaces_around(reader, folder).isdisjoint(spaces)

    ties = reader.ties
    visitors = {session for session, folder in ties.visits() if session not in leaving and is_inside(folder)}
    # One that began there was moved out by the user, and is another project's.
    began_there = {session.id for session in ties.origins() if session.id in visitors and is_inside(session.folder)}
    return {visitor: ties.turns_said_in(visitor, is_inside) for visitor in sorted(visitors - began_there)}


def _with_subagents(reader: Reader, sessions: list[str]) -> list[str]:
    found, seen = list(sessions), set(sessions)
    for session in found:  # It grows meanwhile.
        found += [child for child in reader.catalog.children(session) if child not in seen]
        seen.update(found[len(seen) :])
    return found


def _described(archive: Archive, reader: Reader, holdings: Holdings, choice: _Choice, space: str | None) -> Forgotten:
    sessions, turns = set(choice.homes), set().union(*choice.turns.values(), *choice.visits.values())
    withdrawn = reader.dependents.withdrawn_with(sessions, turns)
    forks = reader.dependents.sharers(turns, sessions | choice.visits.keys()).keys()
    knowledge = reader.memories
    memories = [
        held.memory.id
        for held in knowledge.undeleted()
        if held.memory.space in choice.spaces or any(map(withdrawn.takes, knowledge.versions(held.memory)))
    ]
    skills = [one for one in knowledge.skills() if not one.deleted]
    placements = reader.placements.seen_from(archive.machine)
    vaults = set(map(placements.vault_of, [*choice.spaces, *choice.homes.values()]))
    vaults |= {holding.vault for holding in holdings.all() if not holding.subjects.isdisjoint(sessions)}
    return Forgotten(
        sessions=list(choice.homes),
        space=space,
        vaults=sorted(vaults),
        turns=len(turns),
        forks=sorted(forks),
        sources=sorted(reader.dependents.sharers(choice.inherited - turns, sessions).keys() - forks),
        quoting=sorted(reader.dependents.quoting(withdrawn) - sessions - forks),
        folders=sorted({place.folder for place in _places(reader, choice.spaces) if place.folder}),
        visitors=list(choice.visits),
        memories=memories,
        skills=[skill.name for skill in skills if skill.space in choice.spaces or withdrawn.takes(skill)],
    )


def _named(names: list[str], noun: str) -> str:
    listed = ", ".join(names[:_NAMED]) + (" and more" if names[_NAMED:] else "")
    return f"{counted(len(names), noun)} ({listed})"
