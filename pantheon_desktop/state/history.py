"""What the user asked before, in order and in their words, each with its outcome.

Nothing here decides what still holds. The order is kept, and the reader sees what overrode what.
"""

import re
from collections.abc import Iterator

from pantheon_desktop.index.database import Flag
from pantheon_desktop.index.turns import Pointer
from pantheon_desktop.language.blocks import is_only_output
from pantheon_desktop.state.items import HISTORY, WHOLE, Claim, Cut, Ranked, claims, item
from pantheon_desktop.state.thread import Exchange, Thread
from pantheon_desktop.text import CUT_MARK, one_line, size

SHORT_REQUEST_BYTES = 200
"""A request up to this size may only make sense after the message before it."""
_SHORT_ANSWER_BYTES = 24
_BARE_ANSWER_CHARACTERS = 20
_SHORT_CORRECTION_BYTES = 60
_MOST_TYPED_LINES = 40
_PICKS_AN_OPTION = re.compile(r"[A-Ha-h1-9](?:[.),]|\Z)")
_ONE_QUESTION = re.compile(r"(?:(?![.!?] )[^\n。！？]){1,160}[?？]")
_MOST_REQUESTS = 600
_MOST_OUTCOMES = 60
_LEAST_REPORT_BYTES = 600
# What is left of an exchange's freshness, which is 1 for the latest, after each kind of exchange that follows it.
_AFTER_A_REQUEST = 0.77
_AFTER_A_FOLLOW_UP = 0.88
_AFTER_A_COMMIT = 0.6
_FRESH = 0.6
"""Above this, what an exchange pasted or printed may still matter."""


def history_items(thread: Thread, past: list[Exchange], quoted_already: set[str]) -> list[Ranked]:
    """Return the items for the exchanges before the one in hand, oldest first, but for replies that are cited above."""
    found: list[Ranked] = []
    freshness = 1.0
    following = None
    first = next((exchange for exchange in past if exchange.request and not exchange.is_routine), None)
    for age, exchange in enumerate(reversed(past)):
        if age and exchange.commits:
            freshness *= _AFTER_A_COMMIT
        if age < _MOST_REQUESTS or exchange is first:
            request = _request(thread, exchange, freshness, is_first=exchange is first)
            outcomes = _outcomes(thread, exchange, following, freshness) if age < _MOST_OUTCOMES else []
            outcomes = [outcome for outcome in outcomes if outcome.citation not in quoted_already]
            for outcome in outcomes:
                outcome.needs = request.id if request and not exchange.is_routine else ""
            if outcomes and outcomes[-1].cut == "end" and found and _is_a_bare_answer(found[0]):
                _tie_to_its_question(found[0], outcomes[-1], freshness)
            found[:0] = [*filter(None, [request]), *outcomes]
        is_a_follow_up = not exchange.request or size(exchange.request.text) <= _SHORT_ANSWER_BYTES
        freshness *= _AFTER_A_FOLLOW_UP if is_a_follow_up or not exchange.is_finished else _AFTER_A_REQUEST
        following = exchange
    return [*_opening_summary(thread), *found, *_asides(thread)]


def _is_a_bare_answer(request: Ranked) -> bool:
    return request.speaker == "user" and len(request.text) <= _BARE_ANSWER_CHARACTERS


def _tie_to_its_question(answer: Ranked, question: Ranked, freshness: float) -> None:
    """Show an answer such as "the second" only with the question. The two take more room, so they go earlier."""
    answer.needs = question.id
    weight = 7 + 18 * freshness
    is_a_choice = bool(_PICKS_AN_OPTION.match(answer.text))  # It is as short as a nod, and says more.
    answer.claims = claims((100, weight if is_a_choice else min(answer.claims[0].weight, weight)))


def request_label(exchange: Exchange, thread: Thread) -> str:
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


def reports_of(exchange: Exchange) -> list[Pointer]:
    """Return the replies that say how an exchange came out: the last, after a much longer one if there is one.

    An agent often reports, and then adds a line when a background task ends.
    """
    replies = exchange.replies
    if not replies:
        return []
    longest = max(replies[-8:], key=lambda reply: reply.length)
    if longest.length >= max(_LEAST_REPORT_BYTES, 2 * replies[-1].length):
        return [longest, replies[-1]]
    return replies[-1:]


def _request(thread: Thread, exchange: Exchange, freshness: float, *, is_first: bool) -> Ranked | None:
    if not exchange.request:
        return None
    pointer, text = exchange.request
    wanted = _claims_of_a_request(exchange, text, freshness, is_first=is_first)
    request = item(HISTORY, "earlier", request_label(exchange, thread), text, pointer, wanted, speaker="user")
    request.place = thread.place(pointer.id) or 0
    request.code = "folded" if freshness > _FRESH else "dropped"
    return request


