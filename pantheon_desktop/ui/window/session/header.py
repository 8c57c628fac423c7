"""The header of the open session, with its title, its health and the reasons for that health."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QPushButton, QSizePolicy, QVBoxLayout, QWidget

from pantheon_desktop.clients.registry import label_of
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.text import counted, short_number
from pantheon_desktop.query.views import Reason, SessionView
from pantheon_desktop.ui.labels import escape_for_menu
from pantheon_desktop.ui.window import font_scales, times, widgets
from pantheon_desktop.ui.window.session.chart_view import ChartView
from pantheon_desktop.ui.window.theme import Theme, font

_REASONS_SHOWN_AT_FIRST = 2

_MARGINS_PX = (20, 12, 14, 10)
_SECTION_GAP_PX = 6
_TITLE_GAP_PX = 2
_CHART_GAP_PX = 4
_LINK_BORDERS_PX = 4


class _ElidedLink(QPushButton):
    """A button that looks like a link, and whose text ends in an ellipsis if it does not fit."""

    def __init__(self, text: str, on_click: Callable[[], None], tooltip: str = "") -> None:
        super().__init__()
        self._full_text = text
        self.setAccessibleName(text)
        self.setToolTip(tooltip)
        self.setProperty("look", "link")
        self.setAutoDefault(True)  # So that Enter presses it, as Space does.
        self.setFont(font(font_scales.SECONDARY))
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.clicked.connect(lambda: on_click())

    def resizeEvent(self, event: QResizeEvent) -> None:
        width = self.width() - _LINK_BORDERS_PX
        elided = self.fontMetrics().elidedText(self._full_text, Qt.TextElideMode.ElideRight, width)
        self.setText(escape_for_menu(elided))


class _ReasonList(QFrame):
    """The reasons for a session's health, each as a link to the turns that the reason cites."""

    turn_requested = Signal(str)
    """The user asked to see the turn with this id."""

    def __init__(self) -> None:
        super().__init__()
        self._session: SessionView | None = None
        self._clicks_by_signal: Counter[str] = Counter()
        self._is_expanded = False
        self._is_compact = False

        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(0)

    def show_session(self, session: SessionView) -> None:
        """List a session's reasons. If their wording is unchanged, the links stay, and so does the keyboard focus."""
        previous = self._session
        self._session = session
        if not previous or previous.id != session.id:
            self._clicks_by_signal.clear()
            self._is_expanded = False
            self._rebuild_links()
        elif _reason_texts(previous) != _reason_texts(session):
            self._rebuild_links()

    def set_compact(self, compact: bool) -> None:
        """Fold the reasons into a single link, or show the first few again."""
        self._is_compact = compact
        self._rebuild_links()

    def _reasons(self) -> list[Reason]:
        """Return the session's reasons except its load, which the header already shows beside the health."""
        if not self._session:
            return []
        return [reason for reason in self._session.reasons if reason.signal != "load"]

    def _rebuild_links(self) -> None:
        for old_link in self.findChildren(QPushButton):
            old_link.setParent(None)
            old_link.deleteLater()

        reasons = self._reasons()
        limit = 0 if self._is_compact else _REASONS_SHOWN_AT_FIRST
        # A link to one more reason would take as much room as that reason.
        shown = reasons if self._is_expanded or len(reasons) <= limit + 1 else reasons[:limit]
        for reason in shown:
            on_click = partial(self._go_to_next_citation, reason.signal)
            tooltip = "Go to the turn that this reason cites. Click again for the next turn."
            self._layout.addWidget(_ElidedLink(f"› {reason.text}", on_click, tooltip))

        hidden_count = len(reasons) - len(shown)
        if hidden_count:
            text = f"{hidden_count} more…" if shown else f"› {hidden_count} reasons…"
            self._layout.addWidget(_ElidedLink(text, self._expand))
        self.setVisible(bool(reasons))

    def _expand(self) -> None:
        self._is_expanded = True
        self._rebuild_links()

    def _go_to_next_citation(self, signal: str) -> None:
        """Ask for the next turn that a reason cites, or for the first again after the last.

        The reason is looked up by its signal, because its citations may have changed since its link was made.
        """
        for reason in self._reasons():
            if reason.signal == signal:
                citation = reason.citations[self._clicks_by_signal[signal] % len(reason.citations)]
                self._clicks_by_signal[signal] += 1
                self.turn_requested.emit(Citation.parse(citation).turn)


