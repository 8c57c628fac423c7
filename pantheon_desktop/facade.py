"""Everything that Pantheon can do. The command line, the tray and the MCP server are thin layers over this."""

import contextlib
import functools
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pantheon_desktop import assessment, autostart, forgetting, lookup, naming, upkeep
from pantheon_desktop.archive import Archive, BusyError, Progress, Reader, no_progress, repair
from pantheon_desktop.browsing.browser import Browser
from pantheon_desktop.capture.artifacts import read_artifacts
from pantheon_desktop.capture.callers import RECENT_SECONDS, Caller, calling_session
from pantheon_desktop.capture.originals import Originals
from pantheon_desktop.capture.projects import project_at
from pantheon_desktop.capture.report import ScanReport, Status
from pantheon_desktop.capture.scanner import Scanner
from pantheon_desktop.clients import CLIENTS
from pantheon_desktop.continuity import starting
from pantheon_desktop.continuity.hooks import Drafts, HookHandler
from pantheon_desktop.continuity.waiting import Waiting, WaitingRoom
from pantheon_desktop.errors import PantheonError
from pantheon_desktop.handoff.overview import SpaceMap
from pantheon_desktop.handoff.profiles import profile_files, start_profile
from pantheon_desktop.handoff.remembered import as_section, durable_memories
from pantheon_desktop.handoff.service import Drafter, store
from pantheon_desktop.handoff.targets import TARGETS
from pantheon_desktop.ids import derive_id
from pantheon_desktop.index.catalog import SessionRow
from pantheon_desktop.index.search import MAX_QUERY_CHARACTERS, Pattern, Scope
from pantheon_desktop.locations import Locations
from pantheon_desktop.masking import Masker
from pantheon_desktop.records import Action, Kind, Monitoring, Naming, Note
from pantheon_desktop.settings import MAX_BUDGET, MIN_BUDGET, Embeddings, Settings, SettingsFile, Team, Value
from pantheon_desktop.skills import Skills
from pantheon_desktop.state.accounts import checked_account
from pantheon_desktop.state.amendments import amendment, item_named
from pantheon_desktop.state.extraction import working_state
from pantheon_desktop.state.monitoring import is_monitored
from pantheon_desktop.sync.ledger import Ledger
from pantheon_desktop.text import counted, tokens
from pantheon_desktop.vault.verify import Verification
from pantheon_desktop.views import (
    Handoff,
    HealthReport,
    Hits,
    ItemView,
    Resume,
    SessionView,
    SpaceView,
    Transcript,
    WorkingState,
    item_view,
    session_view,
    turn_view,
)

if TYPE_CHECKING:
    from pantheon_desktop.capture.importing import Imported
    from pantheon_desktop.capture.overlap import Said
    from pantheon_desktop.capture.watcher import Watcher
    from pantheon_desktop.connections.service import Connections
    from pantheon_desktop.consulting.service import Models
    from pantheon_desktop.memory.backing import Backing
    from pantheon_desktop.memory.service import MemoryService
    from pantheon_desktop.pairing import Tokens
    from pantheon_desktop.retrieval.retriever import Evidence
    from pantheon_desktop.retrieval.service import Retrieval
    from pantheon_desktop.vaults import Vaults

NOT_STORED = "It could not be stored in the vault"
_WAIT_SECONDS = 5
_RESUME_BUDGET = 1600
_RESUME_MEMORY_BYTES = 2000
_CALLER_PAUSES = (0, 0.2, 0.8)  # Nothing promises that a client writes a call down before it makes it.


