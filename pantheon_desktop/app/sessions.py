"""The facade's answers about sessions, their health and their spaces."""

import functools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from pantheon_desktop.app import session_moves, session_notes
from pantheon_desktop.app import spaces as naming
from pantheon_desktop.app.archiving import WAIT_SECONDS, Keeping
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Kind, Monitoring, Naming, Note
from pantheon_desktop.core.settings import MAX_BUDGET, MIN_BUDGET
from pantheon_desktop.core.skill_drafts import without_a_draft
from pantheon_desktop.masking import Masker
from pantheon_desktop.projects import identity
from pantheon_desktop.projects.archive_gate import ArchiveGate
from pantheon_desktop.projects.checkouts import from_elsewhere, sessions_in_checkout
from pantheon_desktop.projects.default_space import forgotten_notice, scope_at
from pantheon_desktop.query import health_report, literal_search
from pantheon_desktop.query.browse.browser import Browser
from pantheon_desktop.query.monitoring import is_monitored
from pantheon_desktop.query.views import (
    CurrentSession,
    HealthReport,
    Hits,
    SessionView,
    SpaceView,
    Transcript,
    session_view,
    turn_view,
)
from pantheon_desktop.storage.archive import Reader, repair
from pantheon_desktop.storage.index.catalog import NO_SPACE, SessionRow
from pantheon_desktop.storage.index.search import MAX_QUERY_CHARACTERS, Pattern, SearchScope

if TYPE_CHECKING:
    from pantheon_desktop.query.retrieval.retriever import Evidence


