"""Quotes the user's current request, with the earlier messages that it makes no sense without."""

from collections.abc import Iterator

from pantheon_desktop.core.records import DetailType
from pantheon_desktop.core.text import size_in_bytes
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.claims import Claims
from pantheon_desktop.handoff.state.conversation import Conversation
from pantheon_desktop.handoff.state.current_work import CurrentWork
from pantheon_desktop.handoff.state.exchanges import (
    MAX_FOLLOW_UP_BYTES,
    MAX_REMARK_BYTES,
    MAX_SHORT_REQUEST_BYTES,
    Exchange,
    UserMessage,
)
from pantheon_desktop.handoff.state.history import request_label
from pantheon_desktop.handoff.state.items import OBJECTIVE, STATE, RankedItem, make_item
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.turns import Pointer

_MAX_BRIEF_ANSWER_BYTES = 50  # A longer request can state a task of its own.
_EXCHANGES_SEARCHED_FOR_A_TASK = 5


def objective_items(conversation: Conversation, work: CurrentWork) -> Iterator[RankedItem]:
    """Yield the user's messages about the current work, in order.

    The main request is the last message that stands alone. It supersedes the earlier messages, which were interrupted.
    """
    yield from _recap(work.last_exchange)

    requests = [(exchange, exchange.request) for exchange in work.exchanges if exchange.request]
    main_index = max((index for index, (exchange, _) in enumerate(requests) if _stands_alone(exchange)), default=0)
    last_index = len(requests) - 1
    for index, (exchange, request) in enumerate(requests):
        if exchange.is_routine and index not in (0, main_index, last_index):
            continue

        is_superseded = index < main_index
        label, request_claims = _label_and_claims(work, is_superseded=is_superseded)
        if index > main_index:
            label = "Then " + request_label(conversation, exchange).replace("User", "the user", 1)
        item = make_item(
            OBJECTIVE,
            "request",
            label,
            request.text,
            request.pointer,
            request_claims,
            speaker="user",
            code="folded" if is_superseded else "kept",
        )
        yield item

        if index == main_index and not work.is_finished:
            yield from _command_body(conversation, exchange, request)
        if index == 0:
            for context in (*_answered_message(conversation, work, request), *_followed_up_request(work, request)):
                context.explains = item.id
                yield context


def _label_and_claims(work: CurrentWork, *, is_superseded: bool) -> tuple[str, Claims]:
    """Return the label and the claims of a request of the current work."""
    if is_superseded:
        return "Earlier in this piece of work", claims.SUPERSEDED_REQUEST
    if work.is_finished or work.notice:
        return "Last request", claims.FINISHED_REQUEST
    return "Request in hand", claims.OPEN_REQUEST


def _stands_alone(exchange: Exchange) -> bool:
    """Return whether an exchange opens with a request of its own, and not an addition or a word like "continue"."""
    if not exchange.request or exchange.channel not in ("prompt", "handoff"):
        return False
    return size_in_bytes(exchange.request.text) > MAX_FOLLOW_UP_BYTES


def _recap(exchange: Exchange) -> Iterator[RankedItem]:
    """Yield the client's own last recap, if the agent has said nothing since."""
    recap_turns = [turn for turn in exchange.detailed_turns if turn.of_type(DetailType.RECAP)]
    if not recap_turns:
        return

    turn = recap_turns[-1]
    if not any(reply.seq > turn.pointer.seq for reply in exchange.replies):
        recap = turn.of_type(DetailType.RECAP)[-1]
        yield make_item(OBJECTIVE, "objective", "The client's recap", recap.text, turn.pointer, claims.RECAP)


def _command_body(conversation: Conversation, exchange: Exchange, request: UserMessage) -> Iterator[RankedItem]:
    """Yield what a slash command told the agent. The client puts that just after or just before the prompt."""
    if not request.text.startswith("/"):
        return

    candidates = exchange.turns[:1]
    if position := conversation.position(request.pointer.id):
        previous_turn = conversation.turns[position - 1]
        if previous_turn.time == request.pointer.time:
            candidates.append(previous_turn)

    body = next((turn for turn in candidates if turn.kind == "injected"), None)
    if body and not body.flags & Flag.ECHO:
        label = "The command's own instructions"
        yield make_item(STATE, "finding", label, conversation.text(body), body, claims.COMMAND_BODY, cut="outline")


def _answered_message(conversation: Conversation, work: CurrentWork, request: UserMessage) -> Iterator[RankedItem]:
    """Yield the agent's message before a request that is too short to stand alone."""
    reply = _answered_reply(work, request)
    if not reply:
        return

    is_task = size_in_bytes(request.text) > _MAX_BRIEF_ANSWER_BYTES
    is_dealt_with = work.is_finished or (is_task and work.has_said_enough_since(reply))
    yield make_item(
        OBJECTIVE,
        "request",
        "Just before it, the agent had said",
        conversation.text(reply),
        reply,
        claims.ANSWERED_MESSAGE if is_dealt_with else claims.CURRENT_PROPOSAL,
        speaker="agent",
        cut="end",
    )


def _answered_reply(work: CurrentWork, request: UserMessage) -> Pointer | None:
    """Return the reply before the current work, if the request is short enough to be an answer to that reply."""
    if work.notice or not work.earlier_exchanges:
        return None
    previous = work.earlier_exchanges[-1]
    if not previous.is_finished:
        return None

    reply = previous.replies[-1]
    is_routine_remark = previous.is_routine and reply.length < MAX_REMARK_BYTES
    max_bytes = _MAX_BRIEF_ANSWER_BYTES if is_routine_remark else MAX_SHORT_REQUEST_BYTES
    return reply if size_in_bytes(request.text) <= max_bytes else None


def _followed_up_request(work: CurrentWork, request: UserMessage) -> Iterator[RankedItem]:
    """Yield the last request of substance before a word like "continue"."""
    if size_in_bytes(request.text) > MAX_FOLLOW_UP_BYTES:
        return

    recent = work.earlier_exchanges[-_EXCHANGES_SEARCHED_FOR_A_TASK:]
    messages = [exchange.request for exchange in recent if exchange.request and not exchange.is_routine]
    if not messages:
        return

    tasks = [message for message in messages if size_in_bytes(message.text) > _MAX_BRIEF_ANSWER_BYTES]
    task = tasks[-1] if tasks else messages[-1]
    label = "An earlier request that it may follow up"
    yield make_item(OBJECTIVE, "objective", label, task.text, task.pointer, claims.FOLLOWED_UP_REQUEST, speaker="user")
