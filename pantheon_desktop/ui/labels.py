"""The interface's wording. Titles come from transcripts, and must stay plain text wherever they are shown."""

from datetime import UTC, datetime

from pantheon_desktop.clients.registry import label_of
from pantheon_desktop.core.text import counted, one_line, short_number
from pantheon_desktop.query.views import SessionView
from pantheon_desktop.storage.sync.status import SyncReport
from pantheon_desktop.ui.controller import Snapshot

_HEALTH = {"healthy": "healthy", "watch": "worth watching", "handoff": "time to hand off"}


def for_menu(text: str) -> str:
    """An ampersand would mark a shortcut."""
    return text.replace("&", "&&")


def without_markup(text: str) -> str:
    """Tooltips and notification servers render HTML, and there is no asking whether they will."""
    return text.replace("<", "‹").replace(">", "›")


def quoted_title(session: SessionView, limit: int = 48) -> str:
    return f"“{one_line(session.title, limit)}”"


def whereabouts(session: SessionView) -> str:
    parts = [one_line(session.space, 24), one_line(session.branch or "", 24), label_of(session.client)]
    return " · ".join(filter(None, parts))


def menu_rows(sessions: list[SessionView]) -> list[str]:
    """Return a line for each session. Those that would look the same also say when they were last active."""
    names = [f"{one_line(session.title, 34)} · {whereabouts(session)}" for session in sessions]
    rows = []
    for session, name in zip(sessions, names, strict=True):
        parts = [name]
        if names.count(name) > 1 and session.updated:
            parts.append(f"{session.updated.astimezone():%d %b %H:%M}")
        if session.context_share is not None:  # The submenu says of what.
            about = "~" if session.context_window_source == "guess" else ""
            parts.append(f"{about}{session.context_share:.0%}")
        rows.append(" · ".join(parts))
    return rows


def context(session: SessionView) -> str:
    used = f"{short_number(session.context_tokens or 0)} tokens, " if session.context_share is not None else ""
    return f"Context: {used}{session.context_summary} · {_HEALTH[session.health]}"


def reasons(session: SessionView) -> list[str]:
    """The load is in the line above them."""
    lines = [reason.text for reason in session.reasons if session.health != "healthy" and reason.signal != "load"]
    return [f"• {line}" for line in lines + ["Compaction is near"] * session.compaction_near]


def activity(session: SessionView) -> str:
    when = _ago(session.updated) if session.updated else "at an unknown time"
    return "Active just now" if when == "just now" else f"Last active {when}"


def last_sync(last: SyncReport | None) -> str:
    synced = f"synced {_ago(last.synced)}" if last and last.synced else "not synced yet"
    if last and last.problem:
        return f"{'Offline' if last.offline else 'Cannot sync'}, {'last ' * bool(last.synced)}{synced}"
    return synced.capitalize() + (f", waiting for {counted(last.waiting, 'file')}" if last and last.waiting else "")


def syncs(snapshot: Snapshot) -> list[str]:
    """A line for each connected vault."""
    status = snapshot.status
    if status.syncing:
        return ["Syncing…"]
    return [f"{name}: " * (len(status.syncs) > 1) + last_sync(last) for name, last in status.syncs.items()]


def _ago(time: datetime) -> str:
    minutes = int((datetime.now(UTC) - time).total_seconds() // 60)
    if minutes < 60:
        return f"{minutes} min ago" if minutes > 0 else "just now"
    return f"{minutes // 60} h ago" if minutes < 24 * 60 else f"on {time.astimezone():%Y-%m-%d}"


def status(snapshot: Snapshot) -> str | None:
    """What Pantheon is doing, unless it is simply keeping up."""
    if snapshot.status.problem:
        return "Not archiving"
    if snapshot.status.paused:
        return "Archiving is paused"
    if snapshot.status.percent is not None:
        return f"Archiving your history… {snapshot.status.percent}%"
    if snapshot.loading:
        return "Looking for sessions…"
    return None if snapshot.sessions else "No sessions yet. Start one in a coding agent"


def tooltip(snapshot: Snapshot) -> str:
    session = snapshot.current
    about = [f"{quoted_title(session, 40)} · {whereabouts(session)}", context(session)] if session else ["Pantheon"]
    trouble = [f"Cannot sync {name}" for name in snapshot.status.sync_troubles]
    return without_markup("\n".join(filter(None, [*about, status(snapshot), *trouble])))
