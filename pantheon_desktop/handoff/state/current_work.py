"""Separates the work that is going on from the exchanges before it."""

from pantheon_desktop.core.records import DetailType
from pantheon_desktop.handoff.state.conversation import Conversation
from pantheon_desktop.handoff.state.exchanges import Exchange
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.turns import Pointer

_MAX_REQUESTS = 5  # A message in mid-turn adds to a request, and does not count towards this limit.
_MAX_EXCHANGES = 30
_MIN_SELF_CONTAINED_REPLY_BYTES = 3000


class CurrentWork:
    """The last exchange of a conversation, and the exchanges just before it that the agent never got to finish."""

    def __init__(self, conversation: Conversation) -> None:
        start = _start_of_current_work(conversation.exchanges)
        self.earlier_exchanges = conversation.exchanges[:start]
        self.exchanges = conversation.exchanges[start:]
        self.last_exchange = conversation.exchanges[-1]
        self.is_finished = _is_finished(conversation, self.last_exchange)
        self.notice = _last_notice(self.last_exchange)
        """What last set the agent going again after it had replied, such as the end of a background task."""

    @property
    def replies(self) -> list[Pointer]:
        """The agent's messages about the current work."""
        return [reply for exchange in self.exchanges for reply in exchange.replies]

    @property
    def reports(self) -> set[Pointer]:
        """The replies that give the outcome of an exchange."""
        return {report for exchange in self.exchanges for report in exchange.reports}

    def has_turn(self, turn: Pointer) -> bool:
        """Return whether a turn is part of the current work."""
        return any(turn in exchange.turns for exchange in self.exchanges)

    def has_said_enough_since(self, turn: Pointer) -> bool:
        """Return whether the agent's messages after a turn are long enough to continue from without that turn."""
        later_bytes = sum(reply.length for reply in self.replies if reply.seq > turn.seq)
        return later_bytes >= _MIN_SELF_CONTAINED_REPLY_BYTES


def _start_of_current_work(exchanges: list[Exchange]) -> int:
    """Return the index of the first exchange of the current work."""
    start = len(exchanges) - 1
    while start > 0 and _continues(exchanges[start], exchanges[start - 1]):
        requests = sum(exchange.channel != "mid_turn" for exchange in exchanges[start:])
        if requests >= _MAX_REQUESTS or len(exchanges) - start >= _MAX_EXCHANGES:
            break
        start -= 1
    return start


def _continues(exchange: Exchange, previous: Exchange) -> bool:
    """Return whether an exchange is part of the same piece of work as the previous exchange."""
    if not previous.is_finished:
        return True
    if exchange.request:
        return False
    return not any(turn.flags & Flag.PLAN for turn in exchange.turns)


def _is_finished(conversation: Conversation, last_exchange: Exchange) -> bool:
    """Return whether the agent has given its final reply.

    A reply that ends in a colon is not final: it introduces a call that the client has not written yet.
    """
    if not last_exchange.is_finished:
        return False
    return not conversation.text(last_exchange.replies[-1]).endswith((":", "："))


def _last_notice(exchange: Exchange) -> Pointer | None:
    """Return the last notice between a reply and the agent's next action. Of several in a row, return the longest."""
    notices = {turn.pointer for turn in exchange.detailed_turns if turn.of_type(DetailType.NOTICE)}
    last_notice = None
    is_idle = False
    unanswered: list[Pointer] = []
    for turn in exchange.turns:
        if turn.kind in ("reply", "tool_call"):
            if unanswered:
                last_notice = max(unanswered, key=lambda notice: notice.length)
                unanswered = []
            is_idle = turn.kind == "reply"
        elif is_idle and turn in notices:
            unanswered.append(turn)
    return last_notice
