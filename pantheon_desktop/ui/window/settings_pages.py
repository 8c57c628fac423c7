"""The settings, page by page. Every change goes straight to the settings file."""

from functools import partial

from PySide6.QtCore import Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QApplication, QCheckBox, QStackedWidget, QWidget

from pantheon_desktop.app.install.uninstall import uninstall_in_child_process
from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.settings import MemorySettings, Settings
from pantheon_desktop.core.text import short_size
from pantheon_desktop.ui.controller import Controller
from pantheon_desktop.ui.window import page_parts, widgets
from pantheon_desktop.ui.window.clients_page import ClientsPage
from pantheon_desktop.ui.window.embeddings_form import EmbeddingsForm
from pantheon_desktop.ui.window.models_page import ModelsPage
from pantheon_desktop.ui.window.settings_form import Form, mistake_label
from pantheon_desktop.ui.window.spaces_page import SpacesPage
from pantheon_desktop.ui.window.task_runner import TaskRunner
from pantheon_desktop.ui.window.vaults_page import VaultsPage

_SIDEBAR_WIDTH = 170
_OPEN_FILE = "Open settings file"
_STORAGE_LABELS = {
    "vault": "Vault: your archive and its git history",
    "index": "Index: rebuilt from the vault if deleted",
    "embeddings": "Embeddings and their model",
    "memory": "Short-term memory, and memories' vectors",
    "copies": "Copies of your agents' session files",
    "other": "Log and saved handoffs",
}


