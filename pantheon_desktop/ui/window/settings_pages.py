"""The settings, page by page. Every change goes straight to the settings file."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt, QUrl, Signal
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QApplication, QCheckBox, QLineEdit, QStackedWidget, QWidget

from pantheon_desktop.app.install.uninstall import uninstall_from_the_app
from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.settings import MAX_BUDGET, MIN_BUDGET, Settings
from pantheon_desktop.core.text import short_size
from pantheon_desktop.ui.controller import Controller
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.clients_page import ClientsPage
from pantheon_desktop.ui.window.models_page import ModelsPage
from pantheon_desktop.ui.window.settings_form import Form, mistake_label
from pantheon_desktop.ui.window.spaces_page import SpacesPage
from pantheon_desktop.ui.window.task_runner import TaskRunner
from pantheon_desktop.ui.window.vaults_page import VaultsPage

_STAGES = {
    "typos": "Tolerate typos",
    "exact": "Favour exact names and phrases",
    "neighbours": "Count neighbouring turns",
    "sessions": "Count the rest of a session",
    "dates": "Understand dates in a question",
    "speakers": "Understand who is asked about",
    "vectors": "Use embeddings, where they are on",
    "propagation": "Spread scores between similar turns",
    "redundancy": "Leave out repeats",
}
_POINTS = (0, 1000, 5)
_MEMORY = {
    "recency_weight": ("Weight of recency", "", _POINTS, ""),
    "relevance_weight": ("Weight of similarity to the task", "", _POINTS, ""),
    "use_weight": ("Weight of use", "", _POINTS, ""),
    "durable_weight": ("Weight of being marked durable", "", _POINTS, ""),
    "mid_from": ("Mid-term starts at", "", _POINTS, ""),
    "long_from": ("Long-term starts at", "", _POINTS, ""),
    "short_minutes": ("Short-term memory lasts", "", (1, 100_000, 15), " minutes"),
    "prune_days": ("Prune what is unused for", "Never what is durable.", (1, 100_000, 30), " days"),
    "sufficient_percent": ("A read stops at a match of", "", (1, 100, 5), "%"),
}
_STORAGE = {
    "vault": "Vault: your archive and its git history",
    "index": "Index: rebuilt from the vault if deleted",
    "embeddings": "Embeddings and their model",
    "memory": "Short-term memory, and memories' vectors",
    "copies": "Copies of your agents' session files",
    "other": "Log and saved handoffs",
}


class SettingsPages(widgets.Pane):
    changed = Signal()

    def __init__(self, app: Pantheon, controller: Controller) -> None:
        super().__init__()
        self._app = app
        self._paths = {name: places[0] for name, places in app.paths().items()}
        self._form = Form(self, app, controller)
        self._form.saved.connect(self.changed)
        self._form.saved.connect(self._load)
        self._lane, self._disk, self._login = TaskRunner(self), TaskRunner(self), TaskRunner(self)
        self._lane.failed.connect(self._show_failure)
        self.spaces = SpacesPage(app)
        self.spaces.changed.connect(self.changed)
        self.clients = ClientsPage(app)
        self.clients.changed.connect(self.changed)
        self.models = ModelsPage(app, self._form)
        self.vaults = VaultsPage(app, controller, self._form)
        self.vaults.changed.connect(self.changed)
        self.vaults.changed.connect(self.spaces.refresh)
        self.spaces.changed.connect(self.vaults.refresh)
        pages: dict[str, QWidget] = {
            "General": self._general(),
            "Clients": self.clients,
            "Health": self._health(),
            "Privacy": self._privacy(),
            "Search": self._search(),
            "Memory": self._memory(),
            "Models": self.models,
            "Spaces": self.spaces,
            "Vaults": self.vaults,
            "Storage": self._storage(),
        }
        self.contents = widgets.contents("Settings pages")
        self.contents.addItems([*pages])
        self._pages, self._stack, self.placeholder = QStackedWidget(), QStackedWidget(), widgets.Placeholder()
        for page in pages.values():
            self._pages.addWidget(page)
        self._stack.addWidget(self._pages)
        self._stack.addWidget(self.placeholder)
        self.contents.currentRowChanged.connect(self._pages.setCurrentIndex)
        self.contents.setCurrentRow(0)
        side = widgets.column(
            self.contents,
            widgets.button("Open the file", self._opener("settings"), "quiet"),
            margins=(8, 12, 8, 10),
            name="side",
        )
        side.setFixedWidth(170)
        widgets.fill(self, widgets.stretch(widgets.row(side, self._stack, gap=0), self._stack))
        self.entrance = self.contents

    def refresh(self) -> None:
        self._load()
        self.spaces.refresh()
        self.vaults.refresh()
        self.clients.refresh()
        self._disk.ask(self._app.disk_use, self._show_disk_use)

    def turn_to(self, title: str) -> None:
        self.contents.setCurrentItem(self.contents.findItems(title, Qt.MatchFlag.MatchExactly)[0])

    def _load(self) -> None:
        self._lane.ask(self._app.settings, self._show)
        self._login.ask(self._app.autostart, self._autostart.setChecked)

    def _show(self, settings: Settings) -> None:
        self._stack.setCurrentWidget(self._pages)
        self._form.show_settings(settings)
        self.models.show_settings(settings)
        self.embeddings.setChecked(settings.embeddings.enabled)
        self.embeddings.setEnabled(True)
        self._working.hide()
        for box, text in ((self._model, settings.embeddings.model), (self._url, settings.embeddings.url)):
            box.setEnabled(not settings.embeddings.enabled)
            if not box.isModified():
                box.setText(text)
        self._key.setEnabled(not settings.embeddings.enabled)

    def _show_failure(self, message: str) -> None:
        self.placeholder.say("The settings file has a mistake", message, "Open the file", self._opener("settings"))
        self._stack.setCurrentWidget(self.placeholder)

    def _opener(self, name: str) -> Callable[[], None]:
        def open_it() -> None:
            path: Path = self._paths[name]
            if name == "profiles":
                path.mkdir(exist_ok=True)
            QDesktopServices.openUrl(QUrl.fromLocalFile(path))

        return open_it

    def _general(self) -> QWidget:
        form = self._form
        self._autostart, mistake = QCheckBox("Start Pantheon at login"), mistake_label()
        self._autostart.clicked.connect(lambda on: form.save(mistake, lambda: self._app.set_autostart(on)))
        return _page(
            "General",
            widgets.column(self._autostart, mistake, gap=2),
            form.number(
                "handoff",
                "budget",
                "Size of a handoff",
                "A chat gets half as much again, and a pointer less.",
                (MIN_BUDGET, MAX_BUDGET, 250),
                " tokens",
            ),
            form.number("tray", "sessions", "Sessions in the tray's menu", "", (1, 30, 1)),
            form.number(
                "mcp",
                "port",
                "MCP port",
                "For this machine only. 0 picks a free one. It changes at the next start.",
                (0, 65_535, 1),
            ),
            widgets.row(widgets.button("Open the folder of your handoff profiles", self._opener("profiles")), 1),
            self._uninstaller(),
        )

    def _uninstaller(self) -> QWidget:
        """Deleting an app runs nothing on macOS, and nor does deleting a portable copy."""
        mistake = mistake_label()

        def uninstall() -> None:
            self._form.save(mistake, lambda: uninstall_from_the_app(self._app.locations), QApplication.quit)

        def ask() -> None:
            consequence = (
                "Pantheon disconnects its clients, removes its login entry and quits. "
                "You can then delete the app. Your vault and settings stay."
            )
            widgets.confirm(self, "Prepare to uninstall Pantheon?", consequence, "Disconnect and quit", uninstall)

        return widgets.column(widgets.row(widgets.button("Prepare to uninstall…", ask), 1), mistake, gap=2)

    def _health(self) -> QWidget:
        form = self._form
        return _page(
            "Health",
            form.switch(
                "health",
                "monitoring",
                "Notify me when any session needs a handoff",
                "Otherwise only where you turn it on.",
            ),
            form.number(
                "health", "load_percent", "Load counts from", "As a share of the context window.", (1, 100, 5), "%"
            ),
            form.number(
                "health", "load_tokens", "Or from", "Whichever comes first.", (1000, 100_000_000, 8000), " tokens"
            ),
            form.windows(
                "Context windows",
                "One a line, by model or client, where the client records none. Otherwise Pantheon guesses.",
            ),
        )

    def _privacy(self) -> QWidget:
        form = self._form
        return _page(
            "Privacy",
            form.lines(
                "capture",
                "exclude",
                "Projects never to archive",
                "One a line: a folder, a name or a git remote. * is a wildcard. What is archived already stays.",
                "~/clients/acme",
            ),
            form.lines(
                "capture",
                "mask",
                "More text to mask",
                "One regular expression a line. Keys, tokens and passwords are masked already.",
                "ACME-[0-9]{6}",
            ),
            form.switch(
                "copies",
                "enabled",
                "Keep a copy of each session file, to restore one that an agent deletes",
                "Copies are not masked, and never leave this machine. Switching this off deletes them.",
            ),
            form.number(
                "copies", "megabytes", "Room for copies", "Past that, the oldest go.", (1, 1_000_000, 500), " MB"
            ),
        )

    def _search(self) -> QWidget:
        self.embeddings, mistake = QCheckBox("Use learned embeddings, which help with paraphrases"), mistake_label()
        self._model = widgets.named(QLineEdit(), "Embedding model")
        self._url = widgets.named(
            QLineEdit(placeholderText="None: the model runs on this machine"), "Embedding endpoint"
        )
        self._key = widgets.named(
            QLineEdit(placeholderText="Kept in the system's keyring", echoMode=QLineEdit.EchoMode.Password),
            "Endpoint's key",
        )
        self._working = widgets.label("Getting the model ready…", tone="muted")
        self._working.hide()

        def switch(on: bool) -> None:
            model, url, key = (box.text().strip() for box in (self._model, self._url, self._key))
            self.embeddings.setEnabled(False)
            self._working.setVisible(on)
            work = (
                (lambda: self._app.enable_embeddings(model, url=url, key=key or None))
                if on
                else self._app.disable_embeddings
            )
            self._form.save(mistake, work, self._key.clear)

        def save(key: str, box: QLineEdit) -> None:
            if box.isModified():
                value = {key: box.text().strip() or None}
                self._form.save(
                    mistake, lambda: self._app.save_settings("embeddings", value), lambda: box.setModified(False)
                )

        self.embeddings.clicked.connect(switch)
        self._model.editingFinished.connect(lambda: save("model", self._model))
        self._url.editingFinished.connect(lambda: save("url", self._url))
        about = (
            "Turning this on downloads the model, about 90 MB. With an endpoint, "
            "what was said in your sessions is sent to it."
        )
        boxes = {"Model": self._model, "Endpoint": self._url, "Key": self._key}
        fields = [widgets.titled(name, box) for name, box in boxes.items()]
        stages = [self._form.switch("retrieval", key, title) for key, title in _STAGES.items()]
        return _page(
            "Search",
            widgets.column(
                self.embeddings, widgets.label(about, tone="muted", scale=0.92), *fields, self._working, mistake, gap=6
            ),
            widgets.column(
                widgets.label("How questions are answered", bold=True), *stages, margins=(0, 8, 0, 0), gap=6
            ),
        )

    def _memory(self) -> QWidget:
        about = "A memory's score decides its tier. It is the sum of four values from 0 to 1, each times its weight."
        fields = (self._form.number("memory", key, *rest) for key, rest in _MEMORY.items())
        return _page("Memory", widgets.label(about, tone="muted"), *fields)

    def _storage(self) -> QWidget:
        self.disk_use = widgets.column(widgets.label("Measuring…", tone="muted"), margins=(16, 12, 16, 12), name="card")
        where = widgets.label(f"To back up, copy the vault: {self._paths['vault']}", tone="muted")
        return _page(
            "Storage", self.disk_use, where, widgets.row(widgets.button("Open the vault", self._opener("vault")), 1)
        )

    def _show_disk_use(self, sizes: dict[str, int]) -> None:
        lines = [(_STORAGE[name], size, False) for name, size in sizes.items()] + [
            ("In all", sum(sizes.values()), True)
        ]
        rows = (
            widgets.row(
                widgets.label(name, bold=bold, wraps=False), 1, widgets.label(short_size(size), bold=bold, wraps=False)
            )
            for name, size, bold in lines
        )
        widgets.refill(self.disk_use, *rows)


def _page(title: str, *fields: QWidget) -> QWidget:
    return widgets.scrolling_page(widgets.label(title, scale=1.5, bold=True), *fields)
