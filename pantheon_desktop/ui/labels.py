"""Words the tray's menu and tooltip. Titles come from transcripts, and must stay plain text wherever they are shown."""

from datetime import UTC, datetime, timedelta

from pantheon_desktop.clients.registry import label_of
from pantheon_desktop.core.text import counted, one_line, short_number
from pantheon_desktop.query.views import SessionView
from pantheon_desktop.storage.sync.status import SyncReport
from pantheon_desktop.ui.controller import Snapshot

_HEALTH_LABELS = {"healthy": "healthy", "watch": "worth watching", "handoff": "time to hand off"}
_JUST_NOW = "just now"
_SEPARATOR = " · "

_TITLE_BYTES = 48
_TOOLTIP_TITLE_BYTES = 40
_ROW_TITLE_BYTES = 34
_NAME_BYTES = 24


def escape_for_menu(text: str) -> str:
    """Escape a text for a menu, where an ampersand would mark a shortcut."""
    return text.replace("&", "&&")


def without_markup(text: str) -> str:
    """Replace angle brackets with look-alikes. Tooltips and notification servers may render HTML, and do not say."""
    return text.replace("<", "‹").replace(">", "›")


def quoted_title(session: SessionView, max_bytes: int = _TITLE_BYTES) -> str:
    """Return a session's title on one line, in quotation marks."""
    return f"“{one_line(session.title, max_bytes)}”"


def session_origin(session: SessionView) -> str:
    """Return a session's space, branch and client, as in "shop · main · Codex"."""
    parts = [
        one_line(session.space, _NAME_BYTES),
        one_line(session.branch or "", _NAME_BYTES),
        label_of(session.client),
    ]
    return _SEPARATOR.join(part for part in parts if part)


def session_rows(sessions: list[SessionView]) -> list[str]:
    """Return a menu row for each session. Rows that would look the same also say when the session was last active."""
    names = [one_line(session.title, _ROW_TITLE_BYTES) + _SEPARATOR + session_origin(session) for session in sessions]
    rows = []
    for session, name in zip(sessions, names, strict=True):
        parts = [name]
        if names.count(name) > 1 and session.updated:
            parts.append(f"{session.updated.astimezone():%d %b %H:%M}")
        if session.context_share is not None:  # The submenu says what this is a share of.
            prefix = "~" if session.context_window_source == "guess" else ""
            parts.append(f"{prefix}{session.context_share:.0%}")
        rows.append(_SEPARATOR.join(parts))
    return rows


def context_line(session: SessionView) -> str:
    """Return how full a session's context is, and its health, as in "Context: 84k tokens, 42% of 200k · healthy"."""
    fullness = session.context_summary
    if session.context_share is not None:
        fullness = f"{short_number(session.context_tokens or 0)} tokens, {fullness}"
    return f"Context: {fullness}{_SEPARATOR}{_HEALTH_LABELS[session.health]}"


def reason_lines(session: SessionView) -> list[str]:
    """Return the reasons for a session's poor health, as bullets. A full context is left to `context_line`."""
    reasons = []
    if session.health != "healthy":
        reasons = [reason.text for reason in session.reasons if reason.signal != "load"]
    if session.compaction_near:
        reasons.append("Compaction is near")
    return [f"• {reason}" for reason in reasons]


def activity_line(session: SessionView) -> str:
    """Say when a session was last active, and whether it is a background run."""
    when = _ago(session.updated) if session.updated else "at an unknown time"
    line = "Active just now" if when == _JUST_NOW else f"Last active {when}"
    return f"{line}{_SEPARATOR}background run" if session.background else line


def last_sync_line(last: SyncReport | None) -> str:
    """Say how a vault's last sync went, as in "Synced 5 min ago" or "Offline, last synced 2 h ago"."""
    if last is None:
        return "Not synced yet"
    if last.problem:
        state = "Offline" if last.offline else "Cannot sync"
        return f"{state}, last synced {_ago(last.synced)}" if last.synced else f"{state}, not synced yet"
    line = f"Synced {_ago(last.synced)}" if last.synced else "Not synced yet"
    return f"{line}, waiting for {counted(last.waiting, 'file')}" if last.waiting else line


def sync_lines(snapshot: Snapshot) -> list[str]:
    """Return a line about each connected vault's last sync. The lines name their vaults if there are several."""
    reports = snapshot.status.syncs
    if snapshot.status.syncing:
        return ["Syncing…"]
    if len(reports) > 1:
        return [f"{name}: {last_sync_line(report)}" for name, report in reports.items()]
    return [last_sync_line(report) for report in reports.values()]


def status_line(snapshot: Snapshot) -> str | None:
    """Say what Pantheon is doing, or return None if it is simply keeping up."""
    if snapshot.status.problem:
        return "Not archiving"
    if snapshot.status.paused:
        return "Archiving is paused"
    if snapshot.status.percent is not None:
        return f"Archiving your history… {snapshot.status.percent}%"
    if snapshot.loading:
        return "Looking for sessions…"
    if not snapshot.sessions:
        return "No sessions yet. Start one in a coding agent"
    return None


def tooltip(snapshot: Snapshot) -> str:
    """Return the tray icon's tooltip: the current session, what Pantheon is doing, and the vaults that cannot sync."""
    session = snapshot.current
    if session:
        heading = quoted_title(session, _TOOLTIP_TITLE_BYTES) + _SEPARATOR + session_origin(session)
        lines = [heading, context_line(session)]
    else:
        lines = ["Pantheon"]
    if status_text := status_line(snapshot):
        lines.append(status_text)
    lines += [f"Cannot sync {vault}" for vault in snapshot.status.sync_problems]
    return without_markup("\n".join(lines))


def _ago(time: datetime) -> str:
    age = datetime.now(UTC) - time
    if age < timedelta(minutes=1):
        return _JUST_NOW
    if age < timedelta(hours=1):
        return f"{age // timedelta(minutes=1)} min ago"
    if age < timedelta(days=1):
        return f"{age // timedelta(hours=1)} h ago"
    return f"on {time.astimezone():%Y-%m-%d}"
