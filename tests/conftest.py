import contextlib
import os
import threading

import pytest
from hypothesis import HealthCheck, settings
from support import HAS_QT
from support.mock_model import MockModel

from pantheon_desktop import Pantheon
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript, CodexTranscript, PiTranscript

pytest_plugins = ["support.screens", "support.services", "support.remotes", *["pytestqt.plugin"] * HAS_QT]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# Everything else goes: the clients' folder variables, XDG folders, git's settings, the display and the session bus.
KEPT = {"PATH", "PATHEXT", "SYSTEMROOT", "COMSPEC", "TEMP", "TMP", "TMPDIR", "PYTEST_CURRENT_TEST", "CI"}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A throw-away home folder and a cleared environment, for every test."""
    folder = tmp_path / "home"
    folder.mkdir()
    for name in os.environ.keys() - KEPT:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.setenv("PANTHEON_HOME", str(tmp_path / "pantheon"))
    monkeypatch.setenv("LANG", "C.UTF-8")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def app():
    return Pantheon()


@pytest.fixture
def vault(app):
    return app.paths()["vault"][0]


@pytest.fixture
def configure(app):
    return lambda text: app.paths()["settings"][0].write_text(text, encoding="utf-8")


@pytest.fixture
def claude(home):
    return ClaudeTranscript(home)


@pytest.fixture
def codex(home):
    return CodexTranscript(home)


@pytest.fixture
def pi(home):
    return PiTranscript(home)


@pytest.fixture(params=[ClaudeTranscript, CodexTranscript, PiTranscript])
def session(request, home):
    """A live session in each client in turn."""
    return request.param(home)


@pytest.fixture
def model(tmp_path):
    with MockModel(0, tmp_path / "requests.jsonl") as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack
