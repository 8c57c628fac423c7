"""The page that searches and edits memories, and follows their links."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QCheckBox, QComboBox, QFrame, QLineEdit, QListWidgetItem, QPlainTextEdit, QWidget

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.core.records import Tier
from pantheon_desktop.core.settings import MemorySettings
from pantheon_desktop.core.text import counted, one_line
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.knowledge.list_page import ListPage, ListRow
from pantheon_desktop.ui.window.page_parts import heading, note
from pantheon_desktop.ui.window.session.find_bar import MAX_QUERY_CHARS, TYPING_DELAY_MS
from pantheon_desktop.ui.window.times import date_and_time

if TYPE_CHECKING:
    from pantheon_desktop.knowledge.memory.views import MemoryDetail, MemoryView

_ABOUT = "What you and your agents have stored. Durable memories go into every handoff of their space."
_ALL_SPACES = "All spaces"

_MAX_SEARCH_RESULTS = 40
_MAX_HISTORY_CHARACTERS = 200
_MAX_QUESTION_CHARACTERS = 80
_SPACE_FILTER_WIDTH_CHARACTERS = 10
_MIN_TEXT_HEIGHT_LINES = 3
_MIN_LINKS_HEIGHT_LINES = 6


class _TierFilter(NamedTuple):
    """One choice of the tier filter."""

    title: str
    tier: Tier | None = None
    past: bool = False
    """Whether to list the memories that are no longer used, in place of the live ones."""


_TIER_FILTERS = [
    _TierFilter("All tiers"),
    _TierFilter("Short-term", "short"),
    _TierFilter("Mid-term", "mid"),
    _TierFilter("Long-term", "long"),
    _TierFilter("No longer used", past=True),
]


class _Listing(NamedTuple):
    """The memories that match the filters, and the names of the spaces to filter by."""

    space_names: list[str]
    memories: "list[MemoryView]"


class _OpenMemory(NamedTuple):
    """A memory's details, and the settings that say how long it is kept."""

    detail: "MemoryDetail"
    settings: MemorySettings


