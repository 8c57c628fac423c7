"""Groups a lineage's turns into exchanges: something that the user said, and what the agent did and said about it."""

import bisect
import posixpath
import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pantheon_desktop.analysis.language import shell
from pantheon_desktop.analysis.language.cues import zen_command
from pantheon_desktop.core.records import Detail, DetailType, Turn
from pantheon_desktop.core.text import size
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.turns import Pointer, TurnStore

LEAST_REPORT_BYTES = 600
_STOPS = (DetailType.LIMIT, DetailType.ERROR, DetailType.INTERRUPTION, DetailType.REFUSAL)
_LONGEST_REQUEST_TO_HAND_OFF = 80
_LONGEST_NOD = 3
_OUTPUT_HEADER = re.compile(r"(?:[^\n]*\n){1,8}?Output:(?:\n|\Z)")

How = Literal["prompt", "mid_turn", "refusal", "handoff"]
"""How the user said something: as a prompt, while the agent worked, in refusing a call, or in handing off."""


class UserMessage(NamedTuple):
    """A turn and its masked text."""

    pointer: Pointer
    text: str


class Noted(NamedTuple):
    """A turn and its masked details."""

    pointer: Pointer
    details: tuple[Detail, ...]

    def of_type(self, detail_type: DetailType) -> list[Detail]:
        return [detail for detail in self.details if detail.type == detail_type]


@dataclass
class ToolCall:
    """A tool call, or a shell command that the user ran, with where its result is."""

    pointer: Pointer
    turn: Turn
    """Only a shell command keeps its text: a long session's edits would otherwise all be in memory."""
    result: Pointer | None = None
    refused: bool = False
    is_running: bool = False
    """Its result only says that it goes on in the background."""
    by_user: bool = False

    @property
    def failed(self) -> bool:
        return self.refused or bool(self.result and self.result.flags & Flag.FAILED)

    @property
    def edits(self) -> bool:
        return self.turn.action == "edit" and not self.failed and not self.turn.cut

    @property
    def ran(self) -> bool:
        """Whether it is a shell command that was run, and has a result."""
        return self.turn.action == "shell" and self.result is not None and not self.refused


@dataclass(eq=False)
class Exchange:
    """One thing that the user said, and all that followed up to the next."""

    request: UserMessage | None
    """None where work began without one, as it does from an approved plan or a pasted handoff."""
    how: How = "prompt"
    turns: list[Pointer] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    noted: list[Noted] = field(default_factory=list)
    stop: tuple[Pointer, Detail] | None = None
    """The limit, error, interruption or refusal after which the agent did nothing more."""
    is_finished: bool = False
    """The agent had the last word."""
    is_routine: bool = False
    """The request adds nothing: it is a nod such as "ok" or "/commit", or it is said again later."""

    @property
    def replies(self) -> list[Pointer]:
        return [turn for turn in self.turns if turn.kind == "reply"]

    @property
    def reports(self) -> list[Pointer]:
        """The replies that say how it came out: the last, after a much longer one if there is one.

        An agent often reports, and then adds a line when a background task ends.
        """
        replies = self.replies
        longest = max(replies[-8:], key=lambda reply: reply.length, default=None)
        if longest and longest.length >= max(LEAST_REPORT_BYTES, 2 * replies[-1].length):
            return [longest, replies[-1]]
        return replies[-1:]

    @property
    def edits(self) -> bool:
        """Whether it changed a file."""
        return any(call.edits for call in self.calls)

    @property
    def commits(self) -> bool:
        """Whether it made a commit, which usually ends a task."""
        ran = (
            call.turn.subject for call in self.calls if call.ran and not call.failed and "commit" in call.turn.subject
        )
        return any(step.startswith("commit") for command in ran for step in shell.git_steps(command))

    @property
    def has_activity(self) -> bool:
        return bool(self.calls or self.replies)


