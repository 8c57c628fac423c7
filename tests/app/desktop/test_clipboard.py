"""Copying on Linux, and finding out why Qt cannot start."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support import eventually, needs

from pantheon_desktop.app.desktop import clipboard, display

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's clipboard tools")
NOBODY = 65534


@pytest.fixture
def wayland(monkeypatch):
    needs(shutil.which("sway") and shutil.which("wl-copy"), "sway and wl-clipboard")
    as_root = os.geteuid() == 0  # sway refuses to run as root.
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "config").write_text("xwayland disable\n")
        if as_root:
            os.chown(folder, NOBODY, NOBODY)
        environment = {"XDG_RUNTIME_DIR": str(folder), "WLR_BACKENDS": "headless", "WLR_RENDERER": "pixman"}
        sway = subprocess.Popen(
            [shutil.which("sway"), "--config", folder / "config"],
            env=environment,
            cwd=folder,
            stderr=subprocess.DEVNULL,
            **({"user": NOBODY, "group": NOBODY} if as_root else {}),
        )
        stack.enter_context(sway)
        stack.callback(sway.terminate)
        socket = eventually(lambda: next(folder.glob("wayland-?"), None))
        monkeypatch.setenv("WAYLAND_DISPLAY", str(socket))
        yield


def test_it_copies_on_wayland(wayland):
    clipboard.copy("Größe 注文\n")
    assert subprocess.check_output(["wl-paste", "--no-newline"], encoding="utf-8") == "Größe 注文\n"


def test_a_tool_that_claims_success_but_copies_nothing_is_found_out(tmp_path, monkeypatch):
    (tmp_path / "xclip").write_text("#!/bin/sh\nexit 0\n")
    (tmp_path / "xclip").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DISPLAY", ":none")
    with pytest.raises(clipboard.ClipboardError, match="xclip could not reach"):
        clipboard.copy("text")


def test_a_missing_tool_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("WAYLAND_DISPLAY", "none")
    with pytest.raises(clipboard.ClipboardError, match="wl-clipboard is not installed"):
        clipboard.copy("text")


@pytest.mark.parametrize("library", ["libEGL.so.1", "libxcb-icccm.so.4"])
def test_a_system_library_that_qt_cannot_load_is_named(desktop, tmp_path, monkeypatch, library):
    (tmp_path / library).write_bytes(b"")  # Found first, and no more loadable than a missing one.
    for name, value in {**desktop("--no-tray").environment, "LD_LIBRARY_PATH": str(tmp_path)}.items():
        monkeypatch.setenv(name, value)
    assert library in display.find_display_problem()
