"""The command that reports a session's health."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from pantheon_desktop.cli.options import (
    everywhere_option,
    json_option,
    open_app,
    optional_session_argument,
    resolve_session,
    space_option,
)
from pantheon_desktop.cli.output import TITLE_BYTES, local_time, print_result
from pantheon_desktop.core.text import one_line, short_number

if TYPE_CHECKING:
    from pantheon_desktop.query.views import HealthPoint, HealthReport

_COLOURS = {"healthy": "green", "watch": "yellow", "handoff": "red"}


@click.command()
@optional_session_argument
@space_option
@everywhere_option
@click.option(
    "--monitoring",
    type=click.Choice(["on", "off"]),
    help="Switch the notification that this session, or one that continues it, is due for a handoff.",
)
@click.option("--timeline", is_flag=True, help="Also list how the session's health changed over time.")
@json_option
def health(
    session: str | None, space: str | None, everywhere: bool, monitoring: str | None, timeline: bool, as_json: bool
) -> None:
    """Say whether a session is due for a handoff, and why.

    The answer is healthy, watch or handoff, with reasons that cite turns. Without SESSION, it is for the session that
    you last typed in, in this checkout. With SESSION#TURN, it is the health as of that turn.
    """
    app = open_app()
    reference = resolve_session(app, session, space, everywhere)
    if monitoring:
        report = app.switch_monitoring(reference, monitoring == "on", timeline=timeline)
        app.commit()
    else:
        report = app.health(reference, timeline=timeline)
    print_result(report, _describe_health(report), as_json=as_json)


def _describe_health(report: "HealthReport") -> Iterator[str]:
    session = report.session
    state = click.style(report.state, fg=_COLOURS[report.state], bold=True)
    yield f"{state}  {one_line(session.title, TITLE_BYTES)} ({session.id})"
    for reason in report.reasons:
        yield f"  {reason.text} ({reason.strength})."
        yield click.style(f"    {' '.join(reason.citations)}", fg="cyan")

    if report.timeline:
        yield ""
    for point in report.timeline:
        yield _describe_point(point)

    sentences = [f"Context now: {session.context_summary}."]
    if report.compaction_near:
        sentences.append("Compaction is near.")
    sentences.append("Monitoring is on." if report.monitoring else "Monitoring is off.")
    yield " ".join(sentences)


def _describe_point(point: "HealthPoint") -> str:
    tokens = short_number(point.context_tokens) if point.context_tokens else "?"
    signals = " ".join(point.signals)
    return f"{point.citation}  {local_time(point.time)}  {tokens:>5}  {point.state:<7}  {signals}".rstrip()


COMMANDS = [health]
