"""The decisions and rules that are offered as memories."""

from functools import partial
from typing import TYPE_CHECKING

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.ui.window import widgets
from pantheon_desktop.ui.window.knowledge.list_page import BrowsingPage, heading

if TYPE_CHECKING:
    from pantheon_desktop.knowledge.memory.suggestions import Suggestion

_ABOUT = "These have outlasted a handoff. Remember one, and every later session in its space is told."


class OffersPage(BrowsingPage["Suggestion"]):
    def __init__(self, app: Pantheon) -> None:
        super().__init__(app, "Offers")
        self.text = widgets.label()
        source = widgets.button(
            "Show where it was said", lambda: self.cited.emit(self.chosen.source) if self.chosen else None, "link"
        )
        self.accept = widgets.button("Remember", partial(self._answer, accept=True), "primary")
        self.decline = widgets.button("Never offer it again", partial(self._answer, accept=False))
        detail = widgets.column(self.text, source, widgets.row(self.accept, self.decline, 1), 1, gap=10)
        self._lay_out(heading("Offers", _ABOUT), detail)

    def refresh(self) -> None:
        def show(offers: "list[Suggestion]") -> None:
            self.placeholder.say(
                "Nothing is on offer", "Rules and decisions appear once a handoff has carried them on."
            )
            self._show(offers)

        self._listing.ask(lambda: self._app.memory.offers(), show)

    def _describe(self, row: "Suggestion") -> tuple[str, str, str]:
        return row.id, row.text, f"A {row.kind} in {row.space}"

    def _open(self, row: "Suggestion") -> None:
        self.text.setText(f"“{row.text}”")

    def _answer(self, *, accept: bool) -> None:
        if offer := self.chosen:
            self._change(partial(self._app.memory.answer_offer, offer.id, accept=accept))
