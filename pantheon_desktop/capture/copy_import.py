"""Reads the copies of deleted session files again, once an adapter can get more out of them."""

import shutil

from pantheon_desktop.capture.discovery import sources_at
from pantheon_desktop.capture.private_copies import PrivateCopies
from pantheon_desktop.capture.report import ScanReport
from pantheon_desktop.capture.scanner import Scanner
from pantheon_desktop.capture.source_import import Destination
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.records import Session
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.storage.archive import Archive


def reread_copies(archive: Archive, locations: Locations, settings: Settings, sessions: list[Session]) -> ScanReport:
    """Archive what an earlier adapter missed in these sessions, whose files the client has deleted."""
    copies = PrivateCopies(archive, locations)
    report = ScanReport()
    # The unpacked files are not masked, so they stay in the copies' own folder, which only the user can read.
    scratch = locations.private_copies / "unpacked"

    with archive.lock("rereading"):
        for session in sessions:
            client = CLIENTS[session.client]
            scanner = Scanner(archive, settings, Destination(session.space, None))
            shutil.rmtree(scratch, ignore_errors=True)  # A crash may have left files here.
            try:
                transcripts = copies.unpack(session.id, scratch)
                scanner.read(sources_at(client, transcripts))
            finally:
                shutil.rmtree(scratch, ignore_errors=True)

            copies.mark_as_read(session.id, client.revision)
            report.turns += scanner.report.turns
            report.sessions += scanner.report.sessions
    return report