class Conversation:
    """A lineage as exchanges. It reads a turn's text only when asked, since most of a long session is never shown."""

    def __init__(
        self,
        store: TurnStore,
        turns: list[Pointer],
        folders: list[str],
        mask: Callable[[str], str],
        next_steps: Mapping[str, str],
    ) -> None:
        """Paths are shown from the first of `folders` that holds them.

        `next_steps` has what the user said should come next when they handed off, by the turn that has the paste.
        """
        self._folders = [mask(folder).replace("\\", "/").rstrip("/") + "/" for folder in folders if folder]
        self._paths: dict[str, str] = {}
        self._store = store
        self.mask = mask  # The user may have added patterns since these turns were archived.
        self.turns = turns
        self._places = {turn.id: place for place, turn in enumerate(turns)}
        grouped = [exchange for exchange in self._grouped(next_steps) if not _is_empty(exchange)]
        asides = [exchange for exchange in grouped if self._is_about_pantheon(exchange)]
        if len(asides) == len(grouped):
            asides = []
        self.exchanges = [exchange for exchange in grouped if exchange not in asides]
        self.asides = [exchange.request for exchange in asides if exchange.request]
        """Requests to hand off. They are not the work, but may say something about it."""
        self._mark_routine()
        self._requests = [said.request.pointer for said in self.exchanges if said.request and not said.is_routine]
        self._request_places = [self._places[request.id] for request in self._requests]

    def text(self, pointer: Pointer) -> str:
        return self.mask(self._store.whole(pointer).text).strip()

    def output(self, call: ToolCall) -> str:
        """Return what a call printed, without the header that some clients put before an `Output:` line."""
        text = self.text(call.result) if call.result else ""
        header = _OUTPUT_HEADER.match(text)
        return text[header.end() :].strip() if header else text

    def relative(self, path: str) -> str:
        """Spell a path from the project's folder, and mask it."""
        if path not in self._paths:
            masked = self.mask(path).replace("\\", "/")
            inside = next((folder for folder in self._folders if masked.lower().startswith(folder.lower())), "")
            self._paths[path] = posixpath.normpath(masked[len(inside) :] or ".")
        return self._paths[path]

    def place(self, turn_id: str) -> int | None:
        """Return a turn's position in the lineage, if it is part of it."""
        return self._places.get(turn_id)

    def requests_since(self, turn: Pointer) -> int:
        """Count the times that the user has said something of substance since a turn."""
        if turn.id in self._places:
            return len(self._requests) - bisect.bisect(self._request_places, self._places[turn.id])
        return sum(request.seq > turn.seq for request in self._requests)  # A subagent's turn has only its time.

    def calls(self, turns: list[Pointer]) -> list[ToolCall]:
        """Pair the tool calls among these turns with their results. Pantheon's own are left out."""
        calls: dict[str, ToolCall] = {}
        for pointer in turns:
            if pointer.kind == "tool_call" and not pointer.flags & Flag.ECHO:
                turn = self._store.stored(pointer)
                if turn.action != "shell":
                    turn.text = ""
                calls[turn.call or turn.id] = ToolCall(pointer, turn)
            elif pointer.kind == "tool_result" and (call := calls.get(pointer.call or "")):
                call.result = pointer
                call.refused = bool(self._detail(pointer, DetailType.REFUSAL))
                call.is_running = bool(self._detail(pointer, DetailType.RUNNING))
            elif pointer.kind == "other" and (command := self._detail(pointer, DetailType.USER_COMMAND)):
                if command.text:
                    shell = Turn(kind="tool_call", action="shell", subject=command.text, text=command.text)
                    calls[pointer.id] = ToolCall(pointer, shell, pointer, by_user=True)
                elif calls and (last := next(reversed(calls.values()))).by_user:  # Its output is a turn of its own.
                    last.result = pointer
        return list(calls.values())

    def _detail(self, pointer: Pointer, detail_type: DetailType) -> Detail | None:
        return self._store.stored(pointer).detail(detail_type) if pointer.flags & Flag.DETAILED else None

    def _grouped(self, next_steps: Mapping[str, str]) -> list[Exchange]:
        exchanges = [Exchange(None)]
        for pointer in self.turns:
            if pointer.kind == "prompt":
                how: How = "mid_turn" if self._detail(pointer, DetailType.MID_TURN) else "prompt"
                exchanges.append(Exchange(UserMessage(pointer, self.text(pointer)), how))
            elif pointer.flags & Flag.PASTED:
                said = next_steps.get(pointer.id)
                exchanges.append(Exchange(UserMessage(pointer, self.mask(said)) if said else None, "handoff"))
            elif pointer.flags & Flag.PLAN:
                exchanges.append(Exchange(None, turns=[pointer]))
            else:
                exchanges[-1].turns.append(pointer)
                if (refusal := self._detail(pointer, DetailType.REFUSAL)) and refusal.text:
                    exchanges.append(Exchange(UserMessage(pointer, self.mask(refusal.text)), "refusal"))
        for exchange, following in zip(exchanges, [*exchanges[1:], None], strict=True):
            self._fill(exchange, is_cut_short=bool(following and following.how == "mid_turn"))
        return exchanges

    def _fill(self, exchange: Exchange, *, is_cut_short: bool) -> None:
        exchange.calls = self.calls(exchange.turns)
        last_act = None
        for pointer in exchange.turns:
            if pointer.kind == "tool_call" or (pointer.kind == "reply" and not pointer.flags & Flag.ECHO):
                last_act, exchange.stop = pointer, None
            if pointer.flags & Flag.DETAILED and not pointer.flags & Flag.ECHO:
                noted = Noted(pointer, tuple(map(self._masked, self._store.stored(pointer).details)))
                exchange.noted.append(noted)
                if stop := next((detail for detail in noted.details if detail.type in _STOPS), None):
                    exchange.stop = pointer, stop
        has_last_word = bool(last_act and last_act.kind == "reply" and not last_act.flags & Flag.CUT)
        # An agent that is given a handoff is told to say that it has read it, and to wait.
        has_only_read_it = bool(exchange.how == "handoff" and exchange.request and not exchange.calls)
        exchange.is_finished = has_last_word and not (exchange.stop or is_cut_short or has_only_read_it)

    def _masked(self, detail: Detail) -> Detail:
        return Detail(type=detail.type, key=detail.key, text=self.mask(detail.text), status=detail.status)

    def _is_about_pantheon(self, exchange: Exchange) -> bool:
        """Say whether all that came of a short request was a handoff or a health check."""
        if exchange.calls or not exchange.request:
            return False
        own_calls = [turn for turn in exchange.turns if turn.kind == "tool_call" and turn.flags & Flag.ECHO]
        is_short = size(exchange.request.text) <= _LONGEST_REQUEST_TO_HAND_OFF
        return is_short and any(_manages_the_session(self._store.stored(turn)) for turn in own_calls)

    def _mark_routine(self) -> None:
        """Tell routine requests by their shape and by repetition, which works in any language."""
        said = [(one, one.request.text.casefold().strip(" .!。")) for one in self.exchanges if one.request]
        times_said = Counter(words for _, words in said)
        said_later: set[str] = set()
        said_next = ""
        for exchange, words in reversed(said):
            is_one_word = words.isascii() and len(words.split()) == 1
            # A word that is said only once, such as "revert" or "sqlite", may decide something.
            is_a_nod = is_one_word and (len(words) <= _LONGEST_NOD or words.startswith("/") or times_said[words] > 1)
            is_said_again = words in said_later or (not exchange.is_finished and said_next.startswith(words))
            exchange.is_routine = is_a_nod or is_said_again
            said_later.add(words)
            said_next = words


def _is_empty(exchange: Exchange) -> bool:
    """Say whether an exchange has no more than a Context Zen command, or the agent's reading of a handoff."""
    if exchange.calls:
        return False
    if exchange.request:
        return bool(zen_command(exchange.request.text))
    return not exchange.noted and (exchange.how == "handoff" or not exchange.replies)


def _manages_the_session(call: Turn) -> bool:
    return any(word in f"{call.tool} {call.subject or call.text}" for word in ("handoff", "health"))
