"""Shares a long scan among processes. Each is an ordinary writer, which prepares its turn before it takes the lock."""

import contextlib
import os
import subprocess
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
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.processes import NO_CONSOLE
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.storage.archive import Archive, Progress

COMMAND = "scan-share"
BYTES_WORTH_A_PROCESS = 12 * 2**20
_MOST_PROCESSES = 3  # More would only queue for the lock.


class _Share(msgspec.Struct):
    settings: Settings
    files: list[tuple[str, bytes]]
    """Each client and path."""


class _News(msgspec.Struct):
    done: int = 0
    report: ScanReport = msgspec.field(default_factory=ScanReport)
    sessions: set[str] = set()


def read_in_shares(
    archive: Archive,
    survey: ChangeDetector,
    sources: list[Source],
    settings: Settings,
    locations: Locations,
    progress: Progress,
) -> None:
    """As `Scanner.read`, with this process taking one of the shares. What was done is added to the survey's report."""
    scanner = Scanner(archive, settings)
    count = min(_MOST_PROCESSES, _cores(), scanner.unread_bytes(sources) // BYTES_WORTH_A_PROCESS)
    own, *others = _shares(sources, count) if count > 1 else [sources]
    total, own_bytes = sum(source.size for source in sources), sum(source.size for source in own)
    with contextlib.ExitStack() as stack:
        hands: list[_Hand] = []
        with contextlib.suppress(OSError):
            hands.extend(stack.enter_context(contextlib.closing(_Hand(share, settings, locations))) for share in others)

        def advanced(done: int) -> None:
            progress(min(total, done + sum(hand.news.done for hand in hands)), total)

        scanner.read(own, lambda done, _: advanced(done), seal=True)
        for hand in hands:
            while not hand.wait(0.1):
                advanced(own_bytes)
            survey.take_over(hand.news.report, hand.news.sessions)
    # What a process left, for whatever reason, is read here. A fault that stopped it then comes to light.
    finished = [hand.share for hand in hands if hand.succeeded]
    left = [source for share in others if share not in finished for source in share]
    scanner.read(scanner.changed(left, retry=True))
    survey.take_over(scanner.report, scanner.grown)


def work_a_share() -> None:
    """The other end: a share on standard input, and news on standard output."""
    share = msgspec.json.decode(sys.stdin.buffer.readline(), type=_Share)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    scanner = Scanner(Archive(Locations.find()), share.settings)
    sources = [source_at(CLIENTS[client], Path(os.fsdecode(path))) for client, path in share.files]

    def tell(done: int, total: int) -> None:
        sys.stdout.buffer.write(msgspec.json.encode(_News(done, scanner.report, scanner.grown)) + b"\n")
        sys.stdout.flush()

    scanner.read(list(filter(None, sources)), tell, seal=True)
    os._exit(0)  # Python cannot shut down while a thread waits on standard input.


def _end_with_the_parent() -> None:
    sys.stdin.buffer.read()
    os._exit(1)  # Safe at any moment: the next writer picks up what is left.


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _shares(sources: Sequence[Source], count: int) -> list[list[Source]]:
    """Of about one size, each still newest first. Sources that continue each other all go in the first."""
    chained = {one.key for source in sources if (earlier := predecessors(source)) for one in (source, *earlier)}
    sizes = [sum(source.size for source in sources if source.key in chained), *[0] * (count - 1)]
    owner = dict.fromkeys(chained, 0)
    for source in sorted(sources, key=lambda source: -source.size):
        if source.key not in chained:
            owner[source.key] = lightest = sizes.index(min(sizes))
            sizes[lightest] += source.size
    shares = [[source for source in sources if owner[source.key] == number] for number in range(count)]
    return [share for share in shares if share]


class _Hand:
    """One other process."""

    def __init__(self, share: list[Source], settings: Settings, locations: Locations) -> None:
        self.share, self.news = share, _News()
        self._process = subprocess.Popen(
            [*executable.command(locations), COMMAND],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            creationflags=NO_CONSOLE,
        )
        orders = _Share(settings, [(source.client.name, os.fsencode(source.path)) for source in share])
        self._listener = threading.Thread(target=self._direct, args=(orders,), name="share", daemon=True)
        self._listener.start()

    @property
    def succeeded(self) -> bool:
        return self._process.returncode == 0

    def wait(self, seconds: float) -> bool:
        """Returns whether it has ended."""
        self._listener.join(seconds)
        return not self._listener.is_alive()

    def close(self) -> None:
        self._process.terminate()
        self._listener.join()

    def _direct(self, orders: _Share) -> None:
        with contextlib.suppress(OSError, ValueError), self._process as process:
            assert process.stdin and process.stdout
            process.stdin.write(msgspec.json.encode(orders) + b"\n")
            process.stdin.flush()
            for line in process.stdout:
                self.news = msgspec.json.decode(line, type=_News)
