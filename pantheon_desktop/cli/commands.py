"""The commands. Each parses its arguments, calls the facade and prints the result."""

import os

import click

from pantheon_desktop.cli import (
    agent_commands,
    client_commands,
    handoff_commands,
    install_commands,
    memory_commands,
    model_commands,
    output,
    session_commands,
    skill_commands,
    team_commands,
    vault_commands,
)
from pantheon_desktop.cli.options import (
    copies_notice,
    everywhere_option,
    json_option,
    open_app,
    open_keeper,
    scope_of,
    space_option,
)
from pantheon_desktop.cli.progress import progress_line
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.errors import PantheonError


@click.group(
    commands=[
        *handoff_commands.COMMANDS,
        *session_commands.COMMANDS,
        *agent_commands.COMMANDS,
        *vault_commands.COMMANDS,
        *client_commands.COMMANDS,
        memory_commands.memory,
        skill_commands.skills,
        *model_commands.COMMANDS,
        *team_commands.COMMANDS,
        *install_commands.COMMANDS,
    ],
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="pantheon-desktop", message="pantheon %(version)s")
@click.option("--home", metavar="FOLDER", help="Keep all of Pantheon's own state here, as PANTHEON_HOME does.")
@click.pass_context
def pantheon(context: click.Context, home: str | None) -> None:
    """Archive your sessions with coding agents, and hand one off to the next agent.

    With no command, start the tray.
    """
    if home:
        os.environ["PANTHEON_HOME"] = home
    if not context.invoked_subcommand:
        from pantheon_desktop.cli.launch import launch

        launch(tray=True)


@pantheon.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
def demo(command: tuple[str, ...]) -> int:
    """Run the tray, or any COMMAND, on sample sessions in a throw-away home."""
    from pantheon_desktop.app.demo.run import run_demo

    return run_demo(command)


@pantheon.command()
@json_option
@click.option("--progress-lines", is_flag=True, hidden=True, help="Report progress to a program, not a terminal.")
def scan(as_json: bool, progress_lines: bool) -> None:
    """Archive, index and commit all that is new."""
    app = open_keeper()
    notice = copies_notice(app)
    with progress_line("Archiving", as_lines=progress_lines) as progress:
        report = app.scan(progress)
    try:
        if not progress_lines:  # The tray has processes of its own for these.
            with progress_line("Embedding") as progress:
                app.embed(progress)
            if app.has_memories():
                with progress_line("Consolidating") as progress:
                    app.memory.consolidate(progress)
                app.commit()
    except PantheonError as error:  # The archive is safe all the same.
        click.echo(f"Nothing was embedded: {error}", err=True)
    output.emit(report, as_json, lambda _: [*output.scan(report), *notice])


@pantheon.command()
@space_option
@everywhere_option
@click.option("--all", "subagents", is_flag=True, help="Include subagents.")
@json_option
def sessions(space: str | None, everywhere: bool, subagents: bool, as_json: bool) -> None:
    """List sessions, newest first."""
    app = open_app()
    scope = scope_of(app, space, everywhere)
    output.emit(app.sessions(scope, subagents=subagents), as_json, lambda found: output.sessions(found, scope))


@pantheon.command()
@click.argument("reference", metavar="SESSION[#TURN]")
@click.option("--around", type=click.IntRange(min=0), default=2, help="Turns to show on each side of a cited one.")
@click.option("--markdown", is_flag=True, help="Print the whole session as Markdown.")
@json_option
def show(reference: str, around: int, markdown: bool, as_json: bool) -> None:
    """Open a whole session, or a turn with its neighbours.

    SESSION is an id, a client's own id, or a unique prefix of either.
    """
    if markdown and as_json:
        raise click.UsageError("Give --markdown or --json, not both.")
    if markdown:
        for piece in open_app().export(Citation.parse(reference).session):
            click.echo(piece, nl=False)
        return
    output.emit(open_app().show(reference, around=around), as_json, output.transcript)


@pantheon.command()
@click.argument("text")
@space_option
@everywhere_option
@click.option("--limit", type=click.IntRange(1, 1_000_000), default=50, show_default=True, help="The most to list.")
@click.option("--regex", is_flag=True, help="Read TEXT as an RE2 regular expression.")
@json_option
def search(text: str, space: str | None, everywhere: bool, regex: bool, limit: int, as_json: bool) -> None:
    """Find the turns that contain TEXT, in either case, newest first."""
    app = open_app()
    scope = scope_of(app, space, everywhere)
    output.emit(app.search(text, scope, regex=regex, limit=limit), as_json, lambda hits: output.hits(hits, scope))


@pantheon.command()
@click.option("--rename", metavar="SPACE NAME", type=(str, str), help="An empty name goes back to the folder's.")
@click.option("--merge", metavar="SPACE INTO", type=(str, str), help="Make its sessions part of another space.")
@click.option("--split", metavar="SPACE", help="Undo the merges into it, also those that were made by mistake.")
@click.option("--move", metavar="SESSION SPACE", type=(str, str), help="Put a session in another space, or a new one.")
@click.option("--allow", metavar="FOLDER", help="Archive a forgotten project again, from now on.")
@json_option
def spaces(
    rename: tuple[str, str] | None,
    merge: tuple[str, str] | None,
    split: str | None,
    move: tuple[str, str] | None,
    allow: str | None,
    as_json: bool,
) -> None:
    """List the spaces, or change which sessions make up one."""
    app = open_app()
    if rename:
        app.rename_space(*rename)
    if merge:
        app.merge_space(*merge)
    if split:
        app.split_space(split)
    if move:
        app.move_session(*move)
    if allow:
        app.allow(allow)
    if rename or merge or split or move or allow:
        app.commit()
    output.emit(app.spaces(), as_json, output.spaces)


@pantheon.command()
@json_option
def doctor(as_json: bool) -> None:
    """List what is wrong, and what to do about it."""
    from pantheon_desktop.app.desktop.doctor import all_problems

    found = all_problems(open_app())
    output.emit(found, as_json, output.problems)
    if any(problem.severity == "error" for problem in found):
        raise PantheonError("Put the errors right, then run this again.")


@pantheon.command()
@click.option("--no-repair", is_flag=True, help="Only report.")
@json_option
def verify(no_repair: bool, as_json: bool) -> None:
    """Check every file of every vault, and restore what is damaged."""
    with progress_line("Checking") as progress:
        result = open_app().verify(progress, restore=not no_repair)
    output.emit(result, as_json, output.verification)
    if result.faults:
        no_copy = "Git has no good copy here. `pantheon sync` takes one from a remote, if that has it."
        raise PantheonError(f"The vault is damaged. {'Run this without --no-repair.' if no_repair else no_copy}")


@pantheon.command()
@json_option
def reindex(as_json: bool) -> None:
    """Rebuild the index from the vault."""
    app = open_app()
    with progress_line("Indexing") as progress:
        app.reindex(progress)
    indexed = app.sessions(subagents=True)
    output.emit(
        {"sessions": len(indexed), "turns": sum(session.turns for session in indexed)}, as_json, output.reindexed
    )


@pantheon.command()
@json_option
def where(as_json: bool) -> None:
    """Say where the settings, the vault and the clients' sessions are."""
    output.emit(open_app().paths(), as_json, output.paths)
