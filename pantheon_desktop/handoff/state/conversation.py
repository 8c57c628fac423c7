"""Groups a lineage's turns into exchanges, and reads their text on demand."""

import bisect
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Mapping
from itertools import zip_longest

from pantheon_desktop.analysis.language.cues import zen_command
from pantheon_desktop.core.records import Detail, DetailType, Turn
from pantheon_desktop.core.text import size_in_bytes
from pantheon_desktop.handoff.state.exchanges import Channel, DetailedTurn, Exchange, Stop, ToolCall, UserMessage
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.turns import Pointer, TurnStore

_STOP_TYPES = (DetailType.LIMIT, DetailType.ERROR, DetailType.INTERRUPTION, DetailType.REFUSAL)
_MAX_HANDOFF_REQUEST_BYTES = 80
_MAX_ACKNOWLEDGEMENT_CHARACTERS = 3

# A few lines such as "Exit code: 0", and then a line "Output:".
_OUTPUT_HEADER = re.compile(r"(?:[^\n]*\n){1,8}?Output:(?:\n|\Z)")


class Conversation:
    """A lineage as a list of exchanges.

    The agent's text is read only when asked for, because most of a long session is never shown. Text is masked as it
    is read, because the user may have added patterns since the turns were archived.
    """

    def __init__(
        self,
        store: TurnStore,
        turns: list[Pointer],
        folders: list[str],
        mask: Callable[[str], str],
        next_steps: Mapping[str, str],
    ) -> None:
        """Group the turns.

        A path is shown relative to the first of `folders` that holds it. `next_steps` has the next step that the user
        gave when handing off, by the id of the turn in which that handoff was pasted.
        """
        self.turns = turns
        self.mask = mask
        self._store = store
        self._folders = [mask(folder).replace("\\", "/").rstrip("/") + "/" for folder in folders if folder]
        self._relative_paths: dict[str, str] = {}
        self._positions = {turn.id: position for position, turn in enumerate(turns)}

        exchanges = [exchange for exchange in self._group_turns(next_steps) if not _is_empty(exchange)]
        about_pantheon = [exchange for exchange in exchanges if self._is_about_pantheon(exchange)]
        if len(about_pantheon) == len(exchanges):  # There is no other work, so these exchanges are the work.
            about_pantheon = []
        self.exchanges = [exchange for exchange in exchanges if exchange not in about_pantheon]
        self.handoff_requests = [exchange.request for exchange in about_pantheon if exchange.request]
        """Requests for a handoff or a health check. They are not the work, but may say something about it."""

        _mark_routine_requests(self.exchanges)
        self._requests = [
            exchange.request.pointer for exchange in self.exchanges if exchange.request and not exchange.is_routine
        ]
        self._request_positions = [self._positions[request.id] for request in self._requests]

    def text(self, pointer: Pointer) -> str:
        """Return a turn's whole text, masked."""
        return self.mask(self._store.read_full(pointer).text).strip()

    def output(self, call: ToolCall) -> str:
        """Return what a call printed, without the header that some clients put before an `Output:` line."""
        if not call.result:
            return ""
        text = self.text(call.result)
        header = _OUTPUT_HEADER.match(text)
        return text[header.end() :].strip() if header else text

    def relative_path(self, path: str) -> str:
        """Return a path masked, and relative to the project's folder if it is inside that folder."""
        if path not in self._relative_paths:
            masked = self.mask(path).replace("\\", "/")
            prefix = next((folder for folder in self._folders if masked.lower().startswith(folder.lower())), "")
            self._relative_paths[path] = posixpath.normpath(masked[len(prefix) :] or ".")
        return self._relative_paths[path]

    def position(self, turn_id: str) -> int | None:
        """Return a turn's position in the lineage, or None if the turn is not part of the lineage."""
        return self._positions.get(turn_id)

    def requests_since(self, turn: Pointer) -> int:
        """Count the user's requests after a turn, leaving out routine requests."""
        if turn.id in self._positions:
            return len(self._requests) - bisect.bisect(self._request_positions, self._positions[turn.id])
        # A subagent's turn has no position, and can be ordered only by its time.
        return sum(request.seq > turn.seq for request in self._requests)

    def detailed_turns(self) -> list[DetailedTurn]:
        """Return the turns of all exchanges that have details, in order."""
        return [turn for exchange in self.exchanges for turn in exchange.detailed_turns]

    def pair_calls(self, turns: list[Pointer]) -> list[ToolCall]:
        """Pair the tool calls among these turns with their results. Calls to Pantheon are left out."""
        calls: dict[str, ToolCall] = {}
        for pointer in turns:
            if pointer.kind == "tool_call" and not pointer.flags & Flag.ECHO:
                turn = self._store.read_stored(pointer)
                if turn.action != "shell":
                    turn.text = ""
                calls[turn.call or turn.id] = ToolCall(pointer, turn)
            elif pointer.kind == "tool_result" and (call := calls.get(pointer.call or "")):
                call.result = pointer
                call.refused = bool(self._detail(pointer, DetailType.REFUSAL))
                call.is_running = bool(self._detail(pointer, DetailType.RUNNING))
            elif pointer.kind == "other" and (command := self._detail(pointer, DetailType.USER_COMMAND)):
                _add_user_command(calls, pointer, command.text)
        return list(calls.values())

    def _detail(self, pointer: Pointer, detail_type: DetailType) -> Detail | None:
        if not pointer.flags & Flag.DETAILED:
            return None
        return self._store.read_stored(pointer).detail(detail_type)

    def _group_turns(self, next_steps: Mapping[str, str]) -> list[Exchange]:
        """Start an exchange at each prompt, pasted handoff, plan to carry out, and refusal that gives a reason."""
        exchanges = [Exchange(None)]
        for pointer in self.turns:
            if pointer.kind == "prompt":
                channel: Channel = "mid_turn" if self._detail(pointer, DetailType.MID_TURN) else "prompt"
                exchanges.append(Exchange(UserMessage(pointer, self.text(pointer)), channel))
            elif pointer.flags & Flag.PASTED:
                next_step = next_steps.get(pointer.id)
                request = UserMessage(pointer, self.mask(next_step)) if next_step else None
                exchanges.append(Exchange(request, "handoff"))
            elif pointer.flags & Flag.PLAN:
                exchanges.append(Exchange(None, turns=[pointer]))
            else:
                exchanges[-1].turns.append(pointer)
                refusal = self._detail(pointer, DetailType.REFUSAL)
                if refusal and refusal.text:
                    exchanges.append(Exchange(UserMessage(pointer, self.mask(refusal.text)), "refusal"))

        for exchange, following in zip_longest(exchanges, exchanges[1:]):
            is_cut_short = following is not None and following.channel == "mid_turn"
            self._fill_in(exchange, is_cut_short=is_cut_short)
        return exchanges

    def _fill_in(self, exchange: Exchange, *, is_cut_short: bool) -> None:
        """Work out an exchange's calls, its details and how it ended, from its turns."""
        exchange.calls = self.pair_calls(exchange.turns)

        last_action = None
        for pointer in exchange.turns:
            is_echo = pointer.flags & Flag.ECHO
            if pointer.kind == "tool_call" or (pointer.kind == "reply" and not is_echo):
                last_action = pointer
                exchange.stop = None
            if pointer.flags & Flag.DETAILED and not is_echo:
                details = self._masked_details(pointer)
                exchange.detailed_turns.append(DetailedTurn(pointer, details))
                if stop := next((detail for detail in details if detail.type in _STOP_TYPES), None):
                    exchange.stop = Stop(pointer, stop)

        ends_with_reply = bool(last_action and last_action.kind == "reply" and not last_action.flags & Flag.CUT)
        # An agent that is given a handoff is told to say that it has read it, and to wait.
        has_only_read_handoff = bool(exchange.channel == "handoff" and exchange.request and not exchange.calls)
        exchange.is_finished = ends_with_reply and not (exchange.stop or is_cut_short or has_only_read_handoff)

    def _masked_details(self, pointer: Pointer) -> tuple[Detail, ...]:
        return tuple(
            Detail(type=detail.type, key=detail.key, text=self.mask(detail.text), status=detail.status)
            for detail in self._store.read_stored(pointer).details
        )

    def _is_about_pantheon(self, exchange: Exchange) -> bool:
        """Return whether all that came of a short request was a handoff or a health check."""
        if exchange.calls or not exchange.request:
            return False
        if size_in_bytes(exchange.request.text) > _MAX_HANDOFF_REQUEST_BYTES:
            return False
        pantheon_calls = [turn for turn in exchange.turns if turn.kind == "tool_call" and turn.flags & Flag.ECHO]
        return any(_is_handoff_or_health_check(self._store.read_stored(turn)) for turn in pantheon_calls)


