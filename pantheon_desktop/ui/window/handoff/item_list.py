"""Lists the items of a handoff under the headings of their sections."""

from typing import NamedTuple

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontMetrics, QKeyEvent, QKeySequence, QPainter, QResizeEvent
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from pantheon_desktop.core.text import clip, one_line
from pantheon_desktop.handoff.state.items import CODE_ROLES, HEADINGS
from pantheon_desktop.query.views import ItemView, WorkingState
from pantheon_desktop.ui.window import font_scales, lists
from pantheon_desktop.ui.window.theme import Theme, font

_STRUCK_HEADING = "Struck"

_MAX_EXCERPT_BYTES = 900
_MAX_LEFT_OUT_BYTES = 300
_MAX_QUOTE_BYTES = 300

_UNMEASURED_ROW_HEIGHT_PX = 40
_UNLIMITED_HEIGHT_PX = 10_000
_ROW_PADDING_PX = 6
_PARAGRAPH_GAP_PX = 1
_HEADING_EXTRA_HEIGHT_PX = 8
_HEADING_DROP_PX = 12  # A heading sits low in its row, near the items that belong to it.

_WRAP_AT_WORDS = int(Qt.TextFlag.TextWordWrap)
_WRAP_ANYWHERE = int(Qt.TextFlag.TextWrapAnywhere)


class Paragraph(NamedTuple):
    """A piece of a row's text that has one style and starts on a new line."""

    text: str
    font: QFont
    colour: str
    wrap_flags: int = _WRAP_AT_WORDS

    def height_in(self, box: QRect) -> int:
        """Return the height in pixels of the text when wrapped to the box's width, with the gap below it."""
        return QFontMetrics(self.font).boundingRect(box, self.wrap_flags, self.text).height() + _PARAGRAPH_GAP_PX


class ItemList(lists.VirtualList):
    """A list of a handoff's items, each as tall as its wrapped text. Its signals report the keys that correct items."""

    pin_pressed = Signal()
    edit_pressed = Signal()
    strike_pressed = Signal()
    undo_pressed = Signal()

    def __init__(self, theme: Theme) -> None:
        super().__init__("The handoff's items", _UNMEASURED_ROW_HEIGHT_PX)
        self._theme = theme
        self._rows: list[ItemView | str] = []
        """The items, with each section's heading as a string."""
        self._struck_ids: set[str] = set()
        self._measured_width = 0

        self._model = lists.RowModel(self, describe=self._describe_row, is_heading=self.is_heading)
        self.setModel(self._model)
        self.setItemDelegate(_ItemDelegate(self, theme))
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)

    @property
    def selected_item(self) -> ItemView | None:
        """The selected item, if there is one."""
        if self.current_row < 0:
            return None
        row = self._rows[self.current_row]
        return row if isinstance(row, ItemView) else None

    def is_struck(self, item: ItemView) -> bool:
        """Return whether the user has struck an item from the handoff."""
        return item.id in self._struck_ids

    def is_heading(self, number: int) -> bool:
        """Return whether a row is the heading of a section."""
        return isinstance(self._rows[number], str)

    def show_state(self, state: WorkingState, *, with_left_out: bool, keep_place: bool) -> None:
        """List the items of a working state.

        `with_left_out` adds the items that do not fit the budget. `keep_place` keeps the selection and the scroll
        position.
        """
        selected = self.selected_item
        selected_number = self.current_row
        scroll_offset = self.verticalScrollBar().value()

        self._model.clear()
        self._rows = _rows_of(state, with_left_out=with_left_out)
        self._struck_ids = {item.id for item in state.struck}
        self._model.reset(len(self._rows))
        self._measure_rows()

        if keep_place and selected:
            self._reselect(selected, selected_number)
        self.verticalScrollBar().setValue(scroll_offset if keep_place else 0)

    def _reselect(self, item: ItemView, old_number: int) -> None:
        """Select an item again. If it is struck or gone, select the remaining item nearest to where it was."""
        remaining = {
            number: row
            for number, row in enumerate(self._rows)
            if isinstance(row, ItemView) and not self.is_struck(row)
        }
        candidates = [number for number, row in remaining.items() if row.id == item.id]
        if not candidates:
            candidates = list(remaining)
        self.select(min(candidates, key=lambda number: abs(number - old_number), default=-1))

    # The text of a row

    def paragraphs(self, number: int) -> list[Paragraph]:
        """Return a row's text: a heading, or an item's caption, its own text and the quotes that go with it."""
        row = self._rows[number]
        colours = self._theme.colours
        if isinstance(row, str):
            return [Paragraph(row, font(font_scales.HEADING, bold=True), colours.muted)]

        paragraphs = []
        caption = self._caption(row)
        if caption and not _shares_caption(row, self._rows[number - 1]):
            colour = colours.accent if row.pinned else colours.muted
            paragraphs.append(Paragraph(caption, font(font_scales.CAPTION), colour))
        paragraphs.append(self._body(row))
        for quote in row.beside:
            text = one_line(f"{quote.label}: {quote.text}", _MAX_QUOTE_BYTES)
            paragraphs.append(Paragraph(text, font(font_scales.SECONDARY), colours.muted))
        return paragraphs

    def _caption(self, item: ItemView) -> str:
        """Return the small line above an item, which gives the item's status and label."""
        parts = []
        if item.pinned and not self.is_struck(item):
            parts.append("Pinned")
        if not item.shown and not self.is_struck(item):
            parts.append("Left out")
        if item.unconfirmed:
            parts.append("Unconfirmed")
        if item.label and item.text:  # An item without text shows its label as its body.
            parts.append(item.label)
        return " · ".join(parts)

    def _body(self, item: ItemView) -> Paragraph:
        is_code = item.role in CODE_ROLES and not item.speaker
        body_font = QFont(font(font_scales.CODE, fixed=True) if is_code else font())  # A copy, as `font` is cached.
        body_font.setStrikeOut(self.is_struck(item))

        colours = self._theme.colours
        colour = colours.text if item.shown else colours.muted
        return Paragraph(_body_text(item), body_font, colour, _WRAP_ANYWHERE if is_code else _WRAP_AT_WORDS)

    def _describe_row(self, number: int) -> str:
        """Return what a screen reader says of a row."""
        return ", ".join(paragraph.text for paragraph in self.paragraphs(number))

    def _measure_rows(self) -> None:
        """Set each row's height to fit its text at the list's current width."""
        self._measured_width = self.viewport().width()
        text_width = self._measured_width - lists.LEFT_MARGIN_PX - lists.RIGHT_MARGIN_PX
        box = QRect(0, 0, text_width, _UNLIMITED_HEIGHT_PX)
        for number in range(len(self._rows)):
            height = 2 * _ROW_PADDING_PX + sum(paragraph.height_in(box) for paragraph in self.paragraphs(number))
            if self.is_heading(number):
                height += _HEADING_EXTRA_HEIGHT_PX
            self.setRowHeight(number, height)
        self.updateGeometries()

    # Events

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        if self.viewport().width() != self._measured_width:
            self._measure_rows()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        has_modifier = bool(event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier)
        if event.matches(QKeySequence.StandardKey.Undo):
            self.undo_pressed.emit()
        elif has_modifier:
            super().keyPressEvent(event)
        elif event.key() == Qt.Key.Key_P:
            self.pin_pressed.emit()
        elif event.key() == Qt.Key.Key_F2:
            self.edit_pressed.emit()
        elif event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace):
            self.strike_pressed.emit()
        else:
            super().keyPressEvent(event)


