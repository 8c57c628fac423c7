"""Prints results as text for people or as JSON for programs, and formats what several commands print."""

import shutil
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import TYPE_CHECKING

import click
import msgspec

from pantheon_desktop.core.text import one_line, printable

if TYPE_CHECKING:
    from pantheon_desktop.app.forget import Reach
    from pantheon_desktop.query.views import SessionView

NO_SESSIONS = "No sessions are archived yet. `pantheon scan` archives them, and `pantheon where` shows where it looks."

TITLE_BYTES = 70
"""How much of a title, or of a name, goes into a line of prose."""
TEXT_BYTES = 400
"""How much of a memory, an item or a list goes into one line."""

_SPACE_COLUMN_BYTES = 24
_BRANCH_COLUMN_BYTES = 26
_MIN_TITLE_COLUMNS = 30
_COLUMNS_WITHOUT_A_TERMINAL = 160
_COLUMN_GAP = "  "


def print_result(result: object, lines: Iterable[str], *, as_json: bool) -> None:
    """Print a result as one JSON value, or else print the lines that describe it."""
    if as_json:
        click.echo(msgspec.json.encode(result, enc_hook=str))
    else:
        print_lines(lines)


def print_lines(lines: Iterable[str], *, err: bool = False) -> None:
    """Print lines on standard output, or with `err` on standard error."""
    for line in lines:
        click.echo(line, err=err)


def local_time(time: datetime | None) -> str:
    """Return a time in the user's time zone, to the minute. An unknown time gives an empty string."""
    return f"{time.astimezone():%Y-%m-%d %H:%M}" if time else ""


def session_table(sessions: "list[SessionView]") -> Iterator[str]:
    """Format sessions as a table. The titles get the width that the other columns leave."""
    rows = [("SESSION", "UPDATED", "SPACE", "BRANCH", "CLIENT", "CONTEXT", "HEALTH")]
    for session in sessions:
        space = one_line(session.space, _SPACE_COLUMN_BYTES)
        branch = one_line(session.branch or "", _BRANCH_COLUMN_BYTES)
        updated = local_time(session.updated)
        rows.append((session.id, updated, space, branch, session.client, session.context_summary, session.health))
    widths = [max(len(cell) for cell in column) for column in zip(*rows, strict=True)]

    terminal_width = shutil.get_terminal_size((_COLUMNS_WITHOUT_A_TERMINAL, 0)).columns
    used_width = sum(widths) + len(_COLUMN_GAP) * len(widths)
    title_width = max(_MIN_TITLE_COLUMNS, terminal_width - used_width)
    titles = ["TITLE"]
    for session in sessions:
        title = f"↳ {session.title}" if session.parent else session.title
        titles.append(one_line(title, title_width))

    for row, title in zip(rows, titles, strict=True):
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        yield _COLUMN_GAP.join([*cells, title])


def reach_lines(reach: "Reach") -> Iterator[str]:
    """Say where removed text was cleaned away, and where it could not be."""
    for sentence in reach.sentences:
        for line in sentence.splitlines():
            yield printable(line)
