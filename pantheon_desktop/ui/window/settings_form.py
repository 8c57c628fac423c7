"""Controls that show a setting, and save it as soon as it is changed."""

import re
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QFocusEvent
from PySide6.QtWidgets import QCheckBox, QFrame, QLabel, QPlainTextEdit, QWidget

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.settings import Settings, SettingsError, Value
from pantheon_desktop.ui.controller import Controller, Notice
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.task_runner import TaskRunner
from pantheon_desktop.ui.window.theme import font

_WINDOW = re.compile(
    r"""['"‘“]?(.+?)['"’”]?\s*[=:]\s*(\d{1,3}(?:[,_ ]\d{3})+|\d+(?:\.\d+(?=\s*[km]))?)\s*([km]?)""", re.IGNORECASE
)


class _Lines(QPlainTextEdit):
    finished = Signal()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if self.document().isModified():
            self.finished.emit()


class Form(QObject):
    saved = Signal()

    def __init__(self, parent: QObject, app: Pantheon, controller: Controller) -> None:
        super().__init__(parent)
        self._app, self._controller = app, controller
        self._lane = TaskRunner(self)
        self._showers: list[Callable[[Settings], None]] = []

    def show_settings(self, settings: Settings) -> None:
        for show in self._showers:
            show(settings)

    def switch(self, section: str, key: str, title: str, help_text: str = "") -> QFrame:
        box, mistake = QCheckBox(title), mistake_label()
        box.clicked.connect(lambda on: self.save(mistake, lambda: self._app.save_settings(section, {key: on})))
        self._showers.append(lambda settings: box.setChecked(_value(settings, section, key)))
        return _field([box], help_text, mistake)

    def number(
        self, section: str, key: str, title: str, help_text: str, limits: tuple[int, int, int], unit: str = ""
    ) -> QFrame:
        box, mistake = widgets.NumberBox(title, *limits, unit), mistake_label()
        box.setFixedWidth(170)
        box.valueChanged.connect(
            lambda value: self.save(mistake, lambda: self._app.save_settings(section, {key: value}))
        )

        def show(settings: Settings) -> None:
            box.blockSignals(True)
            box.setValue(_value(settings, section, key))
            box.blockSignals(False)

        self._showers.append(lambda settings: None if box.hasFocus() else show(settings))
        words = _field([widgets.label(title)], help_text, mistake)
        return widgets.stretch(widgets.row(words, widgets.column(box, 1), gap=20), words)

    def lines(self, section: str, key: str, title: str, help_text: str, example: str) -> QFrame:
        def save(lines: list[str]) -> None:
            self._app.save_settings(section, {key: lines})

        return self._text(title, help_text, example, lambda settings: _value(settings, section, key), save)

    def windows(self, title: str, help_text: str) -> QFrame:
        def save(lines: list[str]) -> None:
            sizes: dict[str, Value] = dict.fromkeys(self._app.settings().context_windows)
            for line in lines:
                if not (match := _WINDOW.fullmatch(line)):
                    raise PantheonError(f"Write “{line[:60]}” as a name and a size, such as claude-sonnet-* = 1M.")
                factor = {"k": 1000, "m": 1_000_000}.get(match[3].lower(), 1)
                sizes[match[1]] = round(float(re.sub("[,_ ]", "", match[2])) * factor)
            self._app.save_settings("context_windows", sizes)

        def show(settings: Settings) -> list[str]:
            return [f"{name} = {size:,}" for name, size in settings.context_windows.items()]

        return self._text(title, help_text, "claude-sonnet-* = 1M", show, save)

    def _text(
        self,
        title: str,
        help_text: str,
        example: str,
        read: Callable[[Settings], list[str]],
        save: Callable[[list[str]], None],
    ) -> QFrame:
        box, mistake = (
            widgets.named(_Lines(placeholderText=example, tabChangesFocus=True), title),
            mistake_label(),
        )
        box.setFont(font(0.95, fixed=True))
        box.setFixedHeight(4 * widgets.line_height() + 18)

        def finish() -> None:
            lines = [line.strip() for line in box.toPlainText().splitlines() if line.strip()]
            # What could not be saved stays in the box, to be corrected.
            self.save(mistake, lambda: save(lines), lambda: box.document().setModified(False))

        def show(settings: Settings) -> None:
            if not (box.document().isModified() or box.hasFocus()):
                box.setPlainText("\n".join(read(settings)))

        box.finished.connect(finish)
        self._showers.append(show)
        return widgets.column(_field([widgets.label(title)], help_text), box, mistake, gap=6)

    def save(self, mistake: QLabel, work: Callable[[], Any], then: Callable[[], Any] = lambda: None) -> None:
        """What goes wrong is said beside the control, and as a notice too, as leaving the page is what saves."""

        def attempt() -> str:
            try:
                work()
            except (PantheonError, OSError) as error:
                problem = error.about_the_value if isinstance(error, SettingsError) else str(error)
                self._controller.noticed.emit(Notice("A setting was not saved", problem, good=False, of_window=True))
                return problem
            return ""

        def done(problem: str) -> None:
            mistake.setText(problem)
            mistake.setVisible(bool(problem))
            if not problem:
                then()
            self.saved.emit()

        self._lane.order(attempt, done)


def _value(settings: Settings, section: str, key: str) -> Any:
    return getattr(getattr(settings, section, settings), key)


def mistake_label() -> QLabel:
    label = widgets.label(tone="handoff", scale=0.92)
    label.hide()
    return label


def _field(heading: list[QWidget], help_text: str, *below: QWidget) -> QFrame:
    return widgets.column(
        *heading, *[widgets.label(help_text, tone="muted", scale=0.92)] * bool(help_text), *below, gap=2
    )
