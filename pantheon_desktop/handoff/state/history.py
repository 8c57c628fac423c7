"""Lists the user's earlier requests, in order and in their words, each with its outcome.

Nothing here decides what still holds. The order is kept, so the reader sees what overrode what.
"""

import re
from collections.abc import Iterator

from pantheon_desktop.analysis.language.blocks import LIST_ITEM, is_only_output
from pantheon_desktop.core.text import one_line, size_in_bytes
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.claims import Claims
from pantheon_desktop.handoff.state.conversation import Conversation
from pantheon_desktop.handoff.state.current_work import CurrentWork
from pantheon_desktop.handoff.state.exchanges import (
    MAX_FOLLOW_UP_BYTES,
    MAX_SHORT_REQUEST_BYTES,
    MIN_REPORT_BYTES,
    Exchange,
)
from pantheon_desktop.handoff.state.items import HISTORY, RankedItem, make_item
from pantheon_desktop.handoff.state.outcomes import (
    MAX_BARE_ANSWER_CHARACTERS,
    OPTION_CHOICE,
    code_handling_in_history,
    outcome_items,
)
from pantheon_desktop.storage.index.database import Flag

_MAX_REQUESTS = 600
_MAX_OUTCOMES = 60
_MAX_TYPED_LINES = 40  # A longer request is taken for a pasted document.
_TOOL_NAME_BYTES = 30
_EXCHANGES_SEARCHED_FOR_A_PROPOSAL = 3
_MIN_PROPOSAL_STEPS = 3

# One short sentence that ends in a question mark: "Why is there a lock file?"
_SINGLE_QUESTION = re.compile(r"(?:(?![.!?] )[^\n。！？]){1,160}[?？]")

# The latest exchange has a freshness of 1. Going back, each of these events multiplies the freshness by its factor.
_REQUEST_DECAY = 0.77
_FOLLOW_UP_DECAY = 0.88
_COMMIT_DECAY = 0.6


def history_items(conversation: Conversation, work: CurrentWork, quoted_citations: set[str]) -> list[RankedItem]:
    """Return the items for the exchanges before the current work, oldest first.

    A reply whose citation is in `quoted_citations` is left out, because another section quotes it.
    """
    return [
        *_opening_summary(conversation),
        *_earlier_exchange_items(conversation, work, quoted_citations),
        *_handoff_requests(conversation),
    ]


def request_label(conversation: Conversation, exchange: Exchange) -> str:
    """Return the label of a request. It says how the user sent the request, if that bears on the meaning."""
    if exchange.channel == "mid_turn":
        return "User, while the agent worked"
    if exchange.channel == "handoff":
        return "User, when handing off"
    if exchange.channel == "refusal" and exchange.request:
        previous = conversation.exchanges[conversation.exchanges.index(exchange) - 1]
        for call in previous.calls:
            if call.result == exchange.request.pointer:
                return f"User, refusing {one_line(conversation.mask(call.turn.tool), _TOOL_NAME_BYTES)}"
        return "User, refusing a step"
    return "User"


def _earlier_exchange_items(
    conversation: Conversation, work: CurrentWork, quoted_citations: set[str]
) -> list[RankedItem]:
    """Return the request and the outcomes of each earlier exchange, oldest first."""
    exchanges = work.earlier_exchanges
    first_task = next((exchange for exchange in exchanges if exchange.request and not exchange.is_routine), None)
    proposal = _proposal_being_worked_on(conversation, work)

    items: list[RankedItem] = []
    following = None
    for age, (exchange, freshness) in enumerate(_newest_first_with_freshness(exchanges)):
        if age >= _MAX_REQUESTS and exchange is not first_task:
            continue

        outcomes = []
        if age < _MAX_OUTCOMES:
            reports = outcome_items(conversation, exchange, following, freshness)
            outcomes = [report for report in reports if report.citation not in quoted_citations]
        if outcomes:
            last_outcome = outcomes[-1]
            is_answered = last_outcome.cut == "end"
            if is_answered and items and _is_bare_answer(items[0]):
                _tie_answer_to_question(items[0], last_outcome, freshness)
            if exchange is proposal:
                last_outcome.claims = claims.EARLIER_PROPOSAL
        items[:0] = outcomes

        if request := _request_item(conversation, exchange, freshness, is_first=exchange is first_task):
            items.insert(0, request)
            if not exchange.is_routine:
                for outcome in outcomes:
                    outcome.needs = request.id
        following = exchange
    return items


