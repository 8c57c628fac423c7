"""Undoes all that depends on this installation, so that its files can be deleted. The vault and the settings stay."""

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
class UninstallReport:
    """A report of what uninstalling did, and what it could not do."""

    done: list[str] = field(default_factory=list)
    """A sentence for each step that changed something."""
    failed: list[str] = field(default_factory=list)
    """A line for each step that failed, with the reason."""
    vaults: list[str] = field(default_factory=list)
    """The folders of the vaults, which stay."""


def uninstall(locations: Locations, *, keep_running: bool = False) -> UninstallReport:
    """Quit the app, disconnect the clients, and remove the login entry and the command, in each recorded environment.

    A step that fails is reported, and the others still run. Nothing is created for a user who never ran Pantheon.
    With `keep_running`, the app is not asked to quit.
    """
    report = UninstallReport()
    portable_links = set()
    for environment in install_records.known_environments(locations):
        with install_records.use_environment(environment) as recorded_locations:
            _uninstall_from(recorded_locations, report, keep_running=keep_running)
            if _owns_portable_link(recorded_locations):
                portable_links.add(recorded_locations.portable_link)

    if not report.failed:  # After a failure, the next attempt needs the records and the links.
        install_records.delete_records(locations)
        for link in portable_links:
            link.unlink(missing_ok=True)
    return report


def uninstall_in_child_process(locations: Locations) -> None:
    """Uninstall on behalf of the running app, which should quit afterwards. Raises PantheonError if a step fails.

    A child process does the work, because uninstalling changes environment variables that the app's threads read.
    """
    result = processes.run([*executable.command(locations), "uninstall", "--yes", "--keep-running"])
    if result.returncode:
        raise PantheonError(result.stderr.decode(errors="replace").strip())


def restart_running_apps(locations: Locations) -> None:
    """Ask each running app of this installation to restart, after an upgrade has replaced its files."""
    for environment in install_records.known_environments(locations):
        with install_records.use_environment(environment) as recorded_locations:
            instance = SingleInstance(recorded_locations.run)
            if instance.is_this_installation():
                instance.ask_to_restart()


def _uninstall_from(locations: Locations, report: UninstallReport, *, keep_running: bool) -> None:
    """Run every step in the present environment, and add the outcomes to `report`."""
    with _reporting_failure("The app", report):
        instance = SingleInstance(locations.run)
        if not keep_running and instance.is_this_installation() and instance.ask_to_quit():
            report.done.append("Quit the app.")

    connections = Connections(locations)
    for client in CLIENTS.values():
        with _reporting_failure(client.label, report):
            if connections.disconnect_this_installation(client.name).files:
                report.done.append(f"Disconnected {client.label}.")

    with _reporting_failure("The login entry", report):
        if autostart.remove_own_entry(locations):
            report.done.append("Removed the login entry.")

    with _reporting_failure("The PATH", report):
        if add_to_path.remove_command(locations):
            report.done.append("Took the command off the PATH.")

    if locations.vault.is_dir() and str(locations.vault) not in report.vaults:
        report.vaults.append(str(locations.vault))


@contextlib.contextmanager
def _reporting_failure(subject: str, report: UninstallReport) -> Iterator[None]:
    """Add an error in the `with` block to the report, once, instead of raising it."""
    try:
        yield
    except (PantheonError, OSError) as error:
        line = f"{subject}: {str(error).splitlines()[0]}"
        if line not in report.failed:
            report.failed.append(line)


def _owns_portable_link(locations: Locations) -> bool:
    """Return whether this is a portable copy whose link no other copy has taken over."""
    return str(locations.portable_link / executable.CONSOLE_PROGRAM) in executable.own_programs(locations)
