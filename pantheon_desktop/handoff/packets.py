"""Builds a session's packet. It always starts from the archive, never from an earlier packet."""

from datetime import UTC, datetime

import msgspec

from pantheon_desktop.archive import Reader
from pantheon_desktop.capture.projects import branch_at
from pantheon_desktop.handoff.state import Extractor
from pantheon_desktop.ids import derive_id
from pantheon_desktop.index.catalog import SessionRow
from pantheon_desktop.masking import Masker
from pantheon_desktop.records import Packet


def build_packet(reader: Reader, session: SessionRow, masker: Masker) -> Packet:
    header = session.header
    extractor = Extractor(reader.turns, header.id, reader.catalog.children(header.id), header.cwd, masker.mask)
    items = tuple(extractor.items(session.branch or "", branch_at(header.cwd)))
    # Handing off twice with nothing new gives the same packet.
    packet_id = derive_id("packet", header.id, session.head, msgspec.json.encode(items).decode())
    return Packet(id=packet_id, turn=session.head, time=datetime.now(UTC).replace(microsecond=0), items=items)
