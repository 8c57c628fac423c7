"""The commands that judge a session, and hand it off."""

from typing import TYPE_CHECKING

import click

from pantheon_desktop.cli import output
from pantheon_desktop.cli.options import everywhere_option, json_option, open_app, session_to_take, space_option
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.text import one_line

if TYPE_CHECKING:
    from pantheon_desktop.core.records import Action

_session_argument = click.argument("session", metavar="[SESSION[#TURN]]", required=False)
_target_option = click.option(
    "--for", "target", metavar="TARGET", help="A client or a profile: codex, chatgpt, research, pointer…"
)
_budget_option = click.option(
    "--budget", type=int, metavar="TOKENS", help="The most it may take. The default is the target's."
)
_DONE = {"pin": "Pinned", "edit": "Edited", "strike": "Struck", "restore": "Restored"}


@click.command()
@_session_argument
@space_option
@everywhere_option
@_target_option
@_budget_option
@click.option("--next", "next_step", metavar="TEXT", default="", help="Say what the next agent should do first.")
@click.option("--print", "to_output", is_flag=True, help="Only write it to standard output. Nothing is delivered.")
@click.option("--refine", is_flag=True, help="Send it to a model that you have set up, to be reworded.")
@click.option("--model", metavar="NAME", help="With --refine. The default is the first that you set up.")
@click.option("--no-delivery", is_flag=True, help="Do not give it to a connected client's next session.")
@json_option
def handoff(
    session: str | None,
    space: str | None,
    everywhere: bool,
    target: str | None,
    budget: int | None,
    next_step: str,
    to_output: bool,
    refine: bool,
    model: str | None,
    no_delivery: bool,
    as_json: bool,
) -> None:
    """Copy a handoff of SESSION, or of the session that you last typed in, in this checkout."""
    app = open_app()
    result = app.handoff(
        session_to_take(app, session, space, everywhere),
        target=target,
        budget=budget,
        next_step=next_step,
        deliver=not no_delivery,
        preview=to_output,
        refine=refine and (model or True),
    )
    if result.warning:
        click.echo(result.warning, err=True)
    if not to_output:
        from pantheon_desktop.app.desktop.delivery import deliver

        delivery = deliver(result, app.paths()["handoffs"][0])
        if not delivery.copied:
            raise PantheonError(delivery.message)
        output.emit(result, as_json, lambda _: [delivery.message])
    else:
        output.emit(result, as_json, lambda _: [result.text.removesuffix("\n")])


@click.command()
@_session_argument
@space_option
@everywhere_option
@click.option(
    "--monitoring", type=click.Choice(["on", "off"]), help="Be told when it, or a later session of its lineage, is due."
)
@click.option("--timeline", is_flag=True, help="List its health at every point.")
@json_option
def health(
    session: str | None, space: str | None, everywhere: bool, monitoring: str | None, timeline: bool, as_json: bool
) -> None:
    """Say whether a session's context has gone bad, and why."""
    app = open_app()
    reference = session_to_take(app, session, space, everywhere)
    report = app.health(reference, timeline=timeline)
    if monitoring:
        app.set_monitoring(report.session.id, monitoring == "on")
        app.commit()
        report = app.health(reference, timeline=timeline)
    output.emit(report, as_json, output.health)


@click.command()
@_session_argument
@space_option
@everywhere_option
@click.option("--all", "everything", is_flag=True, help="Also list the items that the handoff has no room for.")
@click.option("--pin", metavar="ITEM", multiple=True, help="Keep it in every handoff.")
@click.option(
    "--edit", metavar="ITEM TEXT", type=(str, str), multiple=True, help="Put your words in its place, and pin it."
)
@click.option(
    "--add",
    metavar="SECTION TEXT",
    type=(str, str),
    multiple=True,
    help="Add your own item to a section: constraints, decisions, rejected or open.",
)
@click.option("--strike", metavar="ITEM", multiple=True, help="Leave it out of every handoff.")
@click.option("--restore", metavar="ITEM", multiple=True, help="Undo a pin, an edit, a strike or an addition.")
@_target_option
@_budget_option
@json_option
def state(
    session: str | None,
    space: str | None,
    everywhere: bool,
    everything: bool,
    pin: tuple[str, ...],
    edit: tuple[tuple[str, str], ...],
    add: tuple[tuple[str, str], ...],
    strike: tuple[str, ...],
    restore: tuple[str, ...],
    target: str | None,
    budget: int | None,
    as_json: bool,
) -> None:
    """List what a handoff would say, item by item, or change or add an item.

    A change lasts through every later handoff of the lineage.
    """
    app = open_app()
    reference = session_to_take(app, session, space, everywhere)
    found = app.state(reference, target=target, budget=budget)
    plain: dict[Action, tuple[str, ...]] = {"restore": restore, "pin": pin, "strike": strike}
    changes = [(item, action, "") for action, items in plain.items() for item in items]
    changes += [(item, "edit", text) for item, text in edit]
    for item, action, text in changes:
        amended = app.amend(reference, item, action, text)
        click.echo(f"{_DONE[action]} “{one_line(amended.text, 70)}”.", err=as_json)
    for section, text in add:
        added = app.add_item(reference, section.strip().lower(), text)
        click.echo(f"Added “{one_line(added.text, 70)}” as {added.id}.", err=as_json)
    if changes or add:
        app.commit()
        output.emit(app.state(reference, target=target, budget=budget), as_json, lambda _: ())
    else:
        output.emit(found, as_json, lambda _: output.working_state(found, everything=everything))


@click.command()
@click.option("--new", metavar="NAME", help="Start one of your own, as a copy of the general one.")
@json_option
def profiles(new: str | None, as_json: bool) -> None:
    """List the templates that handoffs are made from."""
    app = open_app()
    if new is None:
        output.emit(app.profiles(), as_json, lambda found: (f"{name:<12} {path}" for name, path in found.items()))
    else:
        path = app.new_profile(new)
        advice = f"Edit {path}, then run `pantheon handoff --for {path.stem}`."
        output.emit({path.stem: path}, as_json, lambda _: [advice])


COMMANDS = [handoff, health, state, profiles]
