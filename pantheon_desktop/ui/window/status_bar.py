"""The bar at the bottom of the window, which shows what Pantheon is doing."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QStatusBar

from pantheon_desktop.core.text import counted
from pantheon_desktop.ui import labels
from pantheon_desktop.ui.controller import Snapshot
from pantheon_desktop.ui.window import widgets

_MESSAGE_MS = 8000
_ERROR_MS = 24_000
_MARGINS = (12, 2, 10, 2)
_TEXT_SCALE = 0.9
_PROGRESS_WIDTH_PX = 140


class StatusBar(QStatusBar):
    """Shows the state of archiving and sync, which a message replaces for a few seconds."""

    def __init__(self) -> None:
        super().__init__()
        self._snapshot = Snapshot(loading=True)
        self._session_count = 0
        self._message_timer = QTimer(self, singleShot=True)
        self._message_timer.timeout.connect(self._show_state_text)

        self._text = widgets.ElidedLabel(tone="muted", scale=_TEXT_SCALE)
        self._progress = widgets.named(QProgressBar(textVisible=False), "Archiving")
        self._progress.setFixedWidth(_PROGRESS_WIDTH_PX)
        content = widgets.row(self._text, self._progress, margins=_MARGINS)
        self.addWidget(widgets.stretch(content, self._text), stretch=1)
        self.setSizeGripEnabled(False)

    def show_state(self, snapshot: Snapshot, session_count: int) -> None:
        """Show the state of archiving and sync. The text waits until any message has expired."""
        self._snapshot = snapshot
        self._session_count = session_count
        percent = snapshot.status.percent
        self._progress.setVisible(percent is not None)
        self._progress.setValue(percent or 0)
        if not self._message_timer.isActive():
            self._show_state_text()

    def show_message(self, message: str, *, is_error: bool = False) -> None:
        """Show a message on one line, with all of it in the tooltip. An error stays for longer."""
        self._text.setText(" ".join(message.split()))
        self._text.setToolTip(labels.without_markup(message))
        widgets.set_tone(self._text, widgets.ERROR_TONE if is_error else "")
        self._message_timer.start(_ERROR_MS if is_error else _MESSAGE_MS)

    def _show_state_text(self) -> None:
        archiving = labels.status_line(self._snapshot)
        if not archiving:
            archiving = f"{counted(self._session_count, 'session')} archived on this machine"
        self._text.setText(" · ".join([archiving, *labels.sync_lines(self._snapshot)]))
        self._text.setToolTip("")
        widgets.set_tone(self._text, widgets.ERROR_TONE if self._snapshot.status.problem else "muted")