def _newest_first_with_freshness(exchanges: list[Exchange]) -> Iterator[tuple[Exchange, float]]:
    freshness = 1.0
    for age, exchange in enumerate(reversed(exchanges)):
        if age > 0 and exchange.has_commit:
            freshness *= _COMMIT_DECAY
        yield exchange, freshness

        is_follow_up = not exchange.request or size_in_bytes(exchange.request.text) <= MAX_FOLLOW_UP_BYTES
        if is_follow_up or not exchange.is_finished:
            freshness *= _FOLLOW_UP_DECAY
        else:
            freshness *= _REQUEST_DECAY


def _proposal_being_worked_on(conversation: Conversation, work: CurrentWork) -> Exchange | None:
    """Return a recent exchange that ended in a list, if only short requests and edits have followed it.

    Outside a client's plan mode, that is how a plan is agreed.
    """
    if work.is_finished:
        return None

    following = work.exchanges[0]
    for exchange in reversed(work.earlier_exchanges[-_EXCHANGES_SEARCHED_FOR_A_PROPOSAL:]):
        is_answered_briefly = following.request and size_in_bytes(following.request.text) <= MAX_SHORT_REQUEST_BYTES
        if not is_answered_briefly or exchange.has_commit:
            return None
        if exchange.is_finished and following.has_edits and not exchange.has_edits:
            lines = conversation.text(exchange.replies[-1]).splitlines()
            steps = [line for line in lines if LIST_ITEM.match(line)]
            return exchange if len(steps) >= _MIN_PROPOSAL_STEPS else None
        following = exchange
    return None


def _request_item(
    conversation: Conversation, exchange: Exchange, freshness: float, *, is_first: bool
) -> RankedItem | None:
    request = exchange.request
    if not request:
        return None
    return make_item(
        HISTORY,
        "earlier",
        request_label(conversation, exchange),
        request.text,
        request.pointer,
        _request_claims(exchange, request.text, freshness, is_first=is_first),
        speaker="user",
        code=code_handling_in_history(freshness),
        position=conversation.position(request.pointer.id) or 0,
    )


def _request_claims(exchange: Exchange, text: str, freshness: float, *, is_first: bool) -> Claims:
    if exchange.is_routine or is_only_output(text):
        return claims.routine_request(freshness, changed_something=exchange.has_commit or exchange.has_edits)
    if not is_first and _was_only_a_question(exchange, text):
        return claims.explained_question(freshness)
    is_document = not is_first and text.count("\n") > _MAX_TYPED_LINES
    return claims.earlier_request(freshness, is_first=is_first, is_document=is_document)


def _was_only_a_question(exchange: Exchange, text: str) -> bool:
    """Return whether a request was one short question, which got an explanation and changed nothing."""
    is_explained = exchange.is_finished and exchange.replies[-1].length >= MIN_REPORT_BYTES
    return is_explained and bool(_SINGLE_QUESTION.fullmatch(text)) and not exchange.has_edits


def _is_bare_answer(item: RankedItem) -> bool:
    return item.speaker == "user" and len(item.text) <= MAX_BARE_ANSWER_CHARACTERS


def _tie_answer_to_question(answer: RankedItem, question: RankedItem, freshness: float) -> None:
    """Make sure that an answer such as "the second" is shown only with its question."""
    answer.needs = question.id

    bare_answer_claims = claims.bare_answer(freshness)
    is_choice = OPTION_CHOICE.match(answer.text)  # A choice is as short as "ok", but says more.
    if is_choice or bare_answer_claims[0].weight < answer.claims[0].weight:
        answer.claims = bare_answer_claims
    else:
        answer.claims = answer.claims[:1]


def _handoff_requests(conversation: Conversation) -> Iterator[RankedItem]:
    """Yield the requests for a handoff that are long enough to say something about the work."""
    for request in conversation.handoff_requests:
        if size_in_bytes(request.text) > MAX_FOLLOW_UP_BYTES:
            yield make_item(
                HISTORY,
                "earlier",
                "User, on handing off",
                request.text,
                request.pointer,
                claims.HANDOFF_REQUEST,
                speaker="user",
                position=conversation.position(request.pointer.id),
            )


def _opening_summary(conversation: Conversation) -> Iterator[RankedItem]:
    """Yield the client's summary if the transcript starts with one. It is all that is left of the earlier turns."""
    for position, turn in enumerate(conversation.turns):
        if turn.kind in ("prompt", "reply"):
            return
        if turn.kind == "summary" and not turn.flags & Flag.CUT:
            label = "The client's summary of what came before"
            text = conversation.text(turn)
            yield make_item(HISTORY, "earlier", label, text, turn, claims.OPENING_SUMMARY, position=position)
