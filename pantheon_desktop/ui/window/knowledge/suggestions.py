"""The page that suggests decisions and rules to keep as memories."""

from functools import partial
from typing import TYPE_CHECKING

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.knowledge.list_page import ListPage, ListRow
from pantheon_desktop.ui.window.page_parts import heading

if TYPE_CHECKING:
    from pantheon_desktop.knowledge.memory.suggestions import Suggestion

_TITLE = "Suggested memories"
_ABOUT = (
    "Your rules and decisions that still held after a handoff. "
    "If you choose Remember, every later handoff in that space includes the memory."
)
_GAP_PX = 10


class SuggestionsPage(ListPage["Suggestion"]):
    """Lists the suggestions, with buttons that accept or decline the selected suggestion."""

    def __init__(self, app: Pantheon) -> None:
        super().__init__(app, _TITLE)
        self._text = widgets.label()
        source_link = widgets.button("Show where it was said", self._open_source, "link")
        accept_button = widgets.button("Remember", partial(self._answer, accept=True), "primary")
        decline_button = widgets.button("Do not suggest again", partial(self._answer, accept=False))

        buttons = widgets.row(accept_button, decline_button, 1)
        details = widgets.column(self._text, source_link, buttons, 1, gap=_GAP_PX)
        self._lay_out(heading(_TITLE, _ABOUT), details=details)

    def refresh(self) -> None:
        # The lambda keeps the first use of `memory`, which is slow to load, off the interface thread.
        self._list_reads.run_latest(lambda: self._app.memory.offers(), self._show_suggestions)

    def _show_suggestions(self, suggestions: "list[Suggestion]") -> None:
        advice = "Rules and decisions appear here once a handoff has carried them into another session."
        self._placeholder.show_message("No suggestions yet", advice)
        self._show_items(suggestions)

    def _row_for(self, item: "Suggestion") -> ListRow:
        return ListRow(item.id, item.text, f"A {item.kind} in {item.space}")

    def _open_item(self, item: "Suggestion") -> None:
        self._text.setText(f"“{item.text}”")

    def _open_source(self) -> None:
        if suggestion := self._selected_item():
            self.citation_chosen.emit(suggestion.source)

    def _answer(self, *, accept: bool) -> None:
        if suggestion := self._selected_item():
            self._apply_change(partial(self._app.memory.answer_offer, suggestion.id, accept=accept))
