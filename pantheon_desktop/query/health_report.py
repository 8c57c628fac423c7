"""A session's health, now and at every earlier point."""

from datetime import UTC, datetime

from pantheon_desktop.analysis.health.verdict import health_state
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.query.context_window import ContextWindow, compaction_is_near, with_load
from pantheon_desktop.query.monitoring import is_monitored
from pantheon_desktop.query.views import HealthPoint, HealthReport, SessionView, reasons_of
from pantheon_desktop.storage.archive import Reader


def report(reader: Reader, session: SessionView, settings: Settings, at: str | None, *, timeline: bool) -> HealthReport:
    """`at` is an earlier turn, for the report as it stood then."""
    window = ContextWindow(session.context_window, session.context_window_source)
    points = reader.health.timeline(session.id, at)
    findings = [with_load(point.findings, point.tokens, point.turn, window, settings.health) for point in points]
    line = [
        HealthPoint(
            citation=str(Citation(session.id, point.turn)),
            time=datetime.fromtimestamp(point.time / 1000, UTC) if point.time else None,
            context_tokens=point.tokens,
            state=health_state(found),
            signals=[finding.signal for finding in found],
        )
        for point, found in zip(points, findings, strict=True)
    ]
    state, reasons, near = session.health, session.reasons, session.compaction_near
    if at and points:
        state, reasons = line[-1].state, reasons_of(findings[-1], session.id)
        near = compaction_is_near(points[-1].tokens, window)
    since = None
    for point in reversed(line):
        if point.state != state:
            break
        since = point.citation
    return HealthReport(
        state=state,
        reasons=reasons,
        compaction_near=near,
        monitoring=is_monitored(reader, session.id, by_default=settings.health.monitoring),
        since=since,
        session=session,
        timeline=line if timeline else [],
    )
