"""The facade, which lists everything that Pantheon can do and passes each operation to a service."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pantheon_desktop.app.services.container import Services
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.settings import SettingsFile
from pantheon_desktop.storage.archive import Archive, no_progress

if TYPE_CHECKING:
    import os
    from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
    from pathlib import Path
    from typing import Any

    from pantheon_desktop.app.agent_api import AgentAction, AgentHandoff, AgentHandoffRequest, AgentScope
    from pantheon_desktop.app.connections.service import Connections
    from pantheon_desktop.app.daemon.watcher import Watcher
    from pantheon_desktop.app.desktop.delivery import HandoffDelivery
    from pantheon_desktop.app.diagnostics.problems import Problem
    from pantheon_desktop.app.forget import Forgotten, Reach, Redacted
    from pantheon_desktop.app.pairing.remote_access import RemoteAccess
    from pantheon_desktop.app.pairing.tokens import Grant, Tokens
    from pantheon_desktop.app.services.follow_up import FullScan, StageProgress
    from pantheon_desktop.app.services.handoffs import HandoffResult
    from pantheon_desktop.app.services.installation import CommandFolder
    from pantheon_desktop.app.services.maintenance import ServerHealth
    from pantheon_desktop.app.services.scopes import FolderScope
    from pantheon_desktop.app.services.sessions import ArchiveTotals
    from pantheon_desktop.app.services.vaults import Vaults
    from pantheon_desktop.capture.callers import Caller
    from pantheon_desktop.capture.file_import import ImportResult
    from pantheon_desktop.capture.report import ScanReport, WatcherStatus
    from pantheon_desktop.core.records import AmendmentAction, Kind
    from pantheon_desktop.core.settings import Settings, Value
    from pantheon_desktop.handoff.continuation.launch import Launch
    from pantheon_desktop.knowledge.consult.service import ModelService
    from pantheon_desktop.knowledge.memory.service import MemoryService
    from pantheon_desktop.knowledge.skills import SkillService
    from pantheon_desktop.query.browse.browser import Browser
    from pantheon_desktop.query.retrieval.retriever import Evidence
    from pantheon_desktop.query.views import (
        CurrentSession,
        Handoff,
        HealthReport,
        Hits,
        ItemView,
        Resume,
        SessionView,
        SpaceView,
        Transcript,
        WorkingState,
    )
    from pantheon_desktop.storage.archive import Progress
    from pantheon_desktop.storage.vault.verify import Verification


class Pantheon:
    """One user's archive. Several threads and processes can use it at once.

    A `space` is a space's name, and None means all spaces. A `session` is an id, the client's own id, or a unique
    prefix of either. Where it is optional, the default is the session that a person last typed in.

    Methods raise `PantheonError` for what the user can put right, and `OSError` if the disk fails.
    """

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        """Open the archive. `home` is a folder for all of Pantheon's own files, as `$PANTHEON_HOME` is."""
        self.locations = Locations.find(home)
        self.locations.create()
        self._settings_file = SettingsFile(self.locations.settings, self.locations.settings_note)
        self._archive = Archive(self.locations)
        self._services = Services(self._archive, self._settings_file)

    def close(self) -> None:
        """End the embedding model's process and the connections to memory's servers. They also end on exit."""
        self._services.close()

    # Archive

    def scan(self, progress: Progress = no_progress) -> ScanReport:
        """Archive, index and commit everything that is new."""
        return self._services.archiving.scan(progress)

    def full_scan(self, stage: StageProgress) -> FullScan:
        """Scan, then embed the new turns and consolidate memory. `stage` reports each stage's progress."""
        return self._services.follow_ups.full_scan(stage)

    def catch_up(self, session: str | None = None, progress: Progress = no_progress) -> ScanReport:
        """Archive what is new in one session, or in all. The turns are durable and readable, but not committed."""
        return self._services.archiving.catch_up(session, progress)

    def commit(self) -> None:
        """Commit everything that is stored but not committed yet, such as what `catch_up` archived."""
        self._services.archiving.commit()

    def watch(self, on_change: Callable[[WatcherStatus], None]) -> Watcher:
        """Return a watcher. Once started, it archives turns as they are written and calls `on_change` on its thread."""
        return self._services.follow_ups.watch(on_change)

    def import_file(
        self, path: str | os.PathLike[str], space: str | None = None, progress: Progress = no_progress
    ) -> ImportResult:
        """Archive what is new in an export or a session file. New sessions go to `space`, or else to the inbox."""
        return self._services.archiving.import_file(path, space, progress)

    def import_text(self, text: str, space: str | None = None) -> ImportResult:
        """Archive a conversation whose messages start with labels such as `User:` and `Assistant:`."""
        return self._services.archiving.import_text(text, space)

    def copies_notice(self) -> str | None:
        """Return what the user should know about the copies of session files before a scan, if anything."""
        return self._services.archiving.copies_notice()

    def restorable(self) -> list[SessionView]:
        """Return the sessions that their client has deleted and that `restore` can put back."""
        return self._services.continuation.restorable()

    def restore(self, session: str) -> list[Path]:
        """Put a session's missing files back where its client keeps them, and return them. No file is overwritten."""
        return self._services.continuation.restore(session)

    # Read

    def sessions(self, space: str | None = None, *, subagents: bool = False) -> list[SessionView]:
        """Return the sessions, newest first."""
        return self._services.sessions.all(space, subagents=subagents)

    def recent_sessions(self, space: str | None = None, *, limit: int | None = None) -> list[SessionView]:
        """Return sessions by when a person last typed in them. Background runs come last; subagents are left out."""
        return self._services.sessions.recent(space, limit=limit)

    def current_session(
        self, space: str | None = None, *, checkout: str | os.PathLike[str] | None = None
    ) -> CurrentSession:
        """Return the session that a person last typed in.

        `checkout` is any folder of a checkout. Its sessions come first, and the result's notice says so if it has none.
        """
        return self._services.sessions.current(space, checkout=checkout)

    def totals(self) -> ArchiveTotals:
        """Count the archive's sessions and turns, subagents included."""
        return self._services.sessions.totals()

    def show(self, reference: str, *, around: int = 2, drafts: bool = True) -> Transcript:
        """Return a whole session, or for `SESSION#TURN` that turn with `around` more turns on each side.

        `drafts=False` leaves out the bodies of the skills that were proposed in the session.
        """
        return self._services.sessions.show(reference, around=around, drafts=drafts)

    def export(self, session: str) -> Iterator[str]:
        """Return a whole session as Markdown, a piece at a time."""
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
        """Find the turns that contain `text`, ignoring case, newest first. With None, list the latest turns.

        The search stops at `limit` hits or after `seconds`. Pass the result's cursor to carry on from there.
        """
        return self._services.search.search(
            text, space, regex=regex, kinds=kinds, session=session, limit=limit, cursor=cursor, seconds=seconds
        )

    def retrieve(self, question: str, space: str | None = None, *, budget: int | None = None) -> Evidence:
        """Return the passages that best answer a question, within a budget of tokens."""
        return self._services.search.retrieve(question, space, budget=budget)

    @property
    def browser(self) -> Browser:
        """Reads the timeline, transcripts and charts in the pieces that the window shows."""
        return self._services.browser

    # Hand off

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
    ) -> HandoffResult:
        """Archive a session's new turns, store its packet and return its handoff.

        Args:
            session: `SESSION#TURN` hands the session off as it was at that turn.
            target: The client or profile that the handoff is shaped for.
            next_step: What the user says comes next.
            account: An agent's own summary of the working state, by section.
            artifacts: Files of the session's project to keep with it.
            within: The caller's folder. Artifacts are kept only if it is in the session's project too.
            commit: With False, everything is durable but waits for the next commit, which saves git's time now.
            deliver: Give the handoff to a connected client's next session in the same checkout, if that starts within
                ten minutes.
            preview: Never deliver the handoff, and do not change what `resume` leads with. It can still be pasted.
            refine: Have a model reword the handoff: the named model, or with True the first that was set up.
        """
        from pantheon_desktop.app.services.handoffs import HandoffRequest

        request = HandoffRequest(
            session=session,
            space=space,
            target=target,
            budget=budget,
            next_step=next_step,
            account=account,
            artifacts=artifacts,
            within=within,
            commit=commit,
            deliver=deliver,
            preview=preview,
            refine=refine,
        )
        return self._services.handoffs.hand_off(request)

    def copy_handoff(self, handoff: Handoff, last_resort: Callable[[str], bool] | None = None) -> HandoffDelivery:
        """Put a handoff on the clipboard, or else save it in a file.

        `last_resort` is another way to copy, which returns whether it worked.
        """
        return self._services.handoffs.copy(handoff, last_resort)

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
        return self._services.resume.space_map(space, page=page, target=target, checkout=checkout)

    def continuation(
        self, session: str | None, client: str | None, *, space: str | None = None, folder: str | None = None
    ) -> Launch:
        """Return the command that starts `client` on a session's handoff, or with None resumes it in its own client."""
        return self._services.continuation.plan_launch(session, client, space=space, folder=folder)

    def state(
        self,
        session: str | None = None,
        *,
        space: str | None = None,
        target: str | None = None,
        budget: int | None = None,
        next_step: str = "",
    ) -> WorkingState:
        """Return every item of the working state, and which items a handoff has room for. No packet is stored."""
        return self._services.working_state.get(session, space=space, target=target, budget=budget, next_step=next_step)

    def amend(self, session: str, item: str, action: AmendmentAction, text: str = "") -> ItemView:
        """Pin, edit or strike an item, or restore it to what was extracted. The change lasts along the lineage."""
        return self._services.working_state.amend(session, item, action, text)

    def add_item(self, session: str, section: str, text: str) -> ItemView:
        """Add an item in the user's own words to a section. The item is pinned, and lasts along the lineage."""
        return self._services.working_state.add_item(session, section, text)

    def profiles(self) -> dict[str, Path]:
        """Return the template of each profile, by name."""
        return self._services.handoffs.profiles()

    def new_profile(self, name: str) -> Path:
        """Create a template for the user to edit, as a copy of the profile of that name or else of the general one."""
        return self._services.handoffs.new_profile(name)

    # Judge a session's health

    def health(self, session: str | None = None, *, space: str | None = None, timeline: bool = False) -> HealthReport:
        """Return a session's health and the reasons for it, or for `SESSION#TURN` what they were at that turn."""
        return self._services.health.report(session, space=space, timeline=timeline)

    def set_monitoring(self, session: str, enabled: bool) -> None:
        """Turn notifications on or off for a session, and for the sessions that its handoffs start."""
        self._services.health.set_monitoring(session, enabled)

    def switch_monitoring(self, session: str, enabled: bool, *, timeline: bool = False) -> HealthReport:
        """Turn a session's notifications on or off, and return its health afterwards."""
        return self._services.health.switch_monitoring(session, enabled, timeline=timeline)

    def monitored(self, sessions: Iterable[str]) -> set[str]:
        """Return the ids, among the given ones, of the sessions whose notifications are on."""
        return self._services.health.monitored(sessions)

    # Organise sessions and spaces

    def rename(self, session: str, title: str) -> SessionView:
        """Give a session a title, which the sessions that continue it share. An empty title undoes the renaming."""
        return self._services.session_notes.rename(session, title)

    def detach(self, session: str, *, undo: bool = False) -> SessionView:
        """Detach a session from the handoff that it began with, so that it no longer draws on earlier sessions."""
        return self._services.session_notes.detach(session, undo=undo)

    def spaces(self) -> list[SpaceView]:
        """Return the spaces, each with its folders and its vault."""
        return self._services.spaces.all()

    def rename_space(self, space: str, name: str) -> None:
        """Rename a space. An empty name goes back to the name of its folder."""
        self._services.spaces.rename(space, name)

    def merge_space(self, space: str, into: str) -> None:
        """Make a space's sessions, including later ones, part of another space. No file moves."""
        self._services.spaces.merge(space, into)

    def split_space(self, space: str) -> None:
        """Undo the merges into a space, and take out the projects that were joined to it by mistake."""
        self._services.spaces.split(space)

    def move_session(self, session: str, space: str) -> list[str]:
        """Move a session to a space, which is made if need be. Returns its id and its subagents' and forks' ids."""
        return self._services.spaces.move_session(session, space)

    def allow(self, folder: str | os.PathLike[str]) -> None:
        """Archive the sessions that begin in a forgotten project from now on."""
        self._services.spaces.allow(folder)

    # Find a folder's space

    def space_at(self, folder: str | os.PathLike[str]) -> str | None:
        """Return the name of the space that a folder belongs to, if any of that space's sessions are archived."""
        return self._services.scopes.space_at(folder)

    def scope_at(self, folder: str | os.PathLike[str]) -> str | None:
        """Return the `space` to give other calls for work in a folder, or None if the folder is no project.

        For a project that is new, excluded or forgotten, the result is the name of an empty space.
        """
        return self._services.scopes.scope_at(folder)

    def choose_scope(self, folder: Path, space: str | None, *, everywhere: bool = False) -> FolderScope:
        """Choose where a command that runs in `folder` looks: in `space`, everywhere, or else in the folder's space."""
        return self._services.scopes.choose(folder, space, everywhere=everywhere)

    def locate_work(
        self, folder: Path, space: str | None, *, everywhere: bool = False, progress: Progress = no_progress
    ) -> FolderScope:
        """Archive what is new, then choose a scope as `choose_scope` does, and also the checkout that comes first."""
        self.catch_up(progress=progress)  # The folder's first session may not be archived yet.
        return self._services.scopes.choose_with_checkout(folder, space, everywhere=everywhere)

    # Remember and consult

    @property
    def memory(self) -> MemoryService:
        """Stores and finds what the user and agents should remember."""
        return self._services.memory

    @property
    def skills(self) -> SkillService:
        """Keeps the procedures that agents propose and the user approves."""
        return self._services.skills

    @property
    def models(self) -> ModelService:
        """Sets providers up, and holds threads with their models."""
        return self._services.models

    def model_names(self) -> list[str]:
        """Return the names of the models that can be consulted."""
        return list(self.settings().models)

    # Connect clients, vaults and other machines

    @property
    def clients(self) -> Connections:
        """Adds Pantheon to clients' settings, and removes it."""
        return self._services.clients

    @property
    def vaults(self) -> Vaults:
        """Connects and syncs remotes, and says which space goes to which vault."""
        return self._services.vaults

    def plan_to_connect_vault(
        self,
        remote: str,
        name: str,
        spaces: Sequence[str] = (),
        keep_local: Sequence[str] = (),
        progress: Progress = no_progress,
    ) -> list[str]:
        """Return the spaces that would leave this machine after `vaults.connect` with these arguments."""
        self.catch_up(progress=progress)  # A space that is not archived yet would leave too.
        return self.vaults.plan_to_connect(remote, name, spaces, keep_local)

    @property
    def tokens(self) -> Tokens:
        """Pairs other devices and agents."""
        return self._services.tokens

    def remote_access(self, grant: Grant) -> RemoteAccess:
        """Return the operations that the holder of a paired token may use, for the length of one call."""
        from pantheon_desktop.app.pairing.remote_access import RemoteAccess

        return RemoteAccess(self._services, grant)

    # Remove

    def plan_to_forget(self, session: str | None = None, *, space: str | None = None) -> Forgotten:
        """Return what `forget` would remove."""
        return self._services.removal.plan_to_forget(session, space)

    def forget(self, session: str | None = None, *, space: str | None = None) -> Forgotten:
        """Remove a session or a space for good, with all that derives from it: here, in history and in remotes."""
        return self._services.removal.forget(session, space)

    def plan_to_redact(self, secret: str | None = None, progress: Progress = no_progress) -> Redacted:
        """Return what `redact` would change."""
        return self._services.removal.plan_to_redact(secret, progress)

    def redact(self, secret: str | None = None, progress: Progress = no_progress) -> Redacted:
        """Mask a secret, or with None whatever the settings mask: here, in history and in remotes."""
        return self._services.removal.redact(secret, progress)

    def finish_deleting(self) -> Reach:
        """Clean deleted memories and skills from the caches, history and remotes now, ahead of the next sync."""
        return self._services.removal.finish_deleting()

    # Serve agents on this machine. With some of the members above, these make up `AgentApi`.

    def hook(self, client: str, event: str, payload: Mapping[str, Any]) -> dict[str, Any] | None:
        """Return the answer to a client's hook, or None if there is nothing to say."""
        return self._services.hooks.answer(client, event, payload)

    @property
    def can_notify(self) -> bool:
        """Whether this process is the running app, which shows notifications."""
        return self._services.follow_ups.is_watched

    def author_of(self, caller: Caller) -> str:
        """Return the name under which an agent's memories, skills and prompts are stored. It is never `user`."""
        return self._services.agents.author_of(caller)

    def calling_session(self, caller: Caller, tool: str) -> str | None:
        """Return the id of the session that is calling an MCP tool, if its transcript proves that."""
        return self._services.agents.calling_session(caller, tool)

    def catch_up_briefly(self) -> bool:
        """Archive what is new unless a watcher does, waiting only briefly. Returns False if archiving goes on."""
        return self._services.follow_ups.catch_up_briefly()

    def scope_for_agent(self, caller: Caller, space: str | None, *, everywhere: bool = False) -> AgentScope:
        """Catch up briefly, and choose where an agent reads: in `space`, everywhere, or else in its folder's space."""
        return self._services.agents.choose_scope(caller, space, everywhere=everywhere)

    def show_for_agent(self, reference: str, *, around: int) -> Transcript:
        """Return turns as `show` does, without the bodies of proposed skills."""
        return self._services.sessions.show_for_agent(reference, around=around)

    def resume_for_agent(self, caller: Caller, space: str | None, *, page: int) -> Resume:
        """Return a space's map, which leads with the work of the agent's own checkout."""
        return self._services.agents.resume(caller, space, page=page)

    def handoff_for_agent(self, caller: Caller, request: AgentHandoffRequest) -> AgentHandoff | None:
        """Hand off the agent's own session or a named one. Returns None if the agent's session cannot be found."""
        return self._services.agents.hand_off(caller, request)

    def follow_up(self, action: AgentAction) -> None:
        """Do or schedule the work that an agent's call leaves behind: clearing caches, consolidating and committing."""
        self._services.follow_ups.follow_up(action)

    # Set up

    def settings(self) -> Settings:
        """Return the settings as the file has them now."""
        return self._settings_file.load()

    def save_settings(self, section: str, values: Mapping[str, Value]) -> None:
        """Change settings. None goes back to the default. The file keeps its comments, and a bad value is refused."""
        self._settings_file.save(section, values)

    def set_context_window(self, name: str, size: int | None) -> None:
        """Set the context window of a model or a client in the settings. With None, Pantheon guesses it again."""
        self.save_settings("context_windows", {name: size})

    def enable_embeddings(self, model: str | None = None, *, url: str = "", key: str | None = None) -> None:
        """Download a local model, or with `url` use an OpenAI-compatible endpoint. Nothing is saved unless it works."""
        self._services.embeddings.enable(model, url=url, key=key)

    def disable_embeddings(self) -> None:
        """Turn embeddings off."""
        self._services.embeddings.disable()

    def embed(self, progress: Progress = no_progress) -> int:
        """Embed the spoken turns that have no embedding yet, if embeddings are on. Returns how many were embedded."""
        return self._services.embeddings.embed_new(progress)

    def autostart(self) -> bool:
        """Return whether the tray starts at login."""
        return self._services.installation.starts_at_login()

    def set_autostart(self, on: bool) -> None:
        """Make the tray start at login, or stop it from doing so."""
        self._services.installation.set_start_at_login(on)

    def add_to_path(self) -> CommandFolder:
        """Make the packaged app's `pantheon` a command in terminals."""
        return self._services.installation.add_to_path()

    def prepare_to_run(self) -> None:
        """Prepare this process to be the running app, whose watcher keeps the archive up to date."""
        self._services.installation.prepare_to_run()
        self._services.follow_ups.expect_watcher()

    # Check and repair

    def paths(self) -> dict[str, list[Path]]:
        """Return where Pantheon keeps its own files and where it looks for each client's, by name."""
        return self._services.maintenance.paths()

    def disk_use(self) -> dict[str, int]:
        """Return how many bytes each kind of Pantheon's files takes."""
        return self._services.maintenance.disk_use()

    def problems(self) -> list[Problem]:
        """Return what is wrong on this machine, worst first, each problem with advice."""
        return self._services.maintenance.problems()

    def server_health(self) -> ServerHealth:
        """Return whether this Pantheon can serve other machines, with memory's figures."""
        return self._services.maintenance.server_health()

    def verify(self, progress: Progress = no_progress, *, restore: bool = True) -> Verification:
        """Check every file against its name, its format and git's history, and restore what git has a good copy of."""
        return self._services.maintenance.verify(progress, restore=restore)

    def reindex(self, progress: Progress = no_progress) -> None:
        """Rebuild the index from the vault."""
        self._services.maintenance.reindex(progress)
