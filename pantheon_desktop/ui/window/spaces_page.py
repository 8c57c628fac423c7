"""The settings page that renames, merges, splits, moves and forgets spaces."""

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
from pantheon_desktop.ui.window.page_parts import heading, list_card, select_nearest_row
from pantheon_desktop.ui.window.settings_form import mistake_label
from pantheon_desktop.ui.window.task_runner import TaskRunner

_ABOUT = (
    "A space is one project, across clients, worktrees and machines. "
    "Split undoes the merges into a space, and separates any projects that were joined to it by mistake. "
    "The Problems tab names the spaces that may need a split."
)
_MAX_WIDTH_PX = 736  # As wide as the other settings pages, margins included.
_GAP_PX = 12
_MAX_ROW_NAME_CHARACTERS = 80
_MAX_FOLDERS_CHARACTERS = 200
_MAX_QUESTION_NAME_CHARACTERS = 60


def describe_forgetting(plan: Forgotten) -> str:
    """Return the text of the dialog that asks before forgetting a session or a space."""
    bullets = "\n".join(f"• {line}" for line in plan.consequences)
    return (
        f"This will be removed from this machine, from its history and from every vault that held it:\n\n{bullets}\n\n"
        "It will never be archived again. This cannot be undone. Your client's own files are not changed."
    )


class SpacesPage(QFrame):
    """Lists the spaces, with buttons that act on the selected space."""

    changed = Signal()

    def __init__(self, app: Pantheon) -> None:
        super().__init__()
        self._app = app
        self._spaces: list[SpaceView] = []
        self._reads = TaskRunner(self)
        self._reads.failed.connect(self._show_error)
        self._changes = TaskRunner(self)
        self._changes.failed.connect(self._show_error)

        self._list = widgets.short_list("Spaces")
        self._list.currentRowChanged.connect(self._enable_buttons)
        self._list.activated.connect(self._ask_for_name)
        self._error = mistake_label()
        self._build_buttons()
        self._lay_out()
        self._enable_buttons()

    def refresh(self) -> None:
        """Load the spaces again."""
        self._reads.run_latest(self._app.spaces, self._show_spaces)

    def _build_buttons(self) -> None:
        self._rename_button = widgets.button("Rename…", self._ask_for_name)
        self._merge_button = widgets.button("Merge into…", self._ask_for_merge_target)
        self._split_button = widgets.button("Split", self._split)
        self._move_button = widgets.button("Move to a vault…", self._start_move)
        self._forget_button = widgets.button("Forget…", self._start_forgetting)
        self._allow_button = widgets.button("Archive a forgotten project again…", self._ask_for_forgotten_folder)

    def _lay_out(self) -> None:
        space_card = list_card(self._list)
        page = widgets.column(
            heading("Spaces", _ABOUT),
            space_card,
            widgets.row(self._rename_button, self._merge_button, self._split_button, 1),
            widgets.row(self._move_button, self._forget_button, self._allow_button, 1),
            self._error,
            margins=widgets.PAGE_MARGINS,
            gap=_GAP_PX,
        )
        page.setMaximumWidth(_MAX_WIDTH_PX)
        widgets.fill(self, widgets.stretch(page, space_card))

    def _selected_space(self) -> SpaceView | None:
        index = self._list.currentRow()
        return self._spaces[index] if index >= 0 else None

    def _show_spaces(self, spaces: list[SpaceView]) -> None:
        selected_index = self._list.currentRow()
        self._list.clear()
        self._spaces = spaces
        self._list.addItems([_describe_space(space) for space in spaces])
        select_nearest_row(self._list, selected_index)
        self._enable_buttons()

    def _enable_buttons(self) -> None:
        has_selection = self._selected_space() is not None
        for button in (self._rename_button, self._split_button, self._move_button, self._forget_button):
            button.setEnabled(has_selection)
        self._merge_button.setEnabled(has_selection and len(self._spaces) > 1)

    def _ask_for_name(self) -> None:
        if space := self._selected_space():
            question = "New name. Leave it empty to use the folder's name:"
            rename = partial(self._apply_change, self._app.rename_space, space.name)
            widgets.ask_for_line(self, "Rename the space", question, "Rename", rename, space.name)

    def _ask_for_merge_target(self) -> None:
        if space := self._selected_space():
            question = "Merge the selected space into:"
            merge = partial(self._apply_change, self._app.merge_space, space.name)
            other_names = [other.name for other in self._spaces if other is not space]
            widgets.ask_for_choice(self, "Merge the space", question, "Merge", merge, other_names)

    def _split(self) -> None:
        if space := self._selected_space():
            self._apply_change(self._app.split_space, space.name)

    def _start_move(self) -> None:
        """Load the settings, which name the vaults, and then ask for a vault."""
        if space := self._selected_space():
            self._changes.run_queued(self._app.settings, partial(self._ask_for_vault, space))

    def _ask_for_vault(self, space: SpaceView, settings: Settings) -> None:
        names = {DEFAULT_VAULT, LOCAL, *settings.vaults}
        current_first = sorted(names, key=lambda name: (name != space.vault, name))
        question = "Sync the space with this vault, or choose “local” to keep it on this machine:"
        move = partial(self._apply_change, self._app.vaults.move, space.name)
        widgets.ask_for_choice(self, "Move the space", question, "Move", move, current_first)

    def _start_forgetting(self) -> None:
        """Work out what forgetting the selected space would remove, and then ask the user to confirm."""
        if space := self._selected_space():
            self._error.hide()
            make_plan = partial(self._app.plan_to_forget, space=space.name)
            self._changes.run_queued(make_plan, partial(self._confirm_forgetting, space))

    def _confirm_forgetting(self, space: SpaceView, plan: Forgotten) -> None:
        name = one_line(space.name, _MAX_QUESTION_NAME_CHARACTERS)
        question = f"Forget “{name}” and its {counted(space.sessions, 'session')}?"
        widgets.confirm(self, question, describe_forgetting(plan), "Forget", partial(self._forget, space))

    def _forget(self, space: SpaceView) -> None:
        self._changes.run_queued(partial(self._app.forget, space=space.name), self._on_forgotten)

    def _on_forgotten(self, result: Forgotten) -> None:
        self._on_changed()
        if result.reach.unreached:
            self._show_error(" ".join(result.reach.sentences))

    def _ask_for_forgotten_folder(self) -> None:
        question = "The project's folder. Sessions that begin there from now on will be archived:"
        allow = partial(self._apply_change, self._app.allow)
        widgets.ask_for_line(self, "Archive a forgotten project again", question, "Archive", allow)

    def _apply_change(self, change: Callable[..., object], *arguments: str) -> None:
        """Call `change` with the arguments in the background, and then refresh the list."""
        self._error.hide()
        self._changes.run_queued(partial(change, *arguments), lambda _: self._on_changed())

    def _on_changed(self) -> None:
        self.refresh()
        self.changed.emit()

    def _show_error(self, message: str) -> None:
        self._error.setText(message)
        self._error.show()


def _describe_space(space: SpaceView) -> str:
    """Return a space's row: its name, size and vault on the first line, and its folders on the second."""
    facts = [
        one_line(space.name, _MAX_ROW_NAME_CHARACTERS),
        counted(space.sessions, "session"),
        _describe_vault(space),
    ]
    folders = one_line(", ".join(space.folders), _MAX_FOLDERS_CHARACTERS)
    return f"{'  ·  '.join(facts)}\n{folders}"


def _describe_vault(space: SpaceView) -> str:
    if space.held:
        return "not synced until you move it to a vault"
    if space.vault == LOCAL:
        return "stays on this machine"
    return f"in the {space.vault} vault"
