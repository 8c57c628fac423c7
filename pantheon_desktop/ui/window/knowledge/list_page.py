"""A page with a list on the left, and what is chosen in it on the right."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from pantheon_desktop.app.forget import Reach
from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.text import one_line
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.settings_form import mistake_label
from pantheon_desktop.ui.window.task_runner import TaskRunner

_T = TypeVar("_T")


class BrowsingPage(widgets.Pane, Generic[_T]):
    changed = Signal()
    said = Signal(str)
    cited = Signal(str)
    """A session or a turn that the user wants to see."""

    def __init__(self, app: Pantheon, name: str) -> None:
        super().__init__()
        self._app = app
        self._rows: Sequence[_T] = ()
        self._wanted = ""
        self._listing, self._reading, self._changes = TaskRunner(self), TaskRunner(self), TaskRunner(self)
        self.entrance = self.list = widgets.contents(name)
        self.list.currentRowChanged.connect(self._on_choice)
        self.placeholder, self.mistake, self._stack = widgets.Placeholder(), mistake_label(), QStackedWidget()
        self.placeholder.say("Loading…")
        self._stack.addWidget(self.placeholder)
        for lane in (self._listing, self._reading, self._changes):
            lane.failed.connect(self._show_mistake)

    def refresh(self) -> None:
        raise NotImplementedError

    def _describe(self, row: _T) -> tuple[str, str, str]:
        """Its key, and its two lines in the list."""
        raise NotImplementedError

    def _open(self, row: _T) -> None:
        raise NotImplementedError

    @property
    def chosen(self) -> _T | None:
        return self._rows[at] if (at := self.list.currentRow()) >= 0 else None

    def _lay_out(self, heading: Sequence[QWidget], detail: QWidget) -> None:
        card = widgets.column(self.list, margins=(4, 4, 4, 4), name="card")
        self._stack.addWidget(widgets.stretch(widgets.stretch(widgets.row(card, detail, gap=16), card), detail))
        page = widgets.column(*heading, self._stack, self.mistake, margins=(24, 20, 24, 18), gap=10)
        widgets.fill(self, widgets.stretch(page, self._stack))

    def _show(self, rows: Sequence[_T]) -> None:
        """The same one stays chosen, if it is still there."""
        at, described = self.list.currentRow(), [self._describe(row) for row in rows]
        wanted, self._wanted = self._wanted or (self._describe(self.chosen)[0] if self.chosen else ""), ""
        self.list.clear()
        self._rows = rows
        self.list.addItems([f"{one_line(first, 200)}\n{one_line(second, 200)}" for _, first, second in described])
        keys = [key for key, *_ in described]
        self.list.setCurrentRow(keys.index(wanted) if wanted in keys else min(max(0, at), len(rows) - 1))
        self._stack.setCurrentIndex(bool(rows))

    def _change(self, work: Callable[[], Any], then: Callable[[Any], Any] = lambda _: None) -> None:
        def done(result: object) -> None:
            then(result)
            self.refresh()
            self.changed.emit()

        self.mistake.hide()
        self._changes.order(work, done)

    def _delete_for_good(self, delete: Callable[[], None]) -> None:
        """Delete a memory or a skill, clean history and remotes, and say so if one was not reached."""

        def work() -> Reach:
            delete()
            return self._app.finish_deleting()

        def report(reach: Reach) -> None:
            if reach.unreached:
                self._show_mistake(" ".join(reach.sentences))

        self._change(work, report)

    def _on_choice(self) -> None:
        if chosen := self.chosen:
            self._open(chosen)

    def _show_mistake(self, message: str) -> None:
        self.mistake.setText(message)
        self.mistake.show()


def heading(title: str, about: str, *controls: QWidget) -> list[QWidget]:
    name = widgets.label(title, scale=1.5, bold=True, wraps=False)
    return [widgets.row(name, 1, *controls), widgets.label(about, tone="muted")]
