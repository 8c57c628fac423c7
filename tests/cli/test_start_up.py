"""The commands that someone waits for load only what they need."""

import json
import subprocess
import sys

# It runs a command, and prints the modules that were loaded by then as the last line of standard error.
LIST_MODULES = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from pantheon_desktop.cli import main
main()
"""


def modules_loaded_by(*arguments, standard_input=""):
    command = [sys.executable, "-c", LIST_MODULES, *arguments]
    result = subprocess.run(command, input=standard_input, capture_output=True, encoding="utf-8", check=True)
    return {name.removeprefix("pantheon_desktop.") for name in result.stderr.splitlines()[-1].split()}


def test_a_scan_that_finds_nothing_loads_nothing_that_reads_sessions_or_hands_off(app, claude):
    claude.prompt("Hello")
    app.scan()
    modules = modules_loaded_by("scan")
    assert "app.services.archiving" in modules
    assert modules.isdisjoint(
        {"numpy", "capture.scanner", "query.views", "app.services.handoffs", "cli.handoff_commands"}
    )


def test_a_hook_without_the_app_loads_only_its_own_service(app):
    app.scan()
    payload = json.dumps({"session_id": "new", "source": "startup"})
    modules = modules_loaded_by("hook", "claude-code", "SessionStart", standard_input=payload)
    assert "app.services.hooks" in modules
    assert modules.isdisjoint({"click", "numpy", "app.services.handoffs", "app.diagnostics", "knowledge.skills"})


def test_the_help_does_not_open_the_archive():
    assert modules_loaded_by("--help").isdisjoint({"apsw", "numpy", "app.pantheon", "clients.registry"})
