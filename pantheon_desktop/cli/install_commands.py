"""The commands that tie this copy of Pantheon to the system, and untie it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from pantheon_desktop.cli.options import json_option, open_app
from pantheon_desktop.cli.output import print_lines, print_result
from pantheon_desktop.cli.prompts import confirm, should_ask, yes_option
from pantheon_desktop.core import executable
from pantheon_desktop.core.locations import Locations

if TYPE_CHECKING:
    from pantheon_desktop.app.install.uninstall import UninstallReport


@click.command()
@click.argument("state", type=click.Choice(["on", "off", "status"]), default="status")
@json_option
def autostart(state: str, as_json: bool) -> None:
    """Start Pantheon at login, or stop doing so.

    With status, or with no argument, say whether Pantheon starts at login.
    """
    app = open_app()
    if state != "status":
        app.set_autostart(state == "on")
    is_on = app.autostart()
    if is_on:
        message = "Pantheon starts at login."
    else:
        message = "Pantheon does not start at login. `pantheon autostart on` changes that."
    print_result({"enabled": is_on}, [message], as_json=as_json)


@click.command("add-to-path", hidden=not executable.is_frozen())
def add_to_path() -> None:
    """Make `pantheon` a command in your terminals.

    This is for the packaged app. An installation by pipx or uv is on the PATH already.
    """
    folder = open_app().add_to_path()
    if folder.is_on_path:
        click.echo("`pantheon` is a command in new terminals.")
    else:
        click.echo(f"`pantheon` is in {folder.path}. Add that folder to the PATH in your shell's profile.")


@click.command()
@yes_option
@click.option("--keep-running", is_flag=True, hidden=True, help="Do not quit the app, which asked and quits by itself.")
@json_option
def uninstall(yes: bool, keep_running: bool, as_json: bool) -> int:
    """Prepare this copy of Pantheon to be deleted.

    It quits the app, disconnects the clients and removes the login entry. The vault and the settings stay, and so does
    whatever points at another copy of Pantheon.
    """
    # This does not open the facade, which would create Pantheon's folders for a user who never had them.
    from pantheon_desktop.app.install import uninstall as uninstaller

    if should_ask(yes):
        confirm("Quit Pantheon, disconnect its clients and remove its login entry? The vault stays.")
    report = uninstaller.uninstall(Locations.find(), keep_running=keep_running)
    print_result(report, _describe_uninstall(report), as_json=as_json)
    print_lines(report.failed, err=True)
    return 1 if report.failed else 0


@click.command(hidden=True)
def upgraded() -> None:
    """Restart the running app. A system package runs this after it has replaced Pantheon's files."""
    from pantheon_desktop.app.install.uninstall import restart_running_apps

    restart_running_apps(Locations.find())


def _describe_uninstall(report: "UninstallReport") -> Iterator[str]:
    yield from report.done
    if not report.failed:
        yield "Nothing depends on this copy of Pantheon now."
    for vault in report.vaults:
        yield f"Your vault stays in {vault}"


COMMANDS = [autostart, add_to_path, uninstall, upgraded]
