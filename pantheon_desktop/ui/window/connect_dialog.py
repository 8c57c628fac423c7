"""Guides the user through connecting a vault: where, with which login, and which spaces leave."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QFileDialog, QLineEdit, QListWidgetItem, QWidget

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.settings import DEFAULT_VAULT, LOCAL
from pantheon_desktop.core.text import counted, one_line
from pantheon_desktop.query.views import SpaceView
from pantheon_desktop.storage.sync.address import parse
from pantheon_desktop.storage.sync.hosting_api import PublicError, UnknownPrivacyError
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.settings_form import mistake_label
from pantheon_desktop.ui.window.task_runner import TaskRunner

_PLACES = {
    "GitHub, or any git remote": ("https://github.com/you/vault", "A private repository that is empty or a vault."),
    "Google Drive, or any synced folder": ("", "Choose the same synced folder on each machine."),
    "An rclone remote": ("drive:Pantheon", "One that “rclone config” has set up, for where Drive has no client."),
}
_GIT, _FOLDER, _RCLONE = range(len(_PLACES))
_ABOUT_THE_TOKEN = (
    "It is kept in the system's keyring. On GitHub, make a fine-grained token that may read and write this "
    "repository's contents."
)


class ConnectDialog(QDialog):
    def __init__(
        self, parent: QWidget, app: Pantheon, spaces: list[SpaceView], name: str | None, remote: str = ""
    ) -> None:
        """With no `name`, it asks for that of a further vault."""
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Connect a vault")
        self._app, self._spaces = app, spaces
        self._lane = TaskRunner(self)
        self._lane.failed.connect(self._show_failure)
        self._name = widgets.named(QLineEdit(name or "", placeholderText="work: the same on each machine"), "Name")
        self._name.setEnabled(not name)
        self._place = widgets.named(QComboBox(), "Kept in")
        self._place.addItems([*_PLACES])
        self._address = widgets.named(QLineEdit(remote.removeprefix("rclone:")), "Address")
        self._browse = widgets.button("Choose…", self._choose_a_folder)
        self._hint = widgets.label(tone="muted", scale=0.92)
        self._token = widgets.named(QLineEdit(echoMode=QLineEdit.EchoMode.Password), "Token")
        self._token.setPlaceholderText("None: use your git, gh or ssh login")
        self._create = QCheckBox("Create it on GitHub, as a private repository")
        self._login = widgets.column(
            _field("Token", self._token, widgets.label(_ABOUT_THE_TOKEN, tone="muted", scale=0.92), self._create)
        )
        self._leaving = widgets.label(bold=True)
        self._list = widgets.contents("Spaces that will leave this machine")
        self._public, self._mistake = QCheckBox("Use it although anyone can read it"), mistake_label()
        self._private = QCheckBox("It is private: only the right people can read it")
        self._public.hide()
        self._private.hide()
        self._address.textChanged.connect(lambda: self._private.setChecked(False))  # It is said of one address.
        self._connect = widgets.button("Connect and sync", self._try, "primary")
        self._connect.setDefault(True)
        later = "Each new project goes there too, unless you move it." if name == DEFAULT_VAULT else ""
        card = widgets.column(self._list, margins=(4, 4, 4, 4), name="card")
        page = widgets.column(
            _field("Name", self._name),
            _field("Kept in", self._place),
            _field("Address", widgets.row(self._address, self._browse), self._hint),
            self._login,
            *(self._leaving, card, *[widgets.label(later, tone="muted", scale=0.92)] * bool(later)),
            *(self._mistake, self._public, self._private),
            widgets.row(1, widgets.button("Cancel", self.reject), self._connect),
            margins=(20, 18, 20, 16),
            gap=10,
        )
        widgets.fill(self, widgets.stretch(page, card))
        self._list_spaces(name)
        self._place.setCurrentIndex(_place_of(remote))
        self._place.currentIndexChanged.connect(self._show_place)
        self._show_place()
        self.resize(600, 560)
        (self._address if name else self._name).setFocus()

    def reject(self) -> None:
        if not self._lane.is_busy:  # Closing would look like cancelling, and it would connect all the same.
            super().reject()

    def _list_spaces(self, name: str | None) -> None:
        for space in self._spaces:
            elsewhere = f"  ·  now in {space.vault}" if space.vault not in (name, LOCAL, DEFAULT_VAULT) else ""
            item = QListWidgetItem(f"{one_line(space.name, 60)}  ·  {counted(space.sessions, 'session')}{elsewhere}")
            item.setCheckState(Qt.CheckState.Checked if space.vault == name else Qt.CheckState.Unchecked)
            self._list.addItem(item)
        self._list.itemChanged.connect(self._count)
        self._count()

    def _ticked(self) -> list[SpaceView]:
        checked = Qt.CheckState.Checked
        return [space for at, space in enumerate(self._spaces) if self._list.item(at).checkState() == checked]

    def _count(self) -> None:
        self._leaving.setText(f"{counted(len(self._ticked()), 'space')} will leave this machine")

    def _show_place(self) -> None:
        example, hint = _PLACES[self._place.currentText()]
        self._address.setPlaceholderText(example)
        self._hint.setText(hint)
        self._browse.setVisible(self._place.currentIndex() == _FOLDER)
        self._login.setVisible(self._place.currentIndex() == _GIT)

    def _choose_a_folder(self) -> None:
        dialog = QFileDialog(self, "A synced folder for the vault")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.fileSelected.connect(self._address.setText)
        dialog.open()

    def _try(self) -> None:
        name, address, place = self._name.text().strip().lower(), self._address.text(), self._place.currentIndex()
        ticked = self._ticked()
        connect = partial(
            self._app.vaults.connect,
            f"rclone:{address.strip().removeprefix('rclone:')}" if place == _RCLONE else address,
            name,
            token=self._token.text() if place == _GIT else None,
            create=self._create.isChecked() and place == _GIT,
            public=self._public.isChecked(),
            private=self._private.isChecked(),
            spaces=[space.name for space in ticked if space.vault != name],
            keep_local=[space.name for space in self._spaces if space.vault == name and space not in ticked],
        )

        def work() -> PublicError | UnknownPrivacyError | None:
            try:
                connect()
            except (PublicError, UnknownPrivacyError) as error:
                return error
            return None

        self._mistake.hide()
        self._set_busy(True)
        self._lane.order(work, self._finish)

    def _finish(self, refusal: PublicError | UnknownPrivacyError | None) -> None:
        if refusal:
            self._show_failure(str(refusal).partition("\n")[0])
            self._public.setVisible(isinstance(refusal, PublicError))
            self._private.setVisible(isinstance(refusal, UnknownPrivacyError))
        else:
            self.accept()

    def _show_failure(self, message: str) -> None:
        self._set_busy(False)
        self._mistake.setText(message)
        self._mistake.show()

    def _set_busy(self, is_busy: bool) -> None:
        self._connect.setEnabled(not is_busy)
        self._connect.setText("Connecting…" if is_busy else "Connect and sync")


def _place_of(remote: str) -> int:
    return {"git": _GIT, "folder": _FOLDER, "rclone": _RCLONE}[parse(remote).kind] if remote else _GIT


def _field(title: str, *controls: QWidget) -> QWidget:
    name = widgets.label(title, wraps=False)
    name.setFixedWidth(4 * widgets.line_height())
    body = widgets.column(*controls, gap=4)
    return widgets.stretch(widgets.row(widgets.column(name, 1, margins=(0, 6, 0, 0)), body), body)
