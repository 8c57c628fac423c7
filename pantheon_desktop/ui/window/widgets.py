"""Builds the controls, layouts and small dialogs that the window's panes share."""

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

_W = TypeVar("_W", bound=QWidget)
ButtonLook = Literal["", "primary", "quiet", "link"]

HEALTH_LABELS = {"healthy": "Healthy", "watch": "Worth watching", "handoff": "Time to hand off"}

# A tone is the name of a text colour in the theme. Messages borrow the colours of the health states.
SUCCESS_TONE = "healthy"
WARNING_TONE = "watch"
ERROR_TONE = "handoff"

# Margins are in pixels: left, top, right, bottom.
NO_MARGINS = (0, 0, 0, 0)
PAGE_MARGINS = (28, 24, 28, 24)
_PLACEHOLDER_MARGINS = (28, 16, 28, 16)

READABLE_WIDTH_PX = 680
_DEFAULT_GAP_PX = 8
_PAGE_GAP_PX = 14
_FIELD_TITLE_WIDTH_LINES = 6
_MIN_ELIDED_WIDTH_PX = 20

_NARROW_DIALOG_PX = 420
_WIDE_DIALOG_PX = 640
_LONG_TEXT_DIALOG_HEIGHT_PX = 360
_NARROW_DIALOG_CHARACTERS = 50

