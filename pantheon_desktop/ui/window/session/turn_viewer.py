"""The dialog that shows the whole of a turn that is too long for the transcript."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QWidget

from pantheon_desktop.ui.window import widgets

_MAX_TEXT_CHARS = 2_000_000
_MAX_LINE_CHARS = 2000  # Qt wraps a line in one go, so a very long line would freeze the window.
_MARGINS_PX = (10, 10, 10, 10)
_SHARE_OF_WINDOW = 0.8


def fit_for_viewer(text: str) -> str:
    """Return a text cut to the size that the viewer can show, with its very long lines broken up."""
    lines: list[str] = []
    for line in text[:_MAX_TEXT_CHARS].split("\n"):
        if line:
            lines.extend(line[start : start + _MAX_LINE_CHARS] for start in range(0, len(line), _MAX_LINE_CHARS))
        else:
            lines.append(line)

    fitted = "\n".join(lines)
    if len(text) > _MAX_TEXT_CHARS:
        fitted += "\n\n[The rest is too long to show. Copy the turn or export the session to get it.]"
    return fitted


def open_turn_viewer(parent: QWidget, title: str, text: str) -> None:
    """Show a text from `fit_for_viewer` in a dialog that does not block the window."""
    text_box = widgets.read_only_text_box("The whole turn")
    text_box.setPlainText(text)

    dialog = QDialog(parent)
    dialog.setWindowTitle(title)
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    widgets.fill(dialog, widgets.column(text_box, margins=_MARGINS_PX))
    dialog.resize(parent.window().size() * _SHARE_OF_WINDOW)
    dialog.show()
