"""Builds the control for a setting from its declaration. A control saves as soon as it is changed."""

import re
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QObject, QSignalBlocker, Signal
from PySide6.QtGui import QFocusEvent
from PySide6.QtWidgets import QCheckBox, QFrame, QLabel, QPlainTextEdit, QWidget

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.settings import Settings, SettingsError, Value
from pantheon_desktop.core.settings.declaration import Declaration, declarations
from pantheon_desktop.core.settings.sections import CONTEXT_WINDOWS, SECTIONS, WindowSettings
from pantheon_desktop.ui.controller import Controller, Notice
from pantheon_desktop.ui.window import page_parts, widgets
from pantheon_desktop.ui.window.task_runner import TaskRunner
from pantheon_desktop.ui.window.theme import font

_WINDOW_LINE = re.compile(
    r"""
    ['"‘“]? (?P<name>.+?) ['"’”]? \s* [=:] \s*
    (?P<number> \d{1,3} (?:[,_\ ]\d{3})+      # 200,000
              | \d+ (?:\.\d+ (?=\s*[km]))? )  # 200000, or the 1.5 of 1.5M
    \s* (?P<factor>[km]?)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_FACTORS = {"": 1, "k": 1000, "m": 1_000_000}
_NUMBER_BOX_WIDTH = 170
_LIST_BOX_LINES = 4
_LIST_BOX_PADDING = 18


class _ListBox(QPlainTextEdit):
    """A text box that reports an edit when the user leaves it."""

    finished = Signal()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        super().focusOutEvent(event)
        if self.document().isModified():
            self.finished.emit()


class Form(QObject):
    """Makes settings' controls, keeps them up to date, and saves their changes off the interface's thread."""

    saved = Signal()

    def __init__(self, parent: QObject, app: Pantheon, controller: Controller) -> None:
        super().__init__(parent)
        self._app = app
        self._controller = controller
        self._runner = TaskRunner(self)
        self._updaters: list[Callable[[Settings], None]] = []

    def show_settings(self, settings: Settings) -> None:
        """Bring every control up to date, except one that the user is editing."""
        for update in self._updaters:
            update(settings)

    def control(self, section: str, key: str) -> QFrame:
        """Return the control for a switch, a number or a list, with its title and help."""
        declaration = declarations(SECTIONS[section])[key]

        def read(settings: Settings) -> Any:
            return getattr(getattr(settings, section), key)

        def write(value: Value) -> None:
            self._app.save_settings(section, {key: value})

        if declaration.limits:
            return self._number(declaration, read, write)
        if isinstance(declaration.default, bool):
            return self._switch(declaration, read, write)
        return self._list(declaration.title, f"One per line. {declaration.help}", declaration.example, read, write)

    def controls(self, section: str) -> list[QFrame]:
        """Return the controls for all of a section's settings."""
        return [self.control(section, key) for key in declarations(SECTIONS[section])]

    def context_windows(self) -> QFrame:
        """Return the control for `[context_windows]`, whose keys the user chooses."""

        def read(settings: Settings) -> list[str]:
            return [f"{name} = {size:,}" for name, size in settings.context_windows.items()]

        def write(lines: list[str]) -> None:
            removed: dict[str, Value] = dict.fromkeys(self._app.settings().context_windows)
            self._app.save_settings(CONTEXT_WINDOWS, removed | dict(map(_parse_window, lines)))

        declaration = declarations(WindowSettings)["size"]
        help_text = f"One per line. {WindowSettings.__doc__}"
        return self._list(declaration.title, help_text, f"{declaration.example} = 1M", read, write)

    def save(self, mistake: QLabel, work: Callable[[], Any], then: Callable[[], Any] = lambda: None) -> None:
        """Run `work` in the background, and `then` if it succeeds.

        A failure is shown in `mistake`, and as a notice too, because leaving the page is what saves a list.
        """

        def attempt() -> str:
            try:
                work()
            except (PantheonError, OSError) as error:
                problem = error.about_the_value if isinstance(error, SettingsError) else str(error)
                self._controller.notice_posted.emit(
                    Notice("A setting was not saved", problem, is_success=False, is_shown_in_window=True)
                )
                return problem
            return ""

        def done(problem: str) -> None:
            mistake.setText(problem)
            mistake.setVisible(bool(problem))
            if not problem:
                then()
            self.saved.emit()

        self._runner.run_queued(attempt, done)

    def _switch(
        self, declaration: Declaration, read: Callable[[Settings], bool], write: Callable[[bool], None]
    ) -> QFrame:
        """Return a checkbox for a setting, with a hidden label under it for a failure to save."""
        box = QCheckBox(declaration.title)
        mistake = mistake_label()
        box.clicked.connect(lambda is_on: self.save(mistake, lambda: write(is_on)))
        self._updaters.append(lambda settings: box.setChecked(read(settings)))
        return _with_help(box, declaration.help, mistake)

    def _number(
        self, declaration: Declaration, read: Callable[[Settings], int], write: Callable[[int], None]
    ) -> QFrame:
        assert declaration.limits
        suffix = f" {declaration.unit}" if declaration.unit.isalpha() else declaration.unit
        box = widgets.NumberBox(declaration.title, *declaration.limits, declaration.step, suffix)
        box.setFixedWidth(_NUMBER_BOX_WIDTH)
        mistake = mistake_label()

        def update(settings: Settings) -> None:
            if not box.hasFocus():
                with QSignalBlocker(box):
                    box.setValue(read(settings))

        box.valueChanged.connect(lambda value: self.save(mistake, lambda: write(value)))
        self._updaters.append(update)
        words = _with_help(widgets.label(declaration.title), declaration.help, mistake)
        return widgets.stretch(widgets.row(words, widgets.column(box, 1), gap=20), words)

    def _list(
        self,
        title: str,
        help_text: str,
        example: str,
        read: Callable[[Settings], list[str]],
        write: Callable[[list[str]], None],
    ) -> QFrame:
        box = widgets.named(_ListBox(placeholderText=example, tabChangesFocus=True), title)
        box.setFont(font(0.95, fixed=True))
        box.setFixedHeight(_LIST_BOX_LINES * widgets.line_height() + _LIST_BOX_PADDING)
        mistake = mistake_label()

        def finish() -> None:
            lines = [line.strip() for line in box.toPlainText().splitlines() if line.strip()]
            # What could not be saved stays in the box, to be corrected.
            self.save(mistake, lambda: write(lines), lambda: box.document().setModified(False))

        def update(settings: Settings) -> None:
            if not box.document().isModified() and not box.hasFocus():
                box.setPlainText("\n".join(read(settings)))

        box.finished.connect(finish)
        self._updaters.append(update)
        return widgets.column(_with_help(widgets.label(title), help_text), box, mistake, gap=6)


def mistake_label() -> QLabel:
    """Return a hidden label in which to show why something was not saved."""
    label = page_parts.note(tone="handoff")
    label.hide()
    return label


def _with_help(heading: QWidget, help_text: str, *below: QWidget) -> QFrame:
    if help_text:
        return widgets.column(heading, page_parts.note(help_text), *below, gap=2)
    return widgets.column(heading, *below, gap=2)


def _parse_window(line: str) -> tuple[str, int]:
    """Return the name and the size in a line such as `claude-sonnet-* = 1M`."""
    match = _WINDOW_LINE.fullmatch(line)
    if not match:
        raise PantheonError(f"Write “{line[:60]}” as a name and a size, such as claude-sonnet-* = 1M.")
    number = float(re.sub("[,_ ]", "", match["number"]))
    return match["name"], round(number * _FACTORS[match["factor"].lower()])