class SessionHeader(QFrame):
    """Shows a session's title, facts, health and context chart. `buttons` are placed to the right of the title."""

    turn_requested = Signal(str)
    """The user clicked a reason, to see the turn with this id."""
    session_requested = Signal(str)
    """The user clicked the link to a related session, which has this id."""

    def __init__(self, theme: Theme, buttons: Sequence[QWidget]) -> None:
        super().__init__()
        self._session: SessionView | None = None
        self._is_compact = False

        sections = widgets.column(
            self._build_title_row(buttons),
            self._build_health_row(),
            self._build_details(theme),
            margins=_MARGINS_PX,
            gap=_SECTION_GAP_PX,
            name="header",
        )
        widgets.fill(self, sections)

    def _build_title_row(self, buttons: Sequence[QWidget]) -> QFrame:
        self.title_label = widgets.ElidedLabel(scale=font_scales.TITLE, bold=True)
        self._facts_label = widgets.ElidedLabel(tone="muted", scale=font_scales.SECONDARY)
        self._parent_link = _ElidedLink("This is a subagent. Open its parent session", self._open_parent)
        self._predecessor_link = _ElidedLink(
            "This session began with a handoff. Open the previous session", self._open_predecessor
        )

        lines = widgets.column(
            self.title_label, self._facts_label, self._parent_link, self._predecessor_link, gap=_TITLE_GAP_PX
        )
        return widgets.stretch(widgets.row(lines, *buttons, gap=_TITLE_GAP_PX), lines)

    def _build_health_row(self) -> QFrame:
        self._health_label = widgets.label(bold=True, wraps=False)
        self._context_label = widgets.ElidedLabel(tone="muted")
        return widgets.stretch(widgets.row(self._health_label, self._context_label), self._context_label)

    def _build_details(self, theme: Theme) -> QFrame:
        self.chart_view = ChartView(theme)
        self._reason_list = _ReasonList()
        self._reason_list.turn_requested.connect(self.turn_requested)
        self._details = widgets.column(self.chart_view, self._reason_list, gap=_CHART_GAP_PX)
        return self._details

    def show_session(self, session: SessionView) -> None:
        """Show everything about a session except its chart, which is loaded separately."""
        self._session = session
        self.title_label.setText(session.title)
        self._facts_label.setText(_describe_facts(session))
        self._parent_link.setVisible(bool(session.parent))
        self._predecessor_link.setVisible(bool(session.continues))

        self._health_label.setText(widgets.HEALTH_LABELS[session.health])
        widgets.set_tone(self._health_label, session.health)
        self._context_label.setText(_describe_context(session))
        self._reason_list.show_session(session)

    def set_details_visible(self, visible: bool) -> None:
        """Show or hide the chart and the reasons."""
        self._details.setVisible(visible)

    def set_compact(self, compact: bool) -> None:
        """Shrink the chart and fold the reasons, to leave room for the transcript in a short window, or undo that."""
        if compact != self._is_compact:
            self._is_compact = compact
            self.chart_view.set_compact(compact)
            self._reason_list.set_compact(compact)

    def _open_parent(self) -> None:
        if self._session and self._session.parent:
            self.session_requested.emit(self._session.parent)

    def _open_predecessor(self) -> None:
        if self._session and self._session.continues:
            self.session_requested.emit(self._session.continues)


def _describe_facts(session: SessionView) -> str:
    """Return the line under the title, such as "shop · Codex · main · gpt-5 · 3 Mar, 14:05 · 12 turns"."""
    facts = [
        session.space,
        label_of(session.client),
        session.branch,
        session.model,
        times.date_and_time(session.updated),
        counted(session.turns, "turn"),
    ]
    if session.partial:
        facts.append("only the turns that the agent supplied")
    return " · ".join(fact for fact in facts if fact)


def _describe_context(session: SessionView) -> str:
    """Return the line beside the health, such as "Context: 84k tokens, 42% of 200k"."""
    text = "Context: "
    if session.context_share is not None:
        text += f"{short_number(session.context_tokens or 0)} tokens, "
    text += session.context_summary
    if session.compaction_near:
        text += ". Compaction is near"
    return text


def _reason_texts(session: SessionView) -> list[str]:
    return [reason.text for reason in session.reasons]
