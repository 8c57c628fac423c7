"""The commands that pass work on to the next agent."""

from pathlib import Path

import click

from pantheon_desktop.cli.options import (
    budget_option,
    everywhere_option,
    json_option,
    locate_work,
    open_app,
    optional_session_argument,
    resolve_session,
    space_option,
    target_option,
)
from pantheon_desktop.cli.output import print_result
from pantheon_desktop.cli.prompts import has_terminal
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.text import printable


@click.command()
@optional_session_argument
@space_option
@everywhere_option
@target_option
@budget_option
@click.option("--next", "next_step", metavar="TEXT", default="", help="Say what the next agent should do first.")
@click.option(
    "--print",
    "print_only",
    is_flag=True,
    help="Print the handoff. It is not copied, and not given to the next session.",
)
@click.option("--refine", is_flag=True, help="Send the handoff to a model that you have set up, to be reworded.")
@click.option("--model", metavar="NAME", help="Use this model for --refine. The default is the first that you set up.")
@click.option("--no-delivery", is_flag=True, help="Do not give the handoff to a connected client's next session.")
@json_option
def handoff(
    session: str | None,
    space: str | None,
    everywhere: bool,
    target: str | None,
    budget: int | None,
    next_step: str,
    print_only: bool,
    refine: bool,
    model: str | None,
    no_delivery: bool,
    as_json: bool,
) -> None:
    """Copy a session's handoff, to paste into the next agent.

    A handoff is a short, cited summary of where the work stands. Without SESSION, it is of the session that you last
    typed in, in this checkout. With SESSION#TURN, it describes the session as it was at that turn.

    A connected client's next session in the same checkout is given the handoff too, if it starts within ten minutes.
    """
    app = open_app()
    result = app.handoff(
        resolve_session(app, session, space, everywhere),
        target=target,
        budget=budget,
        next_step=next_step,
        deliver=not no_delivery,
        preview=print_only,
        refine=model if refine and model else refine,
    )
    if result.warning:
        click.echo(result.warning, err=True)
    if print_only:
        print_result(result, [result.text.removesuffix("\n")], as_json=as_json)
        return

    delivery = app.copy_handoff(result)
    if not delivery.copied:
        raise PantheonError(delivery.message)
    print_result(result, [delivery.message], as_json=as_json)


@click.command()
@click.argument("space", required=False)
@click.option("--space", "space_by_option", hidden=True, help="The same as SPACE, as the other commands take it.")
@everywhere_option
@click.option(
    "--page", type=click.IntRange(min=1), default=1, metavar="N", help="Print page N. Later pages list older sessions."
)
@json_option
def resume(space: str | None, space_by_option: str | None, everywhere: bool, page: int, as_json: bool) -> None:
    """Print a map of a space's work, for a new agent.

    The map says where the work stands, and lists the space's sessions. The default SPACE is the current folder's.
    """
    app = open_app()
    scope = locate_work(app, space or space_by_option, everywhere)
    result = app.resume(scope.space, page=page, checkout=scope.checkout)
    lines = [result.text]
    if result.more:
        lines += ["", f"There is more on --page {page + 1}."]
    print_result(result, lines, as_json=as_json)


@click.command("continue")
@optional_session_argument
@click.option("--in", "client", metavar="CLIENT", help="Start this client, with the handoff as its first prompt.")
@click.option("--resume", is_flag=True, help="Have the session's own client resume it, with its whole context.")
@click.option(
    "--folder",
    type=click.Path(exists=True, file_okay=False),
    help="Start the client in this folder. The default is the session's folder.",
)
@click.option("--window", is_flag=True, help="Open a new terminal window, even when run in a terminal.")
@space_option
@click.option("--ticket", hidden=True, help="Start the client that this file names. A new terminal is given it.")
def continue_(
    session: str | None,
    client: str | None,
    resume: bool,
    folder: str | None,
    window: bool,
    space: str | None,
    ticket: str | None,
) -> int:
    """Start a client that carries on from a session.

    Give either --in or --resume. Without SESSION, carry on from the session that you last typed in, in this checkout.
    """
    from pantheon_desktop.app.desktop import terminal

    if ticket:
        return _run_ticket(Path(ticket))
    if bool(client) == resume:
        raise click.UsageError("Give either --in CLIENT or --resume.")

    app = open_app()
    launch = app.continuation(resolve_session(app, session, space), client, folder=folder)
    if has_terminal() and not window:
        return terminal.run_in_this_terminal(launch, app.locations)
    terminal.open_terminal(launch, app.locations)
    click.echo(printable(f"Opened {launch.arguments[0]} in {launch.folder}"))
    return 0


@click.command()
@click.option(
    "--new",
    "new_name",
    metavar="NAME",
    help="Create a profile to edit, as a copy of the profile of that name or else of the general one.",
)
@json_option
def profiles(new_name: str | None, as_json: bool) -> None:
    """List the templates that handoffs are made from.

    `pantheon handoff --for NAME` uses the profile of that name.
    """
    app = open_app()
    if new_name is None:
        paths = app.profiles()
        print_result(paths, [f"{name:<12} {path}" for name, path in paths.items()], as_json=as_json)
    else:
        path = app.new_profile(new_name)
        advice = f"Edit {path}, then run `pantheon handoff --for {path.stem}`."
        print_result({path.stem: path}, [advice], as_json=as_json)


def _run_ticket(ticket: Path) -> int:
    """Start a client in the terminal that was opened for it, and keep that terminal open if the client cannot start."""
    from pantheon_desktop.app.desktop import terminal

    try:
        return terminal.run_in_this_terminal(terminal.redeem_ticket(ticket), Locations.find())
    except (PantheonError, OSError) as error:
        click.pause(f"{error}\nPress any key to close this terminal.")
        return 1


COMMANDS = [handoff, resume, continue_, profiles]
