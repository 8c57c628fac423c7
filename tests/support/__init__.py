"""Helpers that many tests share."""

import importlib
import os
import subprocess
import sys
import time

import pytest

PANTHEON = [sys.executable, "-m", "pantheon_desktop"]
MAY_CHANGE_THE_SYSTEM = bool(os.environ.get("PANTHEON_TEST_SYSTEM"))
"""Set on a throw-away machine, whose registry, keyring, clipboard and packages the tests may change."""
uses_the_registry = pytest.mark.skipif(
    sys.platform == "win32" and not MAY_CHANGE_THE_SYSTEM, reason="it would change the real registry"
)

try:
    HAS_QT = bool(importlib.import_module("PySide6.QtWidgets"))
except ImportError:  # A server has none of the system libraries that it needs.
    HAS_QT = False


def texts(app, session, kind, *, abandoned=False):
    """Scan, and return what the session's turns of one kind say."""
    app.scan()
    turns = app.show(getattr(session, "id", session)).turns
    return [turn.text for turn in turns if turn.kind == kind and turn.abandoned == abandoned]


def view(app, session):
    app.scan()
    return app.show(session.id).session


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def stored(app):
    """Every byte of Pantheon's own files, apart from its settings and the copies, which are not masked."""
    folder = app.paths()["vault"][0].parent
    files = (path for path in folder.rglob("*") if path.is_file() and path.parent.name != "originals")
    return b"".join(path.read_bytes() for path in files if path.suffix != ".toml")


def run(*arguments, **options):
    command = [*PANTHEON, *arguments]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", **options)


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@localhost"]
    command = ["git", *identity, "-C", str(folder), *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout.strip()


def repository(folder, remote=None):
    folder.mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "Start")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def eventually(condition, seconds=30):
    """Wait for something that another thread or process does. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def needs(available, what):
    """Skip on a machine that lacks something, but never in CI, which installs it."""
    if not available:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def section(text, heading):
    """What a handoff has under the heading that starts so."""
    return next((part.partition("\n")[2] for part in text.split("\n## ")[1:] if part.startswith(heading)), "")


def talk(session, *messages):
    """Prompts and replies in turn."""
    for number, message in enumerate(messages):
        (session.reply if number % 2 else session.prompt)(message)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
