"""Undoes all that depends on this installation, so that its files can go. The archive and the settings stay."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from pantheon_desktop.app.connections.service import Connections
from pantheon_desktop.app.desktop.single_instance import SingleInstance
from pantheon_desktop.app.install import add_to_path, autostart, install_records
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core import executable, processes
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations


@dataclass
class Uninstalled:
    done: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    vaults: list[str] = field(default_factory=list)
    """Those that stay."""


def uninstall(locations: Locations, *, keep_running: bool = False) -> Uninstalled:
    """One failure stops nothing else. It creates nothing for a user who never ran Pantheon."""
    report = Uninstalled()
    portable_links = set()
    for surroundings in install_records.surroundings(locations):
        with install_records.entered(surroundings) as there:
            _undo(there, report, keep_running)
            if str(there.portable / executable.CONSOLE_PROGRAM) in executable.own_programs(there):
                portable_links.add(there.portable)
    if not report.failed:  # Otherwise the next try needs them.
        install_records.erase(locations)
        for link in portable_links:
            link.unlink(missing_ok=True)
    return report


def uninstall_from_the_app(locations: Locations) -> None:
    """In another process, as it changes the environment. The caller quits afterwards."""
    result = processes.run([*executable.command(locations), "uninstall", "--yes", "--keep-running"])
    if result.returncode:
        raise PantheonError(result.stderr.decode(errors="replace").strip())


def restart_running_apps(locations: Locations) -> None:
    """After an upgrade has replaced the files under them."""
    for surroundings in install_records.surroundings(locations):
        with install_records.entered(surroundings) as there:
            if (instance := SingleInstance(there.run)).is_of_this_installation():
                instance.ask_to_restart()


def _undo(locations: Locations, report: Uninstalled, keep_running: bool) -> None:
    @contextlib.contextmanager
    def noting_failure(what: str) -> Iterator[None]:
        try:
            yield
        except (PantheonError, OSError) as error:
            if (line := f"{what}: {str(error).splitlines()[0]}") not in report.failed:
                report.failed.append(line)

    with noting_failure("The app"):
        instance = SingleInstance(locations.run)
        if not keep_running and instance.is_of_this_installation() and instance.ask_to_quit():
            report.done.append("Quit the app.")
    for client in CLIENTS.values():
        with noting_failure(client.label):
            if Connections(locations).withdraw(client.name).files:
                report.done.append(f"Disconnected {client.label}.")
    with noting_failure("The login entry"):
        if autostart.withdraw(locations):
            report.done.append("Removed the login entry.")
    with noting_failure("The PATH"):
        if add_to_path.remove(locations):
            report.done.append("Took the command off the PATH.")
    if locations.vault.is_dir() and str(locations.vault) not in report.vaults:
        report.vaults.append(str(locations.vault))
