"""The running app on a real desktop."""

from datetime import UTC, datetime

import pytest
from support import PANTHEON, eventually, git, talk

from pantheon_desktop.app.demo.transcripts import ClaudeTranscript


@pytest.fixture(autouse=True)
def has_run_before(app):
    """A first run opens the window."""
    app.paths()["layout"][0].touch()


def wait_until_shown(app, text, vault):
    eventually(lambda: (vault / ".git" / "refs" / "heads" / "main").exists() and app.search(text).hits)


@pytest.mark.parametrize("with_xclip", [True, False])
def test_a_live_turn_goes_from_the_tray_to_the_clipboard(desktop, app, claude, vault, only_git_on_path, with_xclip):
    screen = desktop()
    claude.prompt("Make orders survive a restart")
    tray = screen.start_pantheon(**({} if with_xclip else {"PATH": only_git_on_path}))
    wait_until_shown(app, "survive", vault)
    claude.prompt("Prüfe die Größe 注文")
    eventually(lambda: app.search("注文").hits)
    screen.click_tray("Down", "Return")
    copied = eventually(screen.clipboard)
    assert '"Prüfe die Größe 注文"' in copied
    assert copied == app.handoff().text

    assert screen.run(*PANTHEON, "mcp", "--http").stdout.startswith('{"type":"http"')
    [icon] = eventually(lambda: len(windows := screen.windows()) == 1 and windows)
    second = screen.run(*PANTHEON)
    assert (second.returncode, second.stdout) == (0, "Pantheon is already running. Its window is open.\n")
    [window] = eventually(lambda: set(screen.windows()) - {icon})
    screen.run("xdotool", "windowactivate", "--sync", window, "key", "ctrl+w")
    claude.reply("Said just before quitting")
    eventually(lambda: app.search("before quitting").hits)
    screen.click_tray("Up", "Return")
    assert tray.wait(60) == 0
    assert git(vault, "grep", "before quitting", "HEAD")


def test_a_click_on_the_notification_copies_the_handoff(desktop, app, home, vault):
    screen = desktop()
    session = ClaudeTranscript(home, start=datetime.now(UTC))
    talk(session, "Make orders survive a restart", "Ok.", "context zen on", "It is on.")
    screen.start_pantheon()
    wait_until_shown(app, "survive", vault)
    [icon] = eventually(lambda: len(windows := screen.windows()) == 1 and windows)
    screen.click_tray("Escape")
    eventually(lambda: screen.windows() == [icon])
    talk(session, *["That's wrong.", "Ok."] * 6)
    [balloon] = eventually(lambda: set(screen.windows()) - {icon})
    screen.run("xdotool", "mousemove", "--window", balloon, "60", "50", "click", "1")
    assert "enabled: true" in eventually(screen.clipboard)


def test_without_a_tray_host_a_window_hands_off(desktop, app, claude):
    screen = desktop("--no-tray")
    claude.prompt("No tray on this desktop")
    screen.start_pantheon()
    [window] = eventually(screen.windows)
    eventually(lambda: app.search("No tray").hits)
    eventually(lambda: screen.run("xdotool", "windowactivate", "--sync", window, "key", "alt+h") and screen.clipboard())
    assert "No tray on this desktop" in screen.clipboard()


def test_the_first_run_opens_the_window(desktop, app):
    app.paths()["layout"][0].unlink()
    screen = desktop()
    screen.start_pantheon()
    eventually(lambda: len(screen.windows()) == 2)


def test_the_command_copies_and_the_text_outlives_it(desktop, claude):
    screen = desktop("--no-tray")
    claude.title("Orders")
    claude.prompt("Copied from a terminal")
    assert screen.run(*PANTHEON, "handoff").stdout.startswith("Copied the handoff of “Orders” (shop, Claude Code)")
    assert "Copied from a terminal" in screen.clipboard()
