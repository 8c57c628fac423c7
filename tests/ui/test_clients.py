"""Connecting clients, importing and continuing, in the window and the tray."""


def view_of(app, name):
    return next(view for view in app.clients.all() if view.name == name)


def trigger(menu, text):
    next(action for action in menu.actions() if action.text().startswith(text)).trigger()


def test_a_client_is_connected_in_one_click_and_a_failure_is_shown_beside_it(user, app, home):
    (home / ".codex/config.toml").write_text("not TOML")
    user.go_to_settings("Clients")
    user.click("Connect Codex")
    user.sees("does not parse")
    user.click("Connect Pi")
    user.click("Continue in a new session instead of compacting")
    user.until(lambda: view_of(app, "pi").continuation)
    user.click("Disconnect Pi")
    user.until(lambda: view_of(app, "pi").state == "disconnected")


def test_a_dropped_file_is_imported_into_the_chosen_space_and_opened(user, app, tmp_path):
    file = tmp_path / "chat.txt"
    file.write_text("User: Name the shop\nAssistant: Corner Store")
    user.drop(file)
    user.answer("names")
    user.arrives_at("Corner Store")
    assert [view.title for view in app.sessions("names")] == ["Name the shop"]


def test_a_copied_conversation_goes_to_the_inbox(user, app):
    user.copy("User: Name the shop")
    user.press("Ctrl+Shift+V")
    user.answer()
    user.until(lambda: "inbox" in [space.name for space in app.spaces()])


def test_continue_in_is_in_the_tray_and_the_window(user, home, monkeypatch):
    opened = []
    monkeypatch.setattr("pantheon_desktop.ui.controller.open_terminal", lambda start, _: opened.append(start.arguments))
    monkeypatch.setattr("pantheon_desktop.handoff.continuation.launch.folder_of", lambda *_, **__: home)
    in_the_window = user.window.menus.continue_in
    in_the_window.aboutToShow.emit()
    session_menu = next(action.menu() for action in user.tray.menu.actions() if action.menu())
    in_the_tray = next(action.menu() for action in session_menu.actions() if action.text() == "Continue in")
    trigger(in_the_window, "Codex")
    trigger(in_the_tray, "Resume it in Claude Code")
    user.until(lambda: len(opened) == 2)
    codex_command, claude_command = opened
    assert codex_command[0] == "codex"
    assert "webhook" in codex_command[1]
    assert claude_command[:2] == ["claude", "--resume"]


def test_the_first_run_discloses_the_copies_and_they_can_be_switched_off(open_window, app):
    user = open_window(first_run=True)
    user.sees("Those copies are not masked")
    user.click("Switch the copies off…")
    box = user.find("Keep a copy of each session file, to restore one that an agent deletes")
    user.until(box.isChecked)
    box.click()
    user.until(lambda: not app.settings().copies.enabled)
