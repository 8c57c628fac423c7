import contextlib
import subprocess

import httpx2
import pytest
from services import free_port, is_listening
from support import PANTHEON, eventually


class Remote:
    """A paired agent."""

    def __init__(self, port, token):
        headers = {"Accept": "application/json, text/event-stream"} | {"Authorization": f"Bearer {token}"}
        self.web = httpx2.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60)

    def post(self, method, **params):
        return self.web.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params})

    def attempt(self, tool, **arguments):
        result = self.post("tools/call", name=tool, arguments=arguments).raise_for_status().json()["result"]
        assert "Error executing" not in (text := result["content"][0]["text"]) or ": " in text, (
            "an unexpected exception"
        )
        return not result.get("isError"), text

    def call(self, tool, **arguments):
        worked, text = self.attempt(tool, **arguments)
        assert worked, text
        return text

    def refused(self, tool, **arguments):
        worked, text = self.attempt(tool, **arguments)
        assert not worked, text
        return text


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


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
