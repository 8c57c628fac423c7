"""Puts a working state together. It always starts from the archive, never from an earlier packet."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Item, Note, Packet
from pantheon_desktop.core.text import clip
from pantheon_desktop.handoff.state import amendments, items
from pantheon_desktop.handoff.state.agent_summary import account_items
from pantheon_desktop.handoff.state.checks import check_items
from pantheon_desktop.handoff.state.commits import Branch, Commits
from pantheon_desktop.handoff.state.dialogs import Dialogs
from pantheon_desktop.handoff.state.exchanges import Conversation, ToolCall, UserMessage
from pantheon_desktop.handoff.state.files import Files
from pantheon_desktop.handoff.state.git_status import Checkout, checkout_at
from pantheon_desktop.handoff.state.history import history_items
from pantheon_desktop.handoff.state.inherited import inherited_items
from pantheon_desktop.handoff.state.items import Ranked
from pantheon_desktop.handoff.state.next_step import derived_next_step, users_next_step
from pantheon_desktop.handoff.state.objective import objective_items
from pantheon_desktop.handoff.state.present import Present
from pantheon_desktop.handoff.state.progress import progress_items
from pantheon_desktop.projects.checkouts import checkout_of_session
from pantheon_desktop.projects.detection import project_at
from pantheon_desktop.storage.archive import AccessScope, Reader
from pantheon_desktop.storage.index.catalog import SessionRow
from pantheon_desktop.storage.index.lineage import Lineage
from pantheon_desktop.storage.index.turns import Pointer

_MOST_STORED_ITEMS = 200
_STORED_BYTES = 400


class State(NamedTuple):
    """A lineage's sessions, its items in the order of a handoff, and those that the user has struck."""

    sessions: list[str]
    items: list[Ranked]
    struck: list[Item]
    next_step: Item | None
    """What the user says comes next."""


def working_state(
    reader: Reader,
    session: SessionRow,
    mask: Callable[[str], str],
    last: str | None,
    unsaved: Sequence[Note] = (),
    next_step: str = "",
) -> State:
    """Work out a session's state, as of the turn `last` if one is given.

    `unsaved` notes count as stored ones do. `next_step` is what the user says comes next.
    """
    lineage = reader.lineages.with_turns(session.header.id, last)
    notes = [*(note for session_id in lineage.sessions for note in reader.catalog.notes(session_id)), *unsaved]
    folders = [reader.catalog.session(session_id).header.cwd for session_id in reversed(lineage.sessions)]
    thread = Conversation(reader.turns, lineage.turns, folders, mask, lineage.next_steps)
    folder = str(checkout_of_session(session) or "")
    is_live = not last and (not reader.scope or _is_its_checkout(folder, reader.scope))
    checkout = checkout_at(folder, mask) if folder and is_live else None
    found = [
        *_from_speech(thread),
        *_from_calls(reader, lineage, thread, checkout),
        *account_items(notes, thread),
    ]
    if paste := lineage.inherited:
        has_moved_on = any(
            exchange.calls or (exchange.request and not exchange.is_routine) for exchange in thread.exchanges
        )
        found[:0] = inherited_items(UserMessage(paste.pointer, mask(paste.text)), has_moved_on=has_moved_on)
    kept = amendments.amended(found, notes, thread)
    users_step = users_next_step(mask(next_step.strip())) if next_step.strip() else None
    if users_step:
        kept = [users_step, *(item for item in kept if item.role != "next" or item.pinned)]
    struck = [replace(item, text=mask(item.text)) for item in amendments.struck(notes)]
    return State(lineage.sessions, sorted(kept, key=_position), struck, users_step and items.for_storing(users_step))


