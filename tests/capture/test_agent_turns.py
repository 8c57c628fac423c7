"""Turns that an agent supplies itself."""

from pantheon_desktop.app.services.supplied_turns import archive_supplied_turns
from pantheon_desktop.capture.callers import Caller
from pantheon_desktop.core.settings import Settings


def test_a_turn_of_nothing_but_colour_codes_can_be_supplied_again(app):
    turns = [("reply", "\x1b[0m")]
    session_id = archive_supplied_turns(app._archive, Settings(), turns, Caller("agent"), None, "notes")
    assert archive_supplied_turns(app._archive, Settings(), turns, Caller("agent"), session_id, None) == session_id
