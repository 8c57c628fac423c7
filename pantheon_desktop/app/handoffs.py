"""The facade's handoffs, and what agents need in order to make and to take them."""

import contextlib
import functools
import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from pantheon_desktop.app.archiving import WAIT_SECONDS
from pantheon_desktop.app.sessions import Reading, checked_budget, chosen_session, space_id
from pantheon_desktop.capture.artifacts import read_artifacts
from pantheon_desktop.capture.callers import RECENT_SECONDS, Caller, calling_session
from pantheon_desktop.capture.scanner import Scanner
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locks import AGENTS_PATIENCE, waiting_at_most
from pantheon_desktop.core.records import Action
from pantheon_desktop.core.text import tokens
from pantheon_desktop.handoff.continuation import launch
from pantheon_desktop.handoff.continuation.hooks import Drafts, HookHandler, budget_of
from pantheon_desktop.handoff.continuation.pending import PendingHandoff, PendingHandoffs
from pantheon_desktop.handoff.drafter import Drafter, store
from pantheon_desktop.handoff.memories import as_section, durable_memories
from pantheon_desktop.handoff.profiles import profile_files, start_profile
from pantheon_desktop.handoff.space_map import SpaceMap
from pantheon_desktop.handoff.state.agent_summary import checked_account
from pantheon_desktop.handoff.state.amendments import addition, amendment, item_named
from pantheon_desktop.handoff.state.extraction import working_state
from pantheon_desktop.handoff.state.next_step import standing_next_step
from pantheon_desktop.handoff.targets import TARGETS
from pantheon_desktop.knowledge.skills import Skills
from pantheon_desktop.masking import Masker
from pantheon_desktop.projects.checkouts import checkout_to_wait_in
from pantheon_desktop.query import literal_search
from pantheon_desktop.query.views import Handoff, ItemView, Resume, WorkingState, item_view
from pantheon_desktop.storage.archive import BusyError, repair
from pantheon_desktop.storage.sync.status import SyncStatus

if TYPE_CHECKING:
    from pantheon_desktop.capture.turn_alignment import Said
    from pantheon_desktop.knowledge.consult.service import Models

NOT_STORED = "It could not be stored in the vault"
_RESUME_BUDGET = 1600
_RESUME_MEMORY_BYTES = 2000
_CALLER_PAUSES = (0, 0.2, 0.8)  # Nothing promises that a client writes a call down before it makes it.


