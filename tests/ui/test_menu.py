"""The tray's menu."""

import gc
import os
import sys
from datetime import UTC, datetime

import pytest
from support import talk

from pantheon_desktop.app.demo.stories import write_samples
from pantheon_desktop.app.demo.transcripts import PiTranscript


@pytest.fixture
def tray(start_tray, app, home):
    write_samples(home)
    app.paths()["layout"][0].touch()
    tray = start_tray()
    tray.until(lambda: "Hand off" in tray.menu.actions()[0].text())
    return tray


def entry(menu, text):
    return next((action for action in menu.actions() if text in action.text()), None)


def test_the_menu_starts_with_the_session_last_typed_in(tray):
    enabled = [action.text() for action in tray.menu.actions() if action.isEnabled() and action.text()]
    assert enabled[:3] == [
        "Hand off “Retry failed webhooks”",
        "Retry failed webhooks · billing · webhook-retries · Claude Code · ~68%",
        "Speed up the invoice export · billing · main · Codex · 24%",
    ]
    assert enabled[-4:] == ["Open Pantheon", "Pause archiving", "Settings…", "Quit Pantheon"]


def test_sessions_that_would_look_the_same_say_when_they_were_active(start_tray, app, home):
    for hour in (9, 10):
        PiTranscript(home, name=str(hour), start=datetime(2026, 3, 2, hour, tzinfo=UTC)).prompt("Run the tests")
    app.paths()["layout"][0].touch()
    tray = start_tray()

    def rows():
        return {action.text() for action in tray.menu.actions() if action.text().startswith("Run the tests")}

    tray.until(lambda: len(rows()) == 2)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere this would use the real clipboard")
def test_a_handoff_that_cannot_be_copied_is_saved_and_named(tray, app, monkeypatch):
    # Qt can copy from a focused window, and an earlier test may have left one.
    monkeypatch.setattr("pantheon_desktop.ui.controller.Controller._copy_through_qt", lambda *_: False)
    entry(entry(tray.menu, "invoice export").menu(), "for ChatGPT").trigger()
    [notice] = tray.until(lambda: tray.notices)
    assert (notice.is_success, notice.title) == (False, "Handoff saved to a file"), notice.text
    [saved] = app.paths()["handoffs"][0].iterdir()
    assert "“Speed up the invoice export”" in notice.text
    assert os.fspath(saved) in notice.text
    assert "You cannot open the files" in saved.read_text(encoding="utf-8")


def test_a_guessed_window_can_be_overridden(tray):
    before = tray.icon.icon().cacheKey()
    entry(entry(entry(tray.menu, "Claude Code · ~68%").menu(), "Window size").menu(), "1M").trigger()
    tray.until(lambda: "14% of 1M ·" in tray.icon.toolTip())
    assert tray.icon.icon().cacheKey() != before


def test_the_menu_gives_the_reasons(tray):
    lines = [action.text() for action in entry(tray.menu, "flaky checkout").menu().actions()]
    assert any(line.endswith("time to hand off") for line in lines)
    assert "• 4 of the last 5 prompts correct the agent" in lines


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere this would use the real clipboard")
def test_it_notifies_once_for_each_change_where_asked_and_a_click_hands_off(tray, app, home):
    def shown(session, state):
        title = f"Task {session.id[:4]}"
        found = entry(tray.menu, f"{title} ·")
        return found and entry(found.menu(), state) and found.menu()

    sessions = [PiTranscript(home, name=name, start=datetime.now(UTC)) for name in "ab"]
    asked, other = sessions
    for session in sessions:
        talk(session, f"Task {session.id[:4]}", "Ok.")
    entry(tray.until(lambda: shown(asked, "healthy")), "Notify me").trigger()
    tray.until(lambda: entry(shown(asked, "healthy"), "Notify me").isChecked())
    for times in (1, 2):
        for session in sessions:
            talk(session, *["That's wrong.", "Ok."] * 6)
        tray.until(lambda: shown(asked, "time to hand off") and shown(other, "time to hand off"))
        asked.tokens = 50_000 * times
        talk(asked, "That's wrong.", "Ok.")
        tray.until(lambda n=times: shown(asked, f"{50 * n}k tokens"))
        assert [notice.session_to_hand_off for notice in tray.notices] == [app.health(asked.id).session.id] * times
        talk(asked, *["Go on.", "Ok."] * 16)
        tray.until(lambda: shown(asked, "healthy"))
    tray.icon.messageClicked.emit()
    tray.until(lambda: len(tray.notices) == 3)
    assert f"Task {asked.id[:4]}" in tray.notices[-1].text


def test_pausing_shows(tray):
    entry(tray.menu, "Pause").trigger()
    tray.until(lambda: entry(tray.menu, "Resume archiving"))
    assert "paused" in tray.icon.toolTip()


def test_a_title_stays_plain_text(tray, home):
    PiTranscript(home, start=datetime.now(UTC)).prompt("<b>R&D</b>\tnow")
    assert tray.until(lambda: entry(tray.menu, "Hand off “<b>R&&D</b> now”"))
    assert "<" not in tray.icon.toolTip()


def test_the_gauges_states_differ_in_shape_and_not_only_in_colour(qtbot):
    from pantheon_desktop.ui.gauge import gauge

    def shape(share, sign):
        image = gauge(share, sign).pixmap(16).toImage()
        return tuple(image.pixelColor(x, y).value() > 170 for x in range(16) for y in range(16))

    signs = ["healthy", "watch", "handoff", "unknown", "paused", "problem"]
    assert len({shape(share, sign) for share in (0.2, 0.5, 0.9) for sign in signs}) == 18


def test_filling_the_menu_again_leaves_nothing_behind(tray):
    from PySide6.QtCore import QCoreApplication, QEvent
    from PySide6.QtGui import QAction

    def actions_after(times):
        for _ in range(times):
            tray.menu.aboutToShow.emit()
        QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        return sum(type(one) is QAction for one in gc.get_objects())

    assert actions_after(1) >= actions_after(5)
