"""Builds a transcript's cards in the background, and keeps the cards that are near the rows in view."""

from collections.abc import Iterable
from functools import partial

from PySide6.QtCore import QObject, Signal

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.query.browse.matches import TextMatch
from pantheon_desktop.query.browse.transcript import Outline
from pantheon_desktop.ui.window.session.card_layout import CardLayout
from pantheon_desktop.ui.window.session.cards import Card, build_card
from pantheon_desktop.ui.window.task_runner import TaskRunner
from pantheon_desktop.ui.window.theme import Theme

_CARDS_PER_REQUEST = 24
_MAX_CACHED_CARDS = 400


class CardCache(QObject):
    """Holds the cards of one transcript by row, with the folds and the highlight that the cards are built for.

    A card goes through three stages. `request` builds it in the background. It then waits until `prepare_layout`
    makes its layout, which has to happen on the interface thread. A later change marks the layout as stale, and the
    stale layout is still painted until its replacement is ready, so that the transcript does not flicker.
    """

    changed = Signal()
    """Cards have arrived or have gone stale, so the view has work to do."""
    failed = Signal(str)
    """Carries the reason why turns could not be read."""

    def __init__(self, parent: QObject, app: Pantheon, theme: Theme) -> None:
        super().__init__(parent)
        self._app = app
        self._theme = theme
        self.outline: Outline | None = None
        self._unfolded_turn_ids: set[str] = set()
        self._highlight = ""
        self._current_match: TextMatch | None = None

        self._waiting_cards: dict[int, Card] = {}
        self._layouts: dict[int, CardLayout] = {}
        self._stale_rows: set[int] = set()

        self._loader = TaskRunner(self)
        self._loader.failed.connect(self.failed)
        theme.changed.connect(self._invalidate_all)

    # What the cards are built from

    def set_outline(self, outline: Outline, changed_rows: list[int] | None) -> None:
        """Switch to a new outline. All cards are dropped if `changed_rows` is None, or else those rows go stale."""
        self.outline = outline
        self._waiting_cards.clear()
        if changed_rows is None:
            self._layouts.clear()
            self._stale_rows.clear()
        self._invalidate(changed_rows or [])

    def set_highlight(self, text: str) -> None:
        """Highlight a text in every card, ignoring case."""
        if text.lower() != self._highlight:
            self._highlight = text.lower()
            self._current_match = None
            self._invalidate_all()

    def set_current_match(self, match: TextMatch) -> None:
        """Mark one match of the highlighted text as the match that the find bar is at."""
        turn_ids = [match.turn]
        if self._current_match:
            turn_ids.append(self._current_match.turn)
        self._current_match = match

        rows_by_turn = self.outline.index_by_turn if self.outline else {}
        self._invalidate(rows_by_turn[turn_id] for turn_id in turn_ids if turn_id in rows_by_turn)

    def is_unfolded(self, row: int) -> bool:
        """Return whether a row has been unfolded, even if its card does not show that yet."""
        return self._turn_id(row) in self._unfolded_turn_ids

    def toggle_fold(self, row: int) -> None:
        """Unfold a folded row, or fold an unfolded row."""
        self._unfolded_turn_ids ^= {self._turn_id(row)}
        self._invalidate([row])

    def _turn_id(self, row: int) -> str:
        return self.outline.slots[row].id if self.outline else ""

    def _invalidate(self, rows: Iterable[int]) -> None:
        """Mark rows as stale, and cancel the request under way, whose cards may be out of date too."""
        self._loader.cancel()
        for row in rows:
            self._waiting_cards.pop(row, None)
            self._stale_rows.add(row)
        self.changed.emit()

    def _invalidate_all(self) -> None:
        self._waiting_cards.clear()
        self._invalidate(self._layouts)

    # Layouts

    def layouts(self) -> Iterable[CardLayout]:
        """Return all the cached layouts, stale or not."""
        return self._layouts.values()

    def layout_at(self, row: int) -> CardLayout | None:
        """Return the layout to paint for a row, which may be stale, or None if the row has no layout."""
        return self._layouts.get(row)

    def fresh_layout_at(self, row: int) -> CardLayout | None:
        """Return a row's layout, or None if the row has no layout or a stale layout."""
        return None if row in self._stale_rows else self._layouts.get(row)

    def prepare_layout(self, row: int) -> CardLayout | None:
        """Make a row's layout if a new card is waiting for the row, and return the layout to paint."""
        if card := self._waiting_cards.pop(row, None):
            self._layouts[row] = CardLayout(card, self._theme.colours, self._highlight)
            self._stale_rows.discard(row)
        return self._layouts.get(row)

    # Loading

    def request(self, rows: list[int], centre_row: int) -> None:
        """Start to build the first few missing cards among `rows`, unless a request is under way.

        The cards farthest from `centre_row` are dropped to make room.
        """
        missing = [row for row in rows if not self.fresh_layout_at(row) and row not in self._waiting_cards]
        if not missing or not self.outline or self._loader.is_busy:
            return

        nearest_first = sorted(self._layouts, key=lambda row: abs(row - centre_row))
        for row in nearest_first[_MAX_CACHED_CARDS:]:
            del self._layouts[row]
        self._build_in_background(self.outline, missing[:_CARDS_PER_REQUEST], centre_row)

    def _build_in_background(self, outline: Outline, rows: list[int], centre_row: int) -> None:
        slots = [outline.slots[row] for row in rows]
        unfolded_turn_ids = set(self._unfolded_turn_ids)
        highlight = self._highlight
        match = self._current_match

        def build() -> dict[int, Card]:
            # A match can be anywhere in a long turn, so a highlight needs the whole text.
            blocks = self._app.browser.blocks(slots, whole=bool(highlight))
            cards = {}
            for row, block in zip(rows, blocks, strict=True):
                is_unfolded = block.turn.id in unfolded_turn_ids
                cards[row] = build_card(
                    block, is_unfolded=is_unfolded, highlight=highlight, match=match, folder=outline.session.cwd
                )
            return cards

        self._loader.run_latest(build, partial(self._receive, centre_row))

    def _receive(self, centre_row: int, cards: dict[int, Card]) -> None:
        """Add new cards to the waiting cards, and drop the waiting cards that the user has scrolled far from."""
        nearby = {row: card for row, card in self._waiting_cards.items() if abs(row - centre_row) < _MAX_CACHED_CARDS}
        self._waiting_cards = nearby | cards
        self.changed.emit()
