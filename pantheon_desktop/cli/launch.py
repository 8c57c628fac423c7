"""`pantheon` with no command: the tray, or where there can be none, the watcher alone."""

import signal
import threading

import click

from pantheon_desktop.capture.report import Status
from pantheon_desktop.desktop.display import why_no_tray
from pantheon_desktop.desktop.instance import Instance
from pantheon_desktop.desktop.log import start_logging
from pantheon_desktop.facade import Pantheon
from pantheon_desktop.locations import Locations
from pantheon_desktop.vault.history import require_git


def launch() -> None:
    require_git()
    app, locations = Pantheon(), Locations.find()
    instance = Instance(locations.run)
    if not instance.claim():
        click.echo(f"Pantheon is already running. {instance.knock()}")
        return
    start_logging(locations.log)
    if reason := why_no_tray():
        instance.on_knock = lambda: f"It has no tray. {reason}"
        _watch(app, reason)
    else:
        from pantheon_desktop.ui.application import run

        run(app, instance)


def _watch(app: Pantheon, reason: str) -> None:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    click.echo(reason, err=True)
    click.echo("Archiving without the tray until you press Ctrl+C. `pantheon handoff --print` hands off.", err=True)
    said = ""

    def report(status: Status) -> None:
        nonlocal said
        percent = status.percent
        line = status.problem or ("Up to date." if percent is None else f"Archiving {percent // 10 * 10}%")
        if line != said:
            click.echo(said := line, err=True)

    watcher = app.watch(report)
    watcher.start()
    while not stop.wait(1):  # On Windows, a wait with no end cannot be interrupted.
        pass
    watcher.stop()
