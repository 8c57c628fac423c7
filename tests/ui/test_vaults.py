"""Vaults, forgetting and starting at login, in the window and the tray."""

import sys

import pytest
from PySide6.QtGui import QAction
from support import git, uses_the_registry

from pantheon_desktop import Pantheon


def entries(tray):
    return [action.text() for action in tray.menu.actions()]


def test_a_folder_is_connected_with_one_space_held_back(user, app, tmp_path):
    user.go_to_settings("Vaults")
    user.click("Connect default")
    user.sees("4 spaces will leave this machine")
    user.choose("Kept in", "Google Drive, or any synced folder")
    user.find("Address").setText(str(tmp_path / "no" / "such"))
    user.click("Connect and sync")
    user.sees("There is no folder")
    user.find("Address").setText(str(tmp_path / "Drive"))
    spaces = user.find("Spaces that will leave this machine")
    spaces.setCurrentRow(user.row("Spaces that will leave this machine", "billing"))
    user.press("Space", to=spaces)
    user.sees("3 spaces will leave this machine")
    user.click("Connect and sync")
    user.sees("Synced just now")
    user.until(lambda: {"Synced just now", "Sync now"} <= set(entries(user.tray)))
    other = Pantheon(tmp_path / "other")
    other.vaults.connect(str(tmp_path / "Drive"))
    other.vaults.sync()
    assert [space.name for space in other.spaces()] == ["handbook", "storefront", "trail-map"]
    user.click("Disconnect default")
    user.click("Disconnect")
    user.until(lambda: not app.settings().vaults)


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for ssh is a shell script")
def test_a_server_whose_privacy_is_unknown_takes_the_users_word(user, app, tmp_path, monkeypatch):
    git(tmp_path, "init", "--bare", "remote.git")
    (tmp_path / "ssh").write_text('#!/bin/sh\nfor last; do :; done\nexec sh -c "$last"\n')
    (tmp_path / "ssh").chmod(0o755)
    monkeypatch.setenv("GIT_SSH_COMMAND", str(tmp_path / "ssh"))
    user.go_to_settings("Vaults")
    user.click("Connect default")
    user.sees("4 spaces will leave this machine")
    user.find("Address").setText(f"me@nas.invalid:{tmp_path}/remote.git")
    user.click("Connect and sync")
    user.sees("cannot tell whether it is private")
    user.click("This remote is private: only the right people can read it")
    user.click("Connect and sync")
    user.sees("Synced just now")
    assert app.settings().vaults["default"].private


def test_the_tray_shows_trouble_once_and_its_end(start_tray, app, claude, tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    hook = tmp_path / "remote.git/hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho Over quota >&2\nexit 1\n")
    hook.chmod(0o755)
    app.vaults.connect(str(tmp_path / "remote.git"))
    tray = start_tray()
    tray.until(lambda: "Cannot sync, not synced yet" in entries(tray))
    [notice] = tray.until(lambda: tray.notices)
    assert "Over quota" in notice.text
    assert "Cannot sync" in tray.icon.toolTip()
    hook.unlink()
    tray.menu.actions()[entries(tray).index("Sync now")].trigger()
    tray.until(lambda: "Synced just now" in entries(tray))


def test_a_session_is_forgotten_only_once_that_is_confirmed(user, app):
    before = len(app.sessions())
    user.window.forget_session()
    user.click("Cancel")
    user.window.forget_session()
    user.sees("every vault that held it")
    assert len(app.sessions()) == before
    user.click("Forget")
    user.until(lambda: not any("Retry failed webhooks" in row for row in user.rows("Timeline")))
    assert len(app.sessions()) == before - 1
    user.until(
        lambda: (
            user.session_pane.header.title_label.text() != "Retry failed webhooks"
            or not user.session_pane.transcript.isVisible()
        )
    )


def test_a_space_is_kept_local(user, app):
    user.go_to_settings("Spaces")
    user.row("Spaces", "billing")
    user.click("Move to a vault…")
    user.answer("local")
    user.until(lambda: app.spaces()[0].vault == "local")


def test_a_space_is_forgotten_and_archived_again(user, app):
    user.go_to_settings("Spaces")
    user.row("Spaces", "billing")
    user.click("Forget…")
    [folder] = app.spaces()[0].folders
    user.click("Forget")
    user.until(lambda: app.spaces()[0].name == "handbook")
    user.click("Archive a forgotten project again…")
    user.answer(folder)
    user.until(lambda: (app.spaces()[0].name, app.spaces()[0].sessions) == ("billing", 0))


def test_the_menu_names_the_client_that_a_session_is_restored_to(user):
    user.window.menus.enable_session_actions(has_session=True)
    assert "&Restore Session to Claude Code" in [action.text() for action in user.window.findChildren(QAction)]


def test_a_session_is_moved_to_a_new_space(user, app):
    [move] = [action for action in user.window.findChildren(QAction) if action.text() == "Move to Another S&pace…"]
    move.trigger()
    user.answer("payments")
    user.row("Timeline", "Retry failed webhooks, payments")


@uses_the_registry
def test_starting_at_login_is_a_switch(open_window, app):
    user = open_window()
    user.go_to_settings("General")
    user.click("Start Pantheon at login")
    user.until(app.autostart)


@uses_the_registry
def test_the_window_prepares_for_uninstalling(open_window, app, home, monkeypatch):
    from PySide6.QtWidgets import QApplication

    quits = []
    monkeypatch.setattr(QApplication, "quit", lambda: quits.append(True))  # The other tests still need Qt.
    app.clients.connect("cursor")
    user = open_window()
    user.go_to_settings("General")
    user.click("Prepare to uninstall…")
    user.click("Disconnect and quit")
    user.until(lambda: quits)
    assert not (home / ".cursor/mcp.json").exists()
