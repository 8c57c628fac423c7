"""Fixtures that reach the MCP tools: in this process through the SDK's client, or over a real process's pipes."""

import asyncio
import json
import subprocess
from datetime import UTC, datetime

import mcp
import pytest
from mcp.types import Implementation
from support import PANTHEON, eventually

from pantheon_desktop.app.demo.transcripts import ClaudeTranscript
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.server import address
from pantheon_desktop.server.factory import build_server


class StdioClient:
    """Speaks to `pantheon mcp` line by line, as an agent's client does."""

    def __init__(self, process, program):
        self.process = process
        self._id = 0
        client = {"name": program, "version": "1"}
        self.hello = self.request("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        self.send(method="notifications/initialized")

    def send(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def request(self, method, **params):
        self._id += 1
        self.send(id=self._id, method=method, params=params)
        reply = json.loads(self.process.stdout.readline())
        assert reply["id"] == self._id
        return reply["result"]

    def call(self, tool, **arguments):
        result = self.request("tools/call", name=tool, arguments=arguments)
        assert not result.get("isError"), result
        return result["content"][0]["text"]


@pytest.fixture
def stdio(stack):
    """Return a function that starts `pantheon mcp` and shakes hands with it."""

    def start(program="some-agent", **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        process = stack.enter_context(subprocess.Popen([*PANTHEON, "mcp"], **pipes, **options))
        return StdioClient(process, program)

    return start


@pytest.fixture
def serve(stack):
    """Return a function that starts `pantheon serve`, and returns its process with its `address`."""

    def start():
        process = stack.enter_context(subprocess.Popen([*PANTHEON, "serve"], stderr=subprocess.DEVNULL))
        stack.callback(process.terminate)

        def own_address():
            published = address.running_address(Locations.find().run)
            return published if published and published.pid == process.pid else None

        process.address = eventually(own_address)
        return process

    return start


@pytest.fixture
def project(home):
    (home / "shop").mkdir()
    return home / "shop"


@pytest.fixture
def live(home, project):
    """Return a function that starts a transcript in the project, dated now."""
    return lambda client=ClaudeTranscript, name="": client(home, str(project), name, datetime.now(UTC))


@pytest.fixture
def connect(app, project):
    """Return a function that runs an action with the SDK's client, against a server in this process."""

    def use(action, program="some-agent"):
        async def session():
            server = build_server(app, cwd=str(project))
            async with mcp.Client(server, client_info=Implementation(name=program, version="1")) as client:
                return await action(client)

        return asyncio.run(session())

    return use


@pytest.fixture
def call(connect):
    """Return a function that calls a tool, checks whether it `fails`, and returns the reply's text."""

    def call(tool, program="some-agent", meta=None, fails=False, **arguments):
        result = connect(lambda client: client.call_tool(tool, arguments, meta=meta), program)
        [content] = result.content
        assert result.is_error == fails, content.text
        assert len(content.text.encode()) < 16_000
        return content.text

    return call
