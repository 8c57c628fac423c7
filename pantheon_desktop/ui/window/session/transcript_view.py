"""The scrolling list of a session's turns."""

import time
from typing import NamedTuple

from PySide6.QtCore import QPoint, Qt, QTimer, QUrl, Signal
from PySide6.QtGui import QDesktopServices, QKeyEvent, QMouseEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QAbstractSlider

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.query.browse.matches import TextMatch
from pantheon_desktop.query.browse.transcript import Outline
from pantheon_desktop.ui.labels import without_markup
from pantheon_desktop.ui.window import lists
from pantheon_desktop.ui.window.session.card_cache import CardCache
from pantheon_desktop.ui.window.session.card_delegate import CardDelegate
from pantheon_desktop.ui.window.session.card_layout import CardLayout, card_heading_height
from pantheon_desktop.ui.window.session.cards import WHOLE_TURN_LINK
from pantheon_desktop.ui.window.theme import Theme

_PRELOADED_ROWS = 12
"""How many rows are loaded above and below the rows in view."""
_LAYOUT_SLICE_SECONDS = 0.015
"""How long to lay cards out before the event loop gets to run again."""

_SPACE_ABOVE_TARGET_PX = 40
_LOW_MATCH_SHARE = 0.7
"""A match that is more than this share of the view's height below the top of its row is scrolled up."""
_MAX_LINK_TOOLTIP_CHARS = 300

_FOLD_KEYS = (Qt.Key.Key_Left, Qt.Key.Key_Right, Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space)


class _ScrollAnchor(NamedTuple):
    """A row that should stay at the same place on screen while the rows above it change height."""

    row: int
    viewport_y: int


class _Drag(NamedTuple):
    """The card and the position in its text at which the left mouse button went down."""

    layout: CardLayout
    start: int


