"""The commands that tie this installation to the system, and untie it."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pantheon_desktop.cli import output
from pantheon_desktop.cli.options import json_option, open_app
from pantheon_desktop.cli.prompts import confirm, may_ask, yes_option
from pantheon_desktop.core import executable
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations

if TYPE_CHECKING:
    from pantheon_desktop.app.install.uninstall import Uninstalled


@click.command()
@click.argument("state", type=click.Choice(["on", "off", "status"]), default="status")
@json_option
def autostart(state: str, as_json: bool) -> None:
    """Start Pantheon at login, or say whether it does."""
    app = open_app()
    if state != "status":
        app.set_autostart(state == "on")
    is_on = app.autostart()
    text = "Pantheon starts at login." if is_on else "Pantheon does not start at login. `autostart on` changes that."
    output.emit({"enabled": is_on}, as_json, lambda _: [text])


@click.command("add-to-path", hidden=not executable.is_frozen())
def add_to_path() -> None:
    """Make `pantheon` a command in your terminals."""
    from pantheon_desktop.app.install import add_to_path as search_path
    from pantheon_desktop.app.install import install_records

    if not executable.is_frozen():
        raise PantheonError("This is for the packaged app.\nIn a clone, run `pipx install .` or `uv tool install .`.")
    executable.require_a_lasting_place()
    (locations := Locations.find()).create()
    install_records.leave(locations)
    folder = search_path.add(locations)
    if sys.platform == "win32" or folder in map(Path, os.get_exec_path()):
        click.echo("`pantheon` is a command in new terminals.")
    else:
        click.echo(f"`pantheon` is in {folder}. Add that folder to the PATH in your shell's profile.")


@click.command("quit")
def quit_() -> None:
    """Have the running app commit the newest turns and exit."""
    from pantheon_desktop.app.desktop.single_instance import SingleInstance

    if not SingleInstance(Locations.find().run).ask_to_quit():
        raise PantheonError("Pantheon is not running.")
    click.echo("Pantheon has quit.")


@click.command()
@yes_option
@click.option("--keep-running", is_flag=True, hidden=True, help="The app is asking, and quits by itself.")
@json_option
def uninstall(yes: bool, keep_running: bool, as_json: bool) -> int:
    """Quit, disconnect the clients and remove the login entry, so that this copy can be deleted.

    The vault and the settings stay, and so does whatever points at another copy of Pantheon.
    """
    from pantheon_desktop.app.install import uninstall as uninstalling

    if may_ask(yes):
        confirm("Quit Pantheon, disconnect its clients and remove its login entry? The vault stays.")
    report = uninstalling.uninstall(Locations.find(), keep_running=keep_running)
    output.emit(report, as_json, _uninstalled)
    for line in report.failed:
        click.echo(line, err=True)
    return 1 if report.failed else 0


@click.command(hidden=True)
def upgraded() -> None:
    """What a package runs once it has replaced the files."""
    from pantheon_desktop.app.install import uninstall as uninstalling

    uninstalling.restart_running_apps(Locations.find())


def _uninstalled(report: "Uninstalled") -> Iterator[str]:
    yield from report.done
    if not report.failed:
        yield "Nothing depends on this copy of Pantheon now."
    yield from (f"Your vault stays in {vault}" for vault in report.vaults)


COMMANDS = [autostart, add_to_path, quit_, uninstall, upgraded]
