"""Each part of the frozen app that imports late, reads a resource or starts a child."""

import json
import os
import plistlib
import shutil
import socket
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from as_a_client import hook_after_a_compaction, server_command, start_server
from support import eventually, files_in, talk, uses_the_registry

from pantheon_desktop.app.daemon.subprocess_job import SubprocessJob
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.query.embeddings.worker import ModelProcess

linux = pytest.mark.skipif(sys.platform != "linux", reason="this is how it works on Linux")


def test_the_main_jobs(frozen, claude, tmp_path):
    talk(claude, "Make orders survive a restart. Never use Redis.", "I will use an outbox table.")
    assert json.loads(frozen("scan", "--json"))["turns"] == 2
    assert "Never use Redis" in frozen("handoff", "--print")
    assert "outbox" in frozen("retrieve", "which table for orders?")
    frozen("memory", "add", "--durable", "--space", "shop", "Indent with tabs")
    assert "tabs" in frozen("memory", "search", "indent")
    (tmp_path / "drive").mkdir()
    for machine in ([], ["--home", tmp_path / "other"]):
        frozen(*machine, "vault", "connect", "--yes", tmp_path / "drive")
        frozen(*machine, "sync")
        claude.path.unlink(missing_ok=True)
    assert "outbox table" in frozen("--home", tmp_path / "other", "search", "outbox")


def test_a_scan_long_enough_to_be_shared_among_processes(frozen, claude, codex):
    for session in (claude, codex):
        talk(session, *(f"Turn {number} " + "and so on " * 13_000 for number in range(110)))
    assert json.loads(frozen("scan", "--json"))["turns"] == 220


def test_the_demo(frozen):
    assert "Retry failed webhooks" in frozen("demo", "sessions")


@pytest.mark.parametrize(("kind", "path"), [("openai", "/v1"), ("anthropic", "")])
def test_each_models_library(frozen, model, kind, path):
    if kind == "anthropic" and sys.platform == "win32":
        with socket.socket() as probe:
            try:
                probe.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 60)
            except OSError:
                pytest.skip("Wine lacks a socket option that this library sets")
    url = f"http://127.0.0.1:{model.server_port}{path}"
    frozen("providers", "add", "mock", "--model", "m", "--kind", kind, "--url", url)
    assert json.loads(frozen("consult", "Hello?", "--json"))["text"]


def test_a_job_and_the_embedding_worker(app, claude, program, monkeypatch, tmp_path, stack):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr(sys, "executable", str(program.with_stem("pantheon-tray")))
    claude.prompt("Hello there")
    job = SubprocessJob(["scan"], app.locations, lambda: None)
    eventually(lambda: job.finished, 120)
    assert json.loads(job.result())["turns"] == 1
    stack.callback((worker := ModelProcess(tmp_path)).close)
    with pytest.raises(
        PantheonError, match=r"packaged app leaves it out|not on this machine"
    ):  # The worker's own words.
        worker.embed(["text"])


@uses_the_registry
@pytest.mark.parametrize("with_the_tray", [False, True])
def test_a_clients_entries_work_until_it_is_uninstalled(
    frozen, program, app, claude, home, configure, stack, with_the_tray
):
    configure("[mcp]\nport = 0\n")
    talk(claude, "Make orders survive a restart. Never use Redis.", "Ok.")
    before = files_in(home / ".claude")
    frozen("connect", "claude-code"), frozen("autostart", "on")
    if with_the_tray:
        unseen = os.environ | {"QT_QPA_PLATFORM": "offscreen"}
        tray = stack.enter_context(subprocess.Popen([program.with_stem("pantheon-tray")], env=unseen))
        stack.callback(tray.kill)
        eventually(lambda: app.search("Redis").hits, 120)
        assert "Its window is open" in frozen(env=unseen)
    else:
        frozen("scan")
    _, call = start_server(home, stack)
    assert "Never use Redis" in call("recall", query="Redis")
    assert "Never use Redis" in hook_after_a_compaction(home, claude)
    frozen("uninstall")
    assert (files_in(home / ".claude"), (home / ".claude.json").exists(), app.autostart()) == (before, False, False)
    if with_the_tray:
        assert (tray.wait(60), "Traceback" in app.locations.log.read_text(encoding="utf-8")) == (0, False)


