"""Real processes, over standard input and output and over HTTP."""

import asyncio
import http.client
import json
import os
import socket
import stat
import sys

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client
from support import PANTHEON, eventually, git, run

from pantheon_desktop.app.demo.transcripts import PiTranscript
from pantheon_desktop.core.locations import Locations


@pytest.mark.parametrize("mode", ["auto", "legacy"])
@pytest.mark.parametrize("way", ["http", "relayed", "alone"])
def test_the_sdks_client_works_every_way(app, claude, serve, way, mode):
    claude.prompt("The lighthouse is blue 注文")
    app.scan()
    if way != "alone":
        serve()

    async def ask(transport):
        async with mcp.Client(transport, mode=mode) as client:
            assert len((await client.list_prompts()).prompts) == 4
            return (await client.call_tool("pantheon_retrieve", {"query": "lighthouse"})).content[0].text

    async def over_http():
        entry = json.loads(run("mcp", "--http").stdout)
        async with httpx2.AsyncClient(headers=entry["headers"], timeout=60) as web:
            return await ask(streamable_http_client(entry["url"], http_client=web))

    command = mcp.StdioServerParameters(command=sys.executable, args=[*PANTHEON[1:], "mcp"], env=dict(os.environ))
    assert "The lighthouse is blue 注文" in asyncio.run(over_http() if way == "http" else ask(command))


def test_http_needs_the_token_and_refuses_other_origins_and_hosts(serve):
    address = serve().address
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}

    def status(**headers):
        usual = {"authorization": f"Bearer {address.token}", "accept": "application/json, text/event-stream"}
        connection = http.client.HTTPConnection("127.0.0.1", address.port)
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
        connection.request("POST", "/mcp", body, usual | {"content-type": "application/json"} | headers)
        answer = connection.getresponse().status
        connection.close()
        return answer

    assert [status(), status(authorization=""), status(authorization="Bearer wrong")] == [200, 401, 401]
    assert [status(origin="http://example.com"), status(host="example.com")] == [403, 421]
    if sys.platform != "win32":
        assert stat.S_IMODE((Locations.find().run / "mcp.json").stat().st_mode) == 0o600


def test_the_relay_imports_no_sdk_and_passes_on_the_callers_folder(app, serve, stdio, home, tmp_path):
    for name in ("größe", "other"):
        (home / name).mkdir()
        PiTranscript(home, str(home / name)).prompt(f"Working on {name}")
    app.scan()
    serve()
    with (tmp_path / "imports").open("w") as imports:
        wire = stdio(cwd=home / "größe", stderr=imports, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
        text = wire.call("recall", query="Working")
    assert "größe" in text
    assert "other" not in text
    imported = {line.rpartition("|")[2].strip() for line in (tmp_path / "imports").read_text().splitlines()}
    assert "pantheon_desktop.server.relay" in imported
    assert imported.isdisjoint({"mcp", "pydantic", "numpy", "apsw"})


def test_the_relay_outlasts_a_restart_and_then_the_apps_exit(app, claude, serve, stdio):
    claude.prompt("First words")
    app.scan()
    first = serve()
    wire = stdio()
    assert "First words" in wire.call("recall")
    first.kill()
    first.wait()
    second = serve()
    assert second.address[:2] == first.address[:2]  # So a client that was given the address still has it.
    assert "First words" in wire.call("recall")
    second.terminate()
    second.wait()
    claude.prompt("Said with no app running")
    assert "no app running" in wire.call("recall")
    wire.process.stdin.close()
    assert wire.process.wait(60) == 0


@pytest.mark.parametrize("relayed", [True, False])
def test_it_sees_live_turns_and_exits_when_its_client_does(claude, serve, stdio, vault, relayed):
    if relayed:
        serve()
    wire = stdio()
    claude.prompt("Said after it started")
    eventually(lambda: "after it started" in wire.call("recall"))
    wire.process.stdin.close()
    assert wire.process.wait(60) == 0
    assert relayed or git(vault, "grep", "after it started", "HEAD")


def test_the_relay_answers_a_line_that_is_not_json_and_carries_on(serve, stdio):
    serve()
    wire = stdio()
    print("not json", file=wire.process.stdin, flush=True)
    assert json.loads(wire.process.stdout.readline())["error"]["code"] == -32700
    assert wire.request("ping") == {}


def test_a_chosen_port_that_is_taken_is_named(configure):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        configure(f"[mcp]\nport = {taken.getsockname()[1]}")
        result = run("serve", timeout=60)
    assert result.returncode == 1
    assert "which is taken" in result.stderr


def test_a_subscription_does_not_hold_up_the_relay(serve, stdio):
    serve()
    wire = stdio()
    meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
    wire.send(
        id="listen", method="subscriptions/listen", params={"_meta": meta, "notifications": {"toolsListChanged": True}}
    )
    assert json.loads(wire.process.stdout.readline())["method"] == "notifications/subscriptions/acknowledged"
    assert len(wire.request("tools/list", _meta=meta)["tools"]) == 9
    wire.process.stdin.close()
    assert wire.process.wait(60) == 0
