"""Runs Claude Code's entries as they stand in its settings."""

import json
import subprocess

_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def server_command(home):
    entry = json.loads((home / ".claude.json").read_bytes())["mcpServers"]["pantheon"]
    return [entry["command"], *entry["args"]]


def start_server(home, stack, **options):
    """Returns the process, and a function that calls a tool."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    server = stack.enter_context(subprocess.Popen(server_command(home), **pipes, **options))
    stack.callback(server.kill)

    def send(method, **rest):
        print(json.dumps({"jsonrpc": "2.0", "method": method, **rest}), file=server.stdin, flush=True)
        return server.stdout.readline() if "id" in rest else ""

    assert "serverInfo" in send("initialize", id=0, params=_HELLO)
    send("notifications/initialized")
    return server, lambda tool, **arguments: send("tools/call", id=1, params={"name": tool, "arguments": arguments})


def hook_after_a_compaction(home, session, **options):
    [group] = json.loads((home / ".claude/settings.json").read_bytes())["hooks"]["SessionStart"]
    payload = {"session_id": session.id, "transcript_path": str(session.path), "cwd": "/work/shop", "source": "compact"}
    command = group["hooks"][0]["command"]
    return subprocess.check_output(command, shell=True, input=json.dumps(payload), encoding="utf-8", **options)
