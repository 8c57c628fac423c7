"""The drop-down boxes that filter the timeline."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QFrame

from pantheon_desktop.clients.registry import label_of
from pantheon_desktop.query.browse.arrangement import SessionFilter
from pantheon_desktop.ui.window import widgets

_GAP_PX = 6
_MIN_BOX_WIDTH_CHARS = 3  # So that a long name cannot widen the pane.
_MIN_POPUP_WIDTH_PX = 220


class FilterBar(QFrame):
    """Three boxes that filter sessions by space, client and health."""

    changed = Signal()
    """The `filter` attribute has a new value."""

    def __init__(self) -> None:
        super().__init__()
        self.filter = SessionFilter()
        self._space_box = self._build_box("Filter by space")
        self._client_box = self._build_box("Filter by client")
        self._health_box = self._build_box("Filter by health")

        self.set_choices(spaces=[], clients=[])
        _refill(self._health_box, "Any health", widgets.HEALTH_LABELS)
        widgets.fill(self, widgets.row(self._space_box, self._client_box, self._health_box, gap=_GAP_PX))

    def set_choices(self, spaces: list[str], clients: list[str]) -> None:
        """Offer these spaces and clients. A filter on a space or client that is no longer offered is cleared."""
        _refill(self._space_box, "All spaces", {name: name for name in spaces})
        _refill(self._client_box, "All clients", {name: label_of(name) for name in clients})
        self._read_boxes()

    def clear(self) -> None:
        """Switch all three filters off."""
        for box in (self._space_box, self._client_box, self._health_box):
            box.setCurrentIndex(0)
        self._read_boxes()

    def _build_box(self, accessible_name: str) -> QComboBox:
        box = widgets.named(QComboBox(), accessible_name)
        box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        box.setMinimumContentsLength(_MIN_BOX_WIDTH_CHARS)
        box.view().setMinimumWidth(_MIN_POPUP_WIDTH_PX)
        box.activated.connect(self._read_boxes)
        return box

    def _read_boxes(self) -> None:
        """Update `filter` from the boxes, and emit `changed` if it differs."""
        chosen = SessionFilter(
            space=self._space_box.currentData(),
            client=self._client_box.currentData(),
            health=self._health_box.currentData(),
        )
        if chosen != self.filter:
            self.filter = chosen
            self.changed.emit()


def _refill(box: QComboBox, unfiltered_label: str, labels_by_value: dict[str, str]) -> None:
    """Replace a box's choices. The current choice is kept if it is among the new choices."""
    chosen = box.currentData()
    box.clear()
    box.addItem(unfiltered_label)
    for value, label in labels_by_value.items():
        box.addItem(label, value)
    box.setCurrentIndex(max(0, box.findData(chosen)))
