"""What comes next: what the user said in handing off, or else what follows from where the work stopped."""

import re

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.records import DetailType
from pantheon_desktop.core.text import printable, size
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.exchanges import Conversation
from pantheon_desktop.handoff.state.items import MOST_TYPED_BYTES, NEXT, Ranked, item
from pantheon_desktop.handoff.state.present import Present
from pantheon_desktop.storage.archive import Reader

# The last sentence with a question mark, if little follows it. The one in a link's query asks nothing.
_CLOSING_QUESTION = re.compile(r"(?:(?![.!] )[^\n。！])*(?:\?(?!\w)|？)[^\n?？]{0,80}\Z")


def users_next_step(words: str) -> Ranked:
    """Make the item for what the user says comes next. It belongs to one handoff, and not to the session."""
    if size(words) > MOST_TYPED_BYTES:
        raise PantheonError(f"Say what comes next in at most {MOST_TYPED_BYTES:,} bytes.")
    return item(NEXT, "next", "The user says", printable(words), None, claims.PINNED, speaker="user", code="kept")


def standing_next_step(reader: Reader, session_id: str) -> str:
    """Return the next step that a session was last handed off with, if nothing has happened in it since."""
    for _, packet in reader.turns.packets(None, 1, [session_id]):
        handed_off_at = reader.turns.find(session_id, packet.turn)
        if packet.next_step and handed_off_at:
            has_gone_on = reader.turns.has_any(session_id, ("prompt", "reply", "tool_call"), handed_off_at.seq)
            if not has_gone_on:
                return packet.next_step.text
    return ""


def derived_next_step(thread: Conversation, present: Present, *, is_waiting: bool) -> Ranked:
    """Say what comes next. `is_waiting` says that a dialog or a plan awaits the user's answer."""
    last = present.last
    source = last.turns[-1] if last.turns else last.request.pointer if last.request else None
    if last.stop and last.stop[1].type in (DetailType.INTERRUPTION, DetailType.REFUSAL):
        label = "The user stopped the agent. Ask them whether and how to go on with the request in hand"
    elif is_waiting:
        label = "Get the user's answer to what stands under Open Questions"
    elif not present.is_finished:
        label = _how_to_carry_on(present)
    else:
        source = last.replies[-1]
        if question := _CLOSING_QUESTION.search(thread.text(source)[-600:]):
            label = "The agent asked, with no answer yet"
            return item(NEXT, "next", label, question[0].strip(".! "), source, claims.CLOSING_QUESTION)
        label = "The record ends with the agent's last reply. Anything still to do is in it"
    return item(NEXT, "next", label, "", source, claims.NEXT_STEP)


def _how_to_carry_on(present: Present) -> str:
    requests = [exchange for exchange in present.in_hand if exchange.request]
    if present.notice:
        return "Carry on from the agent's last message and step, which follow up a background task"
    if not requests:
        return "Carry on from the agent's last step"
    if not any(exchange.has_activity for exchange in present.in_hand):
        return "Begin on the request"
    if len(requests) == 1:
        return "Carry on with the request in hand from where it stopped"
    if not present.last.has_activity:
        return "Act on the user's last message, which the agent has not answered"
    return "Carry on from where the agent stopped, as the user's latest message directs"
