"""An editor starts the server outside the project, and names the project as a root."""

import json
import subprocess

import pytest
from support import PANTHEON, repository, talk

from pantheon_desktop.app.demo.transcripts import ClaudeTranscript


@pytest.mark.parametrize("is_relayed", [False, True], ids=["alone", "relayed"])
def test_the_clients_root_decides_the_project(app, home, serve, stack, is_relayed):
    shop = repository(home / "my shop")
    talk(ClaudeTranscript(home, str(shop), "shop"), "Fix the cart", "Fixed.")
    talk(ClaudeTranscript(home, "/work/diary", "diary"), "Draft the letter", "Drafted.")
    app.scan()
    if is_relayed:
        serve()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    server = stack.enter_context(subprocess.Popen([*PANTHEON, "mcp"], cwd=home, **pipes))

    def send(**message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

    client = {"capabilities": {"roots": {}}, "clientInfo": {"name": "editor", "version": "1"}}
    send(id=1, method="initialize", params={"protocolVersion": "2025-11-25", **client})
    server.stdout.readline()
    send(method="notifications/initialized")
    send(id=2, method="tools/call", params={"name": "recall", "arguments": {}})
    question = json.loads(server.stdout.readline())
    assert question["method"] == "roots/list"
    send(id=question["id"], result={"roots": [{"uri": shop.as_uri()}]})
    text = json.loads(server.stdout.readline())["result"]["content"][0]["text"]
    assert "Fix the cart" in text
    assert "letter" not in text


@pytest.mark.parametrize("restriction", ["exclude", "local"])
def test_outside_any_project_an_agent_must_ask_for_what_the_user_keeps_private(app, home, stdio, restriction):
    talk(ClaudeTranscript(home, "/work/diary", "diary"), "Draft the letter", "Drafted.")
    app.scan()
    server = stdio(cwd=home)
    assert "Draft the letter" in str(server.call("recall", query="letter"))

    if restriction == "local":
        app.vaults.move("diary", "local")
    else:
        app.save_settings("capture", {"exclude": ["diary"]})
    assert "Draft the letter" not in str(server.call("recall", query="letter"))
    assert "Draft the letter" not in str(server.call("pantheon_resume"))
    assert "Draft the letter" in str(server.call("recall", query="letter", space="diary"))