_ALIGN_LEFT = int(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
_ALIGN_RIGHT = int(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)


# Text


def label(text: str = "", *, tone: str = "", scale: float = 1, bold: bool = False, wraps: bool = True) -> QLabel:
    """Return a label that shows plain text. By default Qt would take a transcript's words for HTML."""
    widget = QLabel()
    widget.setTextFormat(Qt.TextFormat.PlainText)
    widget.setText(text)
    widget.setWordWrap(wraps)
    widget.setFont(font(scale, bold=bold))
    widget.setProperty("tone", tone)
    return widget


class ElidedLabel(QLabel):
    """A label of one line that ends in an ellipsis where an ordinary label would push the window wider."""

    def __init__(self, *, tone: str = "", scale: float = 1, bold: bool = False) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setFont(font(scale, bold=bold))
        self.setProperty("tone", tone)

    def minimumSizeHint(self) -> QSize:
        return QSize(_MIN_ELIDED_WIDTH_PX, super().minimumSizeHint().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        colour = self.palette().windowText().color().name()
        with QPainter(self) as painter:
            draw_elided_text(painter, self.rect(), self.text(), self.font(), colour)


def draw_elided_text(
    painter: QPainter, rect: QRect, text: str, face: QFont, colour: str, *, right: bool = False
) -> int:
    """Draw one line of text, cut with an ellipsis to fit `rect`, and return the width that was drawn."""
    metrics = QFontMetrics(face)
    elided = metrics.elidedText(text, Qt.TextElideMode.ElideRight, rect.width())
    painter.setFont(face)
    painter.setPen(QColor(colour))
    painter.drawText(rect, _ALIGN_RIGHT if right else _ALIGN_LEFT, elided)
    return metrics.horizontalAdvance(elided)


def line_height(scale: float = 1) -> int:
    """Return the height in pixels of a line in the window's font."""
    return QFontMetrics(font(scale)).height()


def set_tone(widget: QWidget, tone: str) -> None:
    """Colour a widget's text. The empty tone is the ordinary text colour."""
    _set_style_property(widget, "tone", tone)


def _set_style_property(widget: QWidget, name: str, value: str) -> None:
    """Set a property that the style sheet selects by, and restyle the widget, which Qt does not do by itself."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().polish(widget)


# Controls


def button(text: str, on_click: Callable[[], Any], look: ButtonLook = "") -> QPushButton:
    """Return a button that calls `on_click` with no arguments."""
    widget = QPushButton(text)
    widget.setProperty("look", look)
    widget.setAutoDefault(True)  # So that Enter presses it, as Space does.
    widget.clicked.connect(lambda: on_click())
    return widget


def set_look(widget: QPushButton, look: ButtonLook) -> None:
    """Change how a button is styled."""
    _set_style_property(widget, "look", look)


class IconButton(QToolButton):
    """A button that shows only an icon, in the theme's colour.

    `name` is the tooltip. A screen reader gets it without the keys in brackets: "Close" for "Close (Esc)".
    """

    def __init__(self, theme: Theme, icon: str, name: str, on_click: Callable[[], Any] | None = None) -> None:
        super().__init__()
        self._theme = theme
        self._icon_name = icon
        self.setAccessibleName(name.partition(" (")[0])
        self.setToolTip(name)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        if on_click:
            self.clicked.connect(lambda: on_click())
        theme.changed.connect(self._update_icon)
        self._update_icon()

    def _update_icon(self) -> None:
        self.setIcon(self._theme.icon(self._icon_name))


class NumberBox(QSpinBox):
    """A spin box that ignores the wheel, and reports a number only once it is typed in full.

    Scrolling a page with the pointer over the box therefore changes no setting.
    """

    def __init__(self, name: str, low: int, high: int, step: int, unit: str) -> None:
        super().__init__(minimum=low, maximum=high, singleStep=step, suffix=unit)
        self.setKeyboardTracking(False)
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def read_only_text_box(name: str, scale: float = 0.95) -> QPlainTextEdit:
    """Return a read-only box of monospaced text, which can also be selected with the keyboard."""
    box = named(QPlainTextEdit(readOnly=True), name)
    box.setFont(font(scale, fixed=True))
    box.setTextInteractionFlags(box.textInteractionFlags() | Qt.TextInteractionFlag.TextSelectableByKeyboard)
    return box


def short_list(name: str) -> QListWidget:
    """Return an empty list to choose one row from. It suits short lists, as each row is an object."""
    widget = named(QListWidget(), name)
    widget.setObjectName("contents")
    widget.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return widget


def named(widget: _W, name: str) -> _W:
    """Give a widget the name that screen readers announce, and return the widget."""
    widget.setAccessibleName(name)
    if isinstance(widget, QComboBox):  # On Linux, Qt gives a combo box's current text as its name.
        widget.setAccessibleDescription(name)
    return widget


# Layouts


def row(
    *parts: QWidget | int, margins: Sequence[int] = NO_MARGINS, gap: int = _DEFAULT_GAP_PX, name: str = ""
) -> QFrame:
    """Return a frame with the parts side by side.

    A number among the parts is empty space with that stretch factor. The style sheet selects the frame by `name`.
    """
    return _box(QBoxLayout.Direction.LeftToRight, parts, margins, gap, name)


def column(
    *parts: QWidget | int, margins: Sequence[int] = NO_MARGINS, gap: int = _DEFAULT_GAP_PX, name: str = ""
) -> QFrame:
    """Return a frame with the parts one above another. The arguments are the same as those of `row`."""
    return _box(QBoxLayout.Direction.TopToBottom, parts, margins, gap, name)


def _box(
    direction: QBoxLayout.Direction, parts: Sequence[QWidget | int], margins: Sequence[int], gap: int, name: str
) -> QFrame:
    frame = QFrame()
    frame.setObjectName(name)
    layout = QBoxLayout(direction, frame)
    layout.setContentsMargins(*margins)
    layout.setSpacing(gap)
    for part in parts:
        if isinstance(part, int):
            layout.addStretch(part)
        else:
            layout.addWidget(part)
    return frame


def stretch(box: QFrame, part: QWidget) -> QFrame:
    """Give the spare room in a row or column to one of its parts, and return the row or column."""
    layout = box.layout()
    if isinstance(layout, QBoxLayout):
        layout.setStretchFactor(part, 1)
    return box


def fill(widget: QWidget, *parts: QWidget, grows: QWidget | None = None) -> None:
    """Stack the parts inside a widget, edge to edge. The part `grows` takes the spare height."""
    layout = QBoxLayout(QBoxLayout.Direction.TopToBottom, widget)
    layout.setContentsMargins(*NO_MARGINS)
    layout.setSpacing(0)
    for part in parts:
        layout.addWidget(part, stretch=1 if part is grows else 0)


def replace_children(box: QFrame, *parts: QWidget) -> None:
    """Delete everything in a row or column, and add the parts in its place."""
    layout = box.layout()
    if layout is None:
        return
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
    for part in parts:
        layout.addWidget(part)


def labelled_field(title: str, field: QWidget) -> QFrame:
    """Return a row with a title and a field. All titles are equally wide, so that a column of fields lines up."""
    title_label = label(title, wraps=False)
    title_label.setFixedWidth(_FIELD_TITLE_WIDTH_LINES * line_height())
    return stretch(row(title_label, field), field)


def scrolling(page: QWidget) -> QScrollArea:
    """Return a scroll area that holds the page, and that Tab skips."""
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    area.setWidget(page)
    return area


def scrolling_page(*parts: QWidget) -> QScrollArea:
    """Return a scrolling page with the parts in one column of a readable width."""
    content = column(*parts, 1, gap=_PAGE_GAP_PX)
    content.setMaximumWidth(READABLE_WIDTH_PX)
    page = row(content, 0, margins=PAGE_MARGINS, gap=0, name="page")
    return scrolling(stretch(page, content))


class Pane(QFrame):
    """A part of the window that passes the keyboard focus on to one of its controls.

    Qt's focus proxy does not serve here: with one, Tab would skip every control that comes before the proxy.
    """

    focus_target: QWidget
    """The control that gets the focus. Each subclass sets it."""

    def focusInEvent(self, event: QFocusEvent) -> None:
        self.focus_target.setFocus()


class Placeholder(QFrame):
    """The message that a pane shows while it is empty, is loading or has failed."""

    def __init__(self) -> None:
        super().__init__()
        self._on_click: Callable[[], Any] | None = None
        self.title = label(scale=1.1, bold=True)
        self.title.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.detail = label(tone="muted")
        self.detail.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.button = button("", self._run_action)

        centred_button = row(1, self.button, 1)
        # There is less space above than below, so that the message sits a little above the middle.
        fill(self, column(2, self.title, self.detail, centred_button, 3, margins=_PLACEHOLDER_MARGINS))
        self.show_message("")

    def show_message(
        self, title: str, detail: str = "", action: str = "", on_click: Callable[[], Any] | None = None
    ) -> None:
        """Show a message. If there is an `action`, it labels a button that calls `on_click`."""
        self.title.setText(title)
        self.detail.setText(detail)
        self.button.setText(action)
        self.button.setVisible(bool(action))
        self._on_click = on_click

    def _run_action(self) -> None:
        if self._on_click:
            self._on_click()


# Dialogs. Each returns at once, and calls back if the user accepts. `action` labels the button that accepts.


def ask_for_line(
    parent: QWidget, title: str, question: str, action: str, on_answer: Callable[[str], Any], text: str = ""
) -> None:
    """Open a dialog that asks for one line of text, starting from `text`."""
    dialog = _input_dialog(parent, title, question, action, on_answer)
    dialog.setTextValue(text)
    width = _WIDE_DIALOG_PX if len(text) > _NARROW_DIALOG_CHARACTERS else _NARROW_DIALOG_PX
    dialog.resize(width, dialog.sizeHint().height())
    dialog.open()


def ask_for_choice(
    parent: QWidget,
    title: str,
    question: str,
    action: str,
    on_answer: Callable[[str], Any],
    choices: Sequence[str],
    *,
    editable: bool = False,
) -> None:
    """Open a dialog that asks for one of the choices. If it is `editable`, the user may type another answer."""
    dialog = _input_dialog(parent, title, question, action, on_answer)
    dialog.setComboBoxItems(choices)
    dialog.setComboBoxEditable(editable)
    dialog.resize(_NARROW_DIALOG_PX, dialog.sizeHint().height())
    dialog.open()


def ask_for_long_text(
    parent: QWidget, title: str, question: str, action: str, on_answer: Callable[[str], Any], text: str = ""
) -> None:
    """Open a dialog that asks for a text of any number of lines, starting from `text`."""
    dialog = _input_dialog(parent, title, question, action, on_answer)
    dialog.open()  # Opening selects any text that is there, which the first key would then replace.
    dialog.setOption(QInputDialog.InputDialogOption.UsePlainTextEditForTextInput)
    dialog.setTextValue(text)
    for box in dialog.findChildren(QPlainTextEdit):
        box.setLineWrapMode(QPlainTextEdit.LineWrapMode.WidgetWidth)
        box.setTabChangesFocus(True)
        box.setFocus()
    dialog.resize(_WIDE_DIALOG_PX, _LONG_TEXT_DIALOG_HEIGHT_PX)


def _input_dialog(
    parent: QWidget, title: str, question: str, action: str, on_answer: Callable[[str], Any]
) -> QInputDialog:
    dialog = QInputDialog(parent)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.setWindowTitle(title)
    dialog.setLabelText(question)
    dialog.setOkButtonText(action)
    dialog.textValueSelected.connect(on_answer)
    return dialog


def confirm(parent: QWidget, question: str, consequence: str, action: str, on_confirm: Callable[[], Any]) -> None:
    """Open a dialog that asks before a destructive action. Enter cancels.

    Only `question` may hold archived text, because Qt renders `consequence` as HTML if it looks like HTML.
    """
    box = QMessageBox(parent)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setWindowTitle("Pantheon")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(question)
    box.setInformativeText(consequence)

    confirm_button = box.addButton(action, QMessageBox.ButtonRole.DestructiveRole)
    confirm_button.clicked.connect(lambda: on_confirm())
    cancel_button = box.addButton("Cancel", QMessageBox.ButtonRole.RejectRole)
    box.setDefaultButton(cancel_button)
    box.open()
