"""Reports a session's health, now and at every earlier point."""

from datetime import UTC, datetime

from pantheon_desktop.analysis.health.signals import Finding
from pantheon_desktop.analysis.health.verdict import Health, health_state
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.query.context_window import ContextWindow, is_compaction_near, with_load_finding
from pantheon_desktop.query.monitoring import is_monitored
from pantheon_desktop.query.views import HealthPoint, HealthReport, SessionView, ranked_reasons
from pantheon_desktop.storage.archive import Reader


def build_health_report(
    reader: Reader, session: SessionView, settings: Settings, as_of_turn: str | None, *, timeline: bool
) -> HealthReport:
    """Return a session's health now, or as it stood at an earlier turn. `timeline` adds the points that led there."""
    window = ContextWindow(session.context_window, session.context_window_source)
    history = []
    last_findings: list[Finding] = []
    for point in reader.health.timeline(session.id, as_of_turn):
        last_findings = with_load_finding(point.findings, point.tokens, point.turn, window, settings.health)
        history.append(
            HealthPoint(
                citation=str(Citation(session.id, point.turn)),
                time=datetime.fromtimestamp(point.time / 1000, UTC) if point.time else None,
                context_tokens=point.tokens,
                state=health_state(last_findings),
                signals=[finding.signal for finding in last_findings],
            )
        )

    if as_of_turn and history:
        state = history[-1].state
        reasons = ranked_reasons(last_findings, session.id)
        compaction_near = is_compaction_near(history[-1].context_tokens, window)
    else:
        state = session.health
        reasons = session.reasons
        compaction_near = session.compaction_near

    return HealthReport(
        state=state,
        reasons=reasons,
        compaction_near=compaction_near,
        monitoring=is_monitored(reader, session.id, by_default=settings.health.monitoring),
        since=_start_of_state(history, state),
        session=session,
        timeline=history if timeline else [],
    )


def _start_of_state(history: list[HealthPoint], state: Health) -> str | None:
    """Return the citation from which the history stays in a state to its end, or None if it ends in another state."""
    citation = None
    for point in reversed(history):
        if point.state != state:
            break
        citation = point.citation
    return citation
