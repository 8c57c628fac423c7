"""Makes a session's handoff, stores it, and gets it to the next agent."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from pantheon_desktop.app.services.archiving import WAIT_SECONDS, CatchUp
from pantheon_desktop.app.services.arguments import check_budget, choose_session
from pantheon_desktop.app.services.sessions import describe_session
from pantheon_desktop.capture.artifacts import read_artifacts
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import Note, Session, Turn
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.core.text import count_tokens
from pantheon_desktop.handoff.continuation.hooks import max_handoff_tokens
from pantheon_desktop.handoff.continuation.pending import PendingHandoff, PendingHandoffs
from pantheon_desktop.handoff.drafter import Draft, Drafter, store_handoff
from pantheon_desktop.handoff.profiles import create_profile, profile_files
from pantheon_desktop.handoff.state.agent_summary import make_account
from pantheon_desktop.handoff.targets import TARGETS
from pantheon_desktop.masking import Masker
from pantheon_desktop.projects.checkouts import checkout_to_wait_in
from pantheon_desktop.query.views import Handoff, SessionView
from pantheon_desktop.storage.archive import Archive
from pantheon_desktop.storage.archive.repair import retry_after_index_rebuild
from pantheon_desktop.storage.sync.status import SyncStatus

if TYPE_CHECKING:
    from pantheon_desktop.app.desktop.delivery import HandoffDelivery
    from pantheon_desktop.knowledge.consult.service import ModelService


class HandoffRequest(NamedTuple):
    """What to hand off, and how. `Pantheon.handoff` describes the fields."""

    session: str | None = None
    space: str | None = None
    target: str | None = None
    budget: int | None = None
    next_step: str = ""
    account: Mapping[str, Sequence[str]] | None = None
    artifacts: Sequence[str] = ()
    within: str = ""
    commit: bool = True
    deliver: bool = True
    preview: bool = False
    refine: bool | str = False


@dataclass(frozen=True, kw_only=True)
class HandoffResult(Handoff):
    """A handoff that has just been made."""

    stored: bool
    """Whether its packet is in the vault. If not, the warning says why, and the text can be used all the same."""


class _DraftedSession(NamedTuple):
    """Everything that a handoff needs from the archive, read in one snapshot."""

    header: Session
    view: SessionView
    draft: Draft
    checkout: Path | None
    """The checkout whose next session is given the handoff."""
    account_problems: list[str]


class HandoffService:
    """Hands sessions off, and manages the profiles that shape a handoff."""

    def __init__(
        self,
        archive: Archive,
        settings: Callable[[], Settings],
        catch_up: CatchUp,
        models: Callable[[], "ModelService"],
    ) -> None:
        self._archive = archive
        self._locations = archive.locations
        self._settings = settings
        self._catch_up = catch_up
        self._models = models

    def hand_off(self, request: HandoffRequest) -> HandoffResult:
        """Catch up on a session, then draft, store, refine and deliver its handoff.

        If catching up, storing or refining fails, the handoff is returned with a warning. After damage to the index
        the steps are retried one by one and never together, because refining costs money.
        """
        settings = self._settings()
        masker = Masker(settings.capture.mask)
        check_budget(request.budget)
        drafter = Drafter(settings, self._locations.profiles, request.target, request.budget)

        catch_up_warning = self._catch_up(request.session)
        session = self._draft(request, drafter, masker)
        artifacts, refusals = self._read_artifacts(request, session.view.cwd, masker)
        store_warning = self._try_to_store(session, artifacts)
        is_stored = store_warning is None
        commit_warning = self._try_to_publish(session.view.id, commit=request.commit) if is_stored else None
        draft, refine_warning = self._refine(session, request.refine, drafter.budget)
        if request.deliver and not request.preview:
            self._leave_for_next_session(session, draft, drafter)

        warnings = [catch_up_warning, store_warning, commit_warning, refine_warning]
        warnings += [*refusals, *session.account_problems]
        return HandoffResult(
            text=draft.text,
            tokens=count_tokens(draft.text),
            packet=draft.packet.id,
            target=drafter.target.name,
            profile=drafter.profile.name,
            session=session.view,
            artifacts=[turn.artifact for turn in artifacts],
            warning=" ".join(warning for warning in warnings if warning) or None,
            stored=is_stored,
        )

    def hand_off_within(self, request: HandoffRequest, max_tokens: int) -> HandoffResult:
        """Hand a session off in at most `max_tokens`, even if the request, the settings or a profile allow more."""
        if request.budget:
            request = request._replace(budget=min(request.budget, max_tokens))
        handoff = self.hand_off(request)
        if handoff.tokens > max_tokens:
            return self.hand_off(request._replace(budget=max_tokens))
        return handoff

    def copy(self, handoff: Handoff, last_resort: Callable[[str], bool] | None = None) -> "HandoffDelivery":
        """Put a handoff on the clipboard, or else save it in a file."""
        from pantheon_desktop.app.desktop.delivery import deliver_handoff

        return deliver_handoff(handoff, self._locations.handoffs, last_resort)

    def profiles(self) -> dict[str, Path]:
        """Return the template of each profile, by name."""
        return profile_files(self._locations.profiles)

    def new_profile(self, name: str) -> Path:
        """Create a template for the user to edit, and return its path."""
        return create_profile(name, self._locations.profiles)

    @retry_after_index_rebuild
    def _draft(self, request: HandoffRequest, drafter: Drafter, masker: Masker) -> _DraftedSession:
        """Find the session and draft its handoff, with the agent's own summary if there is one."""
        with self._archive.reading() as reader:
            row, turn_id = choose_session(reader, request.session, request.space)
            notes: list[Note] = []
            problems: list[str] = []
            if request.account:
                account, problems = make_account(reader, row, request.account, masker.mask)
                if account:
                    notes.append(account)
            draft = drafter.draft(reader, row, turn_id, notes, request.next_step)
            checkout = checkout_to_wait_in(reader, row)
            view = describe_session(reader, row, self._settings())

        if all(item.role == "branch" for item in draft.packet.items):
            raise PantheonError(f"Nothing has been said in session {view.id} yet, so there is nothing to hand off.")
        draft = draft._replace(packet=replace(draft.packet, preview=request.preview))
        return _DraftedSession(row.header, view, draft, checkout, problems)

    def _read_artifacts(self, request: HandoffRequest, cwd: str, masker: Masker) -> tuple[list[Turn], list[str]]:
        """Return the requested files that may be kept, and a sentence about each file that may not."""
        return read_artifacts(request.artifacts, cwd, request.within or cwd, masker, self._archive.scope)

    def _try_to_store(self, session: _DraftedSession, artifacts: list[Turn]) -> str | None:
        """Store the packet and the artifacts. Returns a warning if that failed."""
        try:
            self._store(session, artifacts)
        except (PantheonError, OSError) as error:
            return f"The handoff could not be stored in the vault: {error}"
        return None

    @retry_after_index_rebuild
    def _store(self, session: _DraftedSession, artifacts: list[Turn]) -> None:
        """Write to the vault. This is safe to retry, because a packet, note or artifact that is there is skipped."""
        store_handoff(self._archive, session.header, session.draft, artifacts, self._settings(), WAIT_SECONDS)

    def _try_to_publish(self, session_id: str, *, commit: bool) -> str | None:
        """Pass a stored handoff on to git and the connected vaults. Returns a warning if that failed."""
        try:
            self._publish(session_id, commit=commit)
        except (PantheonError, OSError) as error:
            return f"The handoff is stored, but is not committed yet: {error}"
        return None

    @retry_after_index_rebuild
    def _publish(self, session_id: str, *, commit: bool) -> None:
        """Ask for a sync if a vault is connected, and commit if that is wanted."""
        if self._settings().vaults:
            SyncStatus(self._locations).request_sync()
        if commit:
            self._archive.seal_and_commit(f"Hand off {session_id}")

    def _refine(self, session: _DraftedSession, refine: bool | str, budget: int) -> tuple[Draft, str | None]:
        """Have a model reword the draft if that is wanted. Returns the draft to use, and the model's warning."""
        if not refine:
            return session.draft, None
        model = None if refine is True else refine
        text, warning = self._models().refine(session.draft.text, session.header, model, budget)
        return session.draft._replace(text=text), warning

    def _leave_for_next_session(self, session: _DraftedSession, draft: Draft, drafter: Drafter) -> None:
        """Leave the handoff for the hooks of the target client, or else of the session's own client."""
        client = drafter.target.name if drafter.target in TARGETS else session.view.client
        hooks = CLIENTS[client].hooks if client in CLIENTS else None
        if not hooks:
            return
        text = drafter.text_within(draft, max_handoff_tokens(hooks))
        pending = PendingHandoff(session.view.id, draft.packet.id, text, time.time())
        PendingHandoffs(self._locations).leave(client, session.view.space, session.checkout, pending)
