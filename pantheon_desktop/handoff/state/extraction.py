"""Puts a working state together. It always starts from the archive, and never from an earlier packet."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Item, Note, Packet
from pantheon_desktop.core.text import clip
from pantheon_desktop.handoff.state.agent_summary import account_items
from pantheon_desktop.handoff.state.amendments import apply_amendments, struck_items
from pantheon_desktop.handoff.state.checks import check_items
from pantheon_desktop.handoff.state.commits import Branch, CommitTracker
from pantheon_desktop.handoff.state.conversation import Conversation
from pantheon_desktop.handoff.state.current_work import CurrentWork
from pantheon_desktop.handoff.state.dialogs import Dialogs
from pantheon_desktop.handoff.state.exchanges import ToolCall, UserMessage
from pantheon_desktop.handoff.state.files import FileTracker
from pantheon_desktop.handoff.state.git_status import GitStatus, read_git_status
from pantheon_desktop.handoff.state.history import history_items
from pantheon_desktop.handoff.state.inherited import inherited_items
from pantheon_desktop.handoff.state.items import HEADINGS, HISTORY, RankedItem, to_stored
from pantheon_desktop.handoff.state.next_step import derived_next_step, users_next_step
from pantheon_desktop.handoff.state.objective import objective_items
from pantheon_desktop.handoff.state.progress import progress_items
from pantheon_desktop.projects.checkouts import checkout_of_session
from pantheon_desktop.projects.detection import project_at
from pantheon_desktop.storage.archive import AccessScope, Reader
from pantheon_desktop.storage.index.catalog import SessionRow
from pantheon_desktop.storage.index.lineage import Lineage
from pantheon_desktop.storage.index.turns import Pointer

_MAX_STORED_ITEMS = 200
_MAX_STORED_TEXT_BYTES = 400


class State(NamedTuple):
    """The working state of a session and its lineage."""

    sessions: list[str]
    """The ids of the lineage's sessions, oldest first."""
    items: list[RankedItem]
    """The items, in the order of a handoff."""
    struck: list[Item]
    """The items that the user has struck."""
    next_step: Item | None
    """The next step that the user gave."""


def extract_state(
    reader: Reader,
    session: SessionRow,
    mask: Callable[[str], str],
    as_of_turn: str | None,
    unsaved_notes: Sequence[Note] = (),
    next_step: str = "",
) -> State:
    """Extract a session's working state, as of the turn with this id, or with None as it is now.

    Unsaved notes count as stored notes do. A `next_step` from the user replaces any next step that is not pinned.
    """
    lineage = reader.lineages.with_turns(session.header.id, as_of_turn)
    notes = [note for session_id in lineage.sessions for note in reader.catalog.notes(session_id)]
    notes += unsaved_notes
    folders = [reader.catalog.session(session_id).header.cwd for session_id in reversed(lineage.sessions)]
    conversation = Conversation(reader.turns, lineage.turns, folders, mask, lineage.next_steps)
    git_status = None if as_of_turn else _git_status_of(session, reader.scope, mask)

    items = [
        *_items_from_pasted_handoff(lineage, conversation),
        *_items_from_messages(conversation),
        *_items_from_calls(reader, lineage, conversation, git_status),
        *account_items(notes, conversation),
    ]
    items = apply_amendments(items, notes, conversation)

    stored_next_step = None
    if next_step.strip():
        next_step_item = users_next_step(mask(next_step.strip()))
        stored_next_step = to_stored(next_step_item)
        items = [next_step_item, *(item for item in items if item.role != "next" or item.pinned)]

    struck = [replace(item, text=mask(item.text)) for item in struck_items(notes)]
    return State(lineage.sessions, sorted(items, key=_handoff_order), struck, stored_next_step)


def make_packet(state: State, session: SessionRow, as_of_turn: str | None) -> Packet:
    """Make the record of a state. It has only the start of the heaviest items, and so stays small for any lineage."""
    heaviest = sorted(state.items, key=lambda item: -item.claims[0].weight)[:_MAX_STORED_ITEMS]
    kept_objects = {id(item) for item in heaviest}  # Two items can have the same `Item.id`.
    items = tuple(_shortened(item) for item in state.items if id(item) in kept_objects)

    turn_id = as_of_turn or session.head
    # The id depends only on the content, so handing off twice with nothing new gives the same packet.
    content = msgspec.json.encode([items, state.next_step]).decode()
    return Packet(
        id=derive_id("packet", session.header.id, turn_id, content),
        turn=turn_id,
        time=datetime.now(UTC).replace(microsecond=0),
        items=items,
        next_step=state.next_step,
    )


def _git_status_of(session: SessionRow, scope: AccessScope | None, mask: Callable[[str], str]) -> GitStatus | None:
    """Ask git about a session's checkout, if the checkout is on this machine and the scope allows that."""
    checkout = checkout_of_session(session)
    if not checkout:
        return None
    if scope and not _may_read_checkout(scope, str(checkout)):
        return None
    return read_git_status(str(checkout), mask)


