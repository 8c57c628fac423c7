"""Shows a session's working state item by item, and stores the user's corrections to it."""

from collections.abc import Callable
from typing import NamedTuple

from pantheon_desktop.app.services.archiving import CatchUp
from pantheon_desktop.app.services.arguments import check_budget, choose_session
from pantheon_desktop.app.services.session_notes import store_note
from pantheon_desktop.app.services.sessions import describe_session
from pantheon_desktop.core.records import Amendment, AmendmentAction, Session
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.core.text import count_tokens
from pantheon_desktop.handoff.drafter import Drafter
from pantheon_desktop.handoff.state.amendments import find_item, make_addition, make_amendment
from pantheon_desktop.handoff.state.extraction import extract_state
from pantheon_desktop.masking import Masker
from pantheon_desktop.query import literal_search
from pantheon_desktop.query.views import ItemView, WorkingState, item_view
from pantheon_desktop.storage.archive import Archive
from pantheon_desktop.storage.archive.repair import retry_after_index_rebuild


class _Correction(NamedTuple):
    """An amendment that is ready to be stored with its session."""

    session: Session
    amendment: Amendment


class WorkingStateService:
    """Lists and corrects the items that handoffs are made from."""

    def __init__(self, archive: Archive, settings: Callable[[], Settings], catch_up: CatchUp) -> None:
        self._archive = archive
        self._settings = settings
        self._catch_up = catch_up

    @retry_after_index_rebuild
    def get(
        self, session: str | None, *, space: str | None, target: str | None, budget: int | None, next_step: str
    ) -> WorkingState:
        """Return every item, and the handoff that would be made from the items."""
        settings = self._settings()
        check_budget(budget)
        drafter = Drafter(settings, self._archive.locations.profiles, target, budget)
        self._catch_up(session)
        with self._archive.reading() as reader:
            row, turn_id = choose_session(reader, session, space)
            draft = drafter.draft(reader, row, turn_id, next_step=next_step)
            view = describe_session(reader, row, settings)
        return WorkingState(
            session=view,
            lineage=draft.state.sessions,
            items=[item_view(item, excerpt=draft.shown.get(item.id)) for item in draft.state.items],
            struck=[item_view(item) for item in draft.state.struck],
            text=draft.text,
            tokens=count_tokens(draft.text),
            budget=drafter.budget,
        )

    def amend(self, session: str, item: str, action: AmendmentAction, text: str) -> ItemView:
        """Pin, edit, strike or restore the item whose id starts with `item`."""
        return self._store(self._plan_amendment(session, item, action, text))

    def add_item(self, session: str, section: str, text: str) -> ItemView:
        """Add an item in the user's own words to a section."""
        return self._store(self._plan_addition(session, section, text))

    @retry_after_index_rebuild
    def _plan_amendment(self, session: str, item_id: str, action: AmendmentAction, text: str) -> _Correction:
        mask = Masker(self._settings().capture.mask).mask
        with self._archive.reading() as reader:
            row, turn_id = literal_search.resolve_reference(reader, session)
            state = extract_state(reader, row, mask, turn_id)
        item = find_item(item_id, [*state.items, *state.struck])
        return _Correction(row.header, make_amendment(action, item, turn_id or row.head, text, mask))

    @retry_after_index_rebuild
    def _plan_addition(self, session: str, section: str, text: str) -> _Correction:
        mask = Masker(self._settings().capture.mask).mask
        with self._archive.reading() as reader:
            row, turn_id = literal_search.resolve_reference(reader, session)
        return _Correction(row.header, make_addition(section, text, turn_id or row.head, mask))

    def _store(self, correction: _Correction) -> ItemView:
        store_note(self._archive, correction.session, correction.amendment)
        return item_view(correction.amendment.item)
