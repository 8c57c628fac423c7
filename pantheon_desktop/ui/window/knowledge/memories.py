"""Browses and edits memories, and follows their links."""

from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit, QListWidgetItem, QPlainTextEdit

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.text import one_line
from pantheon_desktop.query.views import SpaceView
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.find_bar import LONGEST_QUERY, TYPING_MS
from pantheon_desktop.ui.window.knowledge.list_page import BrowsingPage, heading
from pantheon_desktop.ui.window.times import short_time

if TYPE_CHECKING:
    from pantheon_desktop.knowledge.memory.views import MemoryDetail, MemoryView

_ABOUT = "What you and your agents have stored. Durable memories go into every handoff of their space."
_TIERS = {"All tiers": None, "Short-term": "short", "Mid-term": "mid", "Long-term": "long", "No longer used": "past"}


class MemoriesPage(BrowsingPage["MemoryView"]):
    def __init__(self, app: Pantheon) -> None:
        super().__init__(app, "Memories")
        self._shown: MemoryDetail | None = None
        self._unsaved: dict[str, str] = {}
        self.search = widgets.named(QLineEdit(clearButtonEnabled=True, maxLength=LONGEST_QUERY), "Search memories")
        self.search.setPlaceholderText("Search memories")
        self._typing = QTimer(self, singleShot=True, interval=TYPING_MS)
        self._typing.timeout.connect(self.refresh)
        self.search.textEdited.connect(lambda: self._typing.start())
        self.space, self.tier = widgets.named(QComboBox(), "Space"), widgets.named(QComboBox(), "Tier")
        self.space.addItem("All spaces")
        self.space.setMinimumContentsLength(10)
        self.space.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        for title, tier in _TIERS.items():
            self.tier.addItem(title, tier)
        for box in (self.space, self.tier):
            box.activated.connect(self.refresh)

        self.text = widgets.named(QPlainTextEdit(tabChangesFocus=True), "The memory's text")
        self.text.setMinimumHeight(3 * widgets.line_height())
        self.text.textChanged.connect(self._on_typing)
        self.durable = QCheckBox("Durable")
        self.durable.clicked.connect(self._save)
        self.save, self.delete = widgets.button("Save", self._save), widgets.button("Delete…", self._delete)
        self.byline, self.score = (widgets.label(tone="muted", scale=0.92) for _ in range(2))
        self.links = widgets.contents("Links and history")
        self.links.setMinimumHeight(6 * widgets.line_height())
        self.links.itemClicked.connect(self._follow)
        self.links.itemActivated.connect(self._follow)
        actions = widgets.row(self.durable, 1, self.delete, self.save)
        detail = widgets.scrolling(widgets.column(self.text, actions, self.byline, self.score, self.links, name="page"))
        self.new = widgets.button("New…", self._add)
        filters = widgets.stretch(widgets.row(self.search, self.space, self.tier), self.search)
        self._lay_out([*heading("Memories", _ABOUT, self.new), filters], detail)

    def refresh(self) -> None:
        query, space, tier = self.search.text().strip(), self.space.currentData(), self.tier.currentData()

        def read() -> "tuple[list[SpaceView], list[MemoryView]]":
            memory, spaces = self._app.memory, self._app.spaces()
            scope = space if any(one.name == space for one in spaces) else None
            if query:
                found = memory.search(query, scope, limit=40, all_tiers=True).memories
                return spaces, [view for view in found if tier in (None, "past", view.tier)]
            return spaces, memory.all(scope, past=True) if tier == "past" else memory.all(scope, tier=tier)

        if query or space or tier:
            self.placeholder.say("No memory matches")
        else:
            self.placeholder.say("No memories yet", "Ask a connected agent to remember something, or add one.")
        self._listing.ask(read, self._show_found)

    def _show_found(self, found: "tuple[list[SpaceView], list[MemoryView]]") -> None:
        chosen = self.space.currentData()
        self.space.clear()
        for name in (None, *(space.name for space in found[0])):
            self.space.addItem(name or "All spaces", name)
        self.space.setCurrentIndex(max(0, self.space.findData(chosen)))
        self._show(found[1])

    def _describe(self, row: "MemoryView") -> tuple[str, str, str]:
        return row.id, row.gist, row.standing.capitalize()

    def _open(self, row: "MemoryView") -> None:
        self._reading.ask(partial(self._app.memory.get, row.id), self._show_detail)

    def _show_detail(self, detail: "MemoryDetail") -> None:
        self._shown, view = detail, detail.memory
        if (text := self._unsaved.get(view.id, view.text)) != self.text.toPlainText():
            self.text.setPlainText(text)
        self._on_typing()
        self.durable.setChecked(view.durable)
        self.byline.setText(f"{view.id}: {view.byline}")
        self.score.setText(f"Score {detail.routing}")
        self.links.clear()
        for link in detail.links:
            item = QListWidgetItem(f"{link.relation.capitalize()}: {link.text or link.target}  ›", self.links)
            item.setData(Qt.ItemDataRole.UserRole, (link.kind, link.target))
        for old in reversed(detail.history):
            self.links.addItem(f"Before ({old.author}, {short_time(old.time)}): {one_line(old.text, 200)}")

    def _on_typing(self) -> None:
        """What is typed outlasts a refresh, and a look at another memory."""
        if self._shown:
            view = self._shown.memory
            self._unsaved[view.id] = self.text.toPlainText()
            if self._unsaved[view.id] == view.text:
                del self._unsaved[view.id]
            self.save.setText("Save" if view.state == "live" else "Bring back")
            self.save.setEnabled(view.id in self._unsaved or view.state != "live")

    def _follow(self, item: QListWidgetItem) -> None:
        kind, target = item.data(Qt.ItemDataRole.UserRole) or ("", "")
        if kind == "session":
            self.cited.emit(target)
        elif kind == "file":
            self._listing.ask(partial(self._app.memory.about, target), self._show)
            self.said.emit(f"These are the memories that link to {target}.")
        elif kind == "memory":
            self._listing.ask(lambda: self._app.memory.get(target).memory, self._go_to)

    def _go_to(self, view: "MemoryView") -> None:
        self._wanted = view.id
        self._show(self._rows if any(row.id == view.id for row in self._rows) else [view, *self._rows])

    def _add(self) -> None:
        def add(text: str) -> None:
            self._change(partial(self._app.memory.add, text, space, durable=True), self._choose)

        space = self.space.currentData()
        question = f"A durable memory for {'the chosen space' if space else 'every space'}:"
        widgets.ask(self, "New memory", question, "Remember", add)

    def _save(self) -> None:
        if self._shown:
            name, durable = self._shown.memory.id, self.durable.isChecked()
            self._change(partial(self._app.memory.update, name, self._unsaved.get(name), durable=durable), self._choose)

    def _choose(self, view: Any) -> None:
        self._unsaved.pop(view.id, None)
        self._wanted = view.id

    def _delete(self) -> None:
        if self._shown:
            view = self._shown.memory
            consequence = "It goes from every machine, with all of its versions. That cannot be undone."
            delete = partial(self._delete_for_good, partial(self._app.memory.delete, view.id))
            widgets.confirm(self, f"Delete “{one_line(view.text, 80)}”?", consequence, "Delete", delete)
