"""Whoever waits for a lock says for whom, and an agent's call does not wait for ever."""

import os
import subprocess
import sys

import pytest
from support import PANTHEON

from pantheon_desktop import PantheonError
from pantheon_desktop.app.diagnostics import problems
from pantheon_desktop.server import sdk

HOLDER = f"process {os.getpid()}"


def test_a_command_says_for_whom_it_waits_and_then_carries_on(app, claude):
    claude.prompt("Hello")
    with app._archive.writing():
        scan = subprocess.Popen([*PANTHEON, "scan"], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        notice = scan.stderr.readline() + scan.stderr.readline()
    scan.communicate()
    assert notice.startswith(f"Waiting for {HOLDER}")
    assert "`fg`" in notice
    assert (scan.returncode, len(app.sessions())) == (0, 1)


def test_the_holders_command_is_named_without_its_arguments(app, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["/bin/pantheon", "--home", "state", "redact", "hunter"])
    with app._archive.lock("sync"), pytest.raises(PantheonError) as refusal, app._archive.lock("sync", wait=0):
        pass
    assert f"{HOLDER} (`pantheon redact`)" in str(refusal.value)


def test_a_tool_gives_up(app, claude, call, monkeypatch):
    monkeypatch.setattr(sdk, "AGENT_WAIT_SECONDS", 0.05)
    monkeypatch.setattr("pantheon_desktop.app.services.follow_up._CATCH_UP_WAIT_SECONDS", 0)
    with app._archive.lock("write"):  # There is no index yet, so even reading has to wait.
        assert HOLDER in call("recall", query="tabs", fails=True)


def test_the_doctor_names_a_stuck_writer(app, claude, monkeypatch):
    monkeypatch.setattr(problems, "_LOCK_WAIT_SECONDS", 0.05)
    claude.prompt("Hello")
    app.scan()
    with app._archive.writing():
        [problem] = app.problems()
    assert HOLDER in problem.advice
