"""Results as text for people, or as JSON for programs."""

import itertools
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click
import msgspec

from pantheon_desktop.core.text import counted, one_line, printable, short_number

if TYPE_CHECKING:
    from pantheon_desktop.app.diagnostics import Problem
    from pantheon_desktop.capture.report import ScanReport, Skip
    from pantheon_desktop.query.views import (
        HealthReport,
        Hits,
        ItemView,
        SessionView,
        SpaceView,
        Transcript,
        WorkingState,
    )
    from pantheon_desktop.storage.vault.verify import Verification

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
        yield f"Left out {counted(report.excluded, 'file')} that you have excluded or forgotten."
    yield from skips(report.skipped)


def skips(skipped: "list[Skip]") -> Iterator[str]:
    # The rarest reasons are the ones worth seeing: every long history has images.
    frequency = Counter(skip.reason for skip in skipped)
    for skip in sorted(skipped, key=lambda skip: frequency[skip.reason])[:_SKIPS_LISTED]:
        times = f" ({skip.count:,} times)" if skip.count > 1 else ""
        yield printable(f"Skipped {skip.reason}{times}\n  in {skip.path}")
    if len(skipped) > _SKIPS_LISTED:
        yield f"…and {len(skipped) - _SKIPS_LISTED:,} more. The archive marks each in its place."


def sessions(found: "list[SessionView]", space: str | None = None) -> Iterator[str]:
    if not found and space:
        yield f"The space {one_line(space, 60)} has no sessions. `--everywhere` lists those of all spaces."
        return
    if not found:
        yield "No sessions are archived yet. Run `pantheon scan`."
        return
    rows = [("SESSION", "UPDATED", "SPACE", "BRANCH", "CLIENT", "CONTEXT", "HEALTH")]
    for session in found:
        where = (one_line(session.space, 24), one_line(session.branch or "", 26), session.client)
        rows.append((session.id, local_time(session.updated), *where, session.context_summary, session.health))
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
    if session.continues:
        yield printable(f"Continues {session.continues}")
    for turn in shown.turns:
        marks = {"rewound": turn.abandoned, "failed": turn.failed, "cut short by the client": turn.cut}
        notes = [turn.kind, turn.tool, local_time(turn.time), *(mark for mark, applies in marks.items() if applies)]
        heading = printable(f"{turn.citation}  {' · '.join(filter(None, notes))}")
        cited = turn.id == shown.focus
        yield "\n" + click.style(f"▶ {heading}" if cited else heading, fg="cyan", bold=cited or turn.kind == "prompt")
        yield "  " + printable(turn.text).replace("\n", "\n  ")


def hits(found: "Hits", space: str | None) -> Iterator[str]:
    if not found.hits:
        yield f"No matches in {printable(space)}. --everywhere looks in all spaces." if space else "No matches."
    for hit in found.hits:
        yield click.style(
            f"{hit.citation}  {hit.kind} · {local_time(hit.time)}{' · rewound' * hit.abandoned}", fg="cyan"
        )
        yield f"  {one_line(hit.text, 1000)}"
    if found.more:
        yield "There are more. Raise --limit to see them."


def health(report: "HealthReport") -> Iterator[str]:
    session = report.session
    colour = {"healthy": "green", "watch": "yellow", "handoff": "red"}[report.state]
    yield f"{click.style(report.state, fg=colour, bold=True)}  {one_line(session.title, 70)} ({session.id})"
    for reason in report.reasons:
        yield f"  {reason.text} ({reason.strength})."
        yield click.style(f"    {' '.join(reason.citations)}", fg="cyan")
    if report.timeline:
        yield ""
    for point in report.timeline:
        size = short_number(point.context_tokens) if point.context_tokens else "?"
        signals = " ".join(point.signals)
        yield f"{point.citation}  {local_time(point.time)}  {size:>5}  {point.state:<7}  {signals}".rstrip()
    near = " Compaction is near." * report.compaction_near
    yield f"Context now: {session.context_summary}.{near} Monitoring is {'on' if report.monitoring else 'off'}."


def working_state(state: "WorkingState", *, everything: bool) -> Iterator[str]:
    yield click.style(f"{one_line(state.session.title, 70)} ({' → '.join(state.lineage)})", bold=True)
    listed = [item for item in state.items if item.shown or everything]
    from pantheon_desktop.handoff.state.items import HEADINGS  # Late, so that `--help` starts at once.

    sections = [(HEADINGS[name], list(group)) for name, group in itertools.groupby(listed, lambda item: item.section)]
    for name, group in [*sections, *[("Struck", state.struck)] * bool(state.struck)]:
        yield "\n" + click.style(name, bold=True)
        yield from (line for item in group for line in _item(item))
    if left_out := len(state.items) - len(listed):
        yield f"\nThe handoff leaves out {counted(left_out, 'more item')}. --all lists them."


def _item(item: "ItemView") -> Iterator[str]:
    label = "".join(
        f"{part}: " for part in ("Pinned" * item.pinned, "Unconfirmed" * item.unconfirmed, item.label) if part
    )
    cited = click.style(f"  {item.citation}", dim=True) if item.citation else ""
    words = one_line(label + (item.excerpt or item.text), 400).removesuffix(":")
    yield f"  {click.style(item.id, fg='cyan')}  {words}{cited}"
    yield from (f"{'':11}{one_line(f'{quote.label}: {quote.text}', 400)}" for quote in item.beside)


def spaces(found: "list[SpaceView]") -> Iterator[str]:
    if not found:
        yield "No sessions are archived yet. Run `pantheon scan`."
    for space in found:
        sessions = counted(space.sessions, "session")
        yield printable(f"{space.name:<24} {sessions:>14}  {space.vault:<10} {', '.join(space.folders)}")


def problems(found: "list[Problem]") -> Iterator[str]:
    if not found:
        yield "No problems found."
    for problem in found:
        severity = click.style(problem.severity, fg={"error": "red", "warning": "yellow"}.get(problem.severity))
        yield f"{severity}: {printable(problem.title)}"
        yield from (f"  {printable(line)}" for line in problem.advice.splitlines())
        yield from (f"    {printable(line)}" for line in problem.details)


def verification(result: "Verification") -> Iterator[str]:
    yield from (f"Repaired: {fault.path} {fault.problem}" for fault in result.repaired)
    yield from (printable(f"{fault.path} {fault.problem}") for fault in result.faults)
    yield f"Checked {counted(result.files, 'file')}: {counted(len(result.faults), 'fault')}."


def reindexed(counts: dict[str, int]) -> Iterator[str]:
    yield f"Indexed {counted(counts['turns'], 'turn')} in {counted(counts['sessions'], 'session')}."


def paths(found: dict[str, list[Path]]) -> Iterator[str]:
    for name, places in found.items():
        yield from (f"{name:<12} {place}{'' if place.exists() else '  (not there yet)'}" for place in places)


def local_time(time: datetime | None) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M}" if time else ""
