"""The model, view and drawing helpers for long lists whose rows a delegate paints."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from PySide6.QtCore import QAbstractListModel, QMarginsF, QModelIndex, QObject, QPersistentModelIndex, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QStyle, QStyleOptionViewItem, QTableView

from pantheon_desktop.ui.window import font_scales
from pantheon_desktop.ui.window.theme import Colours, font
from pantheon_desktop.ui.window.widgets import draw_elided_text, line_height

LEFT_MARGIN_PX = 16
RIGHT_MARGIN_PX = 14
SCROLL_STEP_PX = 24
FIRST_ROW_UNDER_HEADING = 1

_HEADING_PADDING_PX = 8
_SELECTION_MARGINS_PX = QMarginsF(6.5, 1.5, 4.5, 1.5)  # The half pixels keep the outline sharp.
_SELECTION_RADIUS_PX = 6

_ROOT = QModelIndex()
_SELECTABLE = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable

ModelIndex = QModelIndex | QPersistentModelIndex
_T = TypeVar("_T")


class RowModel(QAbstractListModel):
    """A list model that holds only the number of rows. Its owner keeps the data, and a delegate paints it.

    `describe` returns what a screen reader says of a row. Rows for which `is_heading` is true cannot be selected.
    """

    def __init__(self, parent: QObject, describe: Callable[[int], str], is_heading: Callable[[int], bool]) -> None:
        super().__init__(parent)
        self.count = 0
        self._describe = describe
        self._is_heading = is_heading

    def rowCount(self, parent: ModelIndex = _ROOT) -> int:
        return 0 if parent.isValid() else self.count

    def data(self, index: ModelIndex, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role == Qt.ItemDataRole.AccessibleTextRole and 0 <= index.row() < self.count:
            return self._describe(index.row())
        return None

    def flags(self, index: ModelIndex) -> Qt.ItemFlag:
        if 0 <= index.row() < self.count and not self._is_heading(index.row()):
            return _SELECTABLE
        return Qt.ItemFlag.NoItemFlags

    def clear(self) -> None:
        """Remove all rows, so that the view forgets their heights."""
        self.reset(0)

    def reset(self, count: int) -> None:
        """Replace the rows with `count` new rows."""
        self.beginResetModel()
        self.count = count
        self.endResetModel()

    def grow_to(self, count: int) -> None:
        """Append rows until there are `count`. The selection and the existing rows' heights are kept."""
        if count > self.count:
            self.beginInsertRows(_ROOT, self.count, count - 1)
            self.count = count
            self.endInsertRows()


class VirtualList(QTableView):
    """A list that stays fast with tens of thousands of rows.

    It is a table of one column, because a table, unlike QListView, asks nothing about rows that are out of view.
    """

    def __init__(self, accessible_name: str, row_height: int) -> None:
        super().__init__()
        self.setAccessibleName(accessible_name)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)

        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalScrollBar().setSingleStep(SCROLL_STEP_PX)

        columns = self.horizontalHeader()
        columns.hide()
        columns.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)

        rows = self.verticalHeader()
        rows.hide()
        rows.setMinimumSectionSize(1)
        rows.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        rows.setDefaultSectionSize(row_height)

    @property
    def current_row(self) -> int:
        """The number of the selected row, or -1 if no row is selected."""
        return self.currentIndex().row()

    def select(self, number: int) -> None:
        """Select the row with this number. A number outside the list selects nothing."""
        self.setCurrentIndex(self.model().index(number, 0))

    def row_top(self, number: int) -> int:
        """Return the distance in pixels from the top of the whole list to a row, wherever the list is scrolled."""
        return self.verticalHeader().sectionPosition(number)


def flatten_groups(groups: Iterable[tuple[str, list[_T]]]) -> list[_T | str]:
    """Return each group's heading followed by its members, as one list. Empty groups are left out."""
    rows: list[_T | str] = []
    for heading, members in groups:
        if members:
            rows.append(heading)
            rows.extend(members)
    return rows


def heading_height() -> int:
    """Return the height in pixels of a row that `draw_heading` paints."""
    return line_height() + 2 * _HEADING_PADDING_PX


def draw_heading(painter: QPainter, rect: QRect, text: str, colours: Colours) -> None:
    """Draw the heading of a group of rows."""
    line = rect.adjusted(LEFT_MARGIN_PX, _HEADING_PADDING_PX, -RIGHT_MARGIN_PX, 0)
    draw_elided_text(painter, line, text, font(font_scales.HEADING, bold=True), colours.muted)


def draw_note(painter: QPainter, line: QRect, text: str, colour: str, *, gap: int) -> QRect:
    """Draw small text at the right end of a line, and return the part of the line that is still free."""
    width = draw_elided_text(painter, line, text, font(font_scales.NOTE), colour, right=True)
    return line.adjusted(0, 0, -width - gap, 0)


def draw_selection(painter: QPainter, option: QStyleOptionViewItem, colours: Colours, *, filled: bool = True) -> None:
    """Mark a row if it is selected. The outline takes the accent colour while the list has the keyboard focus."""
    if not option.state & QStyle.StateFlag.State_Selected:
        return

    if option.state & QStyle.StateFlag.State_HasFocus:
        outline = colours.accent
    elif filled:
        outline = colours.selected
    else:
        outline = colours.muted

    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(QColor(outline), 1))
    painter.setBrush(QColor(colours.selected) if filled else Qt.BrushStyle.NoBrush)
    box = QRectF(option.rect).marginsRemoved(_SELECTION_MARGINS_PX)
    painter.drawRoundedRect(box, _SELECTION_RADIUS_PX, _SELECTION_RADIUS_PX)
