"""The commands that list, approve and export skills."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from pantheon_desktop.cli.options import everywhere_option, json_option, open_app, resolve_space, space_option
from pantheon_desktop.cli.output import print_lines, print_result, reach_lines
from pantheon_desktop.cli.prompts import confirm, should_ask, yes_option
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.text import one_line, printable

if TYPE_CHECKING:
    from pantheon_desktop.knowledge.skills import SkillView

_BYLINE_BYTES = 200
_EXPORTS_STAY = "A copy that you exported stays where it is."


@click.group(invoke_without_command=True)
@space_option
@everywhere_option
@json_option
@click.pass_context
def skills(context: click.Context, space: str | None, everywhere: bool, as_json: bool) -> None:
    """List and approve the skills that agents have proposed.

    A skill is a procedure for agents to follow. It is an unused draft until you promote it. With no command, list the
    skills.
    """
    if not context.invoked_subcommand:
        app = open_app()
        views = app.skills.all(resolve_space(app, space, everywhere))
        print_result(views, _describe_skills(views), as_json=as_json)


@skills.command()
@click.argument("name")
@space_option
@json_option
def show(name: str, space: str | None, as_json: bool) -> None:
    """Print a skill as its SKILL.md."""
    app = open_app()
    skill = app.skills.get(name, resolve_space(app, space))
    print_result(skill, [skill.markdown.rstrip()], as_json=as_json)


@skills.command()
@click.argument("name")
@space_option
@yes_option
def promote(name: str, space: str | None, yes: bool) -> None:
    """Read a draft, and let agents on this machine use it.

    The approval is for the version that you read. Outside a terminal, --yes is required.
    """
    app = open_app()
    space = resolve_space(app, space)
    skill = app.skills.get(name, space)
    if should_ask(yes):
        click.echo(skill.markdown, err=True)
        confirm(f"Proposed by {skill.author}. Let your agents follow it?")
    elif not yes:
        raise PantheonError("A person must read a skill before promoting it.\nRun this in a terminal, or add --yes.")
    app.skills.promote(name, space, version=skill.version)
    click.echo(f"Promoted {skill.name}. If it changes, it becomes a draft again.")


@skills.command()
@click.argument("name")
@space_option
def demote(name: str, space: str | None) -> None:
    """Make a skill a draft again, so that agents stop using it."""
    app = open_app()
    app.skills.demote(name, resolve_space(app, space))
    click.echo(f"{name} is a draft. {_EXPORTS_STAY}")


@skills.command()
@click.argument("name")
@click.argument("client")
@space_option
def export(name: str, client: str, space: str | None) -> None:
    """Write a promoted skill into a client's folder of skills.

    A later version of the skill is not exported by itself.
    """
    app = open_app()
    path = app.skills.export(name, client, resolve_space(app, space))
    click.echo(printable(f"Wrote {path}"))


@skills.command()
@click.argument("name")
@space_option
def delete(name: str, space: str | None) -> None:
    """Delete a skill for good.

    The skill is removed from this machine, from git's history, and from every vault.
    """
    app = open_app()
    app.skills.delete(name, resolve_space(app, space))
    click.echo(f"Deleted {name}. {_EXPORTS_STAY}")
    print_lines(reach_lines(app.finish_deleting()))


def _describe_skills(views: "list[SkillView]") -> Iterator[str]:
    if not views:
        yield "No skills yet. Ask an agent to propose one with its pantheon_skill tool."
    for skill in views:
        yield f"{click.style(skill.name, bold=True)}  {one_line(skill.byline, _BYLINE_BYTES)}"
        yield f"  {skill.description}"


COMMANDS = [skills]
