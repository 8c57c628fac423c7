"""Results as text for people, or as JSON for programs."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click
import msgspec

from pantheon_desktop.text import counted, one_line, printable

if TYPE_CHECKING:
    from pantheon_desktop.capture.report import ScanReport
    from pantheon_desktop.vault.verify import Verification
    from pantheon_desktop.views import Hits, SessionView, Transcript

_T = TypeVar("_T")
_SKIPS_LISTED = 15


def emit(result: _T, as_json: bool, describe: Callable[[_T], Iterable[str]]) -> None:
    if as_json:
        click.echo(msgspec.json.encode(result, enc_hook=str))
    else:
        for line in describe(result):
            click.echo(line)


def scan(report: "ScanReport") -> Iterator[str]:
    if not report.sources:
        yield "No sessions found. `pantheon where` shows where Pantheon looks."
    elif report.turns:
        yield f"Archived {counted(report.turns, 'turn')} in {counted(report.sessions, 'session')}."
    else:
        yield f"Nothing new in {counted(report.sources, 'session file')}."
    if report.excluded:
        yield f"Left out {counted(report.excluded, 'file')} of excluded projects."
    # The rarest reasons are the ones worth seeing: every long history has images.
    frequency = Counter(skip.reason for skip in report.skipped)
    for skip in sorted(report.skipped, key=lambda skip: frequency[skip.reason])[:_SKIPS_LISTED]:
        times = f" ({skip.count:,} times)" if skip.count > 1 else ""
        yield printable(f"Skipped {skip.reason}{times}\n  in {skip.path}")
    if len(report.skipped) > _SKIPS_LISTED:
        yield f"…and {len(report.skipped) - _SKIPS_LISTED:,} more. The archive marks each in its place."


def sessions(found: "list[SessionView]") -> Iterator[str]:
    if not found:
        yield "No sessions are archived yet. Run `pantheon scan`."
        return
    rows = [("SESSION", "UPDATED", "SPACE", "CLIENT", "CONTEXT", "HEALTH")]
    rows += [(s.id, _local(s.updated), one_line(s.space, 24), s.client, s.context_summary, s.health) for s in found]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    room = max(30, shutil.get_terminal_size((160, 0)).columns - sum(widths) - 2 * len(widths))
    titles = ["TITLE", *(one_line(f"↳ {s.title}" if s.parent else s.title, room) for s in found)]
    for row, title in zip(rows, titles, strict=True):
        yield "  ".join([*map(str.ljust, row, widths), title])


def transcript(shown: "Transcript") -> Iterator[str]:
    session = shown.session
    yield click.style(printable(session.title), bold=True)
    yield printable(f"{session.id} · {session.client} · {session.space} · {counted(session.turns, 'turn')}")
    if session.forked_from:
        yield f"Forked from {session.forked_from}"
    for turn in shown.turns:
        marks = {"rewound": turn.abandoned, "failed": turn.failed, "cut short by the client": turn.cut}
        notes = [turn.kind, turn.tool, _local(turn.time), *(mark for mark, applies in marks.items() if applies)]
        heading = printable(f"{turn.citation}  {' · '.join(filter(None, notes))}")
        cited = turn.id == shown.focus
        yield "\n" + click.style(f"▶ {heading}" if cited else heading, fg="cyan", bold=cited or turn.kind == "prompt")
        yield "  " + printable(turn.text).replace("\n", "\n  ")


def hits(found: "Hits", space: str | None) -> Iterator[str]:
    if not found.hits:
        yield f"No matches in {printable(space)}. --everywhere looks in all spaces." if space else "No matches."
    for hit in found.hits:
        yield click.style(f"{hit.citation}  {hit.kind} · {_local(hit.time)}{' · rewound' * hit.abandoned}", fg="cyan")
        yield f"  {one_line(hit.text, 1000)}"
    if found.more:
        yield "There are more. Raise --limit to see them."


def verification(result: "Verification") -> Iterator[str]:
    yield from (f"{fault.path} {fault.problem}" for fault in result.faults)
    yield f"Checked {counted(result.files, 'file')}: {counted(len(result.faults), 'fault')}."


def reindexed(counts: dict[str, int]) -> Iterator[str]:
    yield f"Indexed {counted(counts['turns'], 'turn')} in {counted(counts['sessions'], 'session')}."


def paths(found: dict[str, list[Path]]) -> Iterator[str]:
    for name, places in found.items():
        yield from (f"{name:<12} {place}{'' if place.exists() else '  (not there yet)'}" for place in places)


def _local(time: datetime | None) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M}" if time else ""
