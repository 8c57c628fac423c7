import shutil
from dataclasses import replace

import pytest
from support import eventually, git
from watchdog.observers.api import BaseObserver

from pantheon_desktop.app.daemon.watcher import Pace
from pantheon_desktop.app.demo.transcripts import CodexTranscript, PiTranscript

# Only an event can explain a turn's arrival, unless a test shortens one of the hour-long timers.
QUICK = Pace(gather=0.01, tick=0.05, poll=3600, rescan=3600, idle=3600)


@pytest.fixture
def watch(app):
    started = []

    def start(**pace):
        statuses = []
        watcher = app.watch(statuses.append)
        watcher.pace = replace(QUICK, **pace)
        watcher.statuses = statuses
        watcher.start()
        started.append(watcher)
        eventually(lambda: statuses)
        return watcher

    yield start
    for watcher in started:
        watcher.stop()


def arrives(app, text):
    return eventually(lambda: app.search(text).hits)


def test_a_turn_is_searchable_at_once_and_is_committed_on_exit(app, session, watch, vault):
    watcher = watch()
    session.prompt("Fresh turn")
    assert arrives(app, "Fresh turn")
    assert list(vault.glob("sessions/*/*/*")) == []
    watcher.stop()
    assert git(vault, "grep", "-c", "Fresh turn", "HEAD")
    assert list(vault.glob("journal/*")) == []


def test_a_quiet_session_is_sealed_and_committed(app, claude, watch, vault):
    watch(idle=0.2)
    claude.prompt("Then silence")
    assert eventually(lambda: "sessions/" in git(vault, "log", "--name-only"))


def test_a_client_installed_later_is_noticed_even_if_installed_twice(app, home, watch):
    watch()
    for attempt in ("first", "second"):
        session = CodexTranscript(home, name=attempt)
        for text in (f"{attempt} start", f"{attempt} live"):
            session.prompt(text)
            assert arrives(app, text)
        shutil.rmtree(home / ".codex")


def test_it_polls_when_the_system_has_no_watches_left(app, claude, watch, monkeypatch):
    def refuse(*_, **__):
        raise OSError(28, "inotify watch limit reached")

    monkeypatch.setattr(BaseObserver, "schedule", refuse)
    watch(poll=0.1)
    claude.prompt("Found by polling")
    assert arrives(app, "Found by polling")


def test_nothing_is_read_while_paused(app, claude, watch):
    watcher = watch()
    watcher.pause(True)
    eventually(lambda: watcher.statuses[-1].paused)
    claude.prompt("While paused")
    watcher.commit_soon()
    # The watcher has heard of the turn, and has begun another round.
    eventually(lambda: watcher._changed_files and not watcher._is_commit_requested)
    assert app.search("While paused").hits == []
    watcher.pause(False)
    assert arrives(app, "While paused")


def test_a_mistake_in_the_settings_stops_capture_until_it_is_fixed(app, claude, watch, configure):
    watcher = watch()
    configure("[capture]\nexclude = shop")
    assert "line 2" in eventually(lambda: watcher.statuses[-1].problem)
    claude.prompt("Waited")
    configure("")
    assert arrives(app, "Waited")
    eventually(lambda: watcher.statuses[-1].problem is None)


def test_a_backlog_is_archived_by_another_process(app, home, watch):
    session = PiTranscript(home)
    session.prompt("From the backlog")
    session.write(type="message", message="misshapen")
    watcher = watch(backlog_bytes=0)
    assert watcher.statuses[0].percent == 0
    assert eventually(lambda: watcher.statuses[-1].skipped_files) == 1
    assert app.search("From the backlog").hits
