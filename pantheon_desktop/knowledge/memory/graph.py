"""Follows the links between memories, sessions and files.

A link's target is stored as a memory's id, a session's id, or `file:` followed by a path.
"""

from collections import deque

from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.text import one_line
from pantheon_desktop.knowledge.memory.views import MemoryLink
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.memories import MemoryScope, StoredMemory

_FILE_PREFIX = "file:"
_MAX_TARGET_CHARACTERS = 500
_MAX_INCOMING_LINKS = 50
_MAX_EXCERPT_CHARACTERS = 120
_RELATION_TO_PREDECESSOR = {"superseded": "supersedes", "merged": "absorbed"}
"""How a memory relates to another memory that it has replaced, by that other memory's state."""


def parse_target(reader: Reader, text: str) -> str:
    """Return the stored form of a link's target. Anything but a known memory or session is taken as a file's path."""
    text = text.strip().strip("[]")
    if not text or len(text) > _MAX_TARGET_CHARACTERS:
        raise PantheonError(
            f"A link is a memory's id, a session's id or a file's path, of at most {_MAX_TARGET_CHARACTERS} characters."
        )

    target_id = Citation.parse(text).session
    if reader.memories.has(target_id) or reader.catalog.has(target_id):
        return target_id
    path = text.removeprefix(_FILE_PREFIX).replace("\\", "/").removeprefix("./")
    return _FILE_PREFIX + path


def links_of(reader: Reader, stored: StoredMemory, scope: MemoryScope) -> list[MemoryLink]:
    """Return the links from a memory, and then the links to it, leaving out memories that are not in scope."""
    memory = stored.memory
    links = _describe_target(reader, "source", memory.source, scope)
    relation = "merged into" if stored.state == "merged" else f"{stored.state} by"
    links += _describe_target(reader, relation, stored.replaced_by, scope)
    for target in memory.links:
        links += _describe_target(reader, "links to", target, scope)

    for other in reader.memories.linked_to(memory.id, scope, _MAX_INCOMING_LINKS):
        relation = _RELATION_TO_PREDECESSOR[other.state] if other.replaced_by == memory.id else "linked from"
        links.append(_link_to_memory(relation, other))
    return links


def memories_about(reader: Reader, target: str, scope: MemoryScope) -> list[StoredMemory]:
    """Return the newest live memories that link to a target.

    A memory that was merged into another is represented by that other memory.
    """
    pending = deque(reader.memories.linked_to(target, scope, _MAX_INCOMING_LINKS))
    visited: dict[str, StoredMemory] = {}
    while pending:
        stored = pending.popleft()
        if stored.memory.id in visited:
            continue
        visited[stored.memory.id] = stored
        if stored.state == "merged":
            pending.extend(other for other in reader.memories.with_id(stored.replaced_by) if scope.admits(other))
    return [stored for stored in visited.values() if stored.state == "live"]


def _describe_target(reader: Reader, relation: str, target: str, scope: MemoryScope) -> list[MemoryLink]:
    """Return the links to what a target names. A target that is empty, gone or out of scope has none."""
    if not target:
        return []
    if target.startswith(_FILE_PREFIX):
        return [MemoryLink(relation, "file", target.removeprefix(_FILE_PREFIX), "")]

    memories = [stored for stored in reader.memories.with_id(target) if stored.state != "deleted"]
    if memories:
        return [_link_to_memory(relation, stored) for stored in memories if scope.admits(stored)]

    sessions = reader.catalog.find(Citation.parse(target).session)
    if sessions:
        return [MemoryLink(relation, "session", target, sessions[0].title or "Untitled")]
    return []


def _link_to_memory(relation: str, stored: StoredMemory) -> MemoryLink:
    return MemoryLink(relation, "memory", stored.memory.id, one_line(stored.memory.text, _MAX_EXCERPT_CHARACTERS))
