"""Words the notification that a session is due for a handoff."""

from pantheon_desktop.core.text import one_line
from pantheon_desktop.query.views import SessionView

ALERT_TITLE = "Time to hand off"
CLICK_HINT = "\nClick to copy its handoff."
"""The last line of an alert. It applies only to a desktop notification, so the window removes it."""

_TITLE_BYTES = 48
_REASONS_SHOWN = 2


def alert_text(session: SessionView) -> str:
    """Return the session's title with its strongest reasons for a handoff."""
    reasons = " ".join(f"{reason.text}." for reason in session.reasons[:_REASONS_SHOWN])
    return f"“{one_line(session.title, _TITLE_BYTES)}”: {reasons}{CLICK_HINT}"
