"""The links between memories, sessions and files."""

from collections.abc import Iterator

from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.text import one_line
from pantheon_desktop.knowledge.memory.views import MemoryLink
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.memories import MemoryScope, StoredMemory

FILE = "file:"
_INWARD = {"superseded": "supersedes", "merged": "absorbed"}
_MOST = 50


def target_of(reader: Reader, typed: str) -> str:
    """A memory's id, a session's, or for anything else a file's path."""
    typed = typed.strip().strip("[]")
    if not typed or len(typed) > 500:
        raise PantheonError("A link is a memory's id, a session's id or a file's path, of at most 500 characters.")
    name = Citation.parse(typed).session
    is_known = reader.memories.has(name) or reader.catalog.has(name)
    return name if is_known else FILE + typed.removeprefix(FILE).replace("\\", "/").removeprefix("./")


def links_of(reader: Reader, held: StoredMemory, scope: MemoryScope) -> list[MemoryLink]:
    memory = held.memory
    outward = [("source", memory.source), (f"{held.state} {'into' if held.state == 'merged' else 'by'}", held.by)]
    outward += [("links to", target) for target in memory.links]
    links = [link for relation, target in outward if target for link in _described(reader, relation, target, scope)]
    for other in linked_to(reader, memory.id, scope):
        relation = _INWARD[other.state] if other.by == memory.id else "linked from"
        links.append(MemoryLink(relation, "memory", other.memory.id, one_line(other.memory.text, 120)))
    return links


def linked_to(reader: Reader, target: str, scope: MemoryScope) -> list[StoredMemory]:
    """Return the newest memories that link to a memory, a session or a file."""
    return reader.memories.linked_to(target, scope, _MOST)


def standing_for(reader: Reader, found: list[StoredMemory], scope: MemoryScope) -> list[StoredMemory]:
    """Those in use, with one that was merged away replaced by the one that absorbed it."""
    standing: dict[str, StoredMemory] = {}
    for held in found:  # It grows meanwhile.
        if held.memory.id not in standing and held.state == "merged":
            found += filter(scope.admits, reader.memories.with_id(held.by))
        standing.setdefault(held.memory.id, held)
    return [held for held in standing.values() if held.state == "live"]


def _described(reader: Reader, relation: str, target: str, scope: MemoryScope) -> Iterator[MemoryLink]:
    if target.startswith(FILE):
        yield MemoryLink(relation, "file", target.removeprefix(FILE), "")
    elif found := [stored for stored in reader.memories.with_id(target) if stored.state != "deleted"]:
        yield from (
            MemoryLink(relation, "memory", target, one_line(held.memory.text, 120))
            for held in found
            if scope.admits(held)
        )
    elif rows := reader.catalog.find(Citation.parse(target).session):
        yield MemoryLink(relation, "session", target, rows[0].title or "Untitled")
