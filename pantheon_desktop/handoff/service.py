"""Makes and stores handoffs, of a session and of its space."""

from datetime import UTC, datetime

from pantheon_desktop.archive import Archive
from pantheon_desktop.capture.artifacts import keep_artifacts
from pantheon_desktop.clients import label_of
from pantheon_desktop.handoff.overview import SpaceMap
from pantheon_desktop.handoff.render import Origin, render
from pantheon_desktop.handoff.targets import Target
from pantheon_desktop.index.catalog import SessionRow
from pantheon_desktop.masking import Masker
from pantheon_desktop.records import Overview, Packet, Session, Turn


def text_of(packet: Packet, row: SessionRow, target: Target, budget: int, masker: Masker) -> str:
    header = row.header
    when = f"{row.updated:%Y-%m-%d %H:%M} UTC" if row.updated else "at an unknown time"
    origin = Origin(
        header.id, label_of(header.client), masker.mask(row.space), masker.mask(header.cwd), when, row.partial
    )
    return render(packet, origin, target, budget)


def store(
    archive: Archive, header: Session, packet: Packet, artifacts: list[Turn], masker: Masker, wait: float
) -> None:
    """Keep the artifacts and the packet and, if either is new, the space's handoff as it now stands."""
    with archive.writing(wait=wait) as writer:
        reader = archive.reader_in(writer)
        kept = keep_artifacts(writer, reader, header, artifacts)
        if writer.add_packet(header, packet) or kept:
            text = masker.mask(SpaceMap(reader, reader.catalog.canonical(header.space)).text())
            writer.add_overview(Overview(space=header.space, time=datetime.now(UTC).replace(microsecond=0), text=text))
