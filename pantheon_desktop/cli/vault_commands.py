"""The commands for vaults, sync and forgetting."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import click

from pantheon_desktop.cli import output
from pantheon_desktop.cli.options import json_option, open_app
from pantheon_desktop.cli.progress import progress_line
from pantheon_desktop.cli.prompts import confirm, may_ask, read_secret, yes_option
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.settings import DEFAULT_VAULT, LOCAL
from pantheon_desktop.core.text import counted, one_line, printable

if TYPE_CHECKING:
    from pantheon_desktop.app.forget import Forgotten, Reach, Redacted
    from pantheon_desktop.app.vaults import VaultView
    from pantheon_desktop.storage.sync.status import SyncReport

_dry_run_option = click.option("--dry-run", is_flag=True, help="Only show what would go.")


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def vault(context: click.Context, as_json: bool) -> None:
    """List the vaults, or connect one."""
    if not context.invoked_subcommand:
        output.emit(open_app().vaults.all(), as_json, _vaults)


@vault.command()
@click.argument("remote", metavar="URL_OR_FOLDER")
@click.option("--name", default=DEFAULT_VAULT, help="For a vault beside the default one, such as work.")
@click.option("--token", "with_token", is_flag=True, help="Ask for a token, or read it from standard input.")
@click.option("--user", default="", help="The user name that goes with the token, where the host wants one.")
@click.option("--create", is_flag=True, help="Create it on GitHub, as a private repository.")
@click.option("--public", is_flag=True, help="Accept a repository that anyone can read.")
@click.option("--private", is_flag=True, help="Say that it is private, where Pantheon cannot check that.")
@click.option("--space", "spaces", multiple=True, metavar="NAME", help="Move a space into it. Repeatable.")
@click.option("--keep-local", multiple=True, metavar="NAME", help="Keep a space out of every vault. Repeatable.")
@yes_option
@json_option
def connect(
    remote: str,
    name: str,
    with_token: bool,
    user: str,
    create: bool,
    public: bool,
    private: bool,
    spaces: tuple[str, ...],
    keep_local: tuple[str, ...],
    yes: bool,
    as_json: bool,
) -> None:
    """Give a vault a git URL, a synced folder or rclone:REMOTE:PATH.

    With no token it uses git's own login, or else gh's.
    """
    from pantheon_desktop.storage.sync.hosting_api import UnknownPrivacyError

    app = open_app()
    token = read_secret("Token") if with_token else None
    with progress_line("Archiving") as progress:
        app.catch_up(progress=progress)  # Or the list would lack all that is not archived yet.
    leaving, before = app.vaults.leaving(remote, name, spaces, keep_local), app.settings().vaults.get(name)
    if may_ask(yes):
        click.echo("\n".join(_leaving(name, leaving)), err=True)
        if before:
            confirm(printable(f"{name} is connected to {before.remote}. Replace that? (--name adds another vault)"))
        else:
            confirm("Connect? (--keep-local NAME holds a space back)")
    attempt = partial(
        app.vaults.connect, remote, name, token=token, user=user, create=create, spaces=spaces, keep_local=keep_local
    )
    try:
        view = attempt(public=public, private=private)
    except UnknownPrivacyError as doubt:
        if not may_ask(yes):
            raise
        confirm(printable(str(doubt).partition("\n")[0]) + " Can only the right people read it?")
        view = attempt(private=True)
    instead = f", in the place of {before.remote}" if before and before.remote != view.remote else ""
    lines = [
        printable(f"Connected {name} to {view.remote}{instead}"),
        *([] if may_ask(yes) else _leaving(name, view.spaces)),
    ]
    output.emit(view, as_json, lambda _: [*lines, "Run `pantheon sync`, or leave it to the running app."])


@vault.command("confirm-private")
@click.argument("name", default=DEFAULT_VAULT)
def confirm_private(name: str) -> None:
    """Say that a vault's repository is private, where Pantheon cannot check that."""
    open_app().vaults.confirm_private(name)
    click.echo(f"{name} is sent to from the next sync on, unless it proves to be public.")


@vault.command()
@click.argument("name", default=DEFAULT_VAULT)
def disconnect(name: str) -> None:
    """Stop syncing a vault. Nothing is deleted, here or there."""
    open_app().vaults.disconnect(name)
    click.echo(f"Disconnected {name}. Its spaces stay on this machine.")


@vault.command()
@click.argument("space")
@click.argument("name", metavar="VAULT")
def move(space: str, name: str) -> None:
    """Put SPACE in a vault, or with `local` in none."""
    open_app().vaults.move(space, name)
    where = "stays on this machine from now on" if name == LOCAL else f"goes to {name} from the next sync on"
    click.echo(printable(f"{space} {where}. Machines that have its sessions already keep them."))


@vault.command()
@yes_option
@json_option
def purge(yes: bool, as_json: bool) -> None:
    """Rewrite git history and bundles now, without what was withdrawn or moved out of the default vault."""
    if may_ask(yes):
        confirm("Rewrite the history here and in every connected vault? That cannot be undone.")
    with progress_line("Syncing") as progress:
        purged = open_app().vaults.purge(progress)
    lines = [f"Purged {', '.join(['this machine', *purged])}."]
    if purged:
        lines.append("Run this on your other machines too. A host's own backups and trash are out of its reach.")
    output.emit({"vaults": purged}, as_json, lambda _: lines)