def _add_user_command(calls: dict[str, ToolCall], pointer: Pointer, command: str) -> None:
    """Add a shell command that the user ran. A turn with no command is the output of the command before it."""
    if command:
        turn = Turn(kind="tool_call", action="shell", subject=command, text=command)
        calls[pointer.id] = ToolCall(pointer, turn, result=pointer, by_user=True)
        return

    last_call = next(reversed(calls.values()), None)
    if last_call and last_call.by_user:
        last_call.result = pointer


def _mark_routine_requests(exchanges: list[Exchange]) -> None:
    """Set `is_routine` on each exchange. This goes by shape and by repetition, and so works in any language."""
    requests = [
        (exchange, exchange.request.text.casefold().strip(" .!。")) for exchange in exchanges if exchange.request
    ]
    counts = Counter(text for _, text in requests)

    later_texts: set[str] = set()
    next_text = ""
    for exchange, text in reversed(requests):
        is_retyped = not exchange.is_finished and next_text.startswith(text)
        exchange.is_routine = _is_acknowledgement(text, counts[text]) or text in later_texts or is_retyped
        later_texts.add(text)
        next_text = text


def _is_acknowledgement(text: str, times_sent: int) -> bool:
    """Return whether a message is one word that decides nothing, such as "ok" or "/commit".

    A longer word that is sent only once, such as "revert" or "sqlite", may decide something.
    """
    is_one_word = text.isascii() and len(text.split()) == 1
    if not is_one_word:
        return False
    return len(text) <= _MAX_ACKNOWLEDGEMENT_CHARACTERS or text.startswith("/") or times_sent > 1


def _is_empty(exchange: Exchange) -> bool:
    """Return whether an exchange has no more than a Context Zen command, or the agent's reading of a handoff."""
    if exchange.calls:
        return False
    if exchange.request:
        return bool(zen_command(exchange.request.text))
    if exchange.detailed_turns:
        return False
    return exchange.channel == "handoff" or not exchange.replies


def _is_handoff_or_health_check(call: Turn) -> bool:
    description = f"{call.tool} {call.subject or call.text}"
    return "handoff" in description or "health" in description
