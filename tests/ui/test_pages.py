"""The window's settings and problems."""

import pytest
from support import run


def test_a_change_is_saved_and_comments_are_kept(open_window, app, configure):
    configure("# Mine\n[handoff]\nbudget = 1500 # small\n")
    user = open_window()
    user.go_to_settings("General")
    box = user.find("Size of a handoff")
    user.until(lambda: box.value() == 1500)
    box.setFocus()
    user.press("Up")
    user.until(lambda: app.paths()["settings"][0].read_text() == "# Mine\n[handoff]\nbudget = 1750 # small\n")


def test_a_wrong_value_is_explained_and_stays_to_be_corrected(open_window, app):
    user = open_window()
    user.go_to_settings("Privacy")
    user.replace_text("More text to mask", "ACME-[0-9")
    user.sees("missing ]")
    assert user.find("More text to mask").toPlainText() == "ACME-[0-9"
    assert not app.settings().capture.mask
    user.replace_text("More text to mask", " ACME-[0-9]+ \n\n")
    user.until(lambda: list(app.settings().capture.mask) == ["ACME-[0-9]+"])


@pytest.mark.parametrize("line", ["gpt-5* = 1.5M", '"gpt-5*": 1,500,000', "“gpt-5*”\u00a0=\t1500 k", "gpt-5*=1500000"])
def test_a_context_window_is_read_as_people_type_it(open_window, app, line):
    user = open_window()
    user.go_to_settings("Health")
    user.replace_text("Context windows", line)
    user.until(lambda: app.settings().context_windows == {"gpt-5*": 1_500_000})


def test_spaces_are_renamed_merged_and_split(user, app):
    def sizes():
        return {space.name: space.sessions for space in app.spaces()}

    def first_row():
        return user.find("Spaces").item(0).text()

    user.go_to_settings("Spaces")
    user.click("Rename…")
    user.answer("accounts")
    user.until(lambda: first_row().startswith("accounts"))
    user.click("Merge into…")
    user.answer()
    user.until(lambda: sizes() == {"handbook": 5, "storefront": 4, "trail-map": 3})
    user.until(lambda: first_row().startswith("handbook"))  # The merged space is selected once the list has caught up.
    user.click("Split")
    user.until(lambda: first_row().startswith("accounts") and sizes()["handbook"] == 2)
    user.press("Escape")
    user.row("Timeline", "Retry failed webhooks, accounts")


def test_the_disk_space_is_shown(user):
    user.go_to_settings("Storage")
    user.sees("In all")


def test_problems_are_the_same_as_the_doctors_and_go_when_put_right(user, configure):
    configure("[handoff]\nbudget = 'big'\n")
    user.until(lambda: "(" in user.window.top_bar.tabs["problems"].text())
    user.press("Ctrl+Shift+M")
    user.sees("line 2")
    printed = run("doctor")
    assert printed.returncode == 1
    for problem in user.window.problems.problems:
        user.sees(problem.title)
        assert problem.title in printed.stdout
    configure("")
    user.click("Check again")
    user.until(lambda: "error" not in {problem.severity for problem in user.window.problems.problems})


def test_a_value_that_cannot_be_saved_on_closing_is_reported(open_window):
    user = open_window()
    user.go_to_settings("Privacy")
    user.find("More text to mask").setFocus()
    user.type("ACME-[0-9")
    user.press("Ctrl+W")
    [notice] = user.until(lambda: user.tray.notices)
    assert notice.title == "A setting was not saved"
    assert "missing ]" in notice.text


def test_archiving_is_paused_without_a_tray(user):
    user.window.menus.pause.trigger()
    user.sees("Archiving is paused")
