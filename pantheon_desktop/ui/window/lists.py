"""Long lists whose rows a delegate draws."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from PySide6.QtCore import QAbstractListModel, QModelIndex, QObject, QPersistentModelIndex, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen
from PySide6.QtWidgets import (
    QAbstractItemView,
    QHeaderView,
    QStyle,
    QStyleOptionViewItem,
    QTableView,
)

from pantheon_desktop.ui.window.theme import Colours

Index = QModelIndex | QPersistentModelIndex
NO_INDEX = QModelIndex()
_T = TypeVar("_T")


def under_headings(groups: Iterable[tuple[str, list[_T]]]) -> list[_T | str]:
    """One list of rows, without the groups that are empty."""
    rows: list[_T | str] = []
    for heading, members in groups:
        rows += [heading, *members] if members else []
    return rows


class Rows(QAbstractListModel):
    """A list whose rows are drawn by a delegate. `describe` is what a screen reader says of one."""

    def __init__(self, parent: QObject, describe: Callable[[int], str], is_heading: Callable[[int], bool]) -> None:
        super().__init__(parent)
        self.count = 0
        self._describe, self._is_heading = describe, is_heading

    def rowCount(self, parent: Index = NO_INDEX) -> int:
        return 0 if parent.isValid() else self.count

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        is_for_a_reader = role == Qt.ItemDataRole.AccessibleTextRole and 0 <= index.row() < self.count
        return self._describe(index.row()) if is_for_a_reader else None

    def flags(self, index: Index) -> Qt.ItemFlag:
        is_a_row = 0 <= index.row() < self.count and not self._is_heading(index.row())
        return _SELECTABLE if is_a_row else Qt.ItemFlag.NoItemFlags

    def reset(self, count: int) -> None:
        self.beginResetModel()
        self.count = count
        self.endResetModel()

    def grow(self, count: int) -> None:
        if count > self.count:
            self.beginInsertRows(NO_INDEX, self.count, count - 1)
            self.count = count
            self.endInsertRows()


_SELECTABLE = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable


class LongList(QTableView):
    """A table of one column. Unlike Qt's list, it asks nothing about rows that are out of sight."""

    def __init__(self, name: str, row_height: int) -> None:
        super().__init__()
        self.setAccessibleName(name)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.verticalScrollBar().setSingleStep(24)
        self.horizontalHeader().hide()
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        heights = self.verticalHeader()
        heights.hide()
        heights.setMinimumSectionSize(1)
        heights.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        heights.setDefaultSectionSize(row_height)

    @property
    def current(self) -> int:
        """-1 if there is none."""
        return self.currentIndex().row()

    def select(self, number: int) -> None:
        self.setCurrentIndex(self.model().index(number, 0))


def draw_selection(painter: QPainter, option: QStyleOptionViewItem, colours: Colours, *, filled: bool = True) -> None:
    """The outline says where the keyboard is."""
    if option.state & QStyle.StateFlag.State_Selected:
        has_focus = option.state & QStyle.StateFlag.State_HasFocus
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(QPen(QColor(colours.accent if has_focus else colours.selected if filled else colours.muted), 1))
        painter.setBrush(QColor(colours.selected) if filled else Qt.BrushStyle.NoBrush)
        painter.drawRoundedRect(QRectF(option.rect).adjusted(6.5, 1.5, -4.5, -1.5), 6, 6)
