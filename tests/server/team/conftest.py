import subprocess

import pytest
from support import PANTHEON, eventually
from support.paired import Remote
from support.services import free_port, is_listening


@pytest.fixture
def spawn(stack, tmp_path):
    """A process, whose `said()` is its standard error so far."""

    def start(*command):
        log = tmp_path / f"{len(list(tmp_path.glob('*.log')))}.log"
        process = stack.enter_context(subprocess.Popen(command, stderr=stack.enter_context(log.open("wb"))))
        stack.callback(process.kill)
        process.said = log.read_text
        return process

    return start


@pytest.fixture
def port(monkeypatch):
    monkeypatch.setenv("PANTHEON_TEAM_LISTEN", f"127.0.0.1:{(number := free_port())}")
    return number


@pytest.fixture
def pair(port, app, stack, spawn):
    """The first pairing also starts `pantheon serve`."""
    servers = []

    def pair(name, *spaces, **rights):
        remote = Remote(port, app.tokens.pair(name, spaces, create=True, **rights))
        stack.enter_context(remote.web)
        servers[:] = servers or [spawn(*PANTHEON, "serve")]
        eventually(lambda: is_listening(port))
        return remote

    return pair
