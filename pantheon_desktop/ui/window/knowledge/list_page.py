"""The base of the pages that have a list on the left, and the selected item's details on the right."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from pantheon_desktop.app.forget import Reach
from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.text import one_line
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.page_parts import list_card, select_nearest_row
from pantheon_desktop.ui.window.settings_form import mistake_label
from pantheon_desktop.ui.window.task_runner import TaskRunner

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

PAGE_MARGINS = (24, 20, 24, 18)
_ROW_GAP_PX = 10
_COLUMN_GAP_PX = 16
_MAX_LINE_CHARACTERS = 200


class ListRow(NamedTuple):
    """How an item appears in the list."""

    key: str
    """Identifies the item from one refresh to the next."""
    title: str
    subtitle: str

    @property
    def text(self) -> str:
        """Return the row's two lines."""
        return f"{one_line(self.title, _MAX_LINE_CHARACTERS)}\n{one_line(self.subtitle, _MAX_LINE_CHARACTERS)}"


class ListPage(widgets.Pane, Generic[_Item]):
    """Holds the list, its selection and the task runners. It shows a placeholder while there are no items.

    A subclass implements `refresh`, `_row_for` and `_open_item`, and calls `_lay_out` once it has built its controls.
    """

    changed = Signal()
    """Emitted after the user has changed something that is stored."""
    message_posted = Signal(str)
    """Carries a message for the status bar."""
    citation_chosen = Signal(str)
    """Carries the citation of a session or turn that the user wants to see."""

    def __init__(self, app: Pantheon, name: str) -> None:
        super().__init__()
        self._app = app
        self._items: Sequence[_Item] = ()
        self._key_to_select = ""
        """The key of the item to select when the list is next shown. If it is empty, the selection stays."""

        self._list_reads = TaskRunner(self)
        self._detail_reads = TaskRunner(self)
        self._changes = TaskRunner(self)
        for runner in (self._list_reads, self._detail_reads, self._changes):
            runner.failed.connect(self._show_error)

        self._list = widgets.short_list(name)
        self._list.currentRowChanged.connect(self._open_selected_item)
        self.focus_target = self._list
        self._error = mistake_label()
        self._placeholder = widgets.Placeholder()
        self._placeholder.show_message("Loading…")
        self._stack = QStackedWidget()
        self._stack.addWidget(self._placeholder)

    def refresh(self) -> None:
        """Load the items in the background, and pass them to `_show_items`."""
        raise NotImplementedError

    def _row_for(self, item: _Item) -> ListRow:
        """Return how an item appears in the list."""
        raise NotImplementedError

    def _open_item(self, item: _Item) -> None:
        """Show the details of the item that has been selected."""
        raise NotImplementedError

    def _lay_out(self, *top: QWidget, details: QWidget) -> None:
        """Put the list and the details side by side, equally wide, under the `top` parts."""
        card = list_card(self._list)
        self._content = widgets.row(card, details, gap=_COLUMN_GAP_PX)
        widgets.stretch(self._content, card)
        widgets.stretch(self._content, details)
        self._stack.addWidget(self._content)

        page = widgets.column(*top, self._stack, self._error, margins=PAGE_MARGINS, gap=_ROW_GAP_PX)
        widgets.fill(self, widgets.stretch(page, self._stack))

    def _selected_item(self) -> _Item | None:
        index = self._list.currentRow()
        return self._items[index] if index >= 0 else None

    def _open_selected_item(self) -> None:
        if item := self._selected_item():
            self._open_item(item)

    def _show_items(self, items: Sequence[_Item]) -> None:
        """Replace the list's items. The selected item stays selected if it is still there."""
        old_index = self._list.currentRow()
        key = self._take_key_to_select()
        rows = [self._row_for(item) for item in items]

        self._list.clear()
        self._items = items
        self._list.addItems([row.text for row in rows])

        keys = [row.key for row in rows]
        select_nearest_row(self._list, keys.index(key) if key in keys else old_index)
        self._stack.setCurrentWidget(self._content if items else self._placeholder)

    def _take_key_to_select(self) -> str:
        """Return and clear the key that was asked for, or else return the selected item's key."""
        key = self._key_to_select
        self._key_to_select = ""
        if key:
            return key
        selected = self._selected_item()
        return self._row_for(selected).key if selected else ""

    def _apply_change(self, change: Callable[[], _Result], on_done: Callable[[_Result], Any] | None = None) -> None:
        """Make a change in the background, pass its result to `on_done`, and then refresh the list."""

        def finish(result: _Result) -> None:
            if on_done:
                on_done(result)
            self.refresh()
            self.changed.emit()

        self._error.hide()
        self._changes.run_queued(change, finish)

    def _confirm_deleting(self, question: str, consequence: str, delete: Callable[[], None]) -> None:
        """Ask the user, and then delete a memory or skill for good: from history and from the remotes too."""

        def delete_everywhere() -> Reach:
            delete()
            return self._app.finish_deleting()

        on_confirm = partial(self._apply_change, delete_everywhere, self._report_unreached_vaults)
        widgets.confirm(self, question, consequence, "Delete", on_confirm)

    def _report_unreached_vaults(self, reach: Reach) -> None:
        if reach.unreached:
            self._show_error(" ".join(reach.sentences))

    def _show_error(self, message: str) -> None:
        self._error.setText(message)
        self._error.show()
