"""Shares a long scan among processes. Each is an ordinary writer, which prepares a batch before it takes the lock."""

import contextlib
import os
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

import msgspec

from pantheon_desktop.capture.change_detection import ChangeDetector
from pantheon_desktop.capture.discovery import Source, predecessors, source_at
from pantheon_desktop.capture.report import ScanReport
from pantheon_desktop.capture.scanner import Scanner
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core import executable
from pantheon_desktop.core.child_process import ChildProcess, requests_from_parent, send_to_parent
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.storage.archive import Archive, Progress

COMMAND = "scan-share"
BYTES_WORTH_A_PROCESS = 12 * 2**20
_MAX_PROCESSES = 3  # More would only queue for the lock.
_POLL_SECONDS = 0.1


class _Assignment(msgspec.Struct):
    """What a worker is to read."""

    settings: Settings
    files: list[tuple[str, bytes]]
    """Each file's client and path."""


class _WorkerReport(msgspec.Struct):
    """What a worker has done so far."""

    bytes_read: int = 0
    report: ScanReport = msgspec.field(default_factory=ScanReport)
    sessions: set[str] = set()


def read_in_shares(
    archive: Archive,
    detector: ChangeDetector,
    sources: list[Source],
    settings: Settings,
    locations: Locations,
    progress: Progress,
) -> None:
    """Archive sources, in several processes if that pays, and add the result to the detector's report."""
    scanner = Scanner(archive, settings)
    count = min(_MAX_PROCESSES, _cores(), scanner.unread_bytes(sources) // BYTES_WORTH_A_PROCESS)
    own_share, *other_shares = _shares(sources, count) if count > 1 else [sources]
    total_bytes = _size_of(sources)
    workers: list[_Worker] = []

    def report_progress(own_bytes_read: int) -> None:
        bytes_read = own_bytes_read + sum(worker.latest.bytes_read for worker in workers)
        progress(min(total_bytes, bytes_read), total_bytes)

    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            for share in other_shares:
                workers.append(_Worker(share, settings, locations))
                stack.callback(workers[-1].close)

        scanner.read(own_share, lambda done, _: report_progress(done), seal=True)
        for worker in workers:
            while not worker.wait(_POLL_SECONDS):
                report_progress(_size_of(own_share))
            detector.merge_report(worker.latest.report, worker.latest.sessions)

    # What a worker left, for whatever reason, is read here. A fault that stopped it then comes to light.
    finished = [worker.share for worker in workers if worker.succeeded]
    unfinished = [source for share in other_shares if share not in finished for source in share]
    scanner.read(scanner.changed_sources(unfinished, retry=True))
    detector.merge_report(scanner.report, scanner.grown_sessions)


def work_a_share() -> None:
    """Run as a worker: read the share that the parent sends, and report on it."""
    assignment = msgspec.json.decode(next(requests_from_parent()), type=_Assignment)
    scanner = Scanner(Archive(Locations.find()), assignment.settings)
    sources = [source_at(CLIENTS[client], Path(os.fsdecode(path))) for client, path in assignment.files]

    def report(bytes_read: int, total: int) -> None:
        send_to_parent(_WorkerReport(bytes_read, scanner.report, scanner.grown_sessions))

    scanner.read([source for source in sources if source], report, seal=True)
    os._exit(0)  # Everything is on the disk, and an orderly shutdown would only keep the parent waiting.


def _cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _size_of(sources: Sequence[Source]) -> int:
    return sum(source.size for source in sources)


def _shares(sources: Sequence[Source], count: int) -> list[list[Source]]:
    """Split sources into shares of about one size, each in the order given.

    Sources that continue each other must be read in order, so they all go in the first share.
    """
    share_of: dict[str, int] = {}
    for source in sources:
        if earlier := predecessors(source):
            share_of |= {chained.key: 0 for chained in (source, *earlier)}

    sizes = [0] * count
    sizes[0] = _size_of([source for source in sources if source.key in share_of])
    for source in sorted(sources, key=lambda source: source.size, reverse=True):
        if source.key not in share_of:
            lightest = sizes.index(min(sizes))
            share_of[source.key] = lightest
            sizes[lightest] += source.size

    shares = [[source for source in sources if share_of[source.key] == number] for number in range(count)]
    return [share for share in shares if share]


class _Worker:
    """Another process that reads one share."""

    def __init__(self, share: list[Source], settings: Settings, locations: Locations) -> None:
        self.share = share
        self.latest = _WorkerReport()
        self._child = ChildProcess([*executable.command(locations), COMMAND])
        files = [(source.client.name, os.fsencode(source.path)) for source in share]
        self._listener = threading.Thread(
            target=self._run, args=(_Assignment(settings, files),), name="share", daemon=True
        )
        self._listener.start()

    @property
    def succeeded(self) -> bool:
        return self._child.status == 0

    def wait(self, seconds: float) -> bool:
        """Wait for at most so long, and return whether the process has ended."""
        self._listener.join(seconds)
        return not self._listener.is_alive()

    def close(self) -> None:
        self._child.terminate()
        self._listener.join()

    def _run(self, assignment: _Assignment) -> None:
        self._child.send(assignment)
        try:
            while line := self._child.receive():
                self.latest = msgspec.json.decode(line, type=_WorkerReport)
        except msgspec.DecodeError:
            self._child.terminate()  # So that its share counts as unfinished.
        finally:
            self._child.close()
