"""Tells the work in hand from the past."""

from pantheon_desktop.core.records import DetailType
from pantheon_desktop.handoff.state.exchanges import Conversation, Exchange
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.turns import Pointer

_MOST_REQUESTS = 5
_MOST_EXCHANGES = 30
"""Messages in mid-turn count only towards this limit, since they add to a request."""
_ENOUGH_TO_GO_ON_FROM = 3000
"""Bytes of the agent's own messages."""


class Present:
    """The last exchanges of a thread: the last request, and those before it that the agent never got to finish."""

    def __init__(self, thread: Conversation) -> None:
        start = _start_of_the_work_in_hand(thread.exchanges)
        self.past, self.in_hand = thread.exchanges[:start], thread.exchanges[start:]
        self.last = thread.exchanges[-1]
        # A client writes a reply before the call that it introduces.
        self.is_finished = self.last.is_finished and not thread.text(self.last.replies[-1]).endswith((":", "："))
        self.notice = _last_notice(self.last)
        """What last set the agent going again after it had replied, such as the end of a background task."""

    @property
    def replies(self) -> list[Pointer]:
        """The agent's messages about the work in hand."""
        return [reply for exchange in self.in_hand for reply in exchange.replies]

    def has_turn(self, turn: Pointer) -> bool:
        """Say whether a turn is part of the work in hand."""
        return any(turn in exchange.turns for exchange in self.in_hand)

    def has_said_enough_since(self, turn: Pointer) -> bool:
        """Say whether the agent's messages after a turn are long enough to go on from without it."""
        return sum(reply.length for reply in self.replies if reply.seq > turn.seq) >= _ENOUGH_TO_GO_ON_FROM


def _start_of_the_work_in_hand(exchanges: list[Exchange]) -> int:
    start = len(exchanges) - 1
    while start > 0 and _carries_on(exchanges[start], exchanges[start - 1]):
        requests = sum(exchange.how != "mid_turn" for exchange in exchanges[start:])
        if requests >= _MOST_REQUESTS or len(exchanges) - start >= _MOST_EXCHANGES:
            break
        start -= 1
    return start


def _carries_on(exchange: Exchange, before: Exchange) -> bool:
    """Say whether an exchange is part of the same piece of work as the one before it."""
    if not exchange.request:
        return not any(turn.flags & Flag.PLAN for turn in exchange.turns) or not before.is_finished
    return not before.is_finished


def _last_notice(exchange: Exchange) -> Pointer | None:
    notices = {noted.pointer for noted in exchange.noted if noted.of_type(DetailType.NOTICE)}
    last = None
    since_the_reply: list[Pointer] | None = None
    for turn in exchange.turns:
        if turn.kind in ("reply", "tool_call"):
            last = max(since_the_reply or (), key=lambda notice: notice.length, default=last)
            since_the_reply = [] if turn.kind == "reply" else None
        elif turn in notices and since_the_reply is not None:
            since_the_reply.append(turn)
    return last