class _ItemDelegate(QStyledItemDelegate):
    """Paints a row's paragraphs one below another."""

    def __init__(self, item_list: ItemList, theme: Theme) -> None:
        super().__init__(item_list)
        self._item_list = item_list
        self._theme = theme

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: lists.ModelIndex) -> None:
        box = option.rect.adjusted(lists.LEFT_MARGIN_PX, _ROW_PADDING_PX, -lists.RIGHT_MARGIN_PX, 0)
        if self._item_list.is_heading(index.row()):
            box.setTop(box.top() + _HEADING_DROP_PX)

        painter.save()
        lists.draw_selection(painter, option, self._theme.colours)
        for paragraph in self._item_list.paragraphs(index.row()):
            painter.setFont(paragraph.font)
            painter.setPen(QColor(paragraph.colour))
            painter.drawText(box, paragraph.wrap_flags, paragraph.text)
            box.setTop(box.top() + paragraph.height_in(box))
        painter.restore()


def _rows_of(state: WorkingState, *, with_left_out: bool) -> list[ItemView | str]:
    """Return the items under their sections' headings, with the struck items last."""
    items = [item for item in state.items if item.shown or with_left_out]
    groups = []
    for section, heading in HEADINGS.items():
        groups.append((heading, [item for item in items if item.section == section]))
    groups.append((_STRUCK_HEADING, state.struck))
    return lists.flatten_groups(groups)


def _body_text(item: ItemView) -> str:
    """Return the start of what the handoff shows of an item, with its line breaks.

    An item that the handoff leaves out is shortened to one line.
    """
    if not item.text:
        return f"{item.label}."
    if item.excerpt:
        return clip(item.excerpt, _MAX_EXCERPT_BYTES)
    return one_line(item.text, _MAX_LEFT_OUT_BYTES)


def _shares_caption(item: ItemView, row_above: ItemView | str) -> bool:
    """Return whether the row above has the same source and status, so that one caption serves both rows."""
    return (
        isinstance(row_above, ItemView)
        and item.citation == row_above.citation
        and item.label == row_above.label
        and item.pinned == row_above.pinned
        and item.shown == row_above.shown
        and item.unconfirmed == row_above.unconfirmed
    )
