"""The commands that bring sessions into the archive, and put deleted sessions back into their clients."""

import io
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pantheon_desktop.cli.options import json_option, open_app, progress_lines_option
from pantheon_desktop.cli.output import print_result, session_table
from pantheon_desktop.cli.progress import progress_line
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.text import counted, printable

if TYPE_CHECKING:
    from pantheon_desktop.capture.report import ScanReport, Skip

_MAX_SKIPS_LISTED = 15
_MAX_INPUT_CHARACTERS = 20_000_001
"""One more than a pasted conversation may have, so that a longer one is refused and not cut short."""


@click.command()
@json_option
@progress_lines_option
def scan(as_json: bool, progress_lines: bool) -> None:
    """Archive, index and commit everything that is new.

    Then embed the new turns, if embeddings are on, and consolidate memory.
    """
    app = open_app()
    notice = app.copies_notice()
    if progress_lines:  # The running app asked for this scan, and has other processes for the later stages.
        with progress_line("Archiving", as_lines=True) as progress:
            report = app.scan(progress)
    else:
        report, warning = app.full_scan(progress_line)
        if warning:
            click.echo(warning, err=True)
    print_result(report, _describe_scan(report, notice), as_json=as_json)


@click.command("import")
@click.argument("file")
@click.option("--space", metavar="NAME", help="Put new sessions in this space. The default is the space called inbox.")
@json_option
def import_(file: str, space: str | None, as_json: bool) -> None:
    """Archive an export, a session file or a conversation.

    FILE is a ChatGPT or Claude.ai export, a client's session file, or a text whose messages start with labels such as
    "User:" and "Assistant:". With - as FILE, such a text is read from standard input.
    """
    app = open_app()
    if file == "-":
        imported = app.import_text(_read_standard_input(), space)
    else:
        with progress_line("Importing") as progress:
            imported = app.import_file(file, space, progress)
    print_result(imported, [printable(imported.summary), *_describe_skips(imported.skipped)], as_json=as_json)


@click.command()
@click.argument("session", required=False)
@json_option
def restore(session: str | None, as_json: bool) -> None:
    """Put a deleted session back into its client.

    The files come from Pantheon's own copies, and no file is overwritten. Without SESSION, list the deleted sessions
    that can be restored.
    """
    app = open_app()
    if session is None:
        sessions = app.restorable()
        lines = session_table(sessions) if sessions else ["No deleted session has a copy on this machine."]
        print_result(sessions, lines, as_json=as_json)
    else:
        files = app.restore(session)
        print_result({"files": files}, _describe_restore(session, files), as_json=as_json)


def _read_standard_input() -> str:
    try:
        return io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8").read(_MAX_INPUT_CHARACTERS)
    except UnicodeDecodeError:
        raise PantheonError("Standard input is not UTF-8 text.") from None


def _describe_scan(report: "ScanReport", copies_notice: str | None) -> Iterator[str]:
    if not report.sources:
        yield "No sessions found. `pantheon where` shows where Pantheon looks."
    elif report.turns:
        yield f"Archived {counted(report.turns, 'turn')} in {counted(report.sessions, 'session')}."
    else:
        yield f"Nothing new in {counted(report.sources, 'session file')}."
    if report.excluded:
        yield f"Left out {counted(report.excluded, 'file')} that you have excluded or forgotten."
    yield from _describe_skips(report.skipped)
    if copies_notice:
        yield copies_notice


def _describe_skips(skips: "list[Skip]") -> Iterator[str]:
    """List what was skipped, rarest reason first. The common reasons say little: every long history has images."""
    frequency = Counter(skip.reason for skip in skips)
    rarest_first = sorted(skips, key=lambda skip: frequency[skip.reason])
    for skip in rarest_first[:_MAX_SKIPS_LISTED]:
        times = f" ({skip.count:,} times)" if skip.count > 1 else ""
        yield printable(f"Skipped {skip.reason}{times}\n  in {skip.path}")
    if len(skips) > _MAX_SKIPS_LISTED:
        yield f"…and {len(skips) - _MAX_SKIPS_LISTED:,} more. The archive marks the place of each."


def _describe_restore(session: str, files: list[Path]) -> Iterator[str]:
    for file in files:
        yield printable(f"Restored {file}")
    if not files:
        yield "The client still has all of the session's files, so nothing was written."
    yield f"To resume it: pantheon continue {session} --resume"


COMMANDS = [scan, import_, restore]
