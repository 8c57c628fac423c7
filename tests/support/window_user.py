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


class User:
    def __init__(self, tray):
        self.tray, self.until = tray, tray.until
        self.open()

    def open(self):
        self.window = self.tray.open_window()
        self.space = self.window.workspace
        self.reader, self.timeline, self.handoff = self.space.reader, self.space.timeline, self.space.handoff
        self.until(self.window.isActiveWindow)

    def press(self, *combinations, to=None):
        for keys in combinations:
            QTest.keySequence(to or QApplication.focusWidget() or self.window, QKeySequence(keys))

    def type(self, text):
        QTest.keyClicks(QApplication.focusWidget(), text)

    def find(self, name):
        """A control in view, by what a screen reader calls it."""

        def matching():
            widgets = (widget for widget in self.window.findChildren(QWidget) if widget.isVisible())
            return [widget for widget in widgets if name_of(widget) == name and not isinstance(widget, QLabel)]

        return self.until(matching)[0]

    def click(self, name):
        button = self.find(name)
        assert isinstance(button, QAbstractButton)
        self.until(button.isEnabled)
        QTest.mouseClick(button, Qt.MouseButton.LeftButton, pos=QPoint(8, button.height() // 2))

    def click_at(self, widget, x, y):
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton, pos=QPoint(round(x), round(y)))

    def choose(self, name, text):
        box = self.find(name)
        self.until(lambda: box.findText(text) >= 0)
        box.setFocus()
        self.press("Home", *["Down"] * box.findText(text))
        assert box.currentText() == text

    def answer(self, text=None):
        """The dialog that has just opened."""
        [dialog] = self.until(lambda: [found for found in self.window.findChildren(QDialog) if found.isVisible()])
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
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(file)])
        how = (Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier)
        target = self.reader.view.viewport()
        for event in (QDragEnterEvent(QPointF(9, 9), *how), QDropEvent(QPointF(9, 9), *how)):
            QApplication.sendEvent(target, event)

    def copy(self, text):
        QGuiApplication.clipboard().setText(text)

    def rows(self, name):
        """What a screen reader says of each row of a list."""
        model = self.find(name).model()
        cells = (model.index(at, 0) for at in range(model.rowCount()))
        return [cell.data(Qt.ItemDataRole.AccessibleTextRole) or cell.data() or "" for cell in cells]

    def row(self, name, text):
        return self.until(lambda: [at for at, row in enumerate(self.rows(name)) if text in row])[0]

    def click_row(self, name, text):
        view, at = self.find(name), self.row(name, text)
        view.scrollTo(view.model().index(at, 0))
        self.click_at(view.viewport(), 60, view.rowViewportPosition(at) + 12)

    def read(self, title):
        self.click_row("Timeline", title)
        self.until(lambda: self.reader.header.title.text() == title and "Loading" not in self.here)

    @property
    def here(self):
        """The turn that the transcript is at."""
        view = self.reader.view
        return view.model().index(view.here, 0).data(Qt.ItemDataRole.AccessibleTextRole) or "Loading"

    def arrives_at(self, text):
        self.until(lambda: text in self.here)

    def sees(self, text):
        self.until(lambda: any(text in label.text() for label in self.window.findChildren(QLabel) if label.isVisible()))

    @property
    def clipboard(self):
        return QGuiApplication.clipboard().text()


def name_of(widget):
    return widget.accessibleName() or QAccessible.queryAccessibleInterface(widget).text(QAccessible.Text.Name)