@repair.outlasting_a_damaged_index
class Reading(Keeping):
    # Sessions

    @functools.cached_property
    def browser(self) -> Browser:
        return Browser(self._archive, self.settings)

    def sessions(self, space: str | None = None, *, subagents: bool = False) -> list[SessionView]:
        """Newest first."""
        with self._archive.reading() as reader:
            return self._views(reader, reader.catalog.sessions(space_id(reader, space), subagents=subagents))

    def recent_sessions(self, space: str | None = None, *, limit: int | None = None) -> list[SessionView]:
        """Starting with the session that a person last typed in. Background runs come last, and subagents never."""
        limit = limit or self.settings().sessions
        with self._archive.reading() as reader:
            return self._views(reader, reader.catalog.typed_in(space_id(reader, space), limit))

    def current_session(
        self, space: str | None = None, *, checkout: str | os.PathLike[str] | None = None
    ) -> CurrentSession:
        """Return the session that a person last typed in.

        `checkout` is any folder of a checkout. Its sessions come first, and a notice says so if it has none.
        """
        with self._archive.reading() as reader:
            scope = space_id(reader, space)
            own = []
            if checkout is not None:
                here = sessions_in_checkout(reader, scope, str(Path(checkout).absolute()))
                own = reader.catalog.typed_in(scope, 1, among=here)
            row = own[0] if own else chosen_session(reader, None, space)[0]
            elsewhere = from_elsewhere(row) if checkout is not None and not own else None
            notice = forgotten_notice(reader, row) or elsewhere
            return CurrentSession(session=self._views(reader, [row])[0], notice=notice)

    def rename(self, session: str, title: str) -> SessionView:
        """Give a session a title, which those that continue it share. An empty one goes back to what it had."""
        mask = Masker(self.settings().mask).mask
        return self._change(session, lambda reader, name: session_notes.renaming(reader, name, title, mask))

    def detach(self, session: str, *, undo: bool = False) -> SessionView:
        """Part a session from the handoff that it began with, so that nothing of it draws on the earlier sessions."""
        return self._change(session, lambda reader, name: session_notes.detachment(reader, name, detached=not undo))

    def show(self, reference: str, *, around: int = 2, drafts: bool = True) -> Transcript:
        """A whole session, or for `SESSION#TURN` that turn with `around` more on each side.

        An agent is shown it without `drafts`, which are the bodies of the skills that were proposed in it.
        """
        name, turn_id = Citation.parse(reference)
        with self._archive.reading() as reader:
            session = reader.catalog.session(name)
            pointers = reader.turns.of_session(session.header.id)
            focus = None
            if turn_id is not None:
                at = literal_search.position_of(turn_id, pointers, session.header.id)
                focus, pointers = pointers[at].id, pointers[max(0, at - around) : at + around + 1]
            read = reader.turns.read(pointers)
            turns = [turn_view(pointer, turn if drafts else without_a_draft(turn)) for pointer, turn in read]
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
            scope = literal_search.carrying_on(SearchScope(space_id(reader, space), session_id, kinds), cursor)
            return literal_search.search(reader, pattern, scope, limit, seconds)

    def retrieve(self, question: str, space: str | None = None, *, budget: int | None = None) -> "Evidence":
        """The passages that best answer a question, within a budget."""
        if not question.strip() or len(question) > MAX_QUERY_CHARACTERS:
            raise PantheonError(f"Ask a question, of at most {MAX_QUERY_CHARACTERS:,} characters.")
        settings, budget = self.settings(), checked_budget(2000 if budget is None else budget)
        with self._archive.reading() as reader:
            return self._host._retrieval.answer(reader, question, space_id(reader, space), budget, settings)

    def restorable(self) -> list[SessionView]:
        """The sessions that their client has deleted, and that `restore` can put back."""
        deleted = self._originals.deleted()
        return [session for session in self.sessions() if session.id in deleted]

    def restore(self, session: str) -> list[Path]:
        """Put a session's missing files back where its client keeps them, and return those. None is overwritten."""
        with self._archive.reading() as reader:
            return self._originals.restore(literal_search.needed_to_resume(reader, reader.catalog.session(session)))

    # Health

    def health(self, session: str | None = None, *, space: str | None = None, timeline: bool = False) -> HealthReport:
        """A session's state and the reasons for it, or for `SESSION#TURN` what they were at that turn."""
        self._try_to_catch_up(session)
        with self._archive.reading() as reader:
            row, at = chosen_session(reader, session, space)
            return health_report.report(reader, self._views(reader, [row])[0], self.settings(), at, timeline=timeline)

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

    def space_at(self, folder: str | os.PathLike[str]) -> str | None:
        """The name of the space that a folder belongs to, if any of its sessions are archived."""
        with self._archive.reading() as reader:
            return identity.space_at(reader, str(Path(folder).absolute()))

    def scope_at(self, folder: str | os.PathLike[str]) -> str | None:
        """Return the `space` to give other calls for work in a folder, or None if the folder is no project.

        For a project that is new, excluded or forgotten, it is the name of an empty space.
        """
        with self._archive.reading() as reader:
            return scope_at(reader, self.settings(), str(Path(folder).absolute()))

    def why_nothing_is_at(self, folder: str | os.PathLike[str]) -> str | None:
        """Say why a project's scope is empty, or return None if it is not."""
        if self.scope_at(folder) != NO_SPACE:
            return None
        with self._archive.reading() as reader:
            reason = ArchiveGate(reader, self.settings().exclude).keeps_out(str(Path(folder).absolute()))
        return f"{reason or 'No session of this project is archived yet'}."

    def rename_space(self, space: str, name: str) -> None:
        """An empty name goes back to the folder's."""
        name = Masker(self.settings().mask).mask(name)
        self._name_spaces(lambda reader: naming.renaming(reader, space, name))

    def merge_space(self, space: str, into: str) -> None:
        """Its sessions, also later ones, are then found in the other. No file moves."""
        self._name_spaces(lambda reader: naming.merging(reader, space, into, self._archive.machine))

    def split_space(self, space: str) -> None:
        """Undo the merges into it, and take out the projects that were joined to it by mistake."""
        session_moves.split(self._archive, space, Masker(self.settings().mask))

    def move_session(self, session: str, space: str) -> list[str]:
        """Put a session in a space, which is made if need be. Returns it with the subagents and forks that went too."""
        return session_moves.move(self._archive, session, space, Masker(self.settings().mask))

    def allow(self, folder: str | os.PathLike[str]) -> None:
        """Archive the sessions that begin in a forgotten project from now on."""
        session_moves.allow(self._archive, str(Path(folder).expanduser().absolute()), Masker(self.settings().mask))

    def _name_spaces(self, decide: Callable[[Reader], list[Naming]]) -> None:
        with self._archive.reading() as reader:
            records = decide(reader)
        with self._archive.writing(wait=WAIT_SECONDS) as writer:
            for record in records:
                writer.add_naming(record)

    def _change(self, session: str, make_note: Callable[[Reader, str], Note]) -> SessionView:
        """Store a note about a whole session, and return the session as it then is."""
        if Citation.parse(session).turn is not None:
            raise PantheonError("Name a whole session, without a turn.")
        self._try_to_catch_up(session)
        with self._archive.reading() as reader:
            row = reader.catalog.session(session)
            note = make_note(reader, row.header.id)
        self._note(row, note)
        with self._archive.reading() as reader:
            return self._views(reader, [reader.catalog.session(row.header.id)])[0]

    def _note(self, session: SessionRow, note: Note) -> None:
        """It is durable at once, and committed with whatever is next."""
        with self._archive.writing(wait=WAIT_SECONDS) as writer:
            writer.add_note(session.header, note)

    def _views(self, reader: Reader, rows: Iterable[SessionRow]) -> list[SessionView]:
        settings = self.settings()
        return [session_view(row, settings, reader.catalog.files_edited(row.header.id)) for row in rows]


def space_id(reader: Reader, name: str | None) -> str | None:
    return None if name is None else reader.catalog.space_named(name)


def checked_budget(budget: int) -> int:
    if not MIN_BUDGET <= budget <= MAX_BUDGET:
        raise PantheonError(f"A budget is from {MIN_BUDGET} to {MAX_BUDGET:,} tokens.")
    return budget


def chosen_session(reader: Reader, reference: str | None, space: str | None) -> tuple[SessionRow, str | None]:
    """The session and turn that are named, or else the session that a person last typed in."""
    if reference:
        return literal_search.session_and_turn(reader, reference)
    if rows := reader.catalog.typed_in(space_id(reader, space), 1):
        return rows[0], None
    if space == NO_SPACE:
        raise PantheonError(
            "Nothing of this project is archived.\nFor another's session, give --space or --everywhere."
        )
    raise PantheonError("There is no session yet. Start one in a coding agent, then try again.")
