"""Drafts a session's handoff, and stores its packet together with a new map of its space."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from pantheon_desktop.capture.artifacts import store_artifacts
from pantheon_desktop.clients.registry import label_of
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.records import Note, Overview, Packet, Session, Turn
from pantheon_desktop.core.settings import MIN_BUDGET, Settings
from pantheon_desktop.core.text import BYTES_PER_TOKEN, count_tokens
from pantheon_desktop.handoff.memories import durable_memories, memory_items
from pantheon_desktop.handoff.render import Origin, render
from pantheon_desktop.handoff.space_map import SpaceMap
from pantheon_desktop.handoff.state.extraction import State, extract_state, make_packet
from pantheon_desktop.handoff.state.items import RankedItem
from pantheon_desktop.handoff.targets import resolve_target
from pantheon_desktop.masking import Masker
from pantheon_desktop.projects.outgoing_gate import OutgoingGate
from pantheon_desktop.query.monitoring import is_monitored
from pantheon_desktop.storage.archive import Archive, Reader
from pantheon_desktop.storage.index.catalog import SessionRow

_SHARE_FOR_MEMORIES = 1 / 6


class Draft(NamedTuple):
    """A handoff that is not stored yet, with everything that it was made from."""

    state: State
    packet: Packet
    notes: Sequence[Note]
    """The unsaved notes that the handoff was made with."""
    origin: Origin
    items: list[RankedItem]
    """The state's items, and then the durable memories."""
    text: str
    shown: dict[str, str]
    """The excerpt that the text shows of each item, by the item's id."""


class Drafter:
    """Drafts handoffs for one target and one budget."""

    def __init__(
        self,
        settings: Settings,
        profiles_folder: Path,
        target: str | None,
        budget: int | None,
        *,
        memories: bool = True,
    ) -> None:
        """Resolve the target, which is free text. `memories` says whether handoffs include durable memories.

        The budget is in tokens. If none is given, it is the profile's, or else the target's share of the setting.
        """
        self._settings = settings
        self._includes_memories = memories
        self.target, self.profile = resolve_target(target, profiles_folder)

        target_budget = max(MIN_BUDGET, int(settings.handoff.budget * self.target.budget_factor))
        self.budget = budget or self.profile.budget or target_budget

    def draft(
        self,
        reader: Reader,
        row: SessionRow,
        as_of_turn: str | None = None,
        notes: Sequence[Note] = (),
        next_step: str = "",
    ) -> Draft:
        """Draft a session's handoff. `extract_state` describes the last three arguments."""
        mask = Masker(self._settings.capture.mask).mask
        state = extract_state(reader, row, mask, as_of_turn, notes, next_step)
        packet = make_packet(state, row, as_of_turn)
        origin = Origin(
            packet=packet.id,
            session=row.header.id,
            reference=str(Citation(row.header.id, as_of_turn)),
            client=label_of(row.header.client),
            space=mask(row.space),
            cwd=mask(row.header.cwd),
            when=_describe_time(row, as_of_turn),
            partial=row.partial,
            monitored=is_monitored(reader, row.header.id, by_default=self._settings.health.monitoring),
        )

        items = state.items + self._memory_items(reader, row.header.space, state, mask)
        rendered = render(items, origin, self.target, self.profile, self.budget)
        return Draft(state, packet, notes, origin, items, rendered.text, rendered.shown)

    def text_within(self, draft: Draft, max_tokens: int) -> str:
        """Return a draft's text, rendered again from the same items if it takes more than `max_tokens`."""
        if count_tokens(draft.text) <= max_tokens:
            return draft.text
        return render(draft.items, draft.origin, self.target, self.profile, max_tokens).text

    def _memory_items(self, reader: Reader, space: str, state: State, mask: Callable[[str], str]) -> list[RankedItem]:
        if not self._includes_memories:
            return []
        room_bytes = int(self.budget * BYTES_PER_TOKEN * _SHARE_FOR_MEMORIES)
        items = memory_items(durable_memories(reader, space, room_bytes), state.items)
        return [replace(item, text=mask(item.text)) for item in items]


def store_handoff(
    archive: Archive, header: Session, draft: Draft, artifacts: list[Turn], settings: Settings, wait_seconds: float
) -> None:
    """Store a draft's packet and notes, and the artifacts. A new packet or artifact also renews the space's map."""
    with archive.writing(wait=wait_seconds) as writer:
        reader = archive.reader_in(writer)
        has_new_artifacts = store_artifacts(writer, reader, header, artifacts)

        stored_note_ids = {note.id for note in reader.catalog.notes(header.id)}
        for note in draft.notes:
            if note.id not in stored_note_ids:
                writer.add_note(header, note)

        space = reader.spaces.canonical(header.space)
        is_new_packet = writer.add_packet(header, draft.packet)
        if not is_new_packet and not has_new_artifacts:
            return

        # The map quotes the whole space, so it is stored only if all of the space may go to the same place.
        if OutgoingGate(reader, settings.capture.exclude).goes_as_one(space):
            text = Masker(settings.capture.mask).mask(SpaceMap(reader, space).text())
            writer.add_overview(Overview(space=header.space, time=datetime.now(UTC).replace(microsecond=0), text=text))


def _describe_time(row: SessionRow, as_of_turn: str | None) -> str:
    if as_of_turn:
        return "as of an earlier turn"
    if row.updated:
        return f"{row.updated:%Y-%m-%d %H:%M} UTC"
    return "at an unknown time"
