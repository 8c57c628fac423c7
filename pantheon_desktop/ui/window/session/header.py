"""The top of an open session: what it is, and how its context stands."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from pantheon_desktop.clients.registry import label_of
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.text import counted, short_number
from pantheon_desktop.query.views import SessionView
from pantheon_desktop.ui.labels import for_menu
from pantheon_desktop.ui.window import times, widgets
from pantheon_desktop.ui.window.session.chart_view import ChartView
from pantheon_desktop.ui.window.theme import Theme, font

_REASONS_SHOWN = 2


class _Link(QPushButton):
    """Ends in an ellipsis where it does not fit."""

    def __init__(self, text: str, on_click: Callable[[], None], tip: str = "") -> None:
        super().__init__()
        self._text = text
        self.setAccessibleName(text)
        self.setToolTip(tip)
        self.setProperty("look", "link")
        self.setAutoDefault(True)
        self.setFont(font(0.92))
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.clicked.connect(lambda: on_click())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.setText(for_menu(self.fontMetrics().elidedText(self._text, Qt.TextElideMode.ElideRight, self.width() - 4)))


class SessionHeader(QFrame):
    cited = Signal(str)
    session_wanted = Signal(str)

    def __init__(self, theme: Theme, *tools: QWidget) -> None:
        super().__init__()
        self._session: SessionView | None = None
        self._visits: dict[str, int] = {}
        self._shows_all = self._is_compact = False
        self.title = widgets.OneLine(scale=1.2, bold=True)
        self.facts = widgets.OneLine(tone="muted", scale=0.92)
        self.state = widgets.label(bold=True, wraps=False)
        self.load = widgets.OneLine(tone="muted")
        self.chart = ChartView(theme)
        self.reasons = QFrame()
        self._reasons = QVBoxLayout(self.reasons)
        self._reasons.setContentsMargins(0, 0, 0, 0)
        self._reasons.setSpacing(0)
        self.details = widgets.column(self.chart, self.reasons, gap=4)
        self._parent = _Link("A subagent. Open the session that started it", self._open_parent)
        self._earlier = _Link("It began with a handoff. Open the session that it continues", self._open_earlier)
        names = widgets.column(self.title, self.facts, self._parent, self._earlier, gap=2)
        top = widgets.stretch(widgets.row(names, *tools, gap=2), names)
        health = widgets.stretch(widgets.row(self.state, self.load), self.load)
        widgets.fill(self, widgets.column(top, health, self.details, margins=(20, 12, 14, 10), gap=6, name="header"))

    def show_session(self, session: SessionView) -> None:
        before, self._session = self._session, session
        self.title.setText(session.title)
        facts = [
            session.space,
            label_of(session.client),
            session.branch,
            session.model,
            times.short_time(session.updated),
        ]
        facts += [counted(session.turns, "turn"), "only the turns that the agent supplied" * session.partial]
        self.facts.setText(" · ".join(filter(None, facts)))
        self._parent.setVisible(bool(session.parent))
        self._earlier.setVisible(bool(session.continues))
        self.state.setText(widgets.STATES[session.health])
        widgets.set_tone(self.state, session.health)
        used = f"{short_number(session.context_tokens or 0)} tokens, " * (session.context_share is not None)
        near = ". Compaction is near" * session.compaction_near
        self.load.setText(f"Context: {used}{session.context_summary}{near}")
        if not before or before.id != session.id:
            self._visits, self._shows_all = {}, False
        if not before or (before.id, [r.text for r in before.reasons]) != (
            session.id,
            [r.text for r in session.reasons],
        ):
            self._show_reasons()

    def set_compact(self, compact: bool) -> None:
        """In a short window, the transcript needs the room."""
        if compact != self._is_compact:
            self._is_compact = compact
            self.chart.set_compact(compact)
            self._show_reasons()

    def _show_reasons(self) -> None:
        for old in self.reasons.findChildren(QPushButton):
            old.setParent(None)
            old.deleteLater()
        reasons = [reason for reason in self._session.reasons if reason.signal != "load"] if self._session else []
        room = 0 if self._is_compact else _REASONS_SHOWN
        shown = reasons if self._shows_all or len(reasons) <= room + 1 else reasons[:room]
        tip = "Go to the turn. Click again for the next one."
        links = [_Link(f"› {reason.text}", partial(self._visit, reason.signal), tip) for reason in shown]
        if hidden := len(reasons) - len(shown):
            links.append(_Link(f"{hidden} more…" if shown else f"› {hidden} reasons…", self._show_all))
        for link in links:
            self._reasons.addWidget(link)
        self.reasons.setVisible(bool(links))

    def _open_parent(self) -> None:
        if self._session and self._session.parent:
            self.session_wanted.emit(self._session.parent)

    def _open_earlier(self) -> None:
        if self._session and self._session.continues:
            self.session_wanted.emit(self._session.continues)

    def _show_all(self) -> None:
        self._shows_all = True
        self._show_reasons()

    def _visit(self, signal: str) -> None:
        for reason in (reason for reason in self._session.reasons if reason.signal == signal) if self._session else ():
            visits = self._visits[signal] = self._visits.get(signal, -1) + 1
            self.cited.emit(Citation.parse(reason.citations[visits % len(reason.citations)]).turn)
