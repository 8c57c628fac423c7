"""What the user asked before, in order and in their words, each with its outcome.

Nothing here decides what still holds. The order is kept, and the reader sees what overrode what.
"""

import re
from collections.abc import Iterator

from pantheon_desktop.analysis.language.blocks import LIST_ITEM, is_only_output
from pantheon_desktop.core.text import one_line, size
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.claims import Claims
from pantheon_desktop.handoff.state.exchanges import LEAST_REPORT_BYTES, Conversation, Exchange
from pantheon_desktop.handoff.state.items import HISTORY, Ranked, item
from pantheon_desktop.handoff.state.outcomes import (
    BARE_ANSWER_CHARACTERS,
    FRESH,
    PICKS_AN_OPTION,
    SHORT_REQUEST_BYTES,
    outcome_items,
)
from pantheon_desktop.handoff.state.present import Present
from pantheon_desktop.storage.index.database import Flag

_FOLLOW_UP_BYTES = 24
_MOST_TYPED_LINES = 40
_ONE_QUESTION = re.compile(r"(?:(?![.!?] )[^\n。！？]){1,160}[?？]")
_MOST_REQUESTS = 600
_MOST_OUTCOMES = 60
_EXCHANGES_THAT_A_PROPOSAL_OUTLASTS = 3
_LEAST_STEPS_OF_A_PROPOSAL = 3
# What is left of an exchange's freshness, which is 1 for the latest, after each kind of exchange that follows it.
_AFTER_A_REQUEST = 0.77
_AFTER_A_FOLLOW_UP = 0.88
_AFTER_A_COMMIT = 0.6


def history_items(thread: Conversation, present: Present, quoted_already: set[str]) -> list[Ranked]:
    """Return the items for the exchanges before those in hand, oldest first, but for replies that are cited above."""
    found: list[Ranked] = []
    freshness = 1.0
    following = None
    first = next((exchange for exchange in present.past if exchange.request and not exchange.is_routine), None)
    proposal = _proposal_being_worked_on(thread, present)
    for age, exchange in enumerate(reversed(present.past)):
        if age and exchange.commits:
            freshness *= _AFTER_A_COMMIT
        if age < _MOST_REQUESTS or exchange is first:
            request = _request(thread, exchange, freshness, is_first=exchange is first)
            reports = outcome_items(thread, exchange, following, freshness) if age < _MOST_OUTCOMES else ()
            outcomes = [outcome for outcome in reports if outcome.citation not in quoted_already]
            for outcome in outcomes:
                outcome.needs = request.id if request and not exchange.is_routine else ""
            if outcomes and outcomes[-1].cut == "end" and found and _is_a_bare_answer(found[0]):
                _tie_to_its_question(found[0], outcomes[-1], freshness)
            if outcomes and exchange is proposal:
                outcomes[-1].claims = claims.EARLIER_PROPOSAL
            found[:0] = [*filter(None, [request]), *outcomes]
        is_a_follow_up = not exchange.request or size(exchange.request.text) <= _FOLLOW_UP_BYTES
        freshness *= _AFTER_A_FOLLOW_UP if is_a_follow_up or not exchange.is_finished else _AFTER_A_REQUEST
        following = exchange
    return [*_opening_summary(thread), *found, *_asides(thread)]


def request_label(exchange: Exchange, thread: Conversation) -> str:
    """Say how the user said something, where that bears on its meaning."""
    if exchange.how == "mid_turn":
        return "User, while the agent worked"
    if exchange.how == "handoff":
        return "User, when handing off"
    if exchange.how == "refusal" and exchange.request:
        before = thread.exchanges[thread.exchanges.index(exchange) - 1]
        refused = (call.turn for call in before.calls if call.result == exchange.request.pointer)
        tool = next((one_line(thread.mask(call.tool), 30) for call in refused), "a step")
        return f"User, refusing {tool}"
    return "User"


def _proposal_being_worked_on(thread: Conversation, present: Present) -> Exchange | None:
    """Return a recent exchange that ended in a list, if only short requests and edits have followed it.

    Outside a client's plan mode, that is how a plan is agreed.
    """
    if present.is_finished:
        return None
    following = present.in_hand[0]
    for exchange in reversed(present.past[-_EXCHANGES_THAT_A_PROPOSAL_OUTLASTS:]):
        if not following.request or size(following.request.text) > SHORT_REQUEST_BYTES or exchange.commits:
            return None
        if exchange.is_finished and following.edits and not exchange.edits:
            steps = filter(LIST_ITEM.match, thread.text(exchange.replies[-1]).splitlines())
            return exchange if len(list(steps)) >= _LEAST_STEPS_OF_A_PROPOSAL else None
        following = exchange
    return None


def _request(thread: Conversation, exchange: Exchange, freshness: float, *, is_first: bool) -> Ranked | None:
    if not exchange.request:
        return None
    pointer, text = exchange.request
    wanted = _claims_of_a_request(exchange, text, freshness, is_first=is_first)
    request = item(HISTORY, "earlier", request_label(exchange, thread), text, pointer, wanted, speaker="user")
    request.place = thread.place(pointer.id) or 0
    request.code = "folded" if freshness > FRESH else "dropped"
    return request


def _claims_of_a_request(exchange: Exchange, text: str, freshness: float, *, is_first: bool) -> Claims:
    if exchange.is_routine or is_only_output(text):
        return claims.routine_request(freshness, changed_something=exchange.commits or exchange.edits)
    if _was_only_a_question(exchange, text) and not is_first:
        return claims.explained_question(freshness)
    is_a_document = text.count("\n") > _MOST_TYPED_LINES and not is_first
    return claims.earlier_request(freshness, is_first=is_first, is_a_document=is_a_document)


def _was_only_a_question(exchange: Exchange, text: str) -> bool:
    """Say whether a request was one short question, which got an explanation and changed nothing."""
    is_explained = exchange.is_finished and exchange.replies[-1].length >= LEAST_REPORT_BYTES
    return bool(is_explained and _ONE_QUESTION.fullmatch(text) and not exchange.edits)


def _is_a_bare_answer(request: Ranked) -> bool:
    return request.speaker == "user" and len(request.text) <= BARE_ANSWER_CHARACTERS


def _tie_to_its_question(answer: Ranked, question: Ranked, freshness: float) -> None:
    """Show an answer such as "the second" only with the question."""
    answer.needs = question.id
    tied = claims.bare_answer(freshness)
    is_a_choice = bool(PICKS_AN_OPTION.match(answer.text))  # It is as short as a nod, and says more.
    answer.claims = tied if is_a_choice or tied[0].weight < answer.claims[0].weight else answer.claims[:1]


def _asides(thread: Conversation) -> Iterator[Ranked]:
    for pointer, text in thread.asides:
        if size(text) > _FOLLOW_UP_BYTES:
            label, place = "User, on handing off", thread.place(pointer.id)
            yield item(HISTORY, "earlier", label, text, pointer, claims.ASIDE, speaker="user", place=place)


def _opening_summary(thread: Conversation) -> Iterator[Ranked]:
    """Yield the client's summary if the transcript starts with one. It is all that is left of the earlier turns."""
    for place, turn in enumerate(thread.turns):
        if turn.kind in ("prompt", "reply"):
            return
        if turn.kind == "summary" and not turn.flags & Flag.CUT:
            label = "The client's summary of what came before"
            yield item(HISTORY, "earlier", label, thread.text(turn), turn, claims.OPENING_SUMMARY, place=place)
