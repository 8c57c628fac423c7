"""Makes and stores handoffs, of a session and of its space."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from pantheon_desktop.capture.artifacts import keep_artifacts
from pantheon_desktop.clients.registry import label_of
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.records import Note, Overview, Packet, Session, Turn
from pantheon_desktop.core.settings import MIN_BUDGET, Settings
from pantheon_desktop.core.text import BYTES_PER_TOKEN, tokens
from pantheon_desktop.handoff.memories import as_items, durable_memories
from pantheon_desktop.handoff.render import Origin, render
from pantheon_desktop.handoff.space_map import SpaceMap
from pantheon_desktop.handoff.state.extraction import State, packet_of, working_state
from pantheon_desktop.handoff.state.items import Ranked
from pantheon_desktop.handoff.targets import resolve
from pantheon_desktop.masking import Masker
from pantheon_desktop.projects.outgoing_gate import OutgoingGate
from pantheon_desktop.query.monitoring import is_monitored
from pantheon_desktop.storage.archive import Archive, Reader
from pantheon_desktop.storage.index.catalog import SessionRow

_FOR_MEMORIES = 1 / 6


class Draft(NamedTuple):
    state: State
    packet: Packet
    notes: Sequence[Note]
    """Those that it was made with, and that are not stored yet."""
    origin: Origin
    items: list[Ranked]
    """The state's, and the durable memories."""
    text: str
    shown: dict[str, str]
    """As much of each item's text as it has room for, by id."""


class Drafter:
    def __init__(
        self, settings: Settings, profiles: Path, target: str | None, budget: int | None, *, memories: bool = True
    ) -> None:
        """A budget that is given comes first, then the profile's, then the target's share of the setting."""
        self._settings = settings
        self._memories = memories
        self.target, self.profile = resolve(target, profiles)
        self.budget = budget or self.profile.budget or max(MIN_BUDGET, int(settings.handoff.budget * self.target.size))

    def draft(
        self,
        reader: Reader,
        row: SessionRow,
        last: str | None = None,
        notes: Sequence[Note] = (),
        next_step: str = "",
    ) -> Draft:
        header, mask = row.header, Masker(self._settings.capture.mask).mask
        state = working_state(reader, row, mask, last, notes, next_step)
        packet = packet_of(state, row, last)
        when = f"{row.updated:%Y-%m-%d %H:%M} UTC" if row.updated else "at an unknown time"
        origin = Origin(
            *(
                packet.id,
                header.id,
                str(Citation(header.id, last)),
                label_of(header.client),
                mask(row.space),
                mask(header.cwd),
            ),
            when="as of an earlier turn" if last else when,
            partial=row.partial,
            monitored=is_monitored(reader, header.id, by_default=self._settings.health.monitoring),
        )
        room = int(self.budget * BYTES_PER_TOKEN * _FOR_MEMORIES) * self._memories
        remembered = as_items(durable_memories(reader, header.space, room), state.items)
        items = [*state.items, *(replace(item, text=mask(item.text)) for item in remembered)]
        text, shown = render(items, origin, self.target, self.profile, self.budget)
        return Draft(state, packet, notes, origin, items, text, shown)

    def within(self, draft: Draft, budget: int) -> str:
        """Return a draft's text, made again from the same state if it takes more than a budget."""
        if tokens(draft.text) <= budget:
            return draft.text
        return render(draft.items, draft.origin, self.target, self.profile, budget)[0]


def store(
    archive: Archive, header: Session, draft: Draft, artifacts: list[Turn], settings: Settings, wait: float
) -> None:
    """Keep the artifacts, the packet and its notes and, if they are new, the space's handoff."""
    with archive.writing(wait=wait) as writer:
        reader = archive.reader_in(writer)
        kept = keep_artifacts(writer, reader, header, artifacts)
        stored = {note.id for note in reader.catalog.notes(header.id)}
        for note in draft.notes:
            if note.id not in stored:
                writer.add_note(header, note)
        space = reader.spaces.canonical(header.space)
        is_new = writer.add_packet(header, draft.packet) or kept
        if is_new and OutgoingGate(reader, settings.capture.exclude).goes_as_one(
            space
        ):  # The overview quotes all of it.
            text = Masker(settings.capture.mask).mask(SpaceMap(reader, space).text())
            writer.add_overview(Overview(space=header.space, time=datetime.now(UTC).replace(microsecond=0), text=text))
