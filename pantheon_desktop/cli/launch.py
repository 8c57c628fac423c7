"""The running app: a watcher and an MCP server, with a tray or without one."""

import contextlib
import signal
import threading
from collections.abc import Iterator

import click

from pantheon_desktop.app.daemon.log import start_logging
from pantheon_desktop.app.desktop.display import why_no_tray
from pantheon_desktop.app.desktop.single_instance import SingleInstance
from pantheon_desktop.app.install import install_records
from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.capture.report import Status
from pantheon_desktop.cli.options import copies_notice
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.server.http import HttpServer
from pantheon_desktop.server.remote import RemoteServer
from pantheon_desktop.storage.vault.git import require_git


def launch(*, tray: bool) -> None:
    require_git()
    app, locations = Pantheon(), Locations.find()
    install_records.leave(locations)
    instance = SingleInstance(locations.run)
    if not instance.claim():
        click.echo(f"Pantheon is already running. {instance.knock()}")
        return
    start_logging(locations.log)
    reason = why_no_tray() if tray else "It was started with `pantheon serve`."
    if tray and reason:
        click.echo(reason, err=True)
    if not reason:
        # Before the server's thread starts: PySide hooks imports, which breaks a half-imported pydantic.
        from pantheon_desktop.ui.application import run
    with contextlib.closing(app), _serving(app, locations, required=not tray) as url, _sharing(app, required=not tray):
        if reason:
            instance.on_knock = lambda: f"It has no tray. {reason}"
            _watch(app, url)
        else:
            run(app, instance)


@contextlib.contextmanager
def _serving(app: Pantheon, locations: Locations, *, required: bool) -> Iterator[str]:
    try:
        server = HttpServer(app, app.settings().port, locations.run)
    except PantheonError as error:
        if required:
            raise
        click.echo(f"{error}\nMCP is served on a free port for now.", err=True)  # Better than no tray at all.
        server = HttpServer(app, 0, locations.run)
    try:
        yield server.address.url
    finally:
        server.stop()


@contextlib.contextmanager
def _sharing(app: Pantheon, *, required: bool) -> Iterator[None]:
    server = None
    try:
        if (team := app.settings().team).listen:
            server = RemoteServer(app, team, lambda news: click.echo(news, err=True))
    except PantheonError as error:
        if required:
            raise
        click.echo(f"{error}\nOther machines are not served for now.", err=True)
    try:
        yield
    finally:
        if server:
            server.stop()


def _watch(app: Pantheon, url: str) -> None:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    click.echo(f"Archiving, and serving MCP at {url}, until you press Ctrl+C.", err=True)
    with contextlib.suppress(PantheonError):  # The watcher reports a mistake in the settings.
        for line in copies_notice(app):
            click.echo(line, err=True)
    said = ""

    def report(status: Status) -> None:
        nonlocal said
        percent = status.percent
        unsynced = next((last.problem for last in status.syncs.values() if last and last.problem), None)
        line = status.problem or unsynced or ("Up to date." if percent is None else f"Archiving {percent // 10 * 10}%")
        if line != said:
            click.echo(said := line, err=True)

    watcher = app.watch(report)
    watcher.start()
    while not stop.wait(1):  # On Windows, a wait with no end cannot be interrupted.
        pass
    watcher.stop()
