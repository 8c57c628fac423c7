"""The buttons with which the user corrects a handoff's items."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QMenu, QPushButton

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.records import AmendmentAction
from pantheon_desktop.handoff.state.amendments import ADDED_LABEL, EDITED_LABEL
from pantheon_desktop.handoff.state.items import CONSTRAINTS, DECISIONS, OPEN, REJECTED
from pantheon_desktop.query.views import ItemView
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.handoff.item_list import ItemList
from pantheon_desktop.ui.window.task_runner import TaskRunner

_BUTTON_GAP_PX = 2

_ADDITION_LABELS = {
    CONSTRAINTS: "A rule",
    DECISIONS: "A decision",
    REJECTED: "A rejected approach",
    OPEN: "An open question",
}
"""The sections that the user can add an item to, each with its entry in the Add menu."""


class ItemToolbar(QFrame):
    """Pins, edits, strikes or opens the source of the item that is selected in a list, and adds new items.

    Changes are written to the archive in the background, in the order in which they were made.
    """

    citation_requested = Signal(str)
    """The user asked to see the turn with this citation."""
    items_changed = Signal()
    """A change has been written to the archive."""
    message_posted = Signal(str)
    """Carries a message for the status bar."""

    def __init__(self, app: Pantheon, item_list: ItemList) -> None:
        super().__init__()
        self._app = app
        self._item_list = item_list
        self._reference = ""
        self._undoable_strikes: list[str] = []
        """The ids of the items that were struck here, oldest first."""

        self._writer = TaskRunner(self)
        self._writer.failed.connect(self.message_posted)

        self._build_buttons()
        self._connect_list()
        self.update_buttons()

    def _build_buttons(self) -> None:
        self._source_button = _button("Source", self._open_source, "Show the turn that this item quotes (Enter)")
        self._pin_button = _button("Pin", self._toggle_pin, "Keep this item in this and later handoffs (P)")
        self._edit_button = _button("Edit…", self._ask_for_edit, "Rewrite this item in your own words (F2)")
        self._strike_button = _button(
            "Strike", self._toggle_strike, "Remove this item from this and later handoffs (Delete)"
        )

        self.add_button = _button("Add", lambda: None, "Add an item in your own words")
        menu = QMenu(self.add_button)
        for section, label in _ADDITION_LABELS.items():
            menu.addAction(f"{label}…", partial(self._ask_for_addition, section))
        self.add_button.setMenu(menu)

        item_buttons = (self._source_button, self._pin_button, self._edit_button, self._strike_button)
        widgets.fill(self, widgets.row(*item_buttons, 1, self.add_button, gap=_BUTTON_GAP_PX))

    def _connect_list(self) -> None:
        self._item_list.selectionModel().currentChanged.connect(self.update_buttons)
        self._item_list.activated.connect(self._open_source)
        # The keys press the buttons, so that a key does nothing while its button is disabled.
        self._item_list.pin_pressed.connect(self._pin_button.click)
        self._item_list.edit_pressed.connect(self._edit_button.click)
        self._item_list.strike_pressed.connect(self._strike_button.click)
        self._item_list.undo_pressed.connect(self._undo_strike)

    def set_reference(self, reference: str) -> None:
        """Apply further changes to the handoff of this session or turn. Earlier strikes can no longer be undone."""
        self._reference = reference
        self._undoable_strikes = []

    def update_buttons(self) -> None:
        """Enable and label the buttons for the selected item. While the list is hidden, no item counts as selected."""
        item = None if self._item_list.isHidden() else self._item_list.selected_item
        is_struck = item is not None and self._item_list.is_struck(item)
        is_amendable = item is not None and not is_struck

        self._source_button.setEnabled(bool(item and item.citation))
        self._pin_button.setEnabled(is_amendable)
        self._pin_button.setText(_pin_button_label(item) if item and is_amendable else "Pin")
        self._edit_button.setEnabled(is_amendable)
        self._strike_button.setEnabled(item is not None)
        self._strike_button.setText("Restore" if is_struck else "Strike")

    def _open_source(self) -> None:
        item = self._item_list.selected_item
        if item and item.citation:
            self.citation_requested.emit(item.citation)

    def _toggle_pin(self) -> None:
        if item := self._item_list.selected_item:
            self._amend(item.id, "restore" if item.pinned else "pin")

    def _toggle_strike(self) -> None:
        item = self._item_list.selected_item
        if not item:
            return
        if self._item_list.is_struck(item):
            self._amend(item.id, "restore")
        else:
            self._amend(item.id, "strike")
            self._undoable_strikes.append(item.id)
            self.message_posted.emit("Removed from this and later handoffs. Press Ctrl+Z to undo.")

    def _undo_strike(self) -> None:
        if self._undoable_strikes:
            self._amend(self._undoable_strikes.pop(), "restore")

    def _ask_for_edit(self) -> None:
        if item := self._item_list.selected_item:
            explanation = "Your text replaces the item in this and later handoffs."
            save = partial(self._amend, item.id, "edit")
            widgets.ask_for_long_text(self, "Edit the item", explanation, "Save", save, item.text)

    def _ask_for_addition(self, section: str) -> None:
        explanation = "Your text is added to this and later handoffs."
        widgets.ask_for_long_text(self, _ADDITION_LABELS[section], explanation, "Add", partial(self._add_item, section))

    def _add_item(self, section: str, text: str) -> None:
        self._write(partial(self._app.add_item, self._reference, section, text))

    def _amend(self, item_id: str, action: AmendmentAction, text: str = "") -> None:
        self._write(partial(self._app.amend, self._reference, item_id, action, text))

    def _write(self, change: Callable[[], object]) -> None:
        """Make a change in the background, then emit `items_changed`."""
        self._writer.run_queued(change, lambda _: self.items_changed.emit())


def _button(text: str, on_click: Callable[[], None], tooltip: str) -> QPushButton:
    button = widgets.button(text, on_click, "quiet")
    button.setToolTip(tooltip)
    return button


def _pin_button_label(item: ItemView) -> str:
    """Return what the Pin button would do to an item.

    Edited and added items count as pinned, and unpinning such an item takes the edit or the addition back.
    """
    if not item.pinned:
        return "Pin"
    if item.label == EDITED_LABEL:
        return "Undo the edit"
    if item.label == ADDED_LABEL:
        return "Remove"
    return "Unpin"
