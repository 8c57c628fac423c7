"""A small window that takes the tray's place on a desktop that has none."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QHBoxLayout, QLabel, QMenu, QPushButton, QVBoxLayout, QWidget

from pantheon_desktop.ui import labels
from pantheon_desktop.ui.alerts import CLICK
from pantheon_desktop.ui.controller import Controller, Notice, Snapshot
from pantheon_desktop.ui.gauge import gauge_of

NO_TRAY = (
    "This desktop shows no tray icons (GNOME needs the AppIndicator extension). "
    "Pantheon keeps archiving if you close this window; start it again to bring the window back."
)


class StandIn(QWidget):
    def __init__(self, controller: Controller, menu: QMenu) -> None:
        super().__init__()
        self._controller = controller
        self._snapshot = Snapshot(loading=True)
        self._gauge, self._session, self._notice = QLabel(), _plain_label(""), _plain_label(NO_TRAY)
        self._hand_off = QPushButton("&Hand off")
        self._hand_off.clicked.connect(self._on_hand_off)
        more = QPushButton("&Sessions")
        more.setMenu(menu)

        about, buttons, layout = QHBoxLayout(), QHBoxLayout(), QVBoxLayout(self)
        about.addWidget(self._gauge)
        about.addWidget(self._session, stretch=1)
        buttons.addWidget(self._hand_off, stretch=1)
        buttons.addWidget(more)
        layout.setSpacing(12)
        layout.addLayout(about)
        layout.addLayout(buttons)
        layout.addWidget(self._notice, stretch=1)
        self.setWindowTitle("Pantheon")
        self.setMinimumWidth(480)
        self.show_snapshot(self._snapshot)

    def show_snapshot(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        icon = gauge_of(snapshot.current)
        self.setWindowIcon(icon)
        self._gauge.setPixmap(icon.pixmap(48))
        self._session.setText(labels.tooltip(snapshot))
        self._hand_off.setEnabled(bool(snapshot.current))

    def show_notice(self, notice: Notice) -> None:
        text = notice.text.removesuffix(CLICK)
        self._notice.setText(text if notice.good else f"{notice.title}. {text}")
        if notice.hands_off:
            QApplication.alert(self)

    def _on_hand_off(self) -> None:
        if session := self._snapshot.current:
            self._controller.hand_off(session.id)


def _plain_label(text: str) -> QLabel:
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return label
