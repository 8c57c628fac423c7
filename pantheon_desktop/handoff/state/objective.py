"""The request in hand, in the user's words, with what it makes no sense without."""

from collections.abc import Iterator

from pantheon_desktop.core.records import DetailType
from pantheon_desktop.core.text import size
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.exchanges import Conversation, Exchange, UserMessage
from pantheon_desktop.handoff.state.history import request_label
from pantheon_desktop.handoff.state.items import OBJECTIVE, STATE, Code, Ranked, item
from pantheon_desktop.handoff.state.outcomes import SHORT_REQUEST_BYTES
from pantheon_desktop.handoff.state.present import Present
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.turns import Pointer

_FOLLOW_UP_BYTES = 24
_LEAST_TASK_BYTES = 50
_LONGEST_REMARK = 800
_EXCHANGES_SEARCHED = 5


def objective_items(thread: Conversation, present: Present) -> Iterator[Ranked]:
    """Yield the user's messages in order. A full one that followed an interruption takes over from the earlier."""
    yield from _recap(present.last)
    requests = [(exchange, exchange.request) for exchange in present.in_hand if exchange.request]
    main = max((at for at, (exchange, _) in enumerate(requests) if _stands_alone(exchange)), default=0)
    is_open = not (present.is_finished or present.notice)
    for at, (exchange, request) in enumerate(requests):
        if at < main:
            label, wanted = "Earlier in this piece of work", claims.OVERTAKEN_REQUEST
        elif is_open:
            label, wanted = "Request in hand", claims.OPEN_REQUEST
        else:
            label, wanted = "Last request", claims.FINISHED_REQUEST
        if at > main:
            label = f"Then {request_label(exchange, thread).replace('User', 'the user', 1)}"
        if at in (0, main, len(requests) - 1) or not exchange.is_routine:
            code: Code = "kept" if at >= main else "folded"
            shown = item(OBJECTIVE, "request", label, request.text, request.pointer, wanted, speaker="user", code=code)
            yield shown
            if at == main and not present.is_finished:
                yield from _command_body(thread, exchange, request)
            if at == 0:
                for context in (*_answered_message(thread, present, request), *_followed_up(present, request)):
                    context.explains = shown.id
                    yield context


def _stands_alone(exchange: Exchange) -> bool:
    """Say whether an exchange opens with a request of its own, and not an addition or a word like "continue"."""
    is_a_prompt = exchange.how in ("prompt", "handoff")
    return bool(is_a_prompt and exchange.request and size(exchange.request.text) > _FOLLOW_UP_BYTES)


def _recap(last: Exchange) -> Iterator[Ranked]:
    """Yield the client's own recap, if the agent has said nothing since."""
    recaps = [(noted.pointer, recap) for noted in last.noted for recap in noted.of_type(DetailType.RECAP)]
    for pointer, recap in recaps[-1:]:
        if not any(reply.seq > pointer.seq for reply in last.replies):
            yield item(OBJECTIVE, "objective", "The client's recap", recap.text, pointer, claims.RECAP)


def _command_body(thread: Conversation, exchange: Exchange, request: UserMessage) -> Iterator[Ranked]:
    """Yield what a slash command told the agent. The client puts it just before or after the prompt."""
    if not request.text.startswith("/"):
        return
    place = thread.place(request.pointer.id) or 0
    before = [turn for turn in thread.turns[max(0, place - 1) : place] if turn.time == request.pointer.time]
    body = next((turn for turn in (*exchange.turns[:1], *before) if turn.kind == "injected"), None)
    if body and not body.flags & Flag.ECHO:
        label = "The command's own instructions"
        yield item(STATE, "finding", label, thread.text(body), body, claims.COMMAND_BODY, cut="outline")


def _answered_message(thread: Conversation, present: Present, request: UserMessage) -> Iterator[Ranked]:
    """Yield the agent's message before a request that is too short to stand alone."""
    if not (reply := _reply_before(present, request)):
        return
    is_a_task = size(request.text) > _LEAST_TASK_BYTES
    is_dealt_with = present.is_finished or (is_a_task and present.has_said_enough_since(reply))
    wanted = claims.ANSWERED_MESSAGE if is_dealt_with else claims.PROPOSAL_IN_HAND
    label = "Just before it, the agent had said"
    yield item(OBJECTIVE, "request", label, thread.text(reply), reply, wanted, speaker="agent", cut="end")


def _reply_before(present: Present, request: UserMessage) -> Pointer | None:
    if not (present.past and present.past[-1].is_finished) or present.notice:
        return None
    before = present.past[-1]
    reply = before.replies[-1]
    only_closes_a_routine = before.is_routine and reply.length < _LONGEST_REMARK
    if size(request.text) > (_LEAST_TASK_BYTES if only_closes_a_routine else SHORT_REQUEST_BYTES):
        return None
    return reply


def _followed_up(present: Present, request: UserMessage) -> Iterator[Ranked]:
    """Yield the last request of substance before a word like "continue"."""
    if size(request.text) > _FOLLOW_UP_BYTES:
        return
    recent = reversed(present.past[-_EXCHANGES_SEARCHED:])
    earlier = [exchange.request for exchange in recent if exchange.request and not exchange.is_routine]
    longer = [said for said in earlier if size(said.text) > _LEAST_TASK_BYTES]
    for said in (longer or earlier)[:1]:
        label = "An earlier request that it may follow up"
        yield item(OBJECTIVE, "objective", label, said.text, said.pointer, claims.FOLLOWED_UP_REQUEST, speaker="user")
