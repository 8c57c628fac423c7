"""Quotes the agent on how an earlier exchange came out."""

import re
from collections.abc import Iterator

from pantheon_desktop.core.text import CUT_MARK, one_line, size_in_bytes
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.claims import Claims
from pantheon_desktop.handoff.state.conversation import Conversation
from pantheon_desktop.handoff.state.exchanges import MAX_SHORT_REQUEST_BYTES, MIN_REPORT_BYTES, Exchange
from pantheon_desktop.handoff.state.items import HISTORY, CodeHandling, RankedItem, make_item

MAX_BARE_ANSWER_CHARACTERS = 20
"""A message up to this length, such as "the second", says nothing without the question."""

OPTION_CHOICE = re.compile(r"[A-Ha-h1-9](?:[.),]|\Z)")
"""Matches the start of a message that picks an option, such as "2" or "b) please"."""

_FRESHNESS_OF_RECENT = 0.6  # Above this, what an exchange pasted or printed may still matter.
_MAX_CORRECTION_BYTES = 60
_STOPPED_CALL_BYTES = 180
_CHARACTERS_SEARCHED_FOR_A_QUESTION = 300

# These factors lower the freshness of a report on a routine request that edited nothing.
_ROUTINE_WITH_COMMIT_FACTOR = 0.6
_ROUTINE_FACTOR = 0.04


def outcome_items(
    conversation: Conversation, exchange: Exchange, following: Exchange | None, freshness: float
) -> Iterator[RankedItem]:
    """Yield an exchange's reports. A report that the user's next message answers is cut so as to keep its end."""
    answer = following.request.text if following and following.request else ""
    if exchange.stop and 0 < size_in_bytes(answer) <= _MAX_CORRECTION_BYTES:
        yield from _stopped_step(conversation, exchange, freshness)
        return

    role = "result" if exchange.has_edits else "finding"
    label = "Agent" if exchange.is_finished else "Agent, while working"
    for reply in exchange.reports:
        if not exchange.is_finished and reply.length < MIN_REPORT_BYTES:
            continue

        text = conversation.text(reply)
        is_answered = reply == exchange.replies[-1] and _is_answered(text, following)
        if is_answered and freshness < _FRESHNESS_OF_RECENT:
            text = _chosen_option(text, answer) or text
        yield make_item(
            HISTORY,
            role,
            label,
            text,
            reply,
            claims.answered_outcome(freshness) if is_answered else _report_claims(exchange, freshness),
            speaker="agent",
            cut="end" if is_answered else "start",
            code=code_handling_in_history(freshness),
            position=conversation.position(reply.id),
        )


def code_handling_in_history(freshness: float) -> CodeHandling:
    """Return what to do with the code and logs in an earlier message. Only a recent message keeps any."""
    return "folded" if freshness > _FRESHNESS_OF_RECENT else "dropped"


def _report_claims(exchange: Exchange, freshness: float) -> Claims:
    if exchange.is_routine and not exchange.has_edits:
        freshness *= _ROUTINE_WITH_COMMIT_FACTOR if exchange.has_commit else _ROUTINE_FACTOR
    return claims.outcome(freshness)


def _stopped_step(conversation: Conversation, exchange: Exchange, freshness: float) -> Iterator[RankedItem]:
    """Yield the agent's last message or call before it was stopped. Without it, "no, keep that" says nothing."""
    if exchange.replies:
        source = exchange.replies[-1]
        text = conversation.text(source)
    elif exchange.calls:
        call = exchange.calls[-1]
        source = call.pointer
        text = f"{conversation.mask(call.turn.tool)}: {one_line(conversation.text(source), _STOPPED_CALL_BYTES)}"
    else:
        return

    yield make_item(
        HISTORY,
        "result",
        "Agent, before it was stopped",
        text,
        source,
        claims.stopped_step(freshness),
        speaker="agent",
        cut="end",
        position=conversation.position(source.id),
    )


def _is_answered(reply: str, following: Exchange | None) -> bool:
    """Return whether the user's next message answers the ending of a reply."""
    if not following or not following.request:
        return False

    answer = following.request.text
    if len(answer) <= MAX_BARE_ANSWER_CHARACTERS and not following.is_routine:
        return True
    if size_in_bytes(answer) > MAX_SHORT_REQUEST_BYTES:
        return False

    ending = reply[-_CHARACTERS_SEARCHED_FOR_A_QUESTION:]
    return "?" in ending or "？" in ending or bool(OPTION_CHOICE.match(answer))


def _chosen_option(reply: str, answer: str) -> str:
    """Return the line of a reply that an answer such as "2" or "b." picks, or "" if there is no such line."""
    if len(answer) > MAX_BARE_ANSWER_CHARACTERS or not OPTION_CHOICE.match(answer):
        return ""
    # For the answer "2", this matches lines such as "2. Postgres" and "**Option 2**: Postgres".
    options = re.findall(rf"(?im)^[ #*(-]*(?:\w+ )?{answer[0]}\**[.):].+", reply)
    return f"{CUT_MARK} {options[-1].strip()}" if options else ""