def packet_of(state: State, session: SessionRow, last: str | None) -> Packet:
    """Make the record of a state. It has the start of the weightiest items, and so stays small for any lineage."""
    weightiest = sorted(state.items, key=lambda item: -item.claims[0].weight)[:_MOST_STORED_ITEMS]
    kept = {id(item) for item in weightiest}
    stored = tuple(_shortened(item) for item in state.items if id(item) in kept)
    turn = last or session.head
    # Handing off twice with nothing new gives the same packet.
    packet_id = derive_id("packet", session.header.id, turn, msgspec.json.encode([stored, state.next_step]).decode())
    time = datetime.now(UTC).replace(microsecond=0)
    return Packet(id=packet_id, turn=turn, time=time, items=stored, next_step=state.next_step)


def _from_speech(thread: Conversation) -> list[Ranked]:
    if not thread.exchanges:
        return []
    present = Present(thread)
    dialogs = Dialogs(thread, present)
    pending = dialogs.pending()
    now = [*objective_items(thread, present), *progress_items(thread, present)]
    settled = dialogs.items()
    quoted = {item.citation for item in (*now, *settled) if item.speaker == "agent"}
    return [
        *now,
        *history_items(thread, present, quoted),
        *settled,
        *pending,
        derived_next_step(thread, present, is_waiting=bool(pending)),
    ]


def _from_calls(reader: Reader, lineage: Lineage, thread: Conversation, checkout: Checkout | None) -> Iterator[Ranked]:
    own = [call for exchange in thread.exchanges for call in exchange.calls]
    delegated = [call for turns in _subagents_turns(reader, lineage) for call in thread.calls(turns)]
    calls = _merged(own, [call for call in delegated if call.turn.action in ("edit", "shell")])
    files = Files(thread, calls)
    commits = Commits(thread, calls, files, _recorded_branch(reader, lineage, thread))
    yield from check_items(thread, calls, files)
    # The checkout may have gone on to other work, and then says nothing about this session's.
    is_from_the_record = not checkout or (commits.branch and commits.branch.name != checkout.branch)
    if is_from_the_record:
        yield from commits.branch_items()
    if checkout:
        yield from checkout.items()
    yield from commits.pull_request_items()
    yield from files.items(commits.last if is_from_the_record else None)


def _subagents_turns(reader: Reader, lineage: Lineage) -> Iterator[list[Pointer]]:
    """Yield each subagent's turns, up to the point at which its parent's part in the lineage ends."""
    ends = {turn.session: turn for turn in lineage.turns}
    for session_id, end in ends.items():
        is_latest = reader.catalog.end_of(session_id).head == end.id  # Its subagents may still be at work.
        for child in reader.catalog.children(session_id):
            yield [turn for turn in reader.turns.history(child) if is_latest or turn.seq <= end.seq]


def _merged(own: list[ToolCall], delegated: list[ToolCall]) -> list[ToolCall]:
    return sorted([*own, *delegated], key=lambda call: call.pointer.seq) if delegated else own


def _recorded_branch(reader: Reader, lineage: Lineage, thread: Conversation) -> Branch | None:
    """Return the branch that the client last recorded, with the turn at which it did."""
    if not lineage.turns:
        return None
    last = lineage.turns[-1]
    recorded = reader.turns.branch_at(last)
    if not recorded or recorded[0] == "HEAD":
        return None
    name, seq = recorded
    own = [turn for turn in lineage.turns if turn.session == last.session]
    return Branch(thread.mask(name), next((turn for turn in reversed(own) if turn.seq <= seq), own[0]))


def _is_its_checkout(cwd: str, fence: AccessScope) -> bool:
    return bool(fence.checkouts) and project_at(cwd).space_id in fence.checkouts


def _position(item: Ranked) -> tuple[int, int]:
    return list(items.HEADINGS).index(item.section), item.place if item.section == items.HISTORY else 0


def _shortened(item: Ranked) -> Item:
    beside = tuple(replace(quote, text=clip(quote.text, _STORED_BYTES)) for quote in item.beside)
    return replace(items.for_storing(item), text=clip(item.text, _STORED_BYTES), beside=beside)