@repair.outlasting_a_damaged_index
class Pantheon:
    """One user's archive. Safe to use from several threads and processes at once.

    Methods raise `PantheonError` for what the user can put right, and `OSError` where the disk fails. A `space` is a
    space's name, and None means all of them.
    """

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        """`home` holds all of Pantheon's own state, as `$PANTHEON_HOME` does."""
        self.locations = Locations.find(home)
        self.locations.create()
        self._settings = SettingsFile(self.locations.settings)
        self._archive = Archive(self.locations)
        self._originals = Originals(self._archive, self.locations)
        self._watcher: Watcher | None = None
        self._drafts: Drafts | None = None
        self._host = self
        """It has what outlasts a guest's call: the models' processes and the servers' connections."""
        self.browser = Browser(self._archive, self.settings)

    def close(self) -> None:
        """End the embedding model's process, if a question started one. It also ends with this process."""
        if "_retrieval" in vars(self):
            self._retrieval.close()
        if "_backing" in vars(self):
            self._backing.close()

    # Capture

    def scan(self, progress: Progress = no_progress) -> ScanReport:
        """Archive, index and commit all that is new."""
        settings = self.settings()
        scanner = Scanner(self._archive, settings)
        with self._archive.writing(check=True, progress=progress):
            pass
        sources = scanner.discover()
        if changed := scanner.changed(sources, retry=True):
            from pantheon_desktop.capture.crew import read_in_shares
            from pantheon_desktop.capture.head_start import HeadStart

            with contextlib.closing(HeadStart(self._archive, lambda: self._originals.keep(changed, settings))) as ahead:
                read_in_shares(scanner, changed, settings, self.locations, ahead.following(progress))
        turns = scanner.report.turns
        self._archive.seal_and_commit(f"Archive {counted(turns, 'turn')}" if turns else "Archive new turns")
        forgetting.clear_residue(self._archive, self.locations)
        self._originals.keep(sources, self.settings())
        return scanner.report

    def catch_up(self, session: str | None = None, progress: Progress = no_progress) -> ScanReport:
        """Archive what is new in one session, or in all. It is durable and can be read at once, but not committed."""
        scanner = Scanner(self._archive, self.settings())
        sources = scanner.sources_of(session) if session else scanner.discover()
        scanner.read(scanner.changed(sources), progress, wait=_WAIT_SECONDS)
        return scanner.report

    def commit(self) -> None:
        """Commit what `catch_up` and `handoff` have left waiting."""
        self._archive.seal_and_commit("Archive new turns")

    def commit_later(self) -> None:
        """If it is being watched."""
        if self._host._watcher:
            self._host._watcher.commit_later()

    def import_file(
        self, path: str | os.PathLike[str], space: str | None = None, progress: Progress = no_progress
    ) -> "Imported":
        """Archive what is new in an export or a session file. New sessions go to `space`, or else to the inbox."""
        from pantheon_desktop.capture.importing import import_file

        imported = import_file(self._archive, self.settings(), Path(path).expanduser(), space, progress)
        self._archive.seal_and_commit(f"Import {counted(imported.turns, 'turn')}")
        return imported

    def import_text(self, text: str, space: str | None = None) -> "Imported":
        """Likewise for a conversation whose messages start with labels such as `User:` and `Assistant:`."""
        from pantheon_desktop.capture.importing import import_text

        imported = import_text(self._archive, self.settings(), text, space)
        self._archive.seal_and_commit(f"Import {counted(imported.turns, 'turn')}")
        return imported

    def watch(self, on_change: Callable[[Status], None]) -> "Watcher":
        """Once started, it archives turns as they are written, and calls `on_change` on its own thread."""
        from pantheon_desktop.capture.watcher import Watcher

        self._drafts = Drafts()  # Only a process that stays can use them.
        self._watcher = Watcher(self._archive, self._settings, self.locations, on_change)
        return self._watcher

    def restorable(self) -> list[SessionView]:
        """The sessions that their client has deleted, and that `restore` can put back."""
        deleted = self._originals.deleted()
        return [session for session in self.sessions() if session.id in deleted]

    def restore(self, session: str) -> list[Path]:
        """Put a session's missing files back where its client keeps them, and return those. None is overwritten."""
        with self._archive.reading() as reader:
            return self._originals.restore(lookup.needed_to_resume(reader, reader.catalog.session(session)))

    def calling_session(self, caller: Caller, tool: str) -> str | None:
        """The session that is making an MCP call to `tool`, if its transcript proves it."""
        for pause in _CALLER_PAUSES if caller.recognised() else ():
            time.sleep(pause)
            scanner = Scanner(self._archive, self.settings())
            live = [source for source in scanner.discover() if source.modified / 1e9 > time.time() - RECENT_SECONDS]
            with contextlib.suppress(BusyError):
                scanner.read(scanner.changed(live), wait=_WAIT_SECONDS)
            space = self.space_at(caller.cwd) if caller.cwd else None
            with self._archive.reading() as reader:
                if found := calling_session(reader, caller, _space_id(reader, space), tool):
                    return found
        return None

    def archive_turns(
        self, turns: Sequence["Said"], caller: Caller, *, session: str | None = None, space: str | None = None
    ) -> str:
        """Archive the new ones among turns that an agent supplies, and return their session's id."""
        from pantheon_desktop.capture.supplied import Supplied

        settings = self.settings()
        with self._archive.reading() as reader:  # A writer sees past a guest's fence.
            session = session and reader.catalog.session(session).header.id
        with self._archive.writing(wait=_WAIT_SECONDS) as writer:
            reader = self._archive.reader_in(writer)
            row = reader.catalog.session(session) if session else None
            if row and not row.partial:  # Its transcript is the better account.
                return row.header.id
            supplied = Supplied(reader, writer, Masker(settings.mask), settings.exclude, self._archive.fence)
            return supplied.archive(turns, caller, row, space)

    # Reading

    def sessions(self, space: str | None = None, *, subagents: bool = False) -> list[SessionView]:
        """Newest first."""
        with self._archive.reading() as reader:
            return self._views(reader, reader.catalog.sessions(_space_id(reader, space), subagents=subagents))

    def recent_sessions(self, space: str | None = None, *, limit: int | None = None) -> list[SessionView]:
        """Starting with the session that a person last typed in. Background runs come last, and subagents never."""
        limit = limit or self.settings().sessions
        with self._archive.reading() as reader:
            return self._views(reader, reader.catalog.typed_in(_space_id(reader, space), limit))

    def space_at(self, folder: str | os.PathLike[str]) -> str | None:
        """The name of the space that a folder belongs to, if any of its sessions are archived."""
        project = project_at(str(Path(folder).absolute()))
        with self._archive.reading() as reader:
            return reader.catalog.space_at(project.space_id, project.folder)

    def show(self, reference: str, *, around: int = 2) -> Transcript:
        """A whole session, or for `SESSION#TURN` that turn with `around` more on each side."""
        name, cites_a_turn, turn_id = reference.strip().strip("[]").partition("#")
        with self._archive.reading() as reader:
            session = reader.catalog.session(name)
            pointers = reader.turns.of_session(session.header.id)
            focus = None
            if cites_a_turn:
                at = lookup.position_of(turn_id, pointers, session.header.id)
                focus, pointers = pointers[at].id, pointers[max(0, at - around) : at + around + 1]
            turns = [turn_view(*pair) for pair in reader.turns.read(pointers)]
            return Transcript(session=self._views(reader, [session])[0], turns=turns, focus=focus)

    def export(self, session: str) -> Iterator[str]:
        """A whole session as Markdown, a piece at a time."""
        return self.browser.markdown(session)

    def search(
        self,
        text: str | None,
        space: str | None = None,
        *,
        regex: bool = False,
        kinds: Sequence[Kind] = (),
        session: str | None = None,
        limit: int = 50,
        cursor: str | None = None,
        seconds: float | None = None,
    ) -> Hits:
        """The turns that contain `text` exactly, in either case, newest first. With None, simply the latest turns.

        It stops at `limit` hits or after `seconds`, and the result's cursor carries on from there.
        """
        pattern = None if text is None else Pattern(text, regex=regex)
        with self._archive.reading() as reader:
            session_id = reader.catalog.session(session).header.id if session else None
            scope = lookup.carrying_on(Scope(_space_id(reader, space), session_id, kinds), cursor)
            return lookup.search(reader, pattern, scope, limit, seconds)

    def retrieve(self, question: str, space: str | None = None, *, budget: int | None = None) -> "Evidence":
        """The passages that best answer a question, within a budget."""
        if not question.strip() or len(question) > MAX_QUERY_CHARACTERS:
            raise PantheonError(f"Ask a question, of at most {MAX_QUERY_CHARACTERS:,} characters.")
        settings, budget = self.settings(), _checked(2000 if budget is None else budget)
        with self._archive.reading() as reader:
            return self._host._retrieval.answer(reader, question, _space_id(reader, space), budget, settings)

    # Handing off

    def handoff(
        self,
        session: str | None = None,
        *,
        space: str | None = None,
        target: str | None = None,
        budget: int | None = None,
        account: Mapping[str, Sequence[str]] | None = None,
        artifacts: Sequence[str] = (),
        within: str = "",
        commit: bool = True,
        deliver: bool = True,
        refine: bool | str = False,
    ) -> Handoff:
        """Catch up on a session, store its packet and return its handoff.

        Without `session`, it is the one in `space` that a person last typed in. `SESSION#TURN` hands off as of that
        turn. `account` is an agent's own working state, by section. `artifacts` are files of its project to keep with
        it, provided that the folder `within`, if given, is in that project too. With `commit=False` all of that is
        durable but waits for the next commit, which keeps git off the path to the clipboard. With `deliver`, a
        connected client's next session in the space is given it, if that starts within ten minutes. `refine` has a
        model reword it: the one that it names, or else the first that is set up.
        """
        masker = Masker(self.settings().mask)
        drafter = self._drafter(target, budget)
        warnings = self._try_to_catch_up(session)
        with self._archive.reading() as reader:
            row, last = _chosen(reader, session, space)
            checked, problems = checked_account(reader, row, account, masker.mask) if account else (None, [])
            draft = drafter.draft(reader, row, last, checked)
            [view] = self._views(reader, [row])
        if all(item.role == "branch" for item in draft.packet.items):
            raise PantheonError(f"Nothing has been said in session {view.id} yet, so there is nothing to hand off.")
        kept, refused = read_artifacts(artifacts, view.cwd, within or view.cwd, masker, self._archive.fence)
        try:
            store(self._archive, row.header, draft, kept, masker, _WAIT_SECONDS)
            if self.settings().vaults:
                Ledger(self.locations).ask_for_a_sync()
            if commit:
                self._archive.seal_and_commit(f"Hand off {view.id}")
        except (PantheonError, OSError) as error:
            warnings.append(f"{NOT_STORED}: {error}")
        if refine:
            text, warning = self.models.refine(draft.text, view.cwd, None if refine is True else refine, drafter.budget)
            draft = draft._replace(text=text)
            warnings += filter(None, [warning])
        client = drafter.target.name if drafter.target in TARGETS else view.client
        if deliver and client in CLIENTS and CLIENTS[client].hooks:
            waiting = Waiting(view.id, draft.packet.turn, draft.packet.id, target, draft.text, time.time())
            WaitingRoom(self.locations).leave(client, view.space, waiting)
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
    ) -> WorkingState:
        """Every item of the working state, and which of them a handoff would have room for. It stores nothing."""
        drafter = self._drafter(target, budget)
        self._try_to_catch_up(session)
        with self._archive.reading() as reader:
            row, last = _chosen(reader, session, space)
            draft = drafter.draft(reader, row, last)
            [view] = self._views(reader, [row])
        wanted = (item for item in draft.state.items if item.role != "prompt" or item.id in draft.shown)
        return WorkingState(
            session=view,
            lineage=draft.state.sessions,
            items=[item_view(item, shown=item.id in draft.shown) for item in wanted],
            struck=[item_view(item) for item in draft.state.struck],
            text=draft.text,
            tokens=tokens(draft.text),
            budget=drafter.budget,
        )

    def amend(self, session: str, item: str, action: Action, text: str = "") -> ItemView:
        """Pin, edit or strike an item, or restore it to what was extracted. That lasts along the lineage."""
        mask = Masker(self.settings().mask).mask
        with self._archive.reading() as reader:
            row, last = lookup.session_and_turn(reader, session)
            _, items, struck = working_state(reader, row, mask, last)
        note = amendment(action, item_named(item, [*items, *struck]), last or row.head, text, mask)
        self._note(row, note)
        return item_view(note.item)

    def profiles(self) -> dict[str, Path]:
        """The template of each profile, by name."""
        return profile_files(self.locations.profiles)

    def resume(self, space: str | None = None, *, page: int = 1, target: str | None = None) -> Resume:
        """A space's map for a new agent: where the work stands, and what else there is. Later pages list more."""
        masker = Masker(self.settings().mask)
        with self._archive.reading() as reader:
            overview = SpaceMap(reader, _space_id(reader, space))
            known = [as_section(durable_memories(reader, _space_id(reader, space), _RESUME_MEMORY_BYTES))] * (page == 1)
            known += [self.skills.as_section(space)] * (page == 1)
            if not overview.sessions:
                text = "\n\n".join(filter(None, ["Pantheon has no earlier sessions yet.", *known]))
                return Resume(text=masker.mask(text), session=None, more=False)
            if page < 1 or not overview.has_page(page):
                raise PantheonError(f"There is no page {page}. Start from page 1.")
            row = overview.current() if page == 1 else None
            drafter = Drafter(self.settings(), self.locations.profiles, target, _RESUME_BUDGET, memories=False)
            handoff = "\n\n".join(filter(None, [drafter.draft(reader, row).text.strip() if row else "", *known]))
            current = row.header.id if row else None
            text = masker.mask(overview.text(page, handoff, current))
            return Resume(text=text, session=current, more=overview.has_page(page + 1))

    def new_profile(self, name: str) -> Path:
        """Start a template of the user's own, as a copy of the profile of that name or else of the general one."""
        return start_profile(name, self.locations.profiles)

    # Clients

    @functools.cached_property
    def clients(self) -> "Connections":
        """Connects and disconnects them."""
        from pantheon_desktop.connections.service import Connections

        return Connections(self.locations)

    def continuation(
        self, session: str | None, client: str | None, *, space: str | None = None, folder: str | None = None
    ) -> starting.Start:
        """How to start `client` on a session's handoff, or with None how to have its own client resume it."""
        chosen = starting.startable(client) if client else None
        self._try_to_catch_up(session)
        with self._archive.reading() as reader:
            row, last = _chosen(reader, session, space)
            where = Path(folder).absolute() if folder else starting.folder_of(reader, row)
        if chosen:
            reference = f"{row.header.id}#{last}" if last else row.header.id
            return starting.with_a_handoff(
                chosen, where, self.handoff(reference, target=chosen.name, deliver=False).text
            )
        if row.header.id in self._originals.deleted():
            raise PantheonError(
                f"Its client has deleted it.\nPut it back first, with `pantheon restore {row.header.id}`."
            )
        return starting.resuming(row, where)

    def hook(self, client: str, event: str, payload: Mapping[str, Any]) -> dict[str, Any] | None:
        """The answer to a client's hook, if there is anything to say."""
        hooks = CLIENTS[client].hooks
        if not (hooks and (call := hooks.read(event, payload)) and call.native_id):
            return None
        handler = HookHandler(self._archive, self.locations, self.settings(), CLIENTS[client], call, self._drafts)
        answer = handler.answer(may_archive=not (self._watcher and self._watcher.is_paused))
        return answer and hooks.reply(event, *answer)

    # Health

    def health(self, session: str | None = None, *, space: str | None = None, timeline: bool = False) -> HealthReport:
        """A session's state and the reasons for it, or for `SESSION#TURN` what they were at that turn."""
        self._try_to_catch_up(session)
        with self._archive.reading() as reader:
            row, at = _chosen(reader, session, space)
            return assessment.report(reader, self._views(reader, [row])[0], self.settings(), at, timeline=timeline)

    def set_monitoring(self, session: str, enabled: bool) -> None:
        """Turn notifications on or off for a session, and for those that its handoffs go on to start."""
        self._try_to_catch_up(session)
        time = datetime.now(UTC)
        with self._archive.reading() as reader:
            row = reader.catalog.session(session)
        self._note(row, Monitoring(id=derive_id("monitoring", str(time)), time=time, enabled=enabled))

    def monitored(self, sessions: Iterable[str]) -> set[str]:
        """Those of these session ids whose notifications are on."""
        with self._archive.reading() as reader:
            return {
                name for name in sessions if is_monitored(reader, name, by_default=self.settings().health.monitoring)
            }

    # Spaces

    def spaces(self) -> list[SpaceView]:
        with self._archive.reading() as reader:
            return naming.listed(reader, self._archive.machine)

    def rename_space(self, space: str, name: str) -> None:
        """An empty name goes back to the folder's."""
        name = Masker(self.settings().mask).mask(name)
        self._name_spaces(lambda reader: naming.renaming(reader, space, name))

    def merge_space(self, space: str, into: str) -> None:
        """Its sessions, also later ones, are then found in the other. No file moves."""
        self._name_spaces(lambda reader: naming.merging(reader, space, into, self._archive.machine))

    def split_space(self, space: str) -> None:
        """Undo the merges into it."""
        self._name_spaces(lambda reader: naming.splitting(reader, space))

    # Memory, skills and other models

    @functools.cached_property
    def memory(self) -> "MemoryService":
        from pantheon_desktop.memory.service import MemoryService  # It loads numpy.
        from pantheon_desktop.memory.vectors import MODEL_FREE, Maker

        def maker() -> Maker:
            chosen = self.settings().embeddings
            return (
                Maker(f"{chosen.url} {chosen.model}", self._host._retrieval.for_questions(chosen))
                if chosen.enabled
                else MODEL_FREE
            )

        return MemoryService(self._archive, self.locations, self.settings, maker, self._host._backing)

    @functools.cached_property
    def skills(self) -> Skills:
        return Skills(self._archive, self.locations, self.settings)

    @functools.cached_property
    def models(self) -> "Models":
        """Sets providers up, and holds threads with their models."""
        from pantheon_desktop.consulting.service import Models

        return Models(self._archive, self.locations, self._settings)

    @functools.cached_property
    def tokens(self) -> "Tokens":
        """Pairs other devices and agents."""
        from pantheon_desktop.pairing import Tokens

        return Tokens(self._archive, self.locations)

    def has_memories(self) -> bool:
        """Without loading what reads them."""
        with self._archive.reading() as reader:
            return self.locations.unconsolidated.exists() or bool(
                reader.db.execute("SELECT 1 FROM memories LIMIT 1").get
            )

    # Vaults

    @functools.cached_property
    def vaults(self) -> "Vaults":
        """Connects and syncs remotes, and says which space goes where."""
        from pantheon_desktop.vaults import Vaults

        return Vaults(self._archive, self._settings, self.locations)

    def forget(self, session: str | None = None, *, space: str | None = None) -> forgetting.Forgotten:
        """Remove a session or a space for good, here and wherever its vault is synced. Git history still holds it."""
        if session and "#" in session:
            raise PantheonError("A session is forgotten whole. To remove some of its text, redact that.")
        self._try_to_catch_up(session)
        result = forgetting.forget(self._archive, session, space)
        self._after_withdrawing(f"Forget {counted(len(result.sessions), 'session')}")
        return result

    def redact(self, secret: str | None = None, progress: Progress = no_progress) -> forgetting.Redacted:
        """Mask a text in all that is archived, or with None whatever the settings mask. Git history still holds it."""
        mask = forgetting.masker_for(secret, self.settings().mask)
        self._try_to_catch_up(None)
        result = forgetting.redact(self._archive, mask, progress)
        self._after_withdrawing(f"Redact {counted(result.records, 'record')}")
        return result

    # Settings and upkeep

    def autostart(self) -> bool:
        """Whether the tray starts at login."""
        return autostart.is_on()

    def set_autostart(self, on: bool) -> None:
        autostart.switch(on, self.locations)

    def problems(self) -> list[upkeep.Problem]:
        """What is wrong on this machine, each with what to do."""
        found = upkeep.problems(self._archive, self.locations, self.settings, self.clients.problems())
        with contextlib.suppress(PantheonError):  # That is among those already.
            if self.settings().team != Team() or self.locations.memory.exists():
                board = self.memory.dashboard()
                found += upkeep.of_memory(board.servers, board.dead_letters)
        return sorted(found, key=upkeep.worst_first)

    def is_writable(self) -> bool:
        return self._archive.is_writable(_WAIT_SECONDS)

    def disk_use(self) -> dict[str, int]:
        """In bytes."""
        return upkeep.disk_use(self.locations)

    def save_settings(self, section: str, values: Mapping[str, Value]) -> None:
        """None goes back to the default. The file keeps its comments, and is left alone if a value is wrong."""
        self._settings.save(section, values)

    def settings(self) -> Settings:
        return self._settings.load()

    def set_context_window(self, name: str, size: int | None) -> None:
        """Replace the guess for a model or a client, in the settings file. None goes back to guessing."""
        self._settings.save("context_windows", {name: size})

    def enable_embeddings(self, model: str | None = None, *, url: str = "", key: str | None = None) -> None:
        """Download a local model, or with `url` use an OpenAI-compatible endpoint. Saved only once it has worked."""
        if url and not model:
            raise PantheonError("Name the endpoint's model too, such as text-embedding-3-small.")
        model = str(Path(model).absolute()) if model and not url and Path(model).is_dir() else model
        values: dict[str, Value] = {"enabled": True, "model": model or Embeddings.model, "url": url}
        self._retrieval.prepare(self._settings.with_values("embeddings", values)[1].embeddings, key)
        self._settings.save("embeddings", values)

    def disable_embeddings(self) -> None:
        self._settings.save("embeddings", {"enabled": False})

    def embed(self, progress: Progress = no_progress) -> int:
        """If embeddings are on, embed the spoken turns that have none yet. Returns how many."""
        chosen = self.settings().embeddings
        return self._retrieval.embed_new(chosen, progress) if chosen.enabled else 0

    def paths(self) -> dict[str, list[Path]]:
        """Where Pantheon keeps its own files, and where it looks for each client's."""
        own = {
            name: [getattr(self.locations, name)]
            for name in ("settings", "profiles", "vault", "index", "originals", "handoffs", "layout", "log")
        }
        return own | {name: client.roots() for name, client in CLIENTS.items() if client.roots()}

    def verify(self, progress: Progress = no_progress, *, restore: bool = True) -> Verification:
        """Check every file against its name, its format and git's history, and restore what git has a good copy of."""
        return repair.check(self._archive, progress, repair=restore)

    def reindex(self, progress: Progress = no_progress) -> None:
        """Build the index anew from the vault."""
        with self._archive.writing(rebuild=True, progress=progress):
            pass

    @functools.cached_property
    def _backing(self) -> "Backing":
        from pantheon_desktop.memory.backing import Backing

        return Backing(self.locations, self.settings().team, lambda: self._archive.machine)

    @functools.cached_property
    def _retrieval(self) -> "Retrieval":
        from pantheon_desktop.retrieval.service import Retrieval  # It loads numpy.

        return Retrieval(self._archive, self.locations)

    def _drafter(self, target: str | None, budget: int | None) -> Drafter:
        return Drafter(self.settings(), self.locations.profiles, target, None if budget is None else _checked(budget))

    def _try_to_catch_up(self, session: str | None) -> list[str]:
        """Returns a warning if it could not."""
        try:
            self.catch_up(session and session.strip().strip("[]").partition("#")[0])
        except (BusyError, OSError) as error:
            return [f"It may lack the latest turns, which could not be archived: {error}"]
        return []

    def _after_withdrawing(self, message: str) -> None:
        self._archive.seal_and_commit(message)
        self.locations.residue.touch()  # Even if the vault had none of it, short-term memory may.
        forgetting.clear_residue(self._archive, self.locations)
        Ledger(self.locations).ask_for_a_sync()

    def _name_spaces(self, decide: Callable[[Reader], list[Naming]]) -> None:
        with self._archive.reading() as reader:
            records = decide(reader)
        with self._archive.writing(wait=_WAIT_SECONDS) as writer:
            for record in records:
                writer.add_naming(record)

    def _note(self, session: SessionRow, note: Note) -> None:
        """It is durable at once, and committed with whatever is next."""
        with self._archive.writing(wait=_WAIT_SECONDS) as writer:
            writer.append(session.header, [note])

    def _views(self, reader: Reader, rows: Iterable[SessionRow]) -> list[SessionView]:
        settings = self.settings()
        return [session_view(row, settings, reader.catalog.files_edited(row.header.id)) for row in rows]


def _space_id(reader: Reader, name: str | None) -> str | None:
    return None if name is None else reader.catalog.space_named(name)


def _checked(budget: int) -> int:
    if not MIN_BUDGET <= budget <= MAX_BUDGET:
        raise PantheonError(f"A budget is from {MIN_BUDGET} to {MAX_BUDGET:,} tokens.")
    return budget


def _chosen(reader: Reader, reference: str | None, space: str | None) -> tuple[SessionRow, str | None]:
    """The session and turn that are named, or else the session that a person last typed in."""
    if reference:
        return lookup.session_and_turn(reader, reference)
    if rows := reader.catalog.typed_in(_space_id(reader, space), 1):
        return rows[0], None
    raise PantheonError("There is no session yet. Start one in a coding agent, then try again.")
