"""Small pieces that the panes share."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeVar

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QFocusEvent, QFont, QFontMetrics, QPainter, QPaintEvent, QWheelEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QComboBox,
    QFrame,
    QInputDialog,
    QLabel,
    QListWidget,
    QMessageBox,
    QPlainTextEdit,
    QPushButton,
    QScrollArea,
    QSpinBox,
    QToolButton,
    QWidget,
)

from pantheon_desktop.ui.window.theme import Theme, font

STATES = {"healthy": "Healthy", "watch": "Worth watching", "handoff": "Time to hand off"}
_W = TypeVar("_W", bound=QWidget)


def label(text: str = "", *, tone: str = "", scale: float = 1, bold: bool = False, wraps: bool = True) -> QLabel:
    """Always plain text: Qt would otherwise take a transcript's words for HTML."""
    made = QLabel()
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setText(text)
    made.setWordWrap(wraps)
    made.setFont(font(scale, bold=bold))
    made.setProperty("tone", tone)
    return made


def set_tone(widget: QWidget, tone: str) -> None:
    set_style(widget, "tone", tone)


def set_style(widget: QWidget, name: str, value: str) -> None:
    """A property that the style sheet selects by."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().polish(widget)


def button(text: str, on_click: Callable[[], Any], look: Literal["", "primary", "quiet", "link"] = "") -> QPushButton:
    made = QPushButton(text)
    made.setProperty("look", look)
    made.setAutoDefault(True)  # So that Enter presses it, as Space does.
    made.clicked.connect(lambda: on_click())
    return made


class IconButton(QToolButton):
    def __init__(self, theme: Theme, icon: str, name: str, on_click: Callable[[], Any] | None = None) -> None:
        super().__init__()
        self._theme, self._icon = theme, icon
        self.setAccessibleName(name.partition(" (")[0])
        self.setToolTip(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        if on_click:
            self.clicked.connect(lambda: on_click())
        theme.changed.connect(self._recolour)
        self._recolour()

    def _recolour(self) -> None:
        self.setIcon(self._theme.icon(self._icon))


def ask(
    parent: QWidget, title: str, question: str, deed: str, then: Callable[[str], Any], text: str | list[str] = ""
) -> QInputDialog:
    """For a line of text, or one of several. The event loop goes on meanwhile."""
    dialog = QInputDialog(parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle(title)
    dialog.setLabelText(question)
    dialog.setOkButtonText(deed)
    if isinstance(text, list):
        dialog.setComboBoxItems(text)
    else:
        dialog.setTextValue(text)
    dialog.textValueSelected.connect(then)
    dialog.resize(640 if len(text) > 50 else 420, dialog.sizeHint().height())
    dialog.open()
    return dialog


def ask_for_prose(
    parent: QWidget, title: str, question: str, deed: str, then: Callable[[str], Any], text: str = ""
) -> None:
    """Ask for a text of any number of lines. The event loop goes on meanwhile."""
    dialog = ask(parent, title, question, deed, then)
    dialog.setOption(QInputDialog.InputDialogOption.UsePlainTextEditForTextInput)
    dialog.setTextValue(text)
    for box in dialog.findChildren(QPlainTextEdit):
        box.setLineWrapMode(QPlainTextEdit.LineWrapMode.WidgetWidth)
        box.setTabChangesFocus(True)
        box.setFocus()
    dialog.resize(640, 360)


def confirm(parent: QWidget, question: str, consequence: str, deed: str, then: Callable[[], Any]) -> None:
    """Enter cancels. Only the question may hold archived text, as Qt takes the rest for HTML if it looks like it."""
    box = QMessageBox(parent)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setWindowTitle("Pantheon")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(question)
    box.setInformativeText(consequence)
    box.addButton(deed, QMessageBox.ButtonRole.DestructiveRole).clicked.connect(lambda: then())
    box.setDefaultButton(box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole))
    box.open()


def text_box(name: str, scale: float = 0.95) -> QPlainTextEdit:
    """For reading, also by keyboard."""
    box = named(QPlainTextEdit(readOnly=True), name)
    box.setFont(font(scale, fixed=True))
    box.setTextInteractionFlags(box.textInteractionFlags() | Qt.TextInteractionFlag.TextSelectableByKeyboard)
    return box


def contents(name: str) -> QListWidget:
    """A short list to choose from."""
    box = named(QListWidget(), name)
    box.setObjectName("contents")
    box.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return box


def named(widget: _W, name: str) -> _W:
    widget.setAccessibleName(name)
    if isinstance(widget, QComboBox):  # On Linux, Qt gives its current text as its name.
        widget.setAccessibleDescription(name)
    return widget


def row(*parts: QWidget | int, margins: Sequence[int] = (0, 0, 0, 0), gap: int = 8, name: str = "") -> QFrame:
    """A number between the parts is a stretch."""
    return _box(QBoxLayout.Direction.LeftToRight, parts, margins, gap, name)


def column(*parts: QWidget | int, margins: Sequence[int] = (0, 0, 0, 0), gap: int = 8, name: str = "") -> QFrame:
    return _box(QBoxLayout.Direction.TopToBottom, parts, margins, gap, name)


def fill(widget: QWidget, *parts: QWidget, grows: QWidget | None = None) -> None:
    """Stack the parts in a widget, edge to edge."""
    layout = QBoxLayout(QBoxLayout.Direction.TopToBottom, widget)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)
    for part in parts:
        layout.addWidget(part, stretch=int(part is grows))


def _box(
    way: QBoxLayout.Direction, parts: Sequence[QWidget | int], margins: Sequence[int], gap: int, name: str
) -> QFrame:
    frame = QFrame()
    frame.setObjectName(name)
    layout = QBoxLayout(way, frame)
    layout.setContentsMargins(*margins)
    layout.setSpacing(gap)
    for part in parts:
        if isinstance(part, int):
            layout.addStretch(part)
        else:
            layout.addWidget(part)
    return frame


def titled(title: str, field: QWidget) -> QFrame:
    name = label(title, wraps=False)
    name.setFixedWidth(6 * line_height())
    return stretch(row(name, field), field)


def scrolling_page(*parts: QWidget) -> QScrollArea:
    """A column of readable width."""
    content = column(*parts, 1, gap=14)
    content.setMaximumWidth(680)
    page = row(content, 0, margins=(28, 24, 28, 24), gap=0, name="page")
    return scrolling(stretch(page, content))


def scrolling(page: QWidget) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(page)
    return area


def stretch(box: QFrame, part: QWidget) -> QFrame:
    """Give a row's or column's spare room to this part."""
    if isinstance(layout := box.layout(), QBoxLayout):
        layout.setStretchFactor(part, 1)
    return box


class Pane(QFrame):
    """Passes the focus on to its entrance. With a focus proxy, Tab would skip all that comes before that."""

    entrance: QWidget

    def focusInEvent(self, event: QFocusEvent) -> None:
        self.entrance.setFocus()


class NumberBox(QSpinBox):
    """Scrolling the page over it changes nothing, and a number counts once it is typed in full."""

    def __init__(self, name: str, low: int, high: int, step: int, unit: str) -> None:
        super().__init__(minimum=low, maximum=high, singleStep=step, suffix=unit)
        self.setKeyboardTracking(False)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class OneLine(QLabel):
    """Ends in an ellipsis, where a label would push the window wider."""

    def __init__(self, *, tone: str = "", scale: float = 1, bold: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setFont(font(scale, bold=bold))
        self.setProperty("tone", tone)

    def minimumSizeHint(self) -> QSize:
        return QSize(20, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            draw_line(painter, self.rect(), self.text(), self.font(), self.palette().windowText().color().name())


class Placeholder(QFrame):
    """What a pane shows while it is empty, loading or in trouble."""

    def __init__(self) -> None:
        super().__init__()
        self.title, self.detail = label(scale=1.1, bold=True), label(tone="muted")
        self._action: Callable[[], Any] | None = None
        self.button = button("", lambda: self._action and self._action())
        for text in (self.title, self.detail):
            text.setAlignment(Qt.AlignmentFlag.AlignCenter)
        fill(self, column(2, self.title, self.detail, row(1, self.button, 1), 3, margins=(28, 16, 28, 16)))
        self.say("")

    def say(self, title: str, detail: str = "", action: str = "", on_click: Callable[[], Any] | None = None) -> None:
        self.title.setText(title)
        self.detail.setText(detail)
        self.button.setText(action)
        self.button.setVisible(bool(action))
        self._action = on_click


def draw_line(painter: QPainter, rect: QRect, text: str, face: QFont, colour: str, *, right: bool = False) -> int:
    """Returns the width that it took."""
    metrics = QFontMetrics(face)
    text = metrics.elidedText(text, Qt.TextElideMode.ElideRight, rect.width())
    painter.setFont(face)
    painter.setPen(QColor(colour))
    painter.drawText(rect, _RIGHT if right else _LEFT, text)
    return metrics.horizontalAdvance(text)


_LEFT = int(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
_RIGHT = int(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)


def line_height(scale: float = 1) -> int:
    return QFontMetrics(font(scale)).height()


def refill(box: QFrame, *parts: QWidget) -> None:
    """Replace all that is in a row or a column."""
    if layout := box.layout():
        while old := layout.takeAt(0):
            if widget := old.widget():
                widget.hide()
                widget.deleteLater()
        for part in parts:
            layout.addWidget(part)
