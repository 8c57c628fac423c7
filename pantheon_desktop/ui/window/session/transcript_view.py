"""A session's turns. Only those in view are read, rendered and laid out."""

import time

from PySide6.QtCore import QPoint, Qt, QTimer, QUrl, Signal
from PySide6.QtGui import QDesktopServices, QKeyEvent, QMouseEvent, QResizeEvent, QTextCursor

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.query.browse.matches import TextMatch
from pantheon_desktop.query.browse.transcript import Outline
from pantheon_desktop.ui.labels import without_markup
from pantheon_desktop.ui.window import lists
from pantheon_desktop.ui.window.session.card_layout import Sheet, SheetDelegate, folded_height
from pantheon_desktop.ui.window.session.cards import WHOLE, Card, card_of
from pantheon_desktop.ui.window.task_runner import TaskRunner
from pantheon_desktop.ui.window.theme import Theme

_AROUND = 12
_BATCH = 24
_KEPT = 400
_SLICE_SECONDS = 0.015


class TranscriptView(lists.LongList):
    whole_wanted = Signal()
    moved = Signal(float)
    """How far through the session the view is."""
    failed = Signal(str)

    def __init__(self, app: Pantheon, theme: Theme) -> None:
        super().__init__("Transcript", folded_height())
        self._app, self._theme = app, theme
        self.outline: Outline | None = None
        self._sheets: dict[int, Sheet] = {}
        self._stale: set[int] = set()
        self._arrived: dict[int, Card] = {}
        self._opened: set[str] = set()
        self._seek = ""
        self._match: TextMatch | None = None
        self._target: int | None = None
        """The row to keep in view while those around it find their heights."""
        self._follows = False
        self._unfolding: int | None = None
        """The row that the user has just opened, to be scrolled into view."""
        self._drag: tuple[Sheet, int] | None = None
        self._model = lists.Rows(self, self._describe, lambda _: False)
        self.setModel(self._model)
        self.setItemDelegate(SheetDelegate(self, theme, self._sheets.get))
        self.setAutoScroll(False)
        self.setMouseTracking(True)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)  # Or its coming would rewrap all text.
        self._lane = TaskRunner(self)
        self._lane.failed.connect(self.failed)
        self._tick = QTimer(self, singleShot=True, interval=0)
        self._tick.timeout.connect(self._work)
        self.verticalScrollBar().valueChanged.connect(lambda: self._tick.start())
        self.verticalScrollBar().actionTriggered.connect(self._on_scrolled_by_hand)
        theme.changed.connect(self._invalidate)

    # What is shown

    def show_outline(self, outline: Outline, changed: list[int] | None) -> None:
        """`changed` are the slots that differ from the last outline's, if this one only carries that on."""
        self.outline = outline
        self._lane.cancel()
        self._arrived.clear()
        if changed is None:
            self._sheets.clear()
            self._stale.clear()
            self._model.reset(0)
            self._model.reset(len(outline.slots))
        else:
            self._stale.update(changed)
            self._model.grow(len(outline.slots))
        self._tick.start()

    def go_to(self, number: int, *, unfold: bool = False) -> None:
        if self.outline and 0 <= number < len(self.outline.slots):
            self._target, self._follows = number, False
            if unfold:
                self.fold(number, should_open=True)
            self.select(number)
            self._settle()
            self._tick.start()

    def go_to_end(self) -> None:
        """And stay there as turns arrive."""
        self._target, self._follows = None, True
        self._settle()
        self._tick.start()

    def seek(self, text: str) -> None:
        """Highlight it."""
        if text.lower() != self._seek:
            self._seek, self._match = text.lower(), None
            self._invalidate()

    def mark(self, match: TextMatch) -> None:
        """Make it the current one."""
        self._lane.cancel()
        for turn in {match.turn, self._match.turn if self._match else ""}:
            if self.outline and turn in self.outline.position:
                self._arrived.pop(self.outline.position[turn], None)
                self._stale.add(self.outline.position[turn])
        self._match = match

    def fold(self, number: int, *, should_open: bool | None = None) -> None:
        turn = self.outline.slots[number].id if self.outline else ""
        if should_open != (turn in self._opened):
            self._opened ^= {turn}
            self._lane.cancel()
            self._arrived.pop(number, None)
            self._stale.add(number)
            self._unfolding = number if turn in self._opened and self._target is None else None
            self._tick.start()

    def sheet(self, number: int) -> Sheet | None:
        return None if number in self._stale else self._sheets.get(number)

    @property
    def here(self) -> int:
        """The selected row if it is in view, or else the first that is."""
        first, last = self._in_view()
        return self.current if first <= self.current <= last else last if self._follows else first

    def selected_text(self) -> str:
        cursors = (sheet.selection for sheet in self._sheets.values() if sheet.selection)
        return next((cursor.selection().toPlainText() for cursor in cursors), "")

    # Loading

    def _invalidate(self) -> None:
        self._lane.cancel()
        self._arrived.clear()
        self._stale.update(self._sheets)
        self._tick.start()

    def _in_view(self) -> tuple[int, int]:
        first, last = self.rowAt(0), self.rowAt(self.viewport().height() - 1)
        return max(0, first), last if last >= 0 else self._model.count - 1

    def _work(self) -> None:
        """One slice of laying out, then a request for what is still missing."""
        if not self.outline or not self._model.count or not self.isVisible():
            return
        first, last = self._in_view()
        centre = self._target if self._target is not None else last if self._follows else first
        near = range(max(0, first - _AROUND), min(self._model.count, last + _AROUND + 1))
        wanted = sorted(near, key=lambda at: abs(at - centre))
        top, offset = first, self.rowViewportPosition(first)
        deadline, width = time.perf_counter() + _SLICE_SECONDS, self.viewport().width()
        for at in wanted:
            if card := self._arrived.pop(at, None):
                self._sheets[at] = Sheet(card, self._theme.colours, self._seek)
                self._stale.discard(at)
            if (sheet := self._sheets.get(at)) and sheet.width != width:
                self.setRowHeight(at, sheet.lay_out(width))
                self.viewport().update()
                if time.perf_counter() > deadline:
                    self._tick.start()
                    break
        self._settle((top, offset))
        self.moved.emit(self.here / max(1, self._model.count - 1))
        self._request([at for at in wanted if not self.sheet(at) and at not in self._arrived][:_BATCH], centre)

    def _request(self, numbers: list[int], centre: int) -> None:
        if not (numbers and self.outline) or self._lane.is_busy:
            return
        for far in sorted(self._sheets, key=lambda at: abs(at - centre))[_KEPT:]:
            del self._sheets[far]
        slots, opened, seek = [self.outline.slots[at] for at in numbers], set(self._opened), self._seek
        folder, match = self.outline.session.cwd, self._match

        def work() -> dict[int, Card]:
            blocks = self._app.browser.blocks(slots, whole=bool(seek))
            cards = (card_of(b, is_open=b.turn.id in opened, seek=seek, match=match, folder=folder) for b in blocks)
            return dict(zip(numbers, cards, strict=True))

        def arrived(cards: dict[int, Card]) -> None:
            self._arrived = {at: card for at, card in self._arrived.items() if abs(at - centre) < _KEPT} | cards
            self._tick.start()

        self._lane.ask(work, arrived)

    def _settle(self, anchor: tuple[int, int] | None = None) -> None:
        """Rows change their heights as they load. What the user is reading must not move."""
        self.updateGeometries()
        bar, position = self.verticalScrollBar(), self.verticalHeader().sectionPosition
        bar.setSingleStep(24)
        if self._follows:
            bar.setValue(bar.maximum())
        elif self._target is not None:
            sheet, height = self.sheet(self._target), self.viewport().height()
            match = sheet.match_y() if sheet else 0
            bar.setValue(
                position(self._target) + (match - height // 3 if match > height * 0.7 else -min(40, height // 8))
            )
        elif anchor:
            bar.setValue(position(anchor[0]) - anchor[1])
        if self._unfolding is not None and (sheet := self.sheet(self._unfolding)) and sheet.width:
            top = self.rowViewportPosition(self._unfolding)
            bar.setValue(bar.value() + max(0, min(top, top + self.rowHeight(self._unfolding) - self.height())))
            self._unfolding = None

    def _on_scrolled_by_hand(self) -> None:
        bar = self.verticalScrollBar()
        self._target, self._follows = None, bar.sliderPosition() >= bar.maximum()

    def _describe(self, number: int) -> str:
        if not (sheet := self._sheets.get(number)):
            return "Loading"
        card = sheet.card
        text = sheet.document.toPlainText() if sheet.document else card.summary
        return ", ".join(filter(None, [card.name, "rewound" * card.is_rewound, card.status, text]))

    # The user's hands

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._tick.start()

    def showEvent(self, event: object) -> None:
        self._tick.start()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, actions = Qt.Key(event.key()), self.verticalScrollBar().SliderAction
        folds = {Qt.Key.Key_Left: False, Qt.Key.Key_Right: True} | dict.fromkeys(_TOGGLES)
        pages = {Qt.Key.Key_PageUp: actions.SliderPageStepSub, Qt.Key.Key_PageDown: actions.SliderPageStepAdd}
        if key in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            self._step(-1 if key == Qt.Key.Key_Up else 1)
        elif key in folds and self.current >= 0:
            self._target, self._follows = None, False
            self.fold(self.current, should_open=folds[key])
        elif key in pages:
            self.verticalScrollBar().triggerAction(pages[key])
        elif key == Qt.Key.Key_Home:
            self.go_to(0)
        elif key == Qt.Key.Key_End:
            self.select(self._model.count - 1)
            self.go_to_end()
        else:
            event.ignore()

    def _step(self, way: int) -> None:
        """To the next row, once all of this one has been seen."""
        bar, here, height = self.verticalScrollBar(), self.here, self.viewport().height()
        self._target, self._follows = None, False
        top = self.rowViewportPosition(here)
        hidden = -top if way < 0 else top + self.rowHeight(here) - height
        if here == self.current and hidden <= 0:
            here = min(max(0, here + way), self._model.count - 1)
            top = self.rowViewportPosition(here)
            hidden = -top if way < 0 else top + self.rowHeight(here) - height
        self.select(here)
        bar.setValue(bar.value() + way * min(max(0, hidden), height // 3))

    def _under(self, event: QMouseEvent) -> tuple[int, Sheet | None, QPoint]:
        point = event.position().toPoint()
        number = self.rowAt(point.y())
        return number, self._sheets.get(number), point - QPoint(0, self.rowViewportPosition(number))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        number, sheet, point = self._under(event)
        self.select(number)
        if event.button() != Qt.MouseButton.LeftButton:
            return
        for other in self._sheets.values():
            other.selection = None
        self._target, self._follows = None, False
        if sheet and point.y() < sheet.origin.y() and sheet.card.can_fold:
            self.fold(number)
        elif sheet and sheet.document:
            self._drag = sheet, sheet.position_at(point)
        self.viewport().update()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)
        if self._drag and (document := self._drag[0].document):
            word = self._drag[0].selection = QTextCursor(document)
            word.setPosition(self._drag[1])
            word.select(QTextCursor.SelectionType.WordUnderCursor)
            self._drag = None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._drag and (document := self._drag[0].document):
            sheet, start = self._drag
            cursor = QTextCursor(document)
            cursor.setPosition(start)
            within = event.position().toPoint() - QPoint(0, self.rowViewportPosition(self.current))
            cursor.setPosition(sheet.position_at(within), QTextCursor.MoveMode.KeepAnchor)
            sheet.selection = cursor if cursor.hasSelection() else None
            self.viewport().update()
            return
        _, hovered, point = self._under(event)
        link = hovered.link_at(point) if hovered else ""
        is_a_toggle = hovered and hovered.card.can_fold and point.y() < hovered.origin.y()
        self.viewport().setCursor(
            Qt.CursorShape.PointingHandCursor if link or is_a_toggle else Qt.CursorShape.ArrowCursor
        )
        self.setToolTip("" if link == WHOLE else without_markup(link[:300]))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        dragged, self._drag = self._drag, None
        _, sheet, point = self._under(event)
        link = sheet.link_at(point) if sheet and dragged and not sheet.selection else ""
        if link == WHOLE:
            self.whole_wanted.emit()
        elif link:
            QDesktopServices.openUrl(QUrl(link))


_TOGGLES = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space)
