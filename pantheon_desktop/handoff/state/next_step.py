"""Says what comes next: what the user said in handing off, or else what follows from where the work stopped."""

import re

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import DetailType
from pantheon_desktop.core.text import printable, size_in_bytes
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.conversation import Conversation
from pantheon_desktop.handoff.state.current_work import CurrentWork
from pantheon_desktop.handoff.state.exchanges import Exchange
from pantheon_desktop.handoff.state.items import MAX_TYPED_BYTES, NEXT, RankedItem, make_item
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.turns import Pointer

_CLOSING_QUESTION = re.compile(
    r"""
    (?:(?![.!][ ])[^\n。！])*   # one sentence,
    (?:\?(?!\w)|？)             # up to a question mark that does not start a link's query,
    [^\n?？]{0,80}\Z            # with little after it
    """,
    re.VERBOSE,
)
_CHARACTERS_SEARCHED_FOR_A_QUESTION = 600


def users_next_step(text: str) -> RankedItem:
    """Make the item for the next step that the user gives. It belongs to one handoff, and not to the session."""
    if size_in_bytes(text) > MAX_TYPED_BYTES:
        raise PantheonError(f"Say what comes next in at most {MAX_TYPED_BYTES:,} bytes.")
    return make_item(NEXT, "next", "The user says", printable(text), None, claims.PINNED, speaker="user", code="kept")


def standing_next_step(reader: Reader, session_id: str) -> str:
    """Return the next step that a session was last handed off with, or "" if work has gone on in it since."""
    packets = reader.turns.latest_packets(None, 1, [session_id])
    if not packets:
        return ""

    _, packet = packets[0]
    handoff_turn = reader.turns.find(session_id, packet.turn)
    if not packet.next_step or not handoff_turn:
        return ""
    if reader.turns.has_any(session_id, ("prompt", "reply", "tool_call"), handoff_turn.seq):
        return ""
    return packet.next_step.text


def derived_next_step(conversation: Conversation, work: CurrentWork, *, is_waiting: bool) -> RankedItem:
    """Make the item for the next step that follows from where the work stopped.

    `is_waiting` says that a dialog or a plan awaits the user's answer.
    """
    exchange = work.last_exchange
    if exchange.stop and exchange.stop.detail.type in (DetailType.INTERRUPTION, DetailType.REFUSAL):
        label = "The user stopped the agent. Ask them whether and how to go on with the request in hand"
    elif is_waiting:
        label = "Get the user's answer to what stands under Open Questions"
    elif not work.is_finished:
        label = _how_to_continue(work)
    else:
        return _step_after_final_reply(conversation, exchange.replies[-1])
    return make_item(NEXT, "next", label, "", _last_turn(exchange), claims.NEXT_STEP)


def _step_after_final_reply(conversation: Conversation, reply: Pointer) -> RankedItem:
    """Quote the question that the final reply ends with, or else point to the reply."""
    ending = conversation.text(reply)[-_CHARACTERS_SEARCHED_FOR_A_QUESTION:]
    if question := _CLOSING_QUESTION.search(ending):
        label = "The agent asked, with no answer yet"
        return make_item(NEXT, "next", label, question[0].strip(".! "), reply, claims.CLOSING_QUESTION)

    label = "The record ends with the agent's last reply. Anything still to do is in it"
    return make_item(NEXT, "next", label, "", reply, claims.NEXT_STEP)


def _how_to_continue(work: CurrentWork) -> str:
    """Return the instruction for work that is unfinished."""
    requests = [exchange.request for exchange in work.exchanges if exchange.request]
    if work.notice:
        return "Carry on from the agent's last message and step, which follow up a background task"
    if not requests:
        return "Carry on from the agent's last step"
    if not any(exchange.has_activity for exchange in work.exchanges):
        return "Begin on the request"
    if len(requests) == 1:
        return "Carry on with the request in hand from where it stopped"
    if not work.last_exchange.has_activity:
        return "Act on the user's last message, which the agent has not answered"
    return "Carry on from where the agent stopped, as the user's latest message directs"


def _last_turn(exchange: Exchange) -> Pointer | None:
    if exchange.turns:
        return exchange.turns[-1]
    return exchange.request.pointer if exchange.request else None
