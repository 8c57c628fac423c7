"""Drives the window as a person would."""

from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QAccessible, QDragEnterEvent, QDropEvent, QGuiApplication, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QComboBox,
    QDialog,
    QLabel,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

BUTTON_CLICK_X = 8  # A check box reacts only on its box and its text, which are at its left.
ROW_CLICK_X = 60
ROW_CLICK_Y = 12
DROP_POINT = QPointF(9, 9)


class User:
    """Finds controls by the names that a screen reader gives them. A method waits for whatever it needs."""

    def __init__(self, tray):
        self.tray = tray
        self.until = tray.until
        self.open()

    def open(self):
        """Open the window, and wait until it is active."""
        self.window = self.tray.open_window()
        self.space = self.window.workspace
        self.session_pane = self.space.session_pane
        self.timeline = self.space.timeline_pane
        self.handoff = self.space.handoff_pane
        self.until(self.window.isActiveWindow)

    # Looking

    def find(self, name):
        """Return the visible control that has the name."""

        def matching():
            controls = [widget for widget in self._visible(QWidget) if not isinstance(widget, QLabel)]
            return [control for control in controls if name_of(control) == name]

        return self.until(matching)[0]

    def sees(self, text):
        """Wait until a visible label holds the text."""
        self.until(lambda: any(text in label.text() for label in self._visible(QLabel)))

    def rows(self, name):
        """Return what a screen reader says of each row of a list."""
        model = self.find(name).model()
        cells = [model.index(index, 0) for index in range(model.rowCount())]
        return [cell.data(Qt.ItemDataRole.AccessibleTextRole) or cell.data() or "" for cell in cells]

    def row(self, name, text):
        """Return the index of the first row of a list that holds the text."""
        return self.until(lambda: [index for index, row in enumerate(self.rows(name)) if text in row])[0]

    @property
    def here(self):
        """Return what a screen reader says of the transcript's current turn, or "Loading"."""
        view = self.session_pane.transcript
        return view.model().index(view.reading_row, 0).data(Qt.ItemDataRole.AccessibleTextRole) or "Loading"

    def arrives_at(self, text):
        """Wait until the transcript's current turn holds the text."""
        self.until(lambda: text in self.here)

    @property
    def clipboard(self):
        """Return the clipboard's text."""
        return QGuiApplication.clipboard().text()

    def _visible(self, kind):
        return [widget for widget in self.window.findChildren(kind) if widget.isVisible()]

    # Acting

    def press(self, *combinations, to=None):
        """Press key combinations such as "Ctrl+K", in the widget `to` or wherever the focus is."""
        for keys in combinations:
            QTest.keySequence(to or QApplication.focusWidget() or self.window, QKeySequence(keys))

    def type(self, text):
        """Type text wherever the focus is."""
        QTest.keyClicks(QApplication.focusWidget(), text)

    def click(self, name):
        """Click a button or a check box, once it is enabled."""
        button = self.find(name)
        assert isinstance(button, QAbstractButton)
        self.until(button.isEnabled)
        self.click_at(button, BUTTON_CLICK_X, button.height() // 2)

    def click_at(self, widget, x, y):
        """Click a point in a widget."""
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=QPoint(round(x), round(y)))

    def click_row(self, name, text):
        """Scroll to the first row of a list that holds the text, and click it."""
        view = self.find(name)
        index = self.row(name, text)
        view.scrollTo(view.model().index(index, 0))
        self.click_at(view.viewport(), ROW_CLICK_X, view.rowViewportPosition(index) + ROW_CLICK_Y)

    def read(self, title):
        """Open a session from the timeline, and wait until it has loaded."""
        self.click_row("Timeline", title)
        self.until(lambda: self.session_pane.header.title_label.text() == title and "Loading" not in self.here)

    def choose(self, name, text):
        """Choose an entry of a combo box with the keyboard."""
        box = self.find(name)
        self.until(lambda: box.findText(text) >= 0)
        box.setFocus()
        self.press("Home")
        for _ in range(box.findText(text)):
            self.press("Down")
        assert box.currentText() == text

    def answer(self, text=None):
        """Fill in and accept the dialog that has just opened. With no text, accept what the dialog proposes."""
        [dialog] = self.until(lambda: self._visible(QDialog))
        if choices := dialog.findChild(QComboBox):
            choices.setCurrentText(text or choices.currentText())
        elif box := dialog.findChild(QPlainTextEdit):
            box.setPlainText(text)
        elif text is not None:
            dialog.findChild(QLineEdit).setText(text)
        dialog.accept()

        self.window.activateWindow()
        self.until(self.window.isActiveWindow)

    def drop(self, file):
        """Drag a file from another program, and drop it on the transcript."""
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(file)])
        for event_type in (QDragEnterEvent, QDropEvent):
            event = event_type(
                DROP_POINT, Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
            )
            QApplication.sendEvent(self.session_pane.transcript.viewport(), event)

    def copy(self, text):
        """Put text on the clipboard."""
        QGuiApplication.clipboard().setText(text)

    def go_to_settings(self, title):
        """Open a page of the settings."""
        self.press("Ctrl+,")
        self.find("Settings pages").setCurrentRow(self.rows("Settings pages").index(title))

    def go_to_memory(self, title):
        """Open a page of the Memory tab."""
        self.press("Ctrl+3")
        self.find("Memory pages").setCurrentRow(self.rows("Memory pages").index(title))

    def replace_text(self, name, text):
        """Replace everything in a text box, and leave the box with Tab."""
        box = self.find(name)
        box.setFocus()
        box.selectAll()
        box.insertPlainText(text)
        self.press("Tab")


def name_of(widget):
    """Return what a screen reader calls a widget."""
    return widget.accessibleName() or QAccessible.queryAccessibleInterface(widget).text(QAccessible.Text.Name)
