"""The commands. Each parses its arguments, calls the facade and prints the result."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from pantheon_desktop.cli import output
from pantheon_desktop.cli.progress import progress_line
from pantheon_desktop.errors import PantheonError

if TYPE_CHECKING:
    from pantheon_desktop.facade import Pantheon

_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
_space = click.option(
    "--space", metavar="NAME", help="Look in this space. The default is this folder's, if it has one."
)
_everywhere = click.option("--everywhere", is_flag=True, help="Look in all spaces, whatever this folder is.")


def _open() -> "Pantheon":
    from pantheon_desktop.facade import Pantheon

    return Pantheon()


def _scope(app: "Pantheon", space: str | None, everywhere: bool) -> str | None:
    if space is not None and everywhere:
        raise click.UsageError("Give --space or --everywhere, not both.")
    return space if space is not None or everywhere else app.space_at(Path.cwd())


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pantheon-desktop", message="pantheon %(version)s")
@click.pass_context
def pantheon(context: click.Context) -> None:
    """Archive your sessions with coding agents, and hand one off to the next agent.

    With no command, start the tray.
    """
    if not context.invoked_subcommand:
        from pantheon_desktop.cli.launch import launch

        launch()


@pantheon.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
def demo(command: tuple[str, ...]) -> int:
    """Run the tray, or any COMMAND, on sample sessions in a throw-away home."""
    from pantheon_desktop.demo import run_demo

    return run_demo(command)


@pantheon.command()
@_json
@click.option("--progress-lines", is_flag=True, hidden=True, help="Report progress to a program, not a terminal.")
def scan(as_json: bool, progress_lines: bool) -> None:
    """Archive, index and commit all that is new."""
    with progress_line("Archiving", as_lines=progress_lines) as progress:
        report = _open().scan(progress)
    output.emit(report, as_json, output.scan)


@pantheon.command()
@_space
@_everywhere
@click.option("--all", "subagents", is_flag=True, help="Include subagents.")
@_json
def sessions(space: str | None, everywhere: bool, subagents: bool, as_json: bool) -> None:
    """List sessions, newest first."""
    app = _open()
    output.emit(app.sessions(_scope(app, space, everywhere), subagents=subagents), as_json, output.sessions)


@pantheon.command()
@click.argument("reference", metavar="SESSION[#TURN]")
@click.option("--around", type=click.IntRange(min=0), default=2, help="Turns to show on each side of a cited one.")
@_json
def show(reference: str, around: int, as_json: bool) -> None:
    """Open a whole session, or a turn with its neighbours.

    SESSION is an id, a client's own id, or a unique prefix of either.
    """
    output.emit(_open().show(reference, around=around), as_json, output.transcript)


@pantheon.command()
@click.argument("text")
@_space
@_everywhere
@click.option("--limit", type=click.IntRange(1, 1_000_000), default=50, show_default=True, help="The most to list.")
@_json
def search(text: str, space: str | None, everywhere: bool, limit: int, as_json: bool) -> None:
    """Find the turns that contain TEXT, in either case, newest first."""
    app = _open()
    scope = _scope(app, space, everywhere)
    output.emit(app.search(text, scope, limit=limit), as_json, lambda hits: output.hits(hits, scope))


@pantheon.command()
@click.argument("session", required=False)
@_space
@_everywhere
@click.option("--for", "target", metavar="TARGET", help="Who it is for, such as codex or chatgpt.")
@click.option("--budget", type=int, metavar="TOKENS", help="The most it may take. The default is in the settings.")
@click.option("--print", "to_output", is_flag=True, help="Write it to standard output instead of the clipboard.")
@_json
def handoff(
    session: str | None,
    space: str | None,
    everywhere: bool,
    target: str | None,
    budget: int | None,
    to_output: bool,
    as_json: bool,
) -> None:
    """Copy a handoff of SESSION, or of the session that you last typed in."""
    app = _open()
    if session is None:
        with progress_line("Archiving") as progress:
            app.catch_up(progress=progress)  # The folder's first session may be the one that is not archived yet.
        space = _scope(app, space, everywhere)
    result = app.handoff(session, space=space, target=target, budget=budget)
    if result.warning:
        click.echo(result.warning, err=True)
    if not to_output:
        from pantheon_desktop.desktop.delivery import deliver

        delivery = deliver(result, app.paths()["handoffs"][0])
        if not delivery.copied:
            raise PantheonError(delivery.message)
        output.emit(result, as_json, lambda _: [delivery.message])
    else:
        output.emit(result, as_json, lambda _: [result.text.removesuffix("\n")])


@pantheon.command()
@_json
def verify(as_json: bool) -> None:
    """Check every file of the vault."""
    with progress_line("Checking") as progress:
        result = _open().verify(progress)
    output.emit(result, as_json, output.verification)
    if result.faults:
        raise PantheonError("The vault is damaged. `git restore FILE`, run inside it, brings back a committed file.")


@pantheon.command()
@_json
def reindex(as_json: bool) -> None:
    """Rebuild the index from the vault."""
    app = _open()
    with progress_line("Indexing") as progress:
        app.reindex(progress)
    indexed = app.sessions(subagents=True)
    output.emit(
        {"sessions": len(indexed), "turns": sum(session.turns for session in indexed)}, as_json, output.reindexed
    )


@pantheon.command()
@_json
def where(as_json: bool) -> None:
    """Say where the settings, the vault and the clients' sessions are."""
    output.emit(_open().paths(), as_json, output.paths)
