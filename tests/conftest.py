import os

import pytest
from hypothesis import HealthCheck, settings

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
