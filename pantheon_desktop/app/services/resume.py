"""Writes the map of a space that a new agent starts from."""

import os
from collections.abc import Callable
from pathlib import Path

from pantheon_desktop.app.services.arguments import find_space_id
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.handoff.drafter import Drafter
from pantheon_desktop.handoff.memories import durable_memories, memory_section
from pantheon_desktop.handoff.space_map import SpaceMap
from pantheon_desktop.handoff.state.next_step import standing_next_step
from pantheon_desktop.knowledge.skills import SkillService
from pantheon_desktop.masking import Masker
from pantheon_desktop.query.views import Resume
from pantheon_desktop.storage.archive import Archive, Reader
from pantheon_desktop.storage.archive.repair import retry_after_index_rebuild

MCP_TARGET = "mcp"
"""The target of a map that an agent asks for through a tool."""

_HANDOFF_BUDGET_TOKENS = 1600
_MEMORIES_BYTES = 2000


class ResumeService:
    """Makes a space's map. The first page also has the current session's handoff, durable memories and skills."""

    def __init__(self, archive: Archive, settings: Callable[[], Settings], skills: SkillService) -> None:
        self._archive = archive
        self._settings = settings
        self._skills = skills

    @retry_after_index_rebuild
    def space_map(
        self, space: str | None, *, page: int, target: str | None, checkout: str | os.PathLike[str] | None = None
    ) -> Resume:
        """Return one page of a space's map."""
        settings = self._settings()
        masker = Masker(settings.capture.mask)
        folder = None if checkout is None else str(Path(checkout).absolute())
        with self._archive.reading() as reader:
            space_map = SpaceMap(reader, find_space_id(reader, space), folder)
            sections = self._knowledge_sections(reader, space) if page == 1 else []
            if not space_map.sessions:
                text = _join_sections(["Pantheon has no earlier sessions yet.", *sections])
                return Resume(text=masker.mask(text), session=None, more=False)
            if page < 1 or not space_map.has_page(page):
                raise PantheonError(f"There is no page {page}. Start from page 1.")

            drafter = Drafter(
                settings, self._archive.locations.profiles, target, _HANDOFF_BUDGET_TOKENS, memories=False
            )
            current = space_map.current_session() if page == 1 else None
            current_id = None
            if current:
                current_id = current.header.id
                draft = drafter.draft(reader, current, next_step=standing_next_step(reader, current_id))
                sections.insert(0, draft.text.strip())

            text = space_map.text(page, _join_sections(sections), current_id)
            return Resume(text=masker.mask(text), session=current_id, more=space_map.has_page(page + 1))

    def _knowledge_sections(self, reader: Reader, space: str | None) -> list[str]:
        """Return the sections on durable memories and on promoted skills. Either can be empty."""
        memories = durable_memories(reader, find_space_id(reader, space), _MEMORIES_BYTES)
        return [memory_section(memories), self._skills.format_section(space)]


def _join_sections(sections: list[str]) -> str:
    return "\n\n".join(section for section in sections if section)
