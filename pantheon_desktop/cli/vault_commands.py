"""The commands that connect vaults to remotes, and sync them."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

import click

from pantheon_desktop.cli.options import json_option, open_app, progress_lines_option
from pantheon_desktop.cli.output import TITLE_BYTES, local_time, print_lines, print_result
from pantheon_desktop.cli.progress import progress_line
from pantheon_desktop.cli.prompts import confirm, read_secret, should_ask, yes_option
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.settings import DEFAULT_VAULT, LOCAL
from pantheon_desktop.core.text import counted, one_line, printable

if TYPE_CHECKING:
    from pantheon_desktop.app.services.vaults import VaultView
    from pantheon_desktop.storage.sync.status import SyncReport

_vault_argument = click.argument("name", metavar="[VAULT]", default=DEFAULT_VAULT)


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def vault(context: click.Context, as_json: bool) -> None:
    """List the vaults, or choose where they are synced.

    A vault is a git repository of your archived sessions, and each space belongs to one vault. Where VAULT is optional,
    it means the vault called default. With no command, list the vaults.
    """
    if not context.invoked_subcommand:
        views = open_app().vaults.all()
        print_result(views, _describe_vaults(views), as_json=as_json)


@vault.command()
@click.argument("remote", metavar="URL_OR_FOLDER")
@click.option(
    "--name", default=DEFAULT_VAULT, metavar="VAULT", help="Connect a further vault, with a name such as work."
)
@click.option("--token", "with_token", is_flag=True, help="Ask for an access token, or read it from standard input.")
@click.option("--user", default="", metavar="NAME", help="Send this user name with the token, if the host needs one.")
@click.option("--create", is_flag=True, help="Create the repository on GitHub, as a private one.")
@click.option("--public", is_flag=True, help="Accept a repository that anyone can read.")
@click.option("--private", is_flag=True, help="Confirm that the repository is private, if Pantheon cannot check that.")
@click.option("--space", "spaces", multiple=True, metavar="NAME", help="Move this space into the vault. Repeatable.")
@click.option("--keep-local", multiple=True, metavar="NAME", help="Keep this space on this machine only. Repeatable.")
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
    """Connect a vault to a remote, to sync with.

    URL_OR_FOLDER is the URL of an empty private git repository or of your existing vault, a folder that another program
    syncs, or rclone:REMOTE:PATH. Without --token, Pantheon uses git's own login, or else gh's. Nothing is sent until
    the next sync.
    """
    app = open_app()
    token = read_secret("Token") if with_token else None
    with progress_line("Archiving") as progress:
        leaving = app.plan_to_connect_vault(remote, name, spaces, keep_local, progress)
    previous = app.settings().vaults.get(name)
    previous_remote = previous.remote if previous else None
    is_asking = should_ask(yes)
    if is_asking:
        _confirm_connection(name, leaving, previous_remote)

    connect_vault = partial(
        app.vaults.connect, remote, name, token=token, user=user, create=create, spaces=spaces, keep_local=keep_local
    )
    if is_asking:
        view = _connect_asking_about_privacy(connect_vault, public=public, private=private)
    else:
        view = connect_vault(public=public, private=private)
    print_result(view, _describe_connection(view, previous_remote, list_spaces=not is_asking), as_json=as_json)


@vault.command("confirm-private")
@_vault_argument
def confirm_private(name: str) -> None:
    """Confirm that a vault's repository is private.

    Pantheon sends nothing to a repository whose privacy it cannot check, such as one that is reached by ssh, until you
    confirm it.
    """
    open_app().vaults.confirm_private(name)
    click.echo(f"Pantheon sends to {name} from the next sync on, unless the repository proves to be public.")


@vault.command()
@_vault_argument
def disconnect(name: str) -> None:
    """Stop syncing a vault.

    No session is deleted, on this machine or in the remote.
    """
    open_app().vaults.disconnect(name)
    click.echo(f"Disconnected {name}. Its spaces stay on this machine.")


@vault.command()
@click.argument("space")
@click.argument("name", metavar="VAULT")
def move(space: str, name: str) -> None:
    """Move a space to another vault.

    With local as VAULT, SPACE stays on this machine and is not synced.
    """
    vaults = open_app().vaults
    vaults.move(space, name)
    outcome = "stays on this machine from now on" if name == LOCAL else f"goes to {name} from the next sync on"
    click.echo(printable(f"{space} {outcome}. Machines that already have its sessions keep them."))
    if name == LOCAL:
        for former_vault in vaults.find_vaults_that_held(space):
            click.echo(_describe_what_remote_keeps(former_vault))


@vault.command()
@yes_option
@json_option
def purge(yes: bool, as_json: bool) -> None:
    """Erase removed and moved-out data from git's history.

    This rewrites the history and the bundles, on this machine and in every connected vault. What was forgotten,
    redacted or moved out of the default vault is left out. It cannot be undone.
    """
    if should_ask(yes):
        confirm("Rewrite the history here and in every connected vault? That cannot be undone.")
    with progress_line("Syncing") as progress:
        purged = open_app().vaults.purge(progress)
    lines = [f"Purged {', '.join(['this machine', *purged])}."]
    if purged:
        lines.append("Run this on your other machines too. Pantheon cannot reach a host's own backups or trash.")
    print_result({"vaults": purged}, lines, as_json=as_json)


@click.command()
@click.argument("names", nargs=-1, metavar="[VAULT]...")
@json_option
@progress_lines_option
def sync(names: tuple[str, ...], as_json: bool, progress_lines: bool) -> None:
    """Send and receive archived sessions.

    Without VAULT, every connected vault is synced. A vault that fails does not stop the others, but makes the exit
    status 1. The running app syncs by itself.
    """
    with progress_line("Syncing", as_lines=progress_lines) as progress:
        reports = open_app().vaults.sync(names, progress)
    print_result(reports, _describe_syncs(reports), as_json=as_json)
    problems = [report.problem for report in reports if report.problem]
    if problems:
        raise PantheonError("\n".join(problems))


def _confirm_connection(name: str, leaving: list[str], previous_remote: str | None) -> None:
    print_lines(_describe_leaving(name, leaving), err=True)
    if previous_remote:
        confirm(printable(f"{name} is connected to {previous_remote}. Replace that? (--name adds another vault)"))
    else:
        confirm("Connect? (--keep-local NAME keeps a space on this machine)")


def _connect_asking_about_privacy(
    connect_vault: Callable[..., "VaultView"], *, public: bool, private: bool
) -> "VaultView":
    """Connect, and ask the user whether the repository is private if Pantheon cannot tell."""
    from pantheon_desktop.storage.sync.hosting_api import UnknownPrivacyError

    try:
        return connect_vault(public=public, private=private)
    except UnknownPrivacyError as error:
        reason = str(error).partition("\n")[0]  # The next line is advice for when nobody can be asked.
        confirm(f"{printable(reason)} Can only the right people read it?")
        return connect_vault(private=True)


def _describe_connection(view: "VaultView", previous_remote: str | None, *, list_spaces: bool) -> Iterator[str]:
    summary = f"Connected {view.name} to {view.remote}"
    if previous_remote and previous_remote != view.remote:
        summary += f", in the place of {previous_remote}"
    yield printable(summary)
    if list_spaces:
        yield from _describe_leaving(view.name, view.spaces)
    yield "Run `pantheon sync`, or leave it to the running app."


def _describe_leaving(name: str, spaces: list[str]) -> Iterator[str]:
    if spaces:
        yield f"{counted(len(spaces), 'space')} will leave this machine:"
        for space in spaces:
            yield f"  {one_line(space, TITLE_BYTES)}"
    else:
        yield "Nothing of this machine is in the vault yet."
        yield "`pantheon sync` fetches what other machines have sent."
    if name == DEFAULT_VAULT:
        yield "Each new project goes to this vault too, unless you move it."
    elif not spaces:
        yield f"`pantheon vault move SPACE {name}` puts a space there."


def _describe_what_remote_keeps(name: str) -> str:
    if name == DEFAULT_VAULT:
        return "The remote's history keeps the text that was already sent, until you run `pantheon vault purge`."
    # Other people may share any other vault, so neither a sync nor a purge takes a moved space out of it.
    return f"The vault {name} keeps the text that was already sent to it, even after a purge."


def _describe_vaults(views: "list[VaultView]") -> Iterator[str]:
    for view in views:
        yield printable(f"{click.style(view.name, bold=True)}  {_describe_remote(view)}")
        yield printable(f"  Spaces: {', '.join(view.spaces) or 'none'}")
        last_sync = view.last
        if view.remote:
            yield (
                f"  Last synced {local_time(last_sync.synced)}"
                if last_sync and last_sync.synced
                else "  Not synced yet"
            )
        if last_sync:
            problem_lines = (last_sync.problem or "").splitlines()
            for line in [*problem_lines, *last_sync.notices]:
                yield f"  {printable(line)}"


def _describe_remote(view: "VaultView") -> str:
    if view.remote:
        return view.remote
    return "on this machine only" if view.name == LOCAL else "not connected"


def _describe_syncs(reports: "list[SyncReport]") -> Iterator[str]:
    for report in reports:
        counts = {"received": report.received, "sent": report.sent, "removed": report.removed}
        changes = [f"{verb} {counted(count, 'file')}" for verb, count in counts.items() if count]
        if changes:
            yield f"{report.vault}: {', '.join(changes)}."
        elif not report.problem:
            yield f"{report.vault}: up to date."
        if report.waiting:
            yield f"  Waiting for {counted(report.waiting, 'file')} to finish arriving."
        for notice in report.notices:
            yield f"  {printable(notice)}"


COMMANDS = [vault, sync]
