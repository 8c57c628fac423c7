"""The dialog that connects a vault. It asks where the vault is kept, how to log in, and which spaces to sync."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QFileDialog, QLineEdit, QListWidgetItem, QWidget

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.settings import DEFAULT_VAULT, LOCAL
from pantheon_desktop.core.text import counted, one_line
from pantheon_desktop.query.views import SpaceView
from pantheon_desktop.storage.sync.address import parse_address
from pantheon_desktop.storage.sync.hosting_api import PublicRepositoryError, UnknownPrivacyError
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.page_parts import list_card, note
from pantheon_desktop.ui.window.settings_form import mistake_label
from pantheon_desktop.ui.window.task_runner import TaskRunner

_PrivacyError = PublicRepositoryError | UnknownPrivacyError


class _RemoteKind(NamedTuple):
    """How the dialog presents one kind of place where a vault can be kept."""

    title: str
    example_address: str
    hint: str


# The keys are the kinds that an address is parsed into.
_REMOTE_KINDS = {
    "git": _RemoteKind(
        title="GitHub, or any git remote",
        example_address="https://github.com/you/vault",
        hint="An empty private repository, or your existing vault.",
    ),
    "folder": _RemoteKind(
        title="Google Drive, or any synced folder",
        example_address="",
        hint="Choose the same synced folder on each machine.",
    ),
    "rclone": _RemoteKind(
        title="An rclone remote",
        example_address="drive:Pantheon",
        hint="A remote that you set up with “rclone config”. Use this where Google Drive has no desktop app.",
    ),
}
_RCLONE_PREFIX = "rclone:"
_TOKEN_HINT = (
    "The token is kept in the system's keyring. On GitHub, create a fine-grained token that can read and write this "
    "repository's contents."
)
_CONNECT = "Connect and sync"

_SIZE = QSize(600, 560)
_MARGINS = (20, 18, 20, 16)
_GAP_PX = 10
_FIELD_GAP_PX = 4
_FIELD_TITLE_WIDTH_LINES = 4
_FIELD_TITLE_MARGINS = (0, 6, 0, 0)  # They align the title with the text in the field's first control.
_MAX_SPACE_NAME_CHARACTERS = 60


class ConnectDialog(QDialog):
    """Connects the vault `name`, or asks for the name of a new vault if `name` is None.

    `remote` is the vault's present address, if it has one. The dialog is accepted once the vault is connected.
    """

    def __init__(
        self, parent: QWidget, app: Pantheon, spaces: list[SpaceView], name: str | None, remote: str = ""
    ) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle("Connect a vault")
        self._app = app
        self._spaces = spaces
        self._runner = TaskRunner(self)
        self._runner.failed.connect(self._show_error)

        self._build_address_fields(name, remote)
        self._build_login_fields()
        self._build_space_list(name)
        self._build_privacy_boxes()
        self._lay_out(name)
        self._show_remote_kind()

        self.resize(_SIZE)
        first_field = self._address if name else self._name
        first_field.setFocus()

    def reject(self) -> None:
        """Close the dialog, unless it is connecting. Closing would look like cancelling, but would not stop that."""
        if not self._runner.is_busy:
            super().reject()

    # Building the form

    def _build_address_fields(self, name: str | None, remote: str) -> None:
        self._name = widgets.named(QLineEdit(name or ""), "Name")
        self._name.setPlaceholderText("For example “work”. Use the same name on each machine")
        self._name.setEnabled(not name)

        self._kind = widgets.named(QComboBox(), "Kept in")
        for key, kind in _REMOTE_KINDS.items():
            self._kind.addItem(kind.title, key)
        if remote:
            self._kind.setCurrentIndex(self._kind.findData(parse_address(remote).kind))
        self._kind.currentIndexChanged.connect(self._show_remote_kind)

        self._address = widgets.named(QLineEdit(remote.removeprefix(_RCLONE_PREFIX)), "Address")
        self._address_hint = note()
        self._choose_button = widgets.button("Choose…", self._choose_folder)

    def _build_login_fields(self) -> None:
        self._token = widgets.named(QLineEdit(echoMode=QLineEdit.EchoMode.Password), "Token")
        self._token.setPlaceholderText("Leave empty to use your git, gh or ssh login")
        self._create_repository = QCheckBox("Create the repository on GitHub, as a private one")
        self._login = _field("Token", self._token, note(_TOKEN_HINT), self._create_repository)

    def _build_space_list(self, vault_name: str | None) -> None:
        self._space_count = widgets.label(bold=True)
        self._space_list = widgets.short_list("Spaces that will leave this machine")
        for space in self._spaces:
            item = QListWidgetItem(_describe_space(space, vault_name))
            item.setCheckState(Qt.CheckState.Checked if space.vault == vault_name else Qt.CheckState.Unchecked)
            self._space_list.addItem(item)
        self._space_list.itemChanged.connect(self._show_space_count)
        self._show_space_count()

    def _build_privacy_boxes(self) -> None:
        """Build the boxes that appear once a remote has been refused because it may not be private."""
        self._allow_public = QCheckBox("Use this repository although anyone can read it")
        self._allow_public.hide()
        self._confirm_private = QCheckBox("This remote is private: only the right people can read it")
        self._confirm_private.hide()
        # The user's word holds for one address only.
        self._address.textChanged.connect(lambda: self._confirm_private.setChecked(False))

    def _lay_out(self, vault_name: str | None) -> None:
        self._error = mistake_label()
        self._connect_button = widgets.button(_CONNECT, self._connect, "primary")
        self._connect_button.setDefault(True)
        cancel_button = widgets.button("Cancel", self.reject)
        space_card = list_card(self._space_list)

        parts = [
            _field("Name", self._name),
            _field("Kept in", self._kind),
            _field("Address", widgets.row(self._address, self._choose_button), self._address_hint),
            self._login,
            self._space_count,
            space_card,
        ]
        if vault_name == DEFAULT_VAULT:
            parts.append(note("New projects also go to this vault, unless you move them."))
        parts += [self._error, self._allow_public, self._confirm_private]
        parts.append(widgets.row(1, cancel_button, self._connect_button))

        page = widgets.column(*parts, margins=_MARGINS, gap=_GAP_PX)
        widgets.fill(self, widgets.stretch(page, space_card))

    # Filling in the form

    def _show_remote_kind(self) -> None:
        """Show the hints and the fields that the chosen kind of remote needs."""
        key = self._kind.currentData()
        self._address.setPlaceholderText(_REMOTE_KINDS[key].example_address)
        self._address_hint.setText(_REMOTE_KINDS[key].hint)
        self._choose_button.setVisible(key == "folder")
        self._login.setVisible(key == "git")

    def _choose_folder(self) -> None:
        dialog = QFileDialog(self, "Choose a synced folder for the vault")
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setFileMode(QFileDialog.FileMode.Directory)
        dialog.fileSelected.connect(self._address.setText)
        dialog.open()

    def _ticked_spaces(self) -> list[SpaceView]:
        return [
            space
            for index, space in enumerate(self._spaces)
            if self._space_list.item(index).checkState() == Qt.CheckState.Checked
        ]

    def _show_space_count(self) -> None:
        self._space_count.setText(f"{counted(len(self._ticked_spaces()), 'space')} will leave this machine")

    def _remote_address(self) -> str:
        address = self._address.text()
        if self._kind.currentData() == "rclone":
            return _RCLONE_PREFIX + address.strip().removeprefix(_RCLONE_PREFIX)
        return address

    # Connecting

    def _connect(self) -> None:
        name = self._name.text().strip().lower()
        is_git = self._kind.currentData() == "git"
        ticked = self._ticked_spaces()
        connect = partial(
            self._app.vaults.connect,
            self._remote_address(),
            name,
            token=self._token.text() if is_git else None,
            create=is_git and self._create_repository.isChecked(),
            public=self._allow_public.isChecked(),
            private=self._confirm_private.isChecked(),
            spaces=[space.name for space in ticked if space.vault != name],
            keep_local=[space.name for space in self._spaces if space.vault == name and space not in ticked],
        )

        self._error.hide()
        self._set_busy(True)
        self._runner.run_queued(partial(_catch_privacy_error, connect), self._finish)

    def _finish(self, error: _PrivacyError | None) -> None:
        """Close the dialog, or show why the remote was refused, with the box that overrides the refusal."""
        if error is None:
            self.accept()
            return
        reason = str(error).partition("\n")[0]  # The other lines are advice for the command line.
        self._show_error(reason)
        self._allow_public.setVisible(isinstance(error, PublicRepositoryError))
        self._confirm_private.setVisible(isinstance(error, UnknownPrivacyError))

    def _show_error(self, message: str) -> None:
        self._set_busy(False)
        self._error.setText(message)
        self._error.show()

    def _set_busy(self, is_busy: bool) -> None:
        self._connect_button.setEnabled(not is_busy)
        self._connect_button.setText("Connecting…" if is_busy else _CONNECT)


def _catch_privacy_error(connect: Callable[[], object]) -> _PrivacyError | None:
    """Connect, and return a privacy error instead of raising it, since a task runner reports only its text."""
    try:
        connect()
    except (PublicRepositoryError, UnknownPrivacyError) as error:
        return error
    return None


def _describe_space(space: SpaceView, vault_name: str | None) -> str:
    """Return a space's row in the list, which also names any other added vault that the space is in."""
    facts = [one_line(space.name, _MAX_SPACE_NAME_CHARACTERS), counted(space.sessions, "session")]
    if space.vault not in (vault_name, LOCAL, DEFAULT_VAULT):
        facts.append(f"now in {space.vault}")
    return "  ·  ".join(facts)


def _field(title: str, *controls: QWidget) -> QWidget:
    """Return a row with a title at the top left of a column of controls."""
    title_label = widgets.label(title, wraps=False)
    title_label.setFixedWidth(_FIELD_TITLE_WIDTH_LINES * widgets.line_height())
    title_column = widgets.column(title_label, 1, margins=_FIELD_TITLE_MARGINS)
    body = widgets.column(*controls, gap=_FIELD_GAP_PX)
    return widgets.stretch(widgets.row(title_column, body), body)
