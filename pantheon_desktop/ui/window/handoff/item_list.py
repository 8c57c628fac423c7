"""The items of a handoff, as a list."""

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontMetrics, QKeyEvent, QKeySequence, QPainter, QResizeEvent
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from pantheon_desktop.core.text import clip, one_line
from pantheon_desktop.handoff.state.items import CODE_ROLES, HEADINGS
from pantheon_desktop.query.views import ItemView, WorkingState
from pantheon_desktop.ui.window import lists
from pantheon_desktop.ui.window.theme import Theme, font

_STRUCK = "Struck"
_MOST_SHOWN, _MOST_LEFT_OUT = 900, 300
_WRAP = int(Qt.TextFlag.TextWordWrap)
_WRAP_ANYWHERE = int(Qt.TextFlag.TextWrapAnywhere)
_LEFT, _RIGHT, _PADDING = 16, 14, 6


class ItemList(lists.LongList):
    pressed_key = Signal(Qt.Key)

    def __init__(self, theme: Theme) -> None:
        super().__init__("The handoff's items", 40)
        self.theme = theme
        self.rows: list[ItemView | str] = []
        self.struck: set[str] = set()
        self._width = 0
        self._model = lists.Rows(self, self._describe, lambda at: isinstance(self.rows[at], str))
        self.setModel(self._model)
        self.setItemDelegate(_Delegate(self))
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)

    @property
    def item(self) -> ItemView | None:
        row = self.rows[self.current] if self.current >= 0 else None
        return row if isinstance(row, ItemView) else None

    def show_state(self, state: WorkingState, *, everything: bool, keep_place: bool) -> None:
        selected, at, offset = self.item, self.current, self.verticalScrollBar().value()
        groups = {
            heading: [i for i in state.items if i.section == name and (i.shown or everything)]
            for name, heading in HEADINGS.items()
        }
        groups[_STRUCK] = state.struck
        self._model.reset(0)
        self.rows = lists.under_headings(groups.items())
        self.struck = {item.id for item in state.struck}
        self._model.reset(len(self.rows))
        self._measure()
        if keep_place and selected:
            standing = [n for n, row in enumerate(self.rows) if isinstance(row, ItemView) and row.id not in self.struck]
            same = [n for n in standing if getattr(self.rows[n], "id", "") == selected.id]
            self.select(min(same or standing, key=lambda n: abs(n - at), default=-1))
        self.verticalScrollBar().setValue(offset if keep_place else 0)

    def lines_of(self, at: int) -> list[tuple[str, QFont, str, int]]:
        """Each text of a row, with its font, its colour and how it wraps."""
        item, colours = self.rows[at], self.theme.colours
        if isinstance(item, str):
            return [(item, font(0.9, bold=True), colours.muted, _WRAP)]
        is_struck = item.id in self.struck
        notes = ["Pinned" * (item.pinned and not is_struck), "Left out" * (not item.shown and not is_struck)]
        notes += ["Unconfirmed" * item.unconfirmed, item.label if item.text else ""]
        caption = " · ".join(filter(None, notes))
        above = self.rows[at - 1]
        if isinstance(above, ItemView) and _kind(above) == _kind(item):
            caption = ""
        is_code = item.role in CODE_ROLES and not item.speaker
        face = QFont(font(0.92, fixed=True) if is_code else font())
        face.setStrikeOut(is_struck)
        lines = [(caption, font(0.85), colours.accent if item.pinned else colours.muted, _WRAP)] * bool(caption)
        lines.append(
            (
                _text_of(item),
                face,
                colours.text if item.shown else colours.muted,
                _WRAP_ANYWHERE if is_code else _WRAP,
            )
        )
        return lines + [(one_line(f"{q.label}: {q.text}", 300), font(0.92), colours.muted, _WRAP) for q in item.beside]

    def _measure(self) -> None:
        self._width = self.viewport().width()
        box = QRect(0, 0, self._width - _LEFT - _RIGHT, 10_000)
        for at, row in enumerate(self.rows):
            text = sum(
                QFontMetrics(face).boundingRect(box, wrap, line).height() + 1
                for line, face, _, wrap in self.lines_of(at)
            )
            self.setRowHeight(at, text + 2 * _PADDING + 8 * isinstance(row, str))
        self.updateGeometries()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self.viewport().width() != self._width:
            self._measure()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        is_plain = not event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
        if event.matches(QKeySequence.StandardKey.Undo):
            self.pressed_key.emit(Qt.Key.Key_Undo)
        elif is_plain and event.key() in (Qt.Key.Key_P, Qt.Key.Key_F2, Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.pressed_key.emit(Qt.Key(event.key()))
        else:
            super().keyPressEvent(event)

    def _describe(self, at: int) -> str:
        return ", ".join(text for text, *_ in self.lines_of(at))


def _text_of(item: ItemView) -> str:
    """Return the start of what the handoff shows of an item, with its line breaks."""
    if not item.text:
        return f"{item.label}."
    return clip(item.excerpt, _MOST_SHOWN) if item.excerpt else one_line(item.text, _MOST_LEFT_OUT)


def _kind(item: ItemView) -> tuple[object, ...]:
    """Return what items must share for their caption to be shown only once."""
    return item.citation, item.label, item.pinned, item.shown, item.unconfirmed


class _Delegate(QStyledItemDelegate):
    def __init__(self, items: ItemList) -> None:
        super().__init__(items)
        self._items = items

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: lists.Index) -> None:
        painter.save()
        lists.draw_selection(painter, option, self._items.theme.colours)
        is_heading = isinstance(self._items.rows[index.row()], str)
        box = option.rect.adjusted(_LEFT, _PADDING + 12 * is_heading, -_RIGHT, 0)
        for text, face, colour, wrap in self._items.lines_of(index.row()):
            painter.setFont(face)
            painter.setPen(QColor(colour))
            painter.drawText(box, wrap, text)
            box.setTop(box.top() + QFontMetrics(face).boundingRect(box, wrap, text).height() + 1)
        painter.restore()
