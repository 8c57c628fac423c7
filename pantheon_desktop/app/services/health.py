"""Reports a session's health, and switches its notifications."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from pantheon_desktop.app.services.archiving import CatchUp
from pantheon_desktop.app.services.arguments import choose_session
from pantheon_desktop.app.services.session_notes import store_note
from pantheon_desktop.app.services.sessions import describe_session
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Monitoring, Session
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.query import health_report
from pantheon_desktop.query.monitoring import is_monitored
from pantheon_desktop.query.views import HealthReport
from pantheon_desktop.storage.archive import Archive
from pantheon_desktop.storage.archive.repair import retry_after_index_rebuild


class HealthService:
    """Judges sessions, after archiving their latest turns."""

    def __init__(self, archive: Archive, settings: Callable[[], Settings], catch_up: CatchUp) -> None:
        self._archive = archive
        self._settings = settings
        self._catch_up = catch_up

    @retry_after_index_rebuild
    def report(self, session: str | None, *, space: str | None = None, timeline: bool = False) -> HealthReport:
        """Return a session's health, now or as of a cited turn."""
        self._catch_up(session)
        settings = self._settings()
        with self._archive.reading() as reader:
            row, turn_id = choose_session(reader, session, space)
            view = describe_session(reader, row, settings)
            return health_report.build_health_report(reader, view, settings, turn_id, timeline=timeline)

    def set_monitoring(self, session: str, enabled: bool) -> None:
        """Turn a session's notifications on or off."""
        self._catch_up(session)
        now = datetime.now(UTC)
        note = Monitoring(id=derive_id("monitoring", str(now)), time=now, enabled=enabled)
        store_note(self._archive, self._find(session), note)

    def switch_monitoring(self, session: str, enabled: bool, *, timeline: bool = False) -> HealthReport:
        """Turn a session's notifications on or off, and return its health afterwards. `session` may cite a turn."""
        session_id = self.report(session).session.id
        self.set_monitoring(session_id, enabled)
        return self.report(session, timeline=timeline)

    def monitored(self, session_ids: Iterable[str]) -> set[str]:
        """Return the ids, among the given ones, of the sessions whose notifications are on."""
        return self._monitored_among(list(session_ids))  # A retry would find an iterator used up.

    @retry_after_index_rebuild
    def _find(self, session: str) -> Session:
        with self._archive.reading() as reader:
            return reader.catalog.session(session).header

    @retry_after_index_rebuild
    def _monitored_among(self, session_ids: list[str]) -> set[str]:
        by_default = self._settings().health.monitoring
        with self._archive.reading() as reader:
            return {session for session in session_ids if is_monitored(reader, session, by_default=by_default)}