@repair.outlasting_a_damaged_index
class HandingOff(Reading):
    def handoff(
        self,
        session: str | None = None,
        *,
        space: str | None = None,
        target: str | None = None,
        budget: int | None = None,
        next_step: str = "",
        account: Mapping[str, Sequence[str]] | None = None,
        artifacts: Sequence[str] = (),
        within: str = "",
        commit: bool = True,
        deliver: bool = True,
        preview: bool = False,
        refine: bool | str = False,
    ) -> Handoff:
        """Catch up on a session, store its packet and return its handoff.

        Without `session`, it is the one in `space` that a person last typed in. `SESSION#TURN` hands off as of that
        turn. `next_step` is what the user says comes next. `account` is an agent's own working state, by section.
        `artifacts` are files of its project to keep with it, provided that the folder `within`, if given, is in that
        project too. With `commit=False` all of that is durable but waits for the next commit, which keeps git off the
        path to the clipboard. With `deliver`, a connected client's next session in the same checkout is given it, if
        that starts within ten minutes. A `preview` is never delivered and does not change what `resume` leads with,
        but can still be pasted. `refine` has a model reword it: the one that it names, or else the first set up.
        """
        masker = Masker(self.settings().mask)
        drafter = self._drafter(target, budget)
        warnings = self._try_to_catch_up(session)
        with self._archive.reading() as reader:
            row, last = chosen_session(reader, session, space)
            checked, problems = checked_account(reader, row, account, masker.mask) if account else (None, [])
            draft = drafter.draft(reader, row, last, [checked] if checked else [], next_step)
            awaited_in = checkout_to_wait_in(reader, row)
            [view] = self._views(reader, [row])
        if all(item.role == "branch" for item in draft.packet.items):
            raise PantheonError(f"Nothing has been said in session {view.id} yet, so there is nothing to hand off.")
        draft = draft._replace(packet=replace(draft.packet, preview=preview))
        kept, refused = read_artifacts(artifacts, view.cwd, within or view.cwd, masker, self._archive.fence)
        try:
            store(self._archive, row.header, draft, kept, self.settings(), WAIT_SECONDS)
            if self.settings().vaults:
                SyncStatus(self.locations).ask_for_a_sync()
            if commit:
                self._archive.seal_and_commit(f"Hand off {view.id}")
        except (PantheonError, OSError) as error:
            warnings.append(f"{NOT_STORED}: {error}")
        if refine:
            text, warning = self.models.refine(
                draft.text, row.header, None if refine is True else refine, drafter.budget
            )
            draft = draft._replace(text=text)
            warnings += filter(None, [warning])
        client = drafter.target.name if drafter.target in TARGETS else view.client
        if deliver and not preview and client in CLIENTS and (hooks := CLIENTS[client].hooks):
            waiting = PendingHandoff(view.id, draft.packet.id, drafter.within(draft, budget_of(hooks)), time.time())
            PendingHandoffs(self.locations).leave(client, view.space, awaited_in, waiting)
        return Handoff(
            text=draft.text,
            tokens=tokens(draft.text),
            packet=draft.packet.id,
            target=drafter.target.name,
            profile=drafter.profile.name,
            session=view,
            warning=" ".join([*warnings, *refused, *problems]) or None,
            artifacts=[turn.artifact for turn in kept],
        )

    def state(
        self,
        session: str | None = None,
        *,
        space: str | None = None,
        target: str | None = None,
        budget: int | None = None,
        next_step: str = "",
    ) -> WorkingState:
        """Every item of the working state, and which of them a handoff would have room for. It stores nothing."""
        drafter = self._drafter(target, budget)
        self._try_to_catch_up(session)
        with self._archive.reading() as reader:
            row, last = chosen_session(reader, session, space)
            draft = drafter.draft(reader, row, last, next_step=next_step)
            [view] = self._views(reader, [row])
        return WorkingState(
            session=view,
            lineage=draft.state.sessions,
            items=[item_view(item, excerpt=draft.shown.get(item.id)) for item in draft.state.items],
            struck=[item_view(item) for item in draft.state.struck],
            text=draft.text,
            tokens=tokens(draft.text),
            budget=drafter.budget,
        )

    def amend(self, session: str, item: str, action: Action, text: str = "") -> ItemView:
        """Pin, edit or strike an item, or restore it to what was extracted. That lasts along the lineage."""
        mask = Masker(self.settings().mask).mask
        with self._archive.reading() as reader:
            row, last = literal_search.session_and_turn(reader, session)
            state = working_state(reader, row, mask, last)
        note = amendment(action, item_named(item, [*state.items, *state.struck]), last or row.head, text, mask)
        self._note(row, note)
        return item_view(note.item)

    def add_item(self, session: str, section: str, text: str) -> ItemView:
        """Add an item in the user's own words to a section. It is pinned, and lasts along the lineage."""
        with self._archive.reading() as reader:
            row, last = literal_search.session_and_turn(reader, session)
        note = addition(section, text, last or row.head, Masker(self.settings().mask).mask)
        self._note(row, note)
        return item_view(note.item)

    def resume(
        self,
        space: str | None = None,
        *,
        page: int = 1,
        target: str | None = None,
        checkout: str | os.PathLike[str] | None = None,
    ) -> Resume:
        """Return a space's map for a new agent: where the work stands, and what else there is. Later pages list more.

        `checkout` is any folder of a checkout. The map leads with that checkout's work, or says that it has none.
        """
        masker = Masker(self.settings().mask)
        with self._archive.reading() as reader:
            folder = None if checkout is None else str(Path(checkout).absolute())
            overview = SpaceMap(reader, space_id(reader, space), folder)
            known = [as_section(durable_memories(reader, space_id(reader, space), _RESUME_MEMORY_BYTES))] * (page == 1)
            known += [self.skills.as_section(space)] * (page == 1)
            if not overview.sessions:
                text = "\n\n".join(filter(None, ["Pantheon has no earlier sessions yet.", *known]))
                return Resume(text=masker.mask(text), session=None, more=False)
            if page < 1 or not overview.has_page(page):
                raise PantheonError(f"There is no page {page}. Start from page 1.")
            row = overview.current() if page == 1 else None
            drafter = Drafter(self.settings(), self.locations.profiles, target, _RESUME_BUDGET, memories=False)
            draft = row and drafter.draft(reader, row, next_step=standing_next_step(reader, row.header.id))
            handoff = "\n\n".join(filter(None, [draft.text.strip() if draft else "", *known]))
            current = row.header.id if row else None
            text = masker.mask(overview.text(page, handoff, current))
            return Resume(text=text, session=current, more=overview.has_page(page + 1))

    def profiles(self) -> dict[str, Path]:
        """The template of each profile, by name."""
        return profile_files(self.locations.profiles)

    def new_profile(self, name: str) -> Path:
        """Start a template of the user's own, as a copy of the profile of that name or else of the general one."""
        return start_profile(name, self.locations.profiles)

    # Agents

    def calling_session(self, caller: Caller, tool: str) -> str | None:
        """The session that is making an MCP call to `tool`, if its transcript proves it."""
        for pause in _CALLER_PAUSES if caller.recognised() else ():
            time.sleep(pause)
            scanner = Scanner(self._archive, self.settings())
            live = [source for source in scanner.discover() if source.modified / 1e9 > time.time() - RECENT_SECONDS]
            with contextlib.suppress(BusyError, OSError):
                scanner.read(scanner.changed(live), wait=WAIT_SECONDS)
            space = self.space_at(caller.cwd) if caller.cwd else None
            with self._archive.reading() as reader:
                if found := calling_session(reader, caller, space_id(reader, space), tool):
                    return found
        return None

    def archive_turns(
        self, turns: Sequence["Said"], caller: Caller, *, session: str | None = None, space: str | None = None
    ) -> str:
        """Archive the new ones among turns that an agent supplies, and return their session's id."""
        from pantheon_desktop.capture.agent_turns import AgentTurns

        settings = self.settings()
        with self._archive.reading() as reader:  # A writer sees past a guest's fence.
            session = session and reader.catalog.session(session).header.id
        with self._archive.writing(wait=WAIT_SECONDS) as writer:
            reader = self._archive.reader_in(writer)
            row = reader.catalog.session(session) if session else None
            if row and not row.partial:  # Its transcript is the better account.
                return row.header.id
            supplied = AgentTurns(reader, writer, Masker(settings.mask), settings.exclude, self._archive.fence)
            return supplied.archive(turns, caller, row, space)

    def continuation(
        self, session: str | None, client: str | None, *, space: str | None = None, folder: str | None = None
    ) -> launch.Launch:
        """How to start `client` on a session's handoff, or with None how to have its own client resume it."""
        chosen = launch.startable(client) if client else None
        self._try_to_catch_up(session)
        with self._archive.reading() as reader:
            row, last = chosen_session(reader, session, space)
            where = Path(folder).absolute() if folder else launch.folder_of(reader, row, resuming=not chosen)
        if chosen:
            reference = str(Citation(row.header.id, last))
            return launch.with_a_handoff(chosen, where, self.handoff(reference, target=chosen.name, deliver=False).text)
        if row.header.id in self._originals.deleted():
            raise PantheonError(
                f"Its client has deleted it.\nPut it back first, with `pantheon restore {row.header.id}`."
            )
        return launch.resuming(row, where)

    @waiting_at_most(AGENTS_PATIENCE)
    def hook(self, client: str, event: str, payload: Mapping[str, Any]) -> dict[str, Any] | None:
        """The answer to a client's hook, if there is anything to say."""
        hooks = CLIENTS[client].hooks
        if not (hooks and (call := hooks.read(event, payload)) and call.native_id):
            return None
        drafts = self._drafts if self._watcher else None  # Only a process that stays can use them.
        handler = HookHandler(self._archive, self.locations, self.settings(), CLIENTS[client], call, drafts)
        answer = handler.answer(may_archive=not (self._watcher and self._watcher.is_paused))
        return answer and hooks.reply(event, *answer)

    @functools.cached_property
    def skills(self) -> Skills:
        return Skills(self._archive, self.locations, self.settings)

    @functools.cached_property
    def models(self) -> "Models":
        """Sets providers up, and holds threads with their models."""
        from pantheon_desktop.knowledge.consult.service import Models

        return Models(self._archive, self.locations, self._settings)

    @functools.cached_property
    def _drafts(self) -> Drafts:
        return Drafts()

    def _drafter(self, target: str | None, budget: int | None) -> Drafter:
        return Drafter(
            self.settings(), self.locations.profiles, target, None if budget is None else checked_budget(budget)
        )
