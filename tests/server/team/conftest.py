"""Fixtures that run `pantheon serve` for paired callers."""

import subprocess

import pytest
from support import PANTHEON, eventually
from support.paired import Remote
from support.services import free_port, is_listening


@pytest.fixture
def spawn(stack, tmp_path):
    """Return a function that starts a process, whose `log()` is its standard error so far."""

    def start(*command):
        log = tmp_path / f"{len(list(tmp_path.glob('*.log')))}.log"
        process = stack.enter_context(subprocess.Popen(command, stderr=stack.enter_context(log.open("wb"))))
        stack.callback(process.kill)
        process.log = log.read_text
        return process

    return start


@pytest.fixture
def port(monkeypatch):
    number = free_port()
    monkeypatch.setenv("PANTHEON_TEAM_LISTEN", f"127.0.0.1:{number}")
    return number


@pytest.fixture
def pair(port, app, stack, spawn):
    """Return a function that pairs an agent. The first pairing also starts `pantheon serve`."""
    servers = []

    def pair(name, *spaces, **rights):
        remote = Remote(port, app.tokens.pair(name, spaces, create=True, **rights))
        stack.enter_context(remote.web)
        if not servers:
            servers.append(spawn(*PANTHEON, "serve"))
        eventually(lambda: is_listening(port))
        return remote

    return pair
