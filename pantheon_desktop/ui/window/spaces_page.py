"""Renames, merges, splits, moves and forgets spaces."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame

from pantheon_desktop.app.forget import Forgotten
from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.settings import DEFAULT_VAULT, LOCAL, Settings
from pantheon_desktop.core.text import counted, one_line
from pantheon_desktop.query.views import SpaceView
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.settings_form import mistake_label
from pantheon_desktop.ui.window.task_runner import TaskRunner


def what_goes(plan: Forgotten) -> str:
    """Return the text of the dialog that asks before forgetting."""
    listed = "\n".join(f"• {line}" for line in plan.consequences)
    return (
        f"This will go from this machine, its history and every vault that held it:\n\n{listed}\n\n"
        "It is never archived again, and that cannot be undone. Your agent's own files are untouched."
    )


class SpacesPage(QFrame):
    changed = Signal()

    def __init__(self, app: Pantheon) -> None:
        super().__init__()
        self._app = app
        self._spaces: list[SpaceView] = []
        self._lane, self._changes = TaskRunner(self), TaskRunner(self)
        self.list = widgets.contents("Spaces")
        self.list.currentRowChanged.connect(self._enable_buttons)
        self.list.activated.connect(self._rename)
        self.rename = widgets.button("Rename…", self._rename)
        self.merge = widgets.button("Merge into…", self._merge)
        self.split = widgets.button("Split", self._split)
        self.move_to = widgets.button("Move to a vault…", self._move)
        self.forget = widgets.button("Forget…", self._forget)
        self.allow = widgets.button("Archive a forgotten project again…", self._allow)
        self.mistake = mistake_label()
        for lane in (self._lane, self._changes):
            lane.failed.connect(self._show_mistake)
        about = (
            "A space is one project, across clients, worktrees and machines. "
            "Splitting undoes merges, and takes out the projects that were joined to it by mistake."
        )
        frame = widgets.column(self.list, margins=(4, 4, 4, 4), name="card")
        page = widgets.column(
            *(widgets.label("Spaces", scale=1.5, bold=True), widgets.label(about, tone="muted"), frame),
            *(
                widgets.row(self.rename, self.merge, self.split, 1),
                widgets.row(self.move_to, self.forget, self.allow, 1),
            ),
            self.mistake,
            margins=(28, 24, 28, 24),
            gap=12,
        )
        page.setMaximumWidth(736)
        widgets.fill(self, widgets.stretch(page, frame))
        self._enable_buttons()

    def refresh(self) -> None:
        self._lane.ask(self._app.spaces, self._show)

    @property
    def _space(self) -> SpaceView | None:
        return self._spaces[self.list.currentRow()] if self.list.currentRow() >= 0 else None

    def _show(self, spaces: list[SpaceView]) -> None:
        at = self.list.currentRow()
        self.list.clear()
        self._spaces = spaces
        for space in spaces:
            self.list.addItem(
                f"{one_line(space.name, 80)}  ·  "
                f"{counted(space.sessions, 'session')}  ·  {_whereabouts(space)}\n"
                f"{one_line(', '.join(space.folders), 200)}"
            )
        self.list.setCurrentRow(min(max(0, at), len(spaces) - 1))
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        space = self._space
        for button in (self.rename, self.split, self.move_to, self.forget):
            button.setEnabled(bool(space))
        self.merge.setEnabled(bool(space) and len(self._spaces) > 1)

    def _rename(self) -> None:
        if space := self._space:
            rename = partial(self._change, self._app.rename_space, space.name)
            question = "Its new name. Leave it empty to use the folder's."
            widgets.ask(self, "Rename the space", question, "Rename", rename, space.name)

    def _merge(self) -> None:
        if space := self._space:
            merge = partial(self._change, self._app.merge_space, space.name)
            others = [other.name for other in self._spaces if other is not space]
            widgets.ask(self, "Merge the space", "The space that its sessions become part of:", "Merge", merge, others)

    def _split(self) -> None:
        if space := self._space:
            self._change(self._app.split_space, space.name)

    def _move(self) -> None:
        def ask(space: SpaceView, settings: Settings) -> None:
            vaults = sorted({DEFAULT_VAULT, LOCAL, *settings.vaults}, key=lambda name: (name != space.vault, name))
            question = "Its sessions are sent to the vault that you choose. With “local”, to none."
            widgets.ask(
                self,
                "Move the space",
                question,
                "Move",
                partial(self._change, self._app.vaults.move, space.name),
                vaults,
            )

        if space := self._space:
            self._changes.order(self._app.settings, partial(ask, space))

    def _forget(self) -> None:
        def ask(space: SpaceView, plan: Forgotten) -> None:
            question = f"Forget “{one_line(space.name, 60)}” and its {counted(space.sessions, 'session')}?"
            forget = partial(self._changes.order, partial(self._app.forget, space=space.name), done)
            widgets.confirm(self, question, what_goes(plan), "Forget", forget)

        def done(result: Forgotten) -> None:
            self.refresh()
            self.changed.emit()
            if result.reach.unreached:
                self._show_mistake(" ".join(result.reach.sentences))

        if space := self._space:
            self.mistake.hide()
            self._changes.order(partial(self._app.plan_to_forget, space=space.name), partial(ask, space))

    def _allow(self) -> None:
        question = "The project's folder. Sessions that begin there from now on are archived:"
        widgets.ask(
            self, "Archive a forgotten project again", question, "Archive", partial(self._change, self._app.allow)
        )

    def _change(self, change: Callable[..., object], *names: str) -> None:
        def done(_: object) -> None:
            self.refresh()
            self.changed.emit()

        self.mistake.hide()
        self._changes.order(partial(change, *names), done)

    def _show_mistake(self, message: str) -> None:
        self.mistake.setText(message)
        self.mistake.show()


def _whereabouts(space: SpaceView) -> str:
    if space.held:
        return "needs a vault"
    return "stays local" if space.vault == LOCAL else f"in the {space.vault} vault"
