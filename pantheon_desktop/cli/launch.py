"""Starts the running app: a watcher and the MCP servers, with a tray or without one."""

import contextlib
from collections.abc import Iterator

import click

from pantheon_desktop.app.daemon.log import start_logging
from pantheon_desktop.app.desktop.display import find_display_problem
from pantheon_desktop.app.desktop.single_instance import SingleInstance
from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.capture.report import WatcherStatus
from pantheon_desktop.cli.signals import stop_on_signal
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.server.http import ANY_PORT, HttpServer
from pantheon_desktop.server.remote import RemoteServer

_STOP_CHECK_SECONDS = 1
"""On Windows, Ctrl+C cannot interrupt a wait that has no time limit."""
_PERCENT_STEP = 10


def launch(*, with_tray: bool) -> None:
    """Run the app until it is told to quit. If it is running already, ask that process to show itself instead.

    `pantheon serve` exists to serve, so it fails if it cannot. The tray carries on with whatever it can serve.
    """
    app = Pantheon()
    app.prepare_to_run()
    instance = SingleInstance(app.locations.run)
    if not instance.claim():
        click.echo(f"Pantheon is already running. {instance.announce_second_launch()}")
        return
    start_logging(app.locations.log)

    if not with_tray:
        _run_without_tray(app, instance, "It was started with `pantheon serve`.", must_serve=True)
    elif reason := find_display_problem():
        _report(reason)
        _run_without_tray(app, instance, reason, must_serve=False)
    else:
        _run_with_tray(app, instance)


def _run_with_tray(app: Pantheon, instance: SingleInstance) -> None:
    # Import Qt before the servers' threads start: PySide hooks imports, which breaks a half-imported pydantic.
    from pantheon_desktop.ui.application import run_tray

    with _serving(app, must_serve=False):
        run_tray(app, instance)


def _run_without_tray(app: Pantheon, instance: SingleInstance, reason: str, *, must_serve: bool) -> None:
    """Archive and serve until a signal arrives. A second launch is told the `reason` for having no tray."""
    with _serving(app, must_serve=must_serve) as url:
        instance.on_second_launch = lambda: f"It has no tray. {reason}"
        stop = stop_on_signal()
        _report(f"Archiving, and serving MCP at {url}, until you press Ctrl+C.")
        with contextlib.suppress(PantheonError):  # The watcher reports a mistake in the settings.
            if notice := app.copies_notice():
                _report(notice)

        watcher = app.watch(_StatusPrinter().print_change)
        watcher.start()
        while not stop.is_set():
            stop.wait(_STOP_CHECK_SECONDS)
        watcher.stop()


@contextlib.contextmanager
def _serving(app: Pantheon, *, must_serve: bool) -> Iterator[str]:
    """Serve this machine and any paired callers, and give the local server's URL. The app is closed afterwards."""
    with contextlib.ExitStack() as stack:
        stack.callback(app.close)
        local_server = _start_local_server(app, must_serve=must_serve)
        stack.callback(local_server.stop)
        if remote_server := _start_remote_server(app, must_serve=must_serve):
            stack.callback(remote_server.stop)
        yield local_server.address.url


def _start_local_server(app: Pantheon, *, must_serve: bool) -> HttpServer:
    try:
        return HttpServer(app, app.settings().mcp.port, app.locations.run)
    except PantheonError as error:
        if must_serve:
            raise
        _report(f"{error}\nMCP is served on a free port for now.")
        return HttpServer(app, ANY_PORT, app.locations.run)


def _start_remote_server(app: Pantheon, *, must_serve: bool) -> RemoteServer | None:
    """Start the server for paired callers, if the settings give it an address."""
    try:
        team = app.settings().team
        return RemoteServer(app, team, _report) if team.listen else None
    except PantheonError as error:
        if must_serve:
            raise
        _report(f"{error}\nOther machines are not served for now.")
        return None


class _StatusPrinter:
    """Prints the watcher's status as one line, whenever that line changes."""

    def __init__(self) -> None:
        self._last_line = ""

    def print_change(self, status: WatcherStatus) -> None:
        line = _describe_status(status)
        if line != self._last_line:
            self._last_line = line
            _report(line)


def _describe_status(status: WatcherStatus) -> str:
    if status.problem:
        return status.problem
    for last_sync in status.syncs.values():
        if last_sync and last_sync.problem:
            return last_sync.problem
    if status.percent is None:
        return "Up to date."
    return f"Archiving {status.percent - status.percent % _PERCENT_STEP}%"


def _report(line: str) -> None:
    click.echo(line, err=True)
