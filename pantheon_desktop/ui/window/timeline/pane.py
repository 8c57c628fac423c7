"""The timeline: every session by day, with its filters."""

from datetime import date

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QAbstractItemView, QComboBox, QStackedWidget

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.clients.registry import label_of
from pantheon_desktop.query.browse.arrangement import Arrangement, Filter, arrange
from pantheon_desktop.query.browse.timeline import Timeline, TimelineEntry
from pantheon_desktop.ui.window import lists, widgets
from pantheon_desktop.ui.window.task_runner import TaskRunner
from pantheon_desktop.ui.window.theme import Theme
from pantheon_desktop.ui.window.timeline.activity import ActivityStrip
from pantheon_desktop.ui.window.timeline.rows import TOGGLE_WIDTH, TimelineDelegate, describe


class _List(lists.LongList):
    folded = Signal(int, object)
    """The row, and whether to open it. None switches it."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right) and self.current >= 0:
            self.folded.emit(self.current, event.key() == Qt.Key.Key_Right)
        elif event.key() in (Qt.Key.Key_Home, Qt.Key.Key_End):
            self.select(1 if event.key() == Qt.Key.Key_Home else self.model().rowCount() - 1)
        else:
            super().keyPressEvent(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        number = self.rowAt(int(event.position().y()))
        if number >= 0 and event.position().x() > self.viewport().width() - TOGGLE_WIDTH:
            self.folded.emit(number, None)


class TimelinePane(widgets.Pane):
    chosen = Signal(str)
    entered = Signal()
    loaded = Signal()

    def __init__(self, app: Pantheon, theme: Theme) -> None:
        super().__init__()
        self._app = app
        self._is_scanning = True
        self.timeline = Timeline()
        self.arrangement = Arrangement()
        self._filter = Filter()
        self._opened: frozenset[str] = frozenset()
        self._selected: str | None = None
        self._is_updating = self._is_stale = self._should_reveal = False
        self._lane = TaskRunner(self)
        self._lane.failed.connect(self._show_failure)

        self.filters = {name: widgets.named(QComboBox(), f"Filter by {name}") for name in ("space", "client", "health")}
        for box in self.filters.values():
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            box.setMinimumContentsLength(3)
            box.activated.connect(self._on_filter)
        self._fill_filters()
        self.strip = ActivityStrip(theme)
        self.strip.jumped.connect(self._jump)
        self.strip.hide()
        self._model = lists.Rows(
            self, lambda at: describe(self.arrangement.rows[at]), lambda at: not self.arrangement.rows[at].session
        )
        self.list = _List("Timeline", 2 * widgets.line_height() + 18)
        self.list.setModel(self._model)
        self.list.setItemDelegate(TimelineDelegate(self, theme, lambda at: self.arrangement.rows[at]))
        self.list.selectionModel().currentChanged.connect(self._on_current)
        self.list.activated.connect(self.entered)
        self.list.folded.connect(self._fold)
        self.list.verticalScrollBar().valueChanged.connect(self._mark_the_day)
        self.placeholder = widgets.Placeholder()
        self.placeholder.say("", "Loading sessions…")
        self._stack = QStackedWidget()
        self._stack.addWidget(self.placeholder)
        self._stack.addWidget(self.list)
        top = widgets.column(
            widgets.row(*self.filters.values(), gap=6), self.strip, margins=(12, 10, 12, 6), gap=10, name="header"
        )
        widgets.fill(self, top, self._stack, grows=self._stack)
        self.entrance = self.list

    def brief(self, session: str) -> TimelineEntry | None:
        return self.timeline.sessions.get(session)

    def refresh(self) -> None:
        """Catch up with the archive, if it has changed."""
        if self._lane.is_busy:
            self._is_stale = True
        else:
            self._load(rearrange=False)

    def set_scanning(self, is_scanning: bool) -> None:
        if is_scanning != self._is_scanning:
            self._is_scanning = is_scanning
            self.refresh()

    def reveal(self, session: str) -> None:
        """Select a session that was opened some other way."""
        self._selected, self._should_reveal = session, True
        brief = self.brief(session)
        if session in self.arrangement.position:
            self._restore_selection()
        elif brief and brief.parent:
            self._opened |= {brief.parent}
            self._load(rearrange=True)
        else:
            self.list.clearSelection()

    def _load(self, *, rearrange: bool) -> None:
        before, wanted, opened, shown = self.timeline, self._filter, self._opened, self.arrangement

        def work() -> tuple[Timeline, Arrangement, bool]:
            timeline = self._app.browser.timeline(before)
            if timeline is before and not rearrange:
                return timeline, shown, True
            new = arrange(timeline.sessions, wanted, opened)
            return timeline, new, new.position == shown.position and new.days == shown.days

        self._is_stale = False
        self._lane.ask(work, lambda result: self._show(*result))

    def _show(self, timeline: Timeline, arrangement: Arrangement, is_same_order: bool) -> None:
        has_changed, before = arrangement is not self.arrangement, self.arrangement
        anchor = self._anchor()
        self.timeline, self.arrangement = timeline, arrangement
        if not is_same_order:
            self._rebuild(anchor)
        if (before.spaces, before.clients) != (arrangement.spaces, arrangement.clients):
            self._fill_filters()
        if has_changed:
            self.strip.show_activity(arrangement.activity)
            self._mark_the_day()
        self.list.viewport().update()
        self._stack.setCurrentWidget(self.list if arrangement.rows else self.placeholder)
        self._say_why_empty()
        if has_changed:
            self.loaded.emit()
        if self._is_stale:
            self.refresh()

    def _say_why_empty(self) -> None:
        if self.arrangement.total:
            self.placeholder.say("No sessions match", "", "Clear the filters", self.clear_filters)
        elif self._is_scanning:
            self.placeholder.say("", "Looking for sessions…")
        else:
            self.placeholder.say("No sessions yet", "Start one in a coding agent, and it appears here as you work.")

    def _anchor(self) -> tuple[str, int] | None:
        """A session in view and how far down it is, unless the list is at its top, where new ones should appear."""
        top = self.list.rowAt(0)
        for at in range(top, min(top + 2, len(self.arrangement.rows))) if top > 0 else ():
            if brief := self.arrangement.rows[at].session:
                return brief.id, self.list.rowViewportPosition(at)
        return None

    def _rebuild(self, anchor: tuple[str, int] | None) -> None:
        self._is_updating = True
        self._model.reset(0)
        self._model.reset(len(self.arrangement.rows))
        height = widgets.line_height() + 16
        for at in self.arrangement.days.values():
            self.list.setRowHeight(at, height)
        self.list.updateGeometries()
        self._is_updating = False
        should_reveal = self._should_reveal
        self._restore_selection()
        if not should_reveal:
            kept = self.arrangement.position.get(anchor[0]) if anchor else None
            top = self.list.verticalHeader().sectionPosition(kept) - anchor[1] if anchor and kept else 0
            self.list.verticalScrollBar().setValue(top)

    def _restore_selection(self) -> None:
        if (at := self.arrangement.position.get(self._selected or "")) is not None:
            self._is_updating = True
            self.list.select(at)
            self._is_updating = self._should_reveal = False

    def _show_failure(self, message: str) -> None:
        if not self.arrangement.rows:
            self.placeholder.say("The sessions could not be read", message, "Try again", self.refresh)

    def _on_current(self) -> None:
        at = self.list.current
        if not self._is_updating and at >= 0 and (brief := self.arrangement.rows[at].session):
            self._selected = brief.id
            self.chosen.emit(brief.id)

    def _fold(self, at: int, should_open: bool | None) -> None:
        row = self.arrangement.rows[at]
        if row.session and row.subagents and should_open != row.is_open:
            self._opened ^= {row.session.id}
            self._load(rearrange=True)
        elif row.session and row.depth and should_open is False:
            self.list.select(self.arrangement.position[row.session.parent or ""])

    def _fill_filters(self) -> None:
        choices = {
            "space": [(name, name) for name in self.arrangement.spaces],
            "client": [(label_of(name), name) for name in self.arrangement.clients],
            "health": [(text, state) for state, text in widgets.STATES.items()],
        }
        for name, box in self.filters.items():
            chosen = box.currentData()
            box.clear()
            box.addItem({"space": "All spaces", "client": "All clients", "health": "Any health"}[name])
            for text, value in choices[name]:
                box.addItem(text, value)
            box.setCurrentIndex(max(0, box.findData(chosen)))
            box.view().setMinimumWidth(220)
        self._on_filter()

    def _on_filter(self) -> None:
        wanted = Filter(*(box.currentData() for box in self.filters.values()))
        if wanted != self._filter:
            self._filter = wanted
            self.list.scrollToTop()
            self._load(rearrange=True)

    def clear_filters(self) -> None:
        for box in self.filters.values():
            box.setCurrentIndex(0)
        self._on_filter()

    def _jump(self, day: date) -> None:
        self.list.scrollTo(self._model.index(self.arrangement.days[day]), QAbstractItemView.ScrollHint.PositionAtTop)

    def _mark_the_day(self) -> None:
        if 0 <= (top := self.list.rowAt(0)) < len(self.arrangement.rows):
            self.strip.mark(self.arrangement.rows[top].day)
