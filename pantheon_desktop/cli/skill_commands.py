"""`pantheon skills`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from pantheon_desktop.cli import output
from pantheon_desktop.cli.options import everywhere_option, json_option, open_app, scope_of, space_option
from pantheon_desktop.cli.prompts import confirm, may_ask, yes_option
from pantheon_desktop.cli.vault_commands import reach_lines
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.text import one_line, printable

if TYPE_CHECKING:
    from pantheon_desktop.knowledge.skills import SkillView

_name_argument = click.argument("name")


@click.group(invoke_without_command=True)
@space_option
@everywhere_option
@json_option
@click.pass_context
def skills(context: click.Context, space: str | None, everywhere: bool, as_json: bool) -> None:
    """List the skills that agents have proposed, and promote those that you approve of."""
    if not context.invoked_subcommand:
        app = open_app()
        output.emit(app.skills.all(scope_of(app, space, everywhere)), as_json, _listed)


@skills.command()
@_name_argument
@space_option
@json_option
def show(name: str, space: str | None, as_json: bool) -> None:
    """Print a skill as its SKILL.md."""
    app = open_app()
    output.emit(app.skills.get(name, scope_of(app, space, False)), as_json, lambda view: [view.markdown.rstrip()])


@skills.command()
@_name_argument
@space_option
@yes_option
def promote(name: str, space: str | None, yes: bool) -> None:
    """Read a draft, and let agents on this machine use it."""
    app = open_app()
    view = app.skills.get(name, space := scope_of(app, space, False))
    if may_ask(yes):
        click.echo(view.markdown, err=True)
        confirm(f"Proposed by {view.author}. Let your agents follow it?")
    elif not yes:
        raise PantheonError("A person promotes a skill, after reading it.\nRun this in a terminal, or add --yes.")
    app.skills.promote(name, space, version=view.version)
    click.echo(f"Promoted {view.name}. If it changes, it is a draft again.")


@skills.command()
@_name_argument
@space_option
def demote(name: str, space: str | None) -> None:
    """Make a skill a draft again."""
    app = open_app()
    app.skills.demote(name, scope_of(app, space, False))
    click.echo(f"{name} is a draft. A copy that you exported stays where it is.")


@skills.command()
@_name_argument
@click.argument("client")
@space_option
def export(name: str, client: str, space: str | None) -> None:
    """Write a promoted skill into CLIENT's own folder of skills."""
    app = open_app()
    click.echo(printable(f"Wrote {app.skills.export(name, client, scope_of(app, space, False))}"))


@skills.command()
@_name_argument
@space_option
def delete(name: str, space: str | None) -> None:
    """Delete a skill, here and wherever its vault is synced."""
    app = open_app()
    app.skills.delete(name, scope_of(app, space, False))
    click.echo(f"Deleted {name}. A copy that you exported stays where it is.")
    click.echo("\n".join(reach_lines(app.finish_deleting())))


def _listed(found: "list[SkillView]") -> Iterator[str]:
    for view in found:
        yield f"{click.style(view.name, bold=True)}  {one_line(view.byline, 200)}"
        yield f"  {view.description}"
    if not found:
        yield "No skills yet. Ask an agent to propose one with pantheon_skill."
