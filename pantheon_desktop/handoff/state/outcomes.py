"""How an earlier exchange came out, in the agent's words."""

import re
from collections.abc import Iterator

from pantheon_desktop.core.text import CUT_MARK, one_line, size
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.claims import Claims
from pantheon_desktop.handoff.state.exchanges import LEAST_REPORT_BYTES, Conversation, Exchange
from pantheon_desktop.handoff.state.items import HISTORY, Ranked, item

SHORT_REQUEST_BYTES = 200
"""A request up to this size may only make sense after the message before it."""
BARE_ANSWER_CHARACTERS = 20
FRESH = 0.6
"""Above this freshness, what an exchange pasted or printed may still matter."""
PICKS_AN_OPTION = re.compile(r"[A-Ha-h1-9](?:[.),]|\Z)")
_SHORT_CORRECTION_BYTES = 60


def outcome_items(
    thread: Conversation, exchange: Exchange, following: Exchange | None, freshness: float
) -> Iterator[Ranked]:
    """Yield an exchange's reports. One that the user's next words answer is cut so as to keep its end."""
    answer = following.request.text if following and following.request else ""
    if exchange.stop and 0 < size(answer) <= _SHORT_CORRECTION_BYTES:
        yield from _what_was_stopped(thread, exchange, freshness)
        return
    role = "result" if exchange.edits else "finding"
    label = "Agent" if exchange.is_finished else "Agent, while working"
    for reply in exchange.reports:
        if not exchange.is_finished and reply.length < LEAST_REPORT_BYTES:
            continue
        text = thread.text(reply)
        is_answered = reply == exchange.replies[-1] and _is_answered(text, following)
        if is_answered and freshness < FRESH:
            text = _chosen_option(text, answer) or text
        wanted = claims.answered_outcome(freshness) if is_answered else _claims_of_a_report(exchange, freshness)
        outcome = item(HISTORY, role, label, text, reply, wanted, speaker="agent", place=thread.place(reply.id))
        outcome.cut = "end" if is_answered else "start"
        outcome.code = "folded" if freshness > FRESH else "dropped"
        yield outcome


def _claims_of_a_report(exchange: Exchange, freshness: float) -> Claims:
    if exchange.is_routine and not exchange.edits:
        freshness *= 0.6 if exchange.commits else 0.04
    return claims.outcome(freshness)


def _what_was_stopped(thread: Conversation, exchange: Exchange, freshness: float) -> Iterator[Ranked]:
    """Yield the agent's last words or step before it was stopped, without which "no, keep that" says nothing."""
    if exchange.replies:
        last = exchange.replies[-1]
        text = thread.text(last)
    elif exchange.calls:
        last = exchange.calls[-1].pointer
        text = f"{thread.mask(exchange.calls[-1].turn.tool)}: {one_line(thread.text(last), 180)}"
    else:
        return
    label, wanted = "Agent, before it was stopped", claims.stopped_step(freshness)
    yield item(HISTORY, "result", label, text, last, wanted, speaker="agent", cut="end", place=thread.place(last.id))


def _is_answered(reply: str, following: Exchange | None) -> bool:
    """Say whether the user's next words are an answer to the way that a reply ends."""
    if not (following and following.request):
        return False
    answer = following.request.text
    if len(answer) <= BARE_ANSWER_CHARACTERS and not following.is_routine:
        return True
    asks = "?" in reply[-300:] or "？" in reply[-300:]
    return bool(asks or PICKS_AN_OPTION.match(answer)) and size(answer) <= SHORT_REQUEST_BYTES


def _chosen_option(reply: str, answer: str) -> str:
    """Return the line of a reply that an answer such as "2" or "b." picks, if there is one."""
    if len(answer) > BARE_ANSWER_CHARACTERS or not PICKS_AN_OPTION.match(answer):
        return ""
    options = re.findall(rf"(?im)^[ #*(-]*(?:\w+ )?{answer[0]}\**[.):].+", reply)
    return f"{CUT_MARK} {options[-1].strip()}" if options else ""