def _may_read_checkout(scope: AccessScope, folder: str) -> bool:
    return bool(scope.checkouts) and project_at(folder).space_id in scope.checkouts


def _items_from_pasted_handoff(lineage: Lineage, conversation: Conversation) -> Iterator[RankedItem]:
    """Yield the sections of the handoff that the lineage starts from, if its session is not in the archive."""
    paste = lineage.inherited
    if not paste:
        return

    has_moved_on = any(
        exchange.calls or (exchange.request and not exchange.is_routine) for exchange in conversation.exchanges
    )
    yield from inherited_items(UserMessage(paste.pointer, conversation.mask(paste.text)), has_moved_on=has_moved_on)


def _items_from_messages(conversation: Conversation) -> list[RankedItem]:
    """Return the items for the objective, the progress, the history, the dialogs and the next step."""
    if not conversation.exchanges:
        return []

    work = CurrentWork(conversation)
    current = [*objective_items(conversation, work), *progress_items(conversation, work)]
    dialogs = Dialogs(conversation, work)
    settled = dialogs.settled_items()
    pending = dialogs.pending_items()

    quoted_citations = {item.citation for item in current + settled if item.speaker == "agent"}
    history = history_items(conversation, work, quoted_citations)
    next_step = derived_next_step(conversation, work, is_waiting=bool(pending))
    return [*current, *history, *settled, *pending, next_step]


def _items_from_calls(
    reader: Reader, lineage: Lineage, conversation: Conversation, git_status: GitStatus | None
) -> Iterator[RankedItem]:
    """Yield the items for the checks, the repository and the files."""
    calls = _calls_with_subagents(reader, lineage, conversation)
    files = FileTracker(conversation, calls)
    commits = CommitTracker(conversation, calls, files, _recorded_branch(reader, lineage, conversation))
    yield from check_items(conversation, calls, files)

    # A checkout on another branch has gone on to other work, and says nothing about this session's work.
    git_shows_this_work = git_status is not None and (not commits.branch or commits.branch.name == git_status.branch)
    if not git_shows_this_work:
        yield from commits.branch_items()
    if git_status:
        yield from git_status.items()
    yield from commits.pull_request_items()
    yield from files.items(last_commit=None if git_shows_this_work else commits.last_commit_turn)


def _calls_with_subagents(reader: Reader, lineage: Lineage, conversation: Conversation) -> list[ToolCall]:
    """Return the lineage's calls, merged in order with the edits and shell commands of its subagents."""
    calls = [call for exchange in conversation.exchanges for call in exchange.calls]
    subagent_calls = []
    for turns in _turns_of_each_subagent(reader, lineage):
        subagent_calls += [call for call in conversation.pair_calls(turns) if call.turn.action in ("edit", "shell")]

    if not subagent_calls:
        return calls
    return sorted(calls + subagent_calls, key=lambda call: call.pointer.seq)


def _turns_of_each_subagent(reader: Reader, lineage: Lineage) -> Iterator[list[Pointer]]:
    """Yield each subagent's turns, up to the point at which its parent's part in the lineage ends."""
    last_turns = {turn.session: turn for turn in lineage.turns}
    for session_id, last_turn in last_turns.items():
        may_be_at_work = reader.catalog.end_of(session_id).head == last_turn.id
        for child in reader.catalog.children(session_id):
            yield [turn for turn in reader.turns.history(child) if may_be_at_work or turn.seq <= last_turn.seq]


def _recorded_branch(reader: Reader, lineage: Lineage, conversation: Conversation) -> Branch | None:
    """Return the branch that the client last recorded, with the turn at which it did."""
    if not lineage.turns:
        return None
    last_turn = lineage.turns[-1]
    recorded = reader.turns.branch_at(last_turn)
    if not recorded:
        return None
    name, seq = recorded
    if name == "HEAD":
        return None

    session_turns = [turn for turn in lineage.turns if turn.session == last_turn.session]
    source = next((turn for turn in reversed(session_turns) if turn.seq <= seq), session_turns[0])
    return Branch(conversation.mask(name), source)


def _handoff_order(item: RankedItem) -> tuple[int, int]:
    """Return a key that sorts items by section, and within the history by turn."""
    section_index = list(HEADINGS).index(item.section)
    position = item.position if item.section == HISTORY else 0
    return section_index, position


def _shortened(item: RankedItem) -> Item:
    quotes = tuple(replace(quote, text=clip(quote.text, _MAX_STORED_TEXT_BYTES)) for quote in item.beside)
    return replace(to_stored(item), text=clip(item.text, _MAX_STORED_TEXT_BYTES), beside=quotes)