@click.command()
@click.argument("names", nargs=-1, metavar="[VAULT]...")
@json_option
@click.option("--progress-lines", is_flag=True, hidden=True)
def sync(names: tuple[str, ...], as_json: bool, progress_lines: bool) -> None:
    """Exchange what is archived with the connected vaults."""
    with progress_line("Syncing", as_lines=progress_lines) as progress:
        reports = open_app().vaults.sync(names, progress)
    output.emit(reports, as_json, _reports)
    if problems := [report.problem for report in reports if report.problem]:
        raise PantheonError("\n".join(problems))


@click.command()
@click.argument("session", required=False)
@click.option("--space", metavar="NAME", help="Forget a whole space, and never archive its project again.")
@_dry_run_option
@yes_option
@json_option
def forget(session: str | None, space: str | None, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Remove SESSION or a space for good: here, in history, and in every vault that held it."""
    if (session is None) == (space is None):
        raise click.UsageError("Give a session or --space NAME.")
    app = open_app()
    if dry_run:
        plan = app.plan_to_forget(session, space=space)
        output.emit(plan, as_json, lambda _: ["This would go:", *_to_forget(plan)])
        return
    if may_ask(yes):
        plan = app.plan_to_forget(session, space=space)
        click.echo("\n".join(["This will go:", *_to_forget(plan)]), err=True)
        if session is None:
            what = f"{space}, and never archive it again"
        else:
            what = f"“{one_line(app.show(session).session.title, 60)}”"
        confirm(printable(f"Forget {what}? That cannot be undone."))
    result = app.forget(session, space=space)
    lines = [
        printable(f"Forgot {space or result.sessions[0]} ({counted(len(result.sessions), 'session')})."),
        *([] if may_ask(yes) else _to_forget(result)),
        *reach_lines(result.reach),
        "The client's own files are untouched.",
    ]
    output.emit(result, as_json, lambda _: lines)


@click.command()
@click.argument("secret", required=False)
@click.option("--patterns", is_flag=True, help="Apply the built-in rules and `mask` in the settings instead.")
@_dry_run_option
@yes_option
@json_option
def redact(secret: str | None, patterns: bool, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Mask a missed secret in all that is archived, in history, and in every vault that held it.

    Leave SECRET out to be asked for it, or pipe it in: an argument stays in your shell's history.
    """
    if patterns and secret is not None:
        raise click.UsageError("Give a secret or --patterns, not both.")
    if not patterns and secret is None:
        secret = read_secret("Secret")
    app = open_app()
    if dry_run or may_ask(yes):
        with progress_line("Searching") as progress:
            plan = app.plan_to_redact(secret, progress)
        if dry_run:
            output.emit(plan, as_json, lambda _: _to_redact("Would mask", plan))
            return
        if plan.records or plan.copies:
            click.echo("\n".join(_to_redact("Will mask", plan)), err=True)
            confirm("Redact? That cannot be undone.")
    with progress_line("Masking") as progress:
        result = app.redact(secret, progress)
    lines = _to_redact("Masked", result)
    if result.records or result.copies:
        lines += [*reach_lines(result.reach), "Replace the secret as well: the client's own files still have it."]
    output.emit(result, as_json, lambda _: lines)


def _to_forget(plan: "Forgotten") -> list[str]:
    return [printable(f"  {line}") for line in (*plan.consequences, f"Vaults: {', '.join(plan.vaults)}.")]


def _to_redact(verb: str, plan: "Redacted") -> list[str]:
    if not (plan.records or plan.copies):
        return ["Nothing archived needs masking."]
    lines = [f"{verb} {counted(plan.records, 'record')} in {counted(len(plan.sessions), 'session')}."]
    if plan.sessions:
        lines.append(f"  Sessions: {one_line(', '.join(plan.sessions), 400)}")
    if plan.copies:
        lines.append(f"  Private copies that go with it: {one_line(', '.join(plan.copies), 400)}")
    return lines


def reach_lines(reach: "Reach") -> list[str]:
    """Return what was cleaned and what was not, fit for a terminal."""
    return [printable(line) for sentence in reach.sentences for line in sentence.splitlines()]


def _leaving(name: str, spaces: list[str]) -> Iterator[str]:
    if spaces:
        yield f"{counted(len(spaces), 'space')} will leave this machine:"
        yield from (f"  {one_line(space, 80)}" for space in spaces)
    else:
        yield "No space of this machine is in it yet. `pantheon vault move SPACE VAULT` puts one there."
        yield "`pantheon sync` brings what other machines have sent."
    if name == DEFAULT_VAULT:
        yield "Each new project goes there too, unless you move it."


def _vaults(vaults: "list[VaultView]") -> Iterator[str]:
    for view in vaults:
        where = view.remote or ("on this machine only" if view.name == LOCAL else "not connected")
        yield printable(f"{click.style(view.name, bold=True)}  {where}")
        yield printable(f"  Spaces: {', '.join(view.spaces) or 'none'}")
        if view.remote:
            synced = view.last and view.last.synced
            yield f"  Last synced {synced.astimezone():%Y-%m-%d %H:%M}" if synced else "  Not synced yet"
        if view.last:
            yield from (
                f"  {printable(line)}" for line in [*(view.last.problem or "").splitlines(), *view.last.notices]
            )


def _reports(reports: "list[SyncReport]") -> Iterator[str]:
    for report in reports:
        counts = {"received": report.received, "sent": report.sent, "removed": report.removed}
        done = ", ".join(f"{deed} {counted(number, 'file')}" for deed, number in counts.items() if number)
        if done or not report.problem:
            yield f"{report.vault}: {done or 'up to date'}."
        if report.waiting:
            yield f"  Waiting for {counted(report.waiting, 'file')} to arrive whole."
        yield from (f"  {printable(notice)}" for notice in report.notices)


COMMANDS = [vault, sync, forget, redact]