class SettingsPages(widgets.Pane):
    """The Settings tab: a list of pages, and the chosen page beside it."""

    changed = Signal()

    def __init__(self, app: Pantheon, controller: Controller) -> None:
        super().__init__()
        self._app = app
        self._paths = {name: places[0] for name, places in app.paths().items()}
        self._settings_runner = TaskRunner(self)
        self._disk_use_runner = TaskRunner(self)
        self._autostart_runner = TaskRunner(self)

        self._form = Form(self, app, controller)
        self._autostart = QCheckBox("Start Pantheon at login")
        self._embeddings = EmbeddingsForm(app, self._form)
        self.disk_use = page_parts.card(widgets.label("Measuring…", tone="muted"))
        self.spaces = SpacesPage(app)
        self.clients = ClientsPage(app)
        self.models = ModelsPage(app, self._form)
        self.vaults = VaultsPage(app, controller, self._form)

        self.contents = widgets.short_list("Settings pages")
        self.placeholder = widgets.Placeholder()
        self._pages = QStackedWidget()
        self._pages_or_placeholder = QStackedWidget()
        self._add_pages()
        self._lay_out()
        self._connect_signals()
        self.contents.setCurrentRow(0)
        self.focus_target = self.contents

    def refresh(self) -> None:
        """Load everything that the pages show."""
        self._load_settings()
        self.spaces.refresh()
        self.vaults.refresh()
        self.clients.refresh()
        self._disk_use_runner.run_latest(self._app.disk_use, self._show_disk_use)

    def turn_to(self, title: str) -> None:
        """Show the page with this title."""
        self.contents.setCurrentItem(self.contents.findItems(title, Qt.MatchFlag.MatchExactly)[0])

    def _add_pages(self) -> None:
        form = self._form
        pages = {
            "General": self._general_page(),
            "Clients": self.clients,
            "Health": _page("Health", *form.controls("health"), form.context_windows()),
            "Privacy": _page("Privacy", *form.controls("capture"), *form.controls("copies")),
            "Search": self._search_page(),
            "Memory": _page(
                "Memory", widgets.label(str(MemorySettings.__doc__), tone="muted"), *form.controls("memory")
            ),
            "Models": self.models,
            "Spaces": self.spaces,
            "Vaults": self.vaults,
            "Storage": self._storage_page(),
        }
        for title, page in pages.items():
            self.contents.addItem(title)
            self._pages.addWidget(page)

    def _lay_out(self) -> None:
        stack = self._pages_or_placeholder
        stack.addWidget(self._pages)
        stack.addWidget(self.placeholder)
        open_file = widgets.button(_OPEN_FILE, self._open_settings_file, "quiet")
        sidebar = widgets.column(self.contents, open_file, margins=(8, 12, 8, 10), name="side")
        sidebar.setFixedWidth(_SIDEBAR_WIDTH)
        widgets.fill(self, widgets.stretch(widgets.row(sidebar, stack, gap=0), stack))

    def _connect_signals(self) -> None:
        for signal in (self._form.saved, self.spaces.changed, self.clients.changed, self.vaults.changed):
            signal.connect(self.changed)
        self._form.saved.connect(self._load_settings)
        self.vaults.changed.connect(self.spaces.refresh)
        self.spaces.changed.connect(self.vaults.refresh)
        self._settings_runner.failed.connect(self._show_failure)
        self.contents.currentRowChanged.connect(self._pages.setCurrentIndex)

    def _load_settings(self) -> None:
        self._settings_runner.run_latest(self._app.settings, self._show_settings)
        self._autostart_runner.run_latest(self._app.autostart, self._autostart.setChecked)

    def _show_settings(self, settings: Settings) -> None:
        self._pages_or_placeholder.setCurrentWidget(self._pages)
        self._form.show_settings(settings)
        self.models.show_settings(settings)
        self._embeddings.show_settings(settings.embeddings)

    def _show_failure(self, message: str) -> None:
        self.placeholder.show_message("The settings file has a mistake", message, _OPEN_FILE, self._open_settings_file)
        self._pages_or_placeholder.setCurrentWidget(self.placeholder)

    def _open(self, name: str) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(self._paths[name]))

    def _open_settings_file(self) -> None:
        self._open("settings")

    def _open_profiles(self) -> None:
        self._paths["profiles"].mkdir(exist_ok=True)
        self._open("profiles")

    def _general_page(self) -> QWidget:
        mistake = mistake_label()
        self._autostart.clicked.connect(lambda is_on: self._form.save(mistake, partial(self._app.set_autostart, is_on)))
        return _page(
            "General",
            widgets.column(self._autostart, mistake, gap=2),
            *self._form.controls("handoff"),
            *self._form.controls("tray"),
            *self._form.controls("mcp"),
            widgets.row(widgets.button("Open the folder of your handoff profiles", self._open_profiles), 1),
            self._uninstall_button(),
        )

    def _uninstall_button(self) -> QWidget:
        """Return a button that undoes the installation. Deleting a macOS app or a portable copy runs nothing."""
        mistake = mistake_label()

        def uninstall() -> None:
            self._form.save(mistake, partial(uninstall_in_child_process, self._app.locations), QApplication.quit)

        def ask() -> None:
            consequence = (
                "Pantheon disconnects its clients, removes its login entry and quits. "
                "You can then delete the app. Your vault and settings stay."
            )
            widgets.confirm(self, "Prepare to uninstall Pantheon?", consequence, "Disconnect and quit", uninstall)

        return widgets.column(widgets.row(widgets.button("Prepare to uninstall…", ask), 1), mistake, gap=2)

    def _search_page(self) -> QWidget:
        heading = widgets.label("How questions are answered", bold=True)
        stages = widgets.column(heading, *self._form.controls("retrieval"), margins=(0, 8, 0, 0), gap=6)
        return _page("Search", self._embeddings, stages)

    def _storage_page(self) -> QWidget:
        advice = widgets.label(f"To back up, copy the vault: {self._paths['vault']}", tone="muted")
        open_vault = widgets.button("Open the vault", lambda: self._open("vault"))
        return _page("Storage", self.disk_use, advice, widgets.row(open_vault, 1))

    def _show_disk_use(self, sizes: dict[str, int]) -> None:
        rows = [_size_row(_STORAGE_LABELS[name], size) for name, size in sizes.items()]
        widgets.replace_children(self.disk_use, *rows, _size_row("In all", sum(sizes.values()), bold=True))


def _page(title: str, *fields: QWidget) -> QWidget:
    return widgets.scrolling_page(page_parts.page_title(title), *fields)


def _size_row(name: str, size: int, *, bold: bool = False) -> QWidget:
    name_label = widgets.label(name, bold=bold, wraps=False)
    size_label = widgets.label(short_size(size), bold=bold, wraps=False)
    return widgets.row(name_label, 1, size_label)
