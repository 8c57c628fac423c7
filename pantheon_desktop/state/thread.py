"""Groups a lineage's turns into exchanges: a prompt, and what the agent did and said about it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from pantheon_desktop.clients import dialogs
from pantheon_desktop.index.database import Flag
from pantheon_desktop.index.turns import Pointer, TurnStore
from pantheon_desktop.language import cues, shell
from pantheon_desktop.language.prompts import Prompt, read_prompt
from pantheon_desktop.language.terms import terms
from pantheon_desktop.records import Turn

# A shorter message between two tool calls only says what the agent is about to do.
_REPORT_BYTES = 500
_REPORTS_KEPT = 8


class Message(NamedTuple):
    pointer: Pointer
    text: str


class Answer(NamedTuple):
    """Given through a client's own dialog."""

    question: Message
    answer: Message


@dataclass
class Call:
    pointer: Pointer
    turn: Turn
    """Without its text: a long session's edits would otherwise all be in memory."""
    result: Pointer | None = None
    refused: bool = False

    @property
    def failed(self) -> bool:
        return self.refused or bool(self.result and self.result.flags & Flag.FAILED)

    @property
    def edits(self) -> bool:
        return self.turn.action == "edit" and not self.failed and not self.turn.cut


@dataclass
class Exchange:
    asked: Message | None
    """None where work began with no prompt, as a subagent's does."""
    prompt: Prompt
    calls: list[Call] = field(default_factory=list)
    answers: list[Answer] = field(default_factory=list)
    plan: Message | None = None
    """One that the user approved."""
    replies: list[Message] = field(default_factory=list)
    """The last one, after any earlier ones that are long enough to report something."""
    finished: bool = False
    """The agent had the last word."""
    handed_off: bool = False
    """It was the last of its session, so nobody has had the chance to answer what it left open."""
    only_about_pantheon: bool = False

    @cached_property
    def files(self) -> frozenset[str]:
        """Those that it edited."""
        return frozenset(path for call in self.calls if call.edits for path in call.turn.files)

    @property
    def ends_in_a_pass(self) -> bool:
        """The last test, linter or build that it ran passed. A pipe hides that."""
        ran = [call for call in self.calls if call.result and call.turn.action == "shell"]
        last = next((call for call in reversed(ran) if shell.checks(call.turn.subject)), None)
        return bool(last and not last.failed and "|" not in last.turn.subject)

    @property
    def edited(self) -> bool:
        return bool(self.files)


@dataclass
class Thread:
    exchanges: list[Exchange]
    summary: Message | None
    """The client's own, if the transcript lacks the prompts that it sums up."""


class ThreadReader:
    def __init__(self, turns: TurnStore, mask: Callable[[str], str]) -> None:
        self._turns = turns
        self.mask = mask  # The user may have added patterns since these turns were archived.

    def text(self, pointer: Pointer) -> str:
        return self.mask(self._turns.whole(pointer).text).strip()

    def thread(self, history: list[Pointer]) -> Thread:
        groups: list[tuple[Message | None, list[Pointer]]] = [(None, [])]
        for pointer in history:
            if pointer.kind == "prompt":
                groups.append((Message(pointer, self.text(pointer)), []))
            elif pointer.flags & Flag.PASTED:  # What is said in reply to it is not about the prompt before.
                groups.append((None, []))
            else:
                groups[-1][1].append(pointer)
                if pointer.flags & Flag.FAILED and (reason := dialogs.refusal(self._turns.stored(pointer).text)):
                    groups.append((Message(pointer, self.mask(reason)), []))
        exchanges: list[Exchange] = []
        for asked, turns in groups:
            if exchanges and not asked:
                exchanges[-1].handed_off = True
            exchange = self._exchange(asked, turns, exchanges[-1] if exchanges else None)
            if not _is_aside(exchange, exchanges[-1] if exchanges else None):
                exchanges.append(exchange)
        if not exchanges:
            exchanges = [self._exchange(*group, None) for group in groups[1:] if group[0]][-1:]
        before_any_prompt = takewhile(lambda turn: turn.kind != "prompt", history)
        summaries = [turn for turn in before_any_prompt if turn.kind == "summary" and not turn.flags & Flag.CUT]
        return Thread(exchanges, Message(summaries[-1], self.text(summaries[-1])) if summaries else None)

    def calls(self, turns: list[Pointer]) -> list[Call]:
        calls: dict[str, Call] = {}
        for pointer in turns:
            if pointer.kind == "tool_call" and not pointer.flags & Flag.ECHO:
                turn = self._turns.stored(pointer)
                turn.text, turn.subject, turn.files = "", self.mask(turn.subject), tuple(map(self.mask, turn.files))
                calls[turn.call or turn.id] = Call(pointer, turn)
            elif pointer.kind == "tool_result" and (call := calls.get(pointer.call or "")):
                call.result = pointer
                call.refused = call.failed and dialogs.refusal(self._turns.stored(pointer).text) is not None
        return list(calls.values())

    def _exchange(self, asked: Message | None, turns: list[Pointer], before: Exchange | None) -> Exchange:
        was_asked = bool(before and before.replies and cues.asks_yes_or_no(before.replies[-1].text))
        exchange = Exchange(asked, read_prompt(asked.text if asked else "", was_asked=was_asked), self.calls(turns))
        acts = [turn for turn in turns if turn.kind in ("reply", "tool_call")]
        exchange.only_about_pantheon = not exchange.calls and any(
            turn.kind == "tool_call" and _manages_the_session(self._turns.stored(turn)) for turn in acts
        )
        replies = [turn for turn in acts if turn.kind == "reply"]
        reports = [turn for turn in replies[:-1] if turn.length > _REPORT_BYTES][-_REPORTS_KEPT:]
        exchange.replies = [Message(turn, self.text(turn)) for turn in (*reports, *replies[-1:])]
        exchange.finished = bool(acts) and acts[-1].kind == "reply"
        for call in exchange.calls:
            if call.result and call.turn.action == "ask":
                pairs = dialogs.answers(self.text(call.pointer), self.text(call.result))
                exchange.answers += [Answer(Message(call.result, q), Message(call.result, a)) for q, a in pairs]
            elif call.result and "plan" in call.turn.tool.lower() and dialogs.approves_plan(self.text(call.result)):
                exchange.plan = Message(call.pointer, self.text(call.pointer).removeprefix("plan: "))
        return exchange


def _manages_the_session(call: Turn) -> bool:
    return any(word in f"{call.tool} {call.subject or call.text}" for word in ("handoff", "health"))


def _is_aside(exchange: Exchange, before: Exchange | None) -> bool:
    """A greeting, a thank-you or a request to hand off does not move the work on."""
    prompt = exchange.prompt
    if exchange.asked and cues.zen_command(exchange.asked.text):
        return True
    if exchange.only_about_pantheon and len(prompt.terms) <= 5 and not prompt.constrains:
        return True
    was_asked = bool(before and before.replies and "?" in before.replies[-1].text[-400:])
    if exchange.asked and (not prompt.says_little or prompt.reverses or prompt.corrects or prompt.constrains):
        return False
    if exchange.asked and was_asked and (prompt.assents or len(exchange.asked.text) < 8):
        return False
    return not exchange.calls and len(terms(" ".join(reply.text[:1000] for reply in exchange.replies))) < 12