@linux
def test_git_sees_nothing_of_the_bundle(frozen, program, claude, tmp_path):
    (spy := tmp_path / "git").write_text(f'#!/bin/sh\nenv >>{tmp_path}/seen\nexec {shutil.which("git")} "$@"\n')
    spy.chmod(0o755)
    frozen("demo", "scan", env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}", "LD_LIBRARY_PATH": "/theirs"})
    seen = set((tmp_path / "seen").read_text().splitlines())
    assert {line for line in seen if line.startswith("LD_") or str(program.parent) in line} == {
        "LD_LIBRARY_PATH=/theirs"
    }


@linux
def test_a_token_goes_to_the_keyring(frozen, desktop, model):
    environment, url = desktop("--no-tray", keyring=True).environment, f"http://127.0.0.1:{model.server_port}"
    frozen("providers", "add", "mock", "--url", url, "--model", "m", "--key", stdin="not-a-real-key", env=environment)
    read = f"import keyring; print(keyring.get_password('pantheon', 'provider {url}'))"
    assert frozen("-c", read, program=sys.executable, env=environment) == "not-a-real-key\n"


@linux
def test_the_portable_archive_can_be_moved_and_hands_off_from_the_tray(
    frozen, dist, desktop, app, claude, home, tmp_path, stack
):
    with tarfile.open(next(dist.glob("*.tar.gz"))) as archive:
        archive.extractall(tmp_path / "old", filter="data")
    for command in (["connect", "claude-code"], ["add-to-path"]):
        frozen(*command, program=tmp_path / "old/pantheon/pantheon")
    new = (tmp_path / "old/pantheon").rename(tmp_path / "a new place")
    claude.prompt("Make orders survive a restart")
    app.paths()["layout"][0].touch()
    screen = desktop()
    tray = stack.enter_context(subprocess.Popen([new / "pantheon-tray"], env=screen.environment))
    stack.callback(tray.kill)
    eventually(lambda: (app.locations.vault / ".git/refs/heads/main").exists() and app.search("survive").hits)
    claude.prompt("Prüfe die Größe 注文")  # By the time this is in, the menu has the session.
    eventually(lambda: app.search("注文").hits)
    screen.click_tray("Down", "Return")
    assert "Prüfe die Größe 注文" in eventually(screen.clipboard)
    assert Path(server_command(home)[0]).resolve() == new / "pantheon"
    assert "Took the command off the PATH." in frozen("uninstall", program=home / ".local/bin/pantheon")
    assert tray.wait(60) == 0


@linux
def test_with_no_git_the_tray_says_so_in_a_box(program, desktop, stack, tmp_path):
    screen = desktop()
    tray = subprocess.Popen([program.with_stem("pantheon-tray")], env=screen.environment | {"PATH": str(tmp_path)})
    stack.enter_context(tray), stack.callback(tray.kill)
    box = eventually(lambda: screen.run("xdotool", "search", "--onlyvisible", "--name", "Pantheon cannot start").stdout)
    screen.run("xdotool", "windowactivate", "--sync", box.strip(), "key", "Return")
    assert tray.wait(60) == 1


@pytest.mark.skipif(sys.platform != "darwin", reason="needs macOS")
def test_the_disk_image_has_an_app_with_no_dock_icon_that_will_not_connect_from_there(dist, tmp_path, stack):
    subprocess.run(["hdiutil", "attach", "-mountpoint", tmp_path / "image", next(dist.glob("*.dmg"))], check=True)
    stack.callback(subprocess.run, ["hdiutil", "detach", "-force", tmp_path / "image"])
    contents = tmp_path / "image/Pantheon.app/Contents"
    about = plistlib.loads((contents / "Info.plist").read_bytes())
    assert (about["LSUIElement"], about["CFBundleExecutable"]) == (True, "pantheon-tray")
    refusal = subprocess.run([contents / "MacOS/pantheon", "connect", "cursor"], capture_output=True, encoding="utf-8")
    assert "drag it to Applications" in refusal.stderr
