"""The commands that remove sessions, spaces and secrets for good."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from pantheon_desktop.cli.options import json_option, open_app
from pantheon_desktop.cli.output import TEXT_BYTES, TITLE_BYTES, print_lines, print_result, reach_lines
from pantheon_desktop.cli.progress import progress_line
from pantheon_desktop.cli.prompts import confirm, read_secret, should_ask, yes_option
from pantheon_desktop.core.text import counted, one_line, printable

if TYPE_CHECKING:
    from pantheon_desktop.app.forget import Forgotten, Redacted
    from pantheon_desktop.app.pantheon import Pantheon


@click.command()
@click.argument("session", required=False)
@click.option("--space", metavar="NAME", help="Forget this whole space, and stop archiving its project.")
@click.option("--dry-run", is_flag=True, help="Only show what would be removed.")
@yes_option
@json_option
def forget(session: str | None, space: str | None, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Remove a session or a space for good.

    Give either SESSION or --space. It is removed from this machine, from git's history, and from every vault that held
    it. That cannot be undone. The client's own files are not touched.
    """
    if (session is None) == (space is None):
        raise click.UsageError("Give either a session or --space NAME.")
    app = open_app()
    if dry_run:
        plan = app.plan_to_forget(session, space=space)
        print_result(plan, ["This would be removed:", *_list_consequences(plan)], as_json=as_json)
        return

    is_asking = should_ask(yes)
    if is_asking:
        _confirm_forgetting(app, session, space)
    result = app.forget(session, space=space)
    print_result(result, _describe_forgotten(result, space, list_consequences=not is_asking), as_json=as_json)


@click.command()
@click.argument("secret", required=False)
@click.option(
    "--patterns",
    is_flag=True,
    help="Mask whatever the built-in rules and `mask` in the settings match, instead of one secret.",
)
@click.option("--dry-run", is_flag=True, help="Only show what would be masked.")
@yes_option
@json_option
def redact(secret: str | None, patterns: bool, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Mask a secret that was archived by mistake.

    It is masked on this machine, in git's history, and in every vault that held it. That cannot be undone.

    An argument stays in your shell's history, so it is safer to leave SECRET out and be asked for it, or to pipe it in.
    """
    if patterns and secret is not None:
        raise click.UsageError("Give a secret or --patterns, not both.")
    if not patterns and secret is None:
        secret = read_secret("Secret")
    app = open_app()
    if dry_run:
        plan = _plan_redaction(app, secret)
        print_result(plan, _describe_redaction("Would mask", plan), as_json=as_json)
        return

    if should_ask(yes):
        plan = _plan_redaction(app, secret)
        if _changes_anything(plan):
            print_lines(_describe_redaction("Will mask", plan), err=True)
            confirm("Redact? That cannot be undone.")
    with progress_line("Masking") as progress:
        result = app.redact(secret, progress)

    lines = list(_describe_redaction("Masked", result))
    if _changes_anything(result):
        lines += reach_lines(result.reach)
        lines.append("Replace the secret as well: the client's own files still have it.")
    print_result(result, lines, as_json=as_json)


def _confirm_forgetting(app: "Pantheon", session: str | None, space: str | None) -> None:
    plan = app.plan_to_forget(session, space=space)
    print_lines(["This will be removed:", *_list_consequences(plan)], err=True)
    if session is None:
        subject = f"{space}, and never archive it again"
    else:
        subject = f"“{one_line(app.show(session).session.title, TITLE_BYTES)}”"
    confirm(printable(f"Forget {subject}? That cannot be undone."))


def _describe_forgotten(result: "Forgotten", space: str | None, *, list_consequences: bool) -> Iterator[str]:
    yield printable(f"Forgot {space or result.sessions[0]} ({counted(len(result.sessions), 'session')}).")
    if list_consequences:
        yield from _list_consequences(result)
    yield from reach_lines(result.reach)
    yield "The client's own files are untouched."


def _list_consequences(plan: "Forgotten") -> Iterator[str]:
    for consequence in plan.consequences:
        yield printable(f"  {consequence}")
    if plan.vaults == ["local"]:
        yield "  No vault has it."
    else:
        yield printable(f"  Vaults: {', '.join(plan.vaults)}.")


def _plan_redaction(app: "Pantheon", secret: str | None) -> "Redacted":
    with progress_line("Searching") as progress:
        return app.plan_to_redact(secret, progress)


def _changes_anything(redaction: "Redacted") -> bool:
    return bool(redaction.records or redaction.copies)


def _describe_redaction(verb: str, redaction: "Redacted") -> Iterator[str]:
    if not _changes_anything(redaction):
        yield "Nothing in the archive needs masking."
        return
    yield f"{verb} {counted(redaction.records, 'record')} in {counted(len(redaction.sessions), 'session')}."
    if redaction.sessions:
        yield f"  Sessions: {one_line(', '.join(redaction.sessions), TEXT_BYTES)}"
    if redaction.copies:
        yield f"  Sessions that lose their private copy: {one_line(', '.join(redaction.copies), TEXT_BYTES)}"


COMMANDS = [forget, redact]
