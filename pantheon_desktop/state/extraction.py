"""Puts a working state together. It always starts from the archive, never from an earlier packet."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from pantheon_desktop.archive import Fence, Reader
from pantheon_desktop.capture.projects import project_at
from pantheon_desktop.ids import derive_id
from pantheon_desktop.index.catalog import SessionRow
from pantheon_desktop.records import Account, Item, Packet
from pantheon_desktop.state import items
from pantheon_desktop.state.accounts import account_items
from pantheon_desktop.state.amendments import amended, struck
from pantheon_desktop.state.briefing import Briefing
from pantheon_desktop.state.hindsight import Hindsight
from pantheon_desktop.state.inherited import from_handoff, from_summary
from pantheon_desktop.state.items import Ranked
from pantheon_desktop.state.lineage import Lineage, lineage_of, subagents_turns
from pantheon_desktop.state.repository import live_items
from pantheon_desktop.state.statements import statements_of
from pantheon_desktop.state.supersession import settle
from pantheon_desktop.state.thread import Message, ThreadReader
from pantheon_desktop.state.trail import LAST_COMMIT, Trail
from pantheon_desktop.state.weighing import weigh

_MOST_ORDINARY_ITEMS = 300
_MOST_RULES = 500


class State(NamedTuple):
    sessions: list[str]
    items: list[Ranked]
    struck: list[Item]


class Extraction(NamedTuple):
    """The part of a working state that comes from turns, and takes nearly all of its time."""

    lineage: Lineage
    items: list[Ranked]
    hindsight: Hindsight


def packet_of(state: State, session: SessionRow, last: str | None) -> Packet:
    turn, stored = last or session.head, tuple(map(items.for_storing, state.items))
    # Handing off twice with nothing new gives the same packet.
    packet_id = derive_id("packet", session.header.id, turn, msgspec.json.encode(stored).decode())
    return Packet(id=packet_id, turn=turn, time=datetime.now(UTC).replace(microsecond=0), items=stored)


def working_state(
    reader: Reader,
    session: SessionRow,
    mask: Callable[[str], str],
    last: str | None,
    account: Account | None = None,
    extraction: Extraction | None = None,
) -> State:
    """`last` is an earlier turn at which to take the state. `account` is one that is not stored yet."""
    lineage, extracted, hindsight = extraction or extract(reader, session.header.id, mask, last)
    notes = [note for session_id in lineage.sessions for note in reader.catalog.notes(session_id)]
    notes += [account] if account else []
    is_live = not last and (not reader.fence or _is_its_checkout(session.header.cwd, reader.fence))
    live = list(live_items(session.header.cwd, mask)) if is_live else []
    found = [*extracted, *live, *account_items(notes, hindsight, mask)]
    recorded = mask(session.branch or "")
    # Some clients record only the branch that a session began on. A commit names the one that it is on.
    is_named = any(item.text == recorded or item.label == LAST_COMMIT for item in found)
    if lineage.turns and recorded not in ("", "HEAD") and not (is_named or last):
        found.append(items.item(items.STATE, "branch", "Branch in the session", recorded, lineage.turns[-1], 11))
    order = list(items.HEADINGS)
    kept = sorted(_trimmed(amended(found, notes, hindsight, mask)), key=lambda item: order.index(item.section))
    return State(lineage.sessions, kept, [replace(item, text=mask(item.text)) for item in struck(notes)])


def _is_its_checkout(cwd: str, fence: Fence) -> bool:
    return bool(fence.checkouts) and project_at(cwd).space_id in fence.checkouts


def extract(reader: Reader, session_id: str, mask: Callable[[str], str], last: str | None = None) -> Extraction:
    lineage = lineage_of(reader, session_id, last)
    paste = lineage.inherited
    threads = ThreadReader(reader.turns, mask)
    thread = threads.thread([turn for turn in lineage.turns if not (paste and turn == paste.pointer)])
    exchanges = thread.exchanges
    delegated = [call for turns in subagents_turns(reader, lineage) for call in threads.calls(turns) if call.edits]
    folders = [mask(reader.catalog.session(session_id).header.cwd) for session_id in reversed(lineage.sessions)]
    trail = Trail(threads, exchanges, delegated, folders)
    said = statements_of(exchanges)
    inherited = list(from_handoff(Message(paste.pointer, mask(paste.text)))) if paste else []
    inherited += from_summary(thread.summary) if thread.summary else ()
    settle(exchanges, said, trail.removed, [entry.statement for entry in inherited])
    weigh(said)
    moved_on = any(exchange.calls for exchange in exchanges)
    has_objective = bool(paste) and any(entry.section == items.OBJECTIVE for entry in inherited)
    found = [
        *filter(None, (entry.item(moved_on=moved_on) for entry in inherited)),
        *Briefing(exchanges, said, carries_on=has_objective).items(),
        *trail.items(),
        *trail.last_step(),
    ]
    return Extraction(lineage, found, Hindsight(lineage.turns, said))


def _trimmed(found: list[Ranked]) -> list[Ranked]:
    """A packet stays small, however long the lineage."""
    ranked = sorted(found, key=lambda item: -item.weight)
    firm = [item for item in ranked if item.weight >= items.PREFERENCE and item.role == "rule" and not item.pinned]
    ordinary = [item for item in ranked if item.weight < items.PREFERENCE and item.role != "prompt"]
    cut = {id(item) for item in (*firm[_MOST_RULES:], *ordinary[_MOST_ORDINARY_ITEMS:])}
    return [item for item in found if id(item) not in cut]