class MemoriesPage(ListPage["MemoryView"]):
    """Lists the memories that match the filters, beside an editor for the selected memory."""

    def __init__(self, app: Pantheon) -> None:
        super().__init__(app, "Memories")
        self._memory: MemoryView | None = None
        """The memory in the editor."""
        self._unsaved_texts: dict[str, str] = {}
        """Edits by memory id, which outlast a refresh and a look at another memory."""

        new_button = widgets.button("New…", self._ask_for_new_memory)
        self._lay_out(heading("Memories", _ABOUT, new_button), self._build_filters(), details=self._build_editor())

    def refresh(self) -> None:
        query = self._search.text().strip()
        space = self._space_filter.currentData()
        tier_filter = _TIER_FILTERS[self._tier_filter.currentIndex()]

        if query or space or tier_filter.tier or tier_filter.past:
            self._placeholder.show_message("No memory matches")
        else:
            self._placeholder.show_message(
                "No memories yet", "Ask a connected agent to remember something, or add one."
            )
        self._list_reads.run_latest(partial(_read_listing, self._app, query, space, tier_filter), self._show_listing)

    # Building the page

    def _build_filters(self) -> QFrame:
        typing_timer = QTimer(self, singleShot=True, interval=TYPING_DELAY_MS)
        typing_timer.timeout.connect(self.refresh)
        self._search = widgets.named(QLineEdit(clearButtonEnabled=True, maxLength=MAX_QUERY_CHARS), "Search memories")
        self._search.setPlaceholderText("Search memories")
        self._search.textEdited.connect(lambda: typing_timer.start())

        self._space_filter = widgets.named(QComboBox(), "Space")
        self._space_filter.addItem(_ALL_SPACES)
        self._space_filter.setMinimumContentsLength(_SPACE_FILTER_WIDTH_CHARACTERS)
        self._space_filter.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self._space_filter.activated.connect(self.refresh)

        self._tier_filter = widgets.named(QComboBox(), "Tier")
        self._tier_filter.addItems([choice.title for choice in _TIER_FILTERS])
        self._tier_filter.activated.connect(self.refresh)

        return widgets.stretch(widgets.row(self._search, self._space_filter, self._tier_filter), self._search)

    def _build_editor(self) -> QWidget:
        self._text = widgets.named(QPlainTextEdit(tabChangesFocus=True), "The memory's text")
        self._text.setMinimumHeight(_MIN_TEXT_HEIGHT_LINES * widgets.line_height())
        self._text.textChanged.connect(self._track_edit)

        self._durable = QCheckBox("Durable")
        self._durable.clicked.connect(self._save)
        self._save_button = widgets.button("Save", self._save)
        delete_button = widgets.button("Delete…", self._delete)
        buttons = widgets.row(self._durable, 1, delete_button, self._save_button)

        self._byline = note()
        self._lifetime = note()
        self._score = note()
        self._score.hide()
        why_link = widgets.button("Why this tier?", self._toggle_score, "link")
        lifetime_row = widgets.stretch(widgets.row(self._lifetime, why_link), self._lifetime)

        self._links = widgets.short_list("Links and history")
        self._links.setMinimumHeight(_MIN_LINKS_HEIGHT_LINES * widgets.line_height())
        self._links.itemClicked.connect(self._follow_link)
        self._links.itemActivated.connect(self._follow_link)

        editor = widgets.column(self._text, buttons, self._byline, lifetime_row, self._score, self._links, name="page")
        return widgets.scrolling(editor)

    # The list

    def _show_listing(self, listing: _Listing) -> None:
        chosen_space = self._space_filter.currentData()
        self._space_filter.clear()
        self._space_filter.addItem(_ALL_SPACES)
        for name in listing.space_names:
            self._space_filter.addItem(name, name)
        self._space_filter.setCurrentIndex(max(0, self._space_filter.findData(chosen_space)))

        self._show_items(listing.memories)

    def _row_for(self, item: "MemoryView") -> ListRow:
        return ListRow(item.id, item.gist, item.standing.capitalize())

    def _open_item(self, item: "MemoryView") -> None:
        def read() -> _OpenMemory:
            return _OpenMemory(self._app.memory.get(item.id), self._app.settings().memory)

        self._detail_reads.run_latest(read, self._show_memory)

    # The editor

    def _show_memory(self, opened: _OpenMemory) -> None:
        memory = opened.detail.memory
        self._memory = memory

        text = self._unsaved_texts.get(memory.id, memory.text)
        if text != self._text.toPlainText():  # Setting the same text would move the cursor.
            self._text.setPlainText(text)
        self._track_edit()

        self._durable.setChecked(memory.durable)
        self._byline.setText(f"{memory.id}: {memory.byline}")
        self._lifetime.setText(_describe_lifetime(memory, opened.settings))
        self._score.setText(f"Score {opened.detail.routing} A memory never moves down a tier.")
        self._show_links(opened.detail)

    def _show_links(self, detail: "MemoryDetail") -> None:
        """List a memory's links, and then its earlier versions, newest first."""
        self._links.clear()
        for link in detail.links:
            item = QListWidgetItem(f"{link.relation.capitalize()}: {link.text or link.target}  ›", self._links)
            item.setData(Qt.ItemDataRole.UserRole, (link.kind, link.target))
        for version in reversed(detail.history):
            text = one_line(version.text, _MAX_HISTORY_CHARACTERS)
            self._links.addItem(f"Earlier version ({version.author}, {date_and_time(version.time)}): {text}")

    def _toggle_score(self) -> None:
        self._score.setVisible(self._score.isHidden())

    def _track_edit(self) -> None:
        """Remember the editor's text if it differs from what is stored, and update the Save button."""
        memory = self._memory
        if not memory:
            return

        text = self._text.toPlainText()
        is_edited = text != memory.text
        if is_edited:
            self._unsaved_texts[memory.id] = text
        else:
            self._unsaved_texts.pop(memory.id, None)

        is_live = memory.state == "live"
        self._save_button.setText("Save" if is_live else "Restore")
        self._save_button.setEnabled(is_edited or not is_live)

    def _follow_link(self, item: QListWidgetItem) -> None:
        link = item.data(Qt.ItemDataRole.UserRole)
        if not link:  # The row is an earlier version.
            return

        kind, target = link
        if kind == "session":
            self.citation_chosen.emit(target)
        elif kind == "file":
            self._list_reads.run_latest(partial(self._app.memory.about, target), self._show_items)
            self.message_posted.emit(f"Showing the memories that link to {target}.")
        elif kind == "memory":
            self._list_reads.run_latest(lambda: self._app.memory.get(target).memory, self._select_memory)

    def _select_memory(self, memory: "MemoryView") -> None:
        """Select a memory, and add it to the top of the list if the filters had left it out."""
        self._key_to_select = memory.id
        if any(listed.id == memory.id for listed in self._items):
            self._show_items(self._items)
        else:
            self._show_items([memory, *self._items])

    # Changes

    def _ask_for_new_memory(self) -> None:
        space = self._space_filter.currentData()
        question = "A durable memory for the chosen space:" if space else "A durable memory for every space:"
        widgets.ask_for_line(self, "New memory", question, "Remember", partial(self._add, space))

    def _add(self, space: str | None, text: str) -> None:
        self._apply_change(partial(self._app.memory.add, text, space, durable=True), self._on_saved)

    def _save(self) -> None:
        if not self._memory:
            return
        new_text = self._unsaved_texts.get(self._memory.id)
        update = partial(self._app.memory.update, self._memory.id, new_text, durable=self._durable.isChecked())
        self._apply_change(update, self._on_saved)

    def _on_saved(self, memory: "MemoryView") -> None:
        self._unsaved_texts.pop(memory.id, None)
        self._key_to_select = memory.id

    def _delete(self) -> None:
        if not self._memory:
            return
        question = f"Delete “{one_line(self._memory.text, _MAX_QUESTION_CHARACTERS)}”?"
        consequence = "The memory and all of its versions will be deleted from every machine. This cannot be undone."
        self._confirm_deleting(question, consequence, partial(self._app.memory.delete, self._memory.id))


def _read_listing(app: Pantheon, query: str, space: str | None, tier_filter: _TierFilter) -> _Listing:
    """Return the memories that match the filters. A space that no longer exists filters nothing."""
    space_names = [view.name for view in app.spaces()]
    if space not in space_names:
        space = None

    if not query:
        return _Listing(space_names, app.memory.all(space, tier=tier_filter.tier, past=tier_filter.past))

    memories = app.memory.search(query, space, limit=_MAX_SEARCH_RESULTS, all_tiers=True).memories
    if tier_filter.tier:
        memories = [memory for memory in memories if memory.tier == tier_filter.tier]
    return _Listing(space_names, memories)


def _describe_lifetime(memory: "MemoryView", settings: MemorySettings) -> str:
    """Return a sentence that says how long a memory is kept."""
    if memory.state != "live":
        return "No longer used."
    if memory.tier == "short":
        return f"Kept for {counted(settings.short_minutes, 'minute')}, unless it moves up a tier."
    if memory.durable:
        return "Kept even if it goes unused."
    return f"Kept until unused for {counted(settings.prune_days, 'day')}."