def _claims_of_a_request(exchange: Exchange, text: str, freshness: float, *, is_first: bool) -> tuple[Claim, ...]:
    """Any of the user's own words may hold a rule, so they keep their claim. Only what cannot hold one fades."""
    if exchange.is_routine or is_only_output(text):
        changed_something = exchange.commits or any(call.edits for call in exchange.calls)
        return claims((140, (12 if changed_something else 0.9) * freshness), (700, 0.9 * freshness))
    if _was_only_a_question(exchange, text) and not is_first:
        return claims((240, 0.1 + 24 * freshness))  # It goes when its answer does.
    lasting = 44 if is_first else 14 + 14 * freshness
    is_a_document = text.count("\n") > _MOST_TYPED_LINES and not is_first
    whole = 5 * freshness if is_a_document else 1.5 + 5 * freshness
    return claims((240, lasting), (700, 8 + 9 * freshness), (2000, whole), (WHOLE, freshness))


def _was_only_a_question(exchange: Exchange, text: str) -> bool:
    """Say whether a request was one short question, which got an explanation and changed nothing."""
    is_explained = exchange.is_finished and exchange.replies[-1].length >= _LEAST_REPORT_BYTES
    return bool(is_explained and _ONE_QUESTION.fullmatch(text) and not any(call.edits for call in exchange.calls))


def _outcomes(thread: Thread, exchange: Exchange, following: Exchange | None, freshness: float) -> list[Ranked]:
    role = "result" if any(call.edits for call in exchange.calls) else "finding"
    label = "Agent" if exchange.is_finished else "Agent, while working"
    if exchange.stop and following and following.request and size(following.request.text) <= _SHORT_CORRECTION_BYTES:
        return list(_what_was_stopped(thread, exchange, freshness))
    found = []
    for reply in reports_of(exchange):
        if not exchange.is_finished and reply.length < _LEAST_REPORT_BYTES:
            continue
        text = thread.text(reply)
        is_answered = reply == exchange.replies[-1] and _is_answered(text, following)
        cut: Cut = "end" if is_answered else "start"
        if is_answered and following and following.request and freshness < _FRESH:
            text = _chosen_option(text, following.request.text) or text
        wanted = _claims_of_an_outcome(exchange, freshness, is_answered=is_answered)
        found.append(
            item(
                HISTORY,
                role,
                label,
                text,
                reply,
                wanted,
                speaker="agent",
                cut=cut,
                code="folded" if freshness > _FRESH else "dropped",
                place=thread.place(reply.id),
            )
        )
    return found


def _chosen_option(reply: str, answer: str) -> str:
    """Return the line of a reply that an answer such as "2" or "b." picks, if there is one."""
    if len(answer) > _BARE_ANSWER_CHARACTERS or not _PICKS_AN_OPTION.match(answer):
        return ""
    options = re.findall(rf"(?im)^[ #*(-]*(?:\w+ )?{answer[0]}\**[.):].+", reply)
    return f"{CUT_MARK} {options[-1].strip()}" if options else ""


def _what_was_stopped(thread: Thread, exchange: Exchange, freshness: float) -> Iterator[Ranked]:
    """Yield the agent's last words or step before it was stopped, without which "no, keep that" says nothing."""
    wanted = claims((200, 12 * freshness))
    if exchange.replies:
        last, text = exchange.replies[-1], thread.text(exchange.replies[-1])
    elif exchange.calls:
        last = exchange.calls[-1].pointer
        text = f"{thread.mask(exchange.calls[-1].turn.tool)}: {one_line(thread.text(last), 180)}"
    else:
        return
    label = "Agent, before it was stopped"
    yield item(HISTORY, "result", label, text, last, wanted, speaker="agent", cut="end", place=thread.place(last.id))


def _is_answered(reply: str, following: Exchange | None) -> bool:
    """Say whether the user's next words are an answer to the way that a reply ends."""
    if not (following and following.request):
        return False
    answer = following.request.text
    asks = "?" in reply[-300:] or "？" in reply[-300:]
    if len(answer) <= _BARE_ANSWER_CHARACTERS and not following.is_routine:
        return True
    return bool(asks or _PICKS_AN_OPTION.match(answer)) and size(answer) <= SHORT_REQUEST_BYTES


def _claims_of_an_outcome(exchange: Exchange, freshness: float, *, is_answered: bool) -> tuple[Claim, ...]:
    if is_answered:
        return claims((260, 24 * freshness), (800, 6 * freshness), (2000, 1.6 * freshness))
    if exchange.is_routine and not any(call.edits for call in exchange.calls):
        freshness *= 0.6 if exchange.commits else 0.04
    return claims((240, 0.1 + 24 * freshness), (650, 5 * freshness), (1800, 1.6 * freshness))


def _asides(thread: Thread) -> Iterator[Ranked]:
    for pointer, text in thread.asides:
        if size(text) > _SHORT_ANSWER_BYTES:
            label, place = "User, on handing off", thread.place(pointer.id)
            yield item(HISTORY, "earlier", label, text, pointer, claims((240, 20)), speaker="user", place=place)


def _opening_summary(thread: Thread) -> Iterator[Ranked]:
    """Yield the client's summary if the transcript starts with one. It is all that is left of the earlier turns."""
    for place, turn in enumerate(thread.turns):
        if turn.kind in ("prompt", "reply"):
            return
        if turn.kind == "summary" and not turn.flags & Flag.CUT:
            label, wanted = "The client's summary of what came before", claims((1200, 28), (4000, 7), (WHOLE, 1))
            yield item(HISTORY, "earlier", label, thread.text(turn), turn, wanted, place=place)