class TranscriptView(lists.VirtualList):
    """Shows a session's turns as cards. Only the turns in or near the view are read, rendered and laid out.

    Rows change height as their cards load, so the view keeps correcting its scroll position. It holds on to the end
    of the session, or to a target row, or otherwise to the top row in view.
    """

    whole_turn_requested = Signal()
    """The user clicked the link under a shortened turn."""
    position_changed = Signal(float)
    """Carries how far through the session the user is, from 0 to 1."""
    failed = Signal(str)
    """Carries the reason why turns could not be read."""

    def __init__(self, app: Pantheon, theme: Theme) -> None:
        super().__init__("Transcript", card_heading_height())
        self._follows_end = False
        self._target_row: int | None = None
        """The row that `go_to` chose, which is held in view until the user moves."""
        self._unfolding_row: int | None = None
        """The row that the user has just unfolded, which is scrolled into view once its text is laid out."""
        self._drag: _Drag | None = None

        self._layout_timer = QTimer(self, singleShot=True, interval=0)
        self._layout_timer.timeout.connect(self._update_rows)
        self._cards = CardCache(self, app, theme)
        self._cards.changed.connect(self._schedule_update)
        self._cards.failed.connect(self.failed)

        self._model = lists.RowModel(self, describe=self._describe_row, is_heading=lambda _: False)
        self.setModel(self._model)
        self.setItemDelegate(CardDelegate(self, theme, self._cards.layout_at))
        self.setMouseTracking(True)
        self._set_up_scrolling()

    def _set_up_scrolling(self) -> None:
        self.setAutoScroll(False)
        # A scroll bar that came and went would change the width, and all the text would wrap again.
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.verticalScrollBar().valueChanged.connect(self._schedule_update)
        self.verticalScrollBar().actionTriggered.connect(self._on_user_scrolled)

    @property
    def outline(self) -> Outline | None:
        """The outline on display, which has one slot for each row."""
        return self._cards.outline

    @property
    def reading_row(self) -> int:
        """The row that the user is reading.

        This is the selected row if it is in view. Otherwise it is the top row in view, or the bottom row while the
        view follows the end of the session.
        """
        first, last = self._rows_in_view()
        if first <= self.current_row <= last:
            return self.current_row
        return last if self._follows_end else first

    def card_layout(self, row: int) -> CardLayout | None:
        """Return the layout of a row's card, or None while the card is missing or out of date."""
        return self._cards.fresh_layout_at(row)

    def selected_text(self) -> str:
        """Return the text that the user has selected with the mouse, or ""."""
        for layout in self._cards.layouts():
            if layout.selection:
                return layout.selection.selection().toPlainText()
        return ""

    def show_outline(self, outline: Outline, changed_rows: list[int] | None) -> None:
        """Show a session's turns.

        If the outline only extends the outline on display, `changed_rows` lists the existing rows that differ, and
        the other rows keep their cards. If it is None, every row is replaced.
        """
        self._cards.set_outline(outline, changed_rows)
        if changed_rows is None:
            self._model.clear()
            self._model.reset(len(outline.slots))
        else:
            self._model.grow_to(len(outline.slots))

    def set_highlight(self, text: str) -> None:
        """Highlight every occurrence of a text, ignoring case. An empty text removes the highlights."""
        self._cards.set_highlight(text)

    def set_current_match(self, match: TextMatch) -> None:
        """Make one match of the highlighted text stand out from the others."""
        self._cards.set_current_match(match)

    def go_to(self, row: int, *, unfold: bool = False) -> None:
        """Select a row and scroll to it, or to the match in it. A row outside the transcript is ignored."""
        if not self.outline or not 0 <= row < len(self.outline.slots):
            return
        self._target_row = row
        self._follows_end = False
        if unfold:
            self._set_unfolded(row, True)
        self.select(row)
        self._correct_scroll_position()
        self._schedule_update()

    def go_to_end(self) -> None:
        """Scroll to the end of the session, and stay there as new turns arrive."""
        self._target_row = None
        self._follows_end = True
        self._correct_scroll_position()
        self._schedule_update()

    def _set_unfolded(self, row: int, unfolded: bool) -> None:
        if unfolded != self._cards.is_unfolded(row):
            self._toggle_fold(row)

    def _toggle_fold(self, row: int) -> None:
        self._cards.toggle_fold(row)
        needs_scrolling = self._cards.is_unfolded(row) and self._target_row is None
        self._unfolding_row = row if needs_scrolling else None

    def _describe_row(self, row: int) -> str:
        """Return what a screen reader says of a row."""
        layout = self._cards.layout_at(row)
        if not layout:
            return "Loading"
        card = layout.card
        parts = [card.name]
        if card.is_rewound:
            parts.append("rewound")
        parts.append(card.status)
        parts.append(layout.document.toPlainText() if layout.document else card.summary)
        return ", ".join(part for part in parts if part)

    # Loading and laying out rows

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._schedule_update()

    def showEvent(self, event: QShowEvent) -> None:
        self._schedule_update()

    def _schedule_update(self) -> None:
        self._layout_timer.start()

    def _rows_in_view(self) -> tuple[int, int]:
        """Return the first and the last row that are at least partly in view."""
        first = self.rowAt(0)
        last = self.rowAt(self.viewport().height() - 1)
        if last < 0:  # The rows end above the bottom of the view.
            last = self._model.count - 1
        return max(0, first), last

    def _update_rows(self) -> None:
        """Lay out some of the cards near the view, then request the cards that are still missing."""
        if not self._model.count or not self.isVisible():
            return
        first, last = self._rows_in_view()
        if self._target_row is not None:
            centre = self._target_row
        elif self._follows_end:
            centre = last
        else:
            centre = first
        nearby = range(max(0, first - _PRELOADED_ROWS), min(self._model.count, last + _PRELOADED_ROWS + 1))
        nearest_first = sorted(nearby, key=lambda row: abs(row - centre))

        anchor = _ScrollAnchor(first, self.rowViewportPosition(first))
        self._lay_out_rows(nearest_first)
        self._correct_scroll_position(anchor)
        self.position_changed.emit(self.reading_row / max(1, self._model.count - 1))
        self._cards.request(nearest_first, centre)

    def _lay_out_rows(self, rows: list[int]) -> None:
        """Fit rows to their cards. If the time slice runs out, the rest is left for another update."""
        deadline = time.perf_counter() + _LAYOUT_SLICE_SECONDS
        width = self.viewport().width()
        for row in rows:
            layout = self._cards.prepare_layout(row)
            if not layout or layout.width == width:
                continue
            self.setRowHeight(row, layout.wrap_to(width))
            self.viewport().update()
            if time.perf_counter() > deadline:
                self._schedule_update()
                return

    # Keeping the user's place

    def _correct_scroll_position(self, anchor: _ScrollAnchor | None = None) -> None:
        """Scroll so that the text being read stays in place after rows have changed height."""
        self.updateGeometries()
        bar = self.verticalScrollBar()
        bar.setSingleStep(lists.SCROLL_STEP_PX)
        if self._follows_end:
            bar.setValue(bar.maximum())
        elif self._target_row is not None:
            bar.setValue(self._scroll_position_for(self._target_row))
        elif anchor:
            bar.setValue(self.row_top(anchor.row) - anchor.viewport_y)
        self._reveal_unfolded_row()

    def _scroll_position_for(self, row: int) -> int:
        """Return the position that puts a row near the top, or a match far down the row a third of the way down."""
        view_height = self.viewport().height()
        layout = self._cards.fresh_layout_at(row)
        match_y = layout.match_y() if layout else 0
        if match_y > view_height * _LOW_MATCH_SHARE:
            return self.row_top(row) + match_y - view_height // 3
        return self.row_top(row) - min(_SPACE_ABOVE_TARGET_PX, view_height // 8)

    def _reveal_unfolded_row(self) -> None:
        """Scroll down to show a row that has just been unfolded, but not so far that its heading leaves the view."""
        row = self._unfolding_row
        if row is None:
            return
        layout = self._cards.fresh_layout_at(row)
        if not layout or not layout.width:
            return
        top = self.rowViewportPosition(row)
        overflow = top + self.rowHeight(row) - self.height()
        self._scroll_by(max(0, min(top, overflow)))
        self._unfolding_row = None

    def _scroll_by(self, pixels: int) -> None:
        bar = self.verticalScrollBar()
        bar.setValue(bar.value() + pixels)

    def _release_scroll_position(self) -> None:
        """Stop holding the view at the end or at the target row."""
        self._target_row = None
        self._follows_end = False

    def _on_user_scrolled(self) -> None:
        bar = self.verticalScrollBar()
        self._target_row = None
        self._follows_end = bar.sliderPosition() >= bar.maximum()

    # The keyboard

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = event.key()
        if key == Qt.Key.Key_Up:
            self._step(-1)
        elif key == Qt.Key.Key_Down:
            self._step(1)
        elif key in _FOLD_KEYS and self.current_row >= 0:
            self._fold_by_key(key)
        elif key == Qt.Key.Key_PageUp:
            self.verticalScrollBar().triggerAction(QAbstractSlider.SliderAction.SliderPageStepSub)
        elif key == Qt.Key.Key_PageDown:
            self.verticalScrollBar().triggerAction(QAbstractSlider.SliderAction.SliderPageStepAdd)
        elif key == Qt.Key.Key_Home:
            self.go_to(0)
        elif key == Qt.Key.Key_End:
            self.select(self._model.count - 1)
            self.go_to_end()
        else:
            event.ignore()

    def _fold_by_key(self, key: int) -> None:
        """Fold the selected row on Left, unfold it on Right, and toggle it on Enter or Space."""
        self._release_scroll_position()
        if key in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            self._set_unfolded(self.current_row, key == Qt.Key.Key_Right)
        else:
            self._toggle_fold(self.current_row)

    def _step(self, direction: int) -> None:
        """Scroll on through the row being read, and select the next row once all of this row has been seen.

        `direction` is 1 for down and -1 for up. One step scrolls by at most a third of the view.
        """
        row = self.reading_row
        self._release_scroll_position()
        if row == self.current_row and not self._hidden_height(row, direction):
            row = min(max(0, row + direction), self._model.count - 1)
        distance = min(self._hidden_height(row, direction), self.viewport().height() // 3)
        self.select(row)
        self._scroll_by(direction * distance)

    def _hidden_height(self, row: int, direction: int) -> int:
        """Return how many pixels a row reaches above the view if `direction` is -1, or else below the view."""
        top = self.rowViewportPosition(row)
        if direction < 0:
            return max(0, -top)
        return max(0, top + self.rowHeight(row) - self.viewport().height())

    # The mouse

    def mousePressEvent(self, event: QMouseEvent) -> None:
        row = self._row_under(event)
        point = self._point_in_row(event, row)
        self.select(row)
        if event.button() != Qt.MouseButton.LeftButton:
            return

        for cached in self._cards.layouts():
            cached.selection = None
        self._release_scroll_position()

        layout = self._cards.layout_at(row)
        if layout and layout.is_fold_toggle_at(point):
            self._toggle_fold(row)
        elif layout and layout.document:
            self._drag = _Drag(layout, layout.position_at(point))
        self.viewport().update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
        if self._drag:
            self._drag.layout.select_word(self._drag.start)
            self._drag = None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag:
            layout, start = self._drag
            layout.select_range(start, layout.position_at(self._point_in_row(event, self.current_row)))
            self.viewport().update()
        else:
            self._show_hover(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        was_pressed_on_text = self._drag is not None
        self._drag = None

        row = self._row_under(event)
        layout = self._cards.layout_at(row)
        if not layout or not was_pressed_on_text or layout.selection:
            return
        link = layout.link_at(self._point_in_row(event, row))
        if link == WHOLE_TURN_LINK:
            self.whole_turn_requested.emit()
        elif link:
            QDesktopServices.openUrl(QUrl(link))

    def _show_hover(self, event: QMouseEvent) -> None:
        """Show a hand over anything that can be clicked, and a web link's address as the tooltip."""
        row = self._row_under(event)
        point = self._point_in_row(event, row)
        layout = self._cards.layout_at(row)
        link = layout.link_at(point) if layout else ""

        is_clickable = bool(link) or (layout is not None and layout.is_fold_toggle_at(point))
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor if is_clickable else Qt.CursorShape.ArrowCursor)
        self.setToolTip("" if link == WHOLE_TURN_LINK else without_markup(link[:_MAX_LINK_TOOLTIP_CHARS]))

    def _row_under(self, event: QMouseEvent) -> int:
        return self.rowAt(event.position().toPoint().y())

    def _point_in_row(self, event: QMouseEvent, row: int) -> QPoint:
        """Return the pointer's position, measured from the top left corner of a row."""
        return event.position().toPoint() - QPoint(0, self.rowViewportPosition(row))
