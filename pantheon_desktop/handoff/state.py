"""Extracts a session's working state from its turns, with no model."""

import posixpath
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from pantheon_desktop.handoff import prose
from pantheon_desktop.ids import citation
from pantheon_desktop.index.database import Flag
from pantheon_desktop.index.turns import Pointer, TurnStore
from pantheon_desktop.records import Item, Turn
from pantheon_desktop.text import ELLIPSIS, clip, one_line

OBJECTIVE = "Objective"
STATE = "Current State"
CONSTRAINTS = "Constraints / Preferences"
ARTIFACTS = "Active Artifacts"
NEXT_STEP = "Immediate Next Step"
HISTORY = "Important Historical Context"

_QUOTE_BYTES = 4000
_LINE_BYTES = 400
_MOST_ITEMS = 150
# A prompt this long is mostly pasted. The person's own words are at its ends.
_LONG_PROMPT = 1500
_OWN_WORDS = 600
_ERROR_LINE = re.compile(r"(?i)error|fail|fatal|panic|exception|denied|not found|no such|cannot|unknown|invalid")
# These exit with 1 to say "no", which is an answer and not a failure.
_QUESTION_COMMAND = re.compile(
    r"(?:^|[|;&]\s*)(?:git )?(?:e?grep|rg|diff|test|which|ls|find|cat|head|sed -n)\b[^|;&]*$"
)


@dataclass
class _Exchange:
    """A prompt, and the last thing that the agent said before the next one."""

    prompt: Pointer
    text: str
    before: Pointer | None
    reply: Pointer | None = None


@dataclass
class _Call:
    pointer: Pointer
    turn: Turn
    result: Pointer | None = None

    @property
    def failed(self) -> bool:
        return bool(self.result and self.result.flags & Flag.FAILED)


@dataclass
class _Trail:
    exchanges: list[_Exchange] = field(default_factory=list)
    calls: dict[str, _Call] = field(default_factory=dict)
    last: Pointer | None = None
    """The last thing said or done."""
    reply: Pointer | None = None
    summary: Pointer | None = None


class Extractor:
    def __init__(
        self, turns: TurnStore, session_id: str, subagents: list[str], cwd: str, mask: Callable[[str], str]
    ) -> None:
        self._mask = mask  # The user may have added patterns since these turns were archived.
        self._turns = turns
        self._cwd = cwd
        self._history = turns.history(session_id)
        self._trail = self._follow(self._history)
        self._delegated = [self._follow(turns.history(subagent)) for subagent in subagents]

    def items(self, recorded_branch: str, live_branch: str) -> list[Item]:
        """In the order in which they are shown."""
        return [
            *self._objective(),
            *self._branch(self._mask(recorded_branch), self._mask(live_branch)),
            *self._last_exchange(),
            *self._failure(),
            *self._rules(),
            *self._files(),
            *self._next_step(),
            *self._earlier(),
        ]

    def _follow(self, history: list[Pointer]) -> _Trail:
        trail = _Trail()
        for pointer in history:
            if pointer.flags & Flag.ECHO:
                continue
            if pointer.kind == "prompt":
                trail.exchanges.append(_Exchange(pointer, self._text(pointer), trail.reply))
            elif pointer.kind == "reply":
                trail.reply = pointer
                if trail.exchanges:
                    trail.exchanges[-1].reply = pointer
            elif pointer.kind == "tool_call":
                turn = self._turns.stored(pointer)
                turn.text = ""  # A long session's edits would otherwise all be in memory.
                turn.subject, turn.files = self._mask(turn.subject), tuple(map(self._mask, turn.files))
                trail.calls[turn.call or turn.id] = _Call(pointer, turn)
            elif pointer.kind == "tool_result":
                if call := trail.calls.get(self._turns.stored(pointer).call):
                    call.result = pointer
            elif pointer.kind == "summary" and not pointer.flags & Flag.CUT:
                trail.summary = pointer
            if pointer.kind in ("prompt", "reply", "tool_call", "tool_result"):
                trail.last = pointer
        return trail

    def _objective(self) -> Iterator[Item]:
        if opening := self._opening():
            yield _item(OBJECTIVE, "objective", "First request", opening.text, opening.prompt)

    def _opening(self) -> _Exchange | None:
        """The first prompt that is more than a greeting."""
        exchanges = self._trail.exchanges
        return next((e for e in exchanges[:3] if len(e.text.encode()) > 12), exchanges[0] if exchanges else None)

    def _branch(self, recorded: str, live: str) -> Iterator[Item]:
        if self._history and recorded not in ("", "HEAD"):
            yield _item(STATE, "branch", "Branch", recorded, self._trail.last or self._history[-1])
        if live and live != recorded:
            yield Item(section=STATE, role="branch", label="Branch checked out now", text=live)

    def _last_exchange(self) -> Iterator[Item]:
        trail = self._trail
        if not trail.exchanges:
            if trail.reply:
                yield _item(STATE, "outcome", "The agent's last message", self._text(trail.reply), trail.reply)
            return
        last = trail.exchanges[-1]
        if last.before and (prose.is_brief(last.text) or not last.reply):
            role = "question" if prose.is_brief(last.text) else "earlier_outcome"
            yield _item(STATE, role, "The agent had said", self._text(last.before), last.before)
        if last is not self._opening():
            yield _item(STATE, "request", "Last request", last.text, last.prompt)
        if last.reply:
            label = "Outcome" if last.reply == trail.last else "The agent's last message, before it stopped in mid-task"
            yield _item(STATE, "outcome", label, self._text(last.reply), last.reply)

    def _failure(self) -> Iterator[Item]:
        """The last failing command, unless it has passed since."""
        commands = [call for call in self._trail.calls.values() if call.turn.action == "shell" and call.result]
        passed: set[str] = set()
        for later, call in enumerate(reversed(commands)):
            if not call.failed:
                passed |= _steps(call.turn.subject)
            elif call.result and not _steps(call.turn.subject) <= passed:
                output = self._text(call.result)
                if _QUESTION_COMMAND.search(call.turn.subject) or "doesn't want to proceed" in output[:200]:
                    continue
                since = f"; {later} more ran after it, so it may be fixed" if later else ""
                label = f"Last failing command (not seen to pass{since})"
                yield _item(STATE, "failure", label, one_line(call.turn.subject, _LINE_BYTES), call.pointer)
                yield _item(STATE, "error", "Its output", _gist_of_error(output), call.result)
                return

    def _rules(self) -> list[Item]:
        rules: dict[str, Item] = {}
        for exchange in self._trail.exchanges:
            text = exchange.text
            if len(text) > _LONG_PROMPT and exchange is not self._opening():
                text = text[:_OWN_WORDS].rpartition("\n")[0] + "\n" + text[-_OWN_WORDS:].partition("\n")[2]
            for sentence in filter(prose.states_a_rule, prose.sentences(text)):
                rules.pop(sentence.lower(), None)  # Said again, it takes its latest place.
                rules[sentence.lower()] = _item(CONSTRAINTS, "rule", "", clip(sentence, _LINE_BYTES), exchange.prompt)
        return list(rules.values())[-_MOST_ITEMS:]

    def _files(self) -> list[Item]:
        """Most recently edited last."""
        calls = [call for trail in (*self._delegated, self._trail) for call in trail.calls.values()]
        edited: dict[str, Pointer] = {}
        for call in sorted(calls, key=lambda call: call.turn.seq):
            if call.turn.action == "edit" and not call.failed and not call.turn.cut:
                for path in (_relative(path, self._cwd) for path in call.turn.files):
                    edited.pop(path, None)
                    edited[path] = call.pointer
        return [_item(ARTIFACTS, "file", "", path, pointer) for path, pointer in edited.items()][-_MOST_ITEMS:]

    def _next_step(self) -> Iterator[Item]:
        trail = self._trail
        if not trail.last:
            return
        if trail.last.kind == "reply":
            closing = list(prose.sentences(self._text(trail.last)))[-3:]
            if steps := [s for s in closing if prose.names_a_next_step(s) and not s.endswith(":")]:
                yield _item(NEXT_STEP, "next", "The agent ended with", clip(" ".join(steps), _LINE_BYTES), trail.last)
            return
        if trail.exchanges:
            last = trail.exchanges[-1]
            label = "Not yet answered" if trail.last == last.prompt else "Unfinished"
            yield _item(NEXT_STEP, "next", label, one_line(last.text, 200), last.prompt)
        if trail.last.kind != "prompt" and trail.calls:
            call = next(reversed(trail.calls.values()))
            label = "Its last step" if call.result else "Its last step, with no result recorded"
            step = f"{call.turn.tool} {call.turn.subject or self._text(call.pointer)}"
            yield _item(NEXT_STEP, "next", label, one_line(step, 200), call.pointer)

    def _earlier(self) -> Iterator[Item]:
        trail = self._trail
        if trail.summary and not trail.exchanges:
            yield _item(HISTORY, "summary", "The client's own summary", self._text(trail.summary), trail.summary)
        for exchange in trail.exchanges[-_MOST_ITEMS:-1]:
            if exchange is not self._opening():
                if exchange.before and prose.is_brief(exchange.text):
                    asked = " ".join(self._text(exchange.before).split())
                    if "?" in asked[-200:]:
                        ending = asked if len(asked) < 300 else ELLIPSIS + asked[-300:].partition(" ")[2]
                        yield _item(HISTORY, "earlier_question", "Agent", ending, exchange.before)
                yield _item(HISTORY, "earlier_request", "User", one_line(exchange.text, _LINE_BYTES), exchange.prompt)
            if exchange.reply:
                answer = one_line(self._text(exchange.reply), _LINE_BYTES)
                yield _item(HISTORY, "earlier_reply", "Agent", answer, exchange.reply)

    def _text(self, pointer: Pointer) -> str:
        return self._mask(self._turns.whole(pointer).text).strip()


def _item(section: str, role: str, label: str, text: str, source: Pointer) -> Item:
    cited = citation(source.session, source.id)
    return Item(section=section, role=role, label=label, text=excerpt(text, _QUOTE_BYTES), citation=cited)


def excerpt(text: str, limit: int) -> str:
    """The start and the end of a long message, which is where its point and its conclusion are."""
    data = text.encode()
    if len(data) <= limit or limit < _LINE_BYTES:
        return clip(text, limit)
    tail = data[-(limit // 3) :].decode(errors="ignore")
    line_start = tail.find("\n")
    tail = tail[line_start + 1 :] if 0 <= line_start < len(tail) / 2 else tail.partition(" ")[2]
    return f"{clip(text, limit - len(tail.encode()) - 5)}\n{ELLIPSIS} {tail.strip()}"


def _steps(command: str) -> set[str]:
    """What a command line runs, apart from where its output goes. `a && b` has passed once each of them has."""
    steps = {re.split(r"\s\d?>|\|", step)[0].strip() for step in re.split(r"&&|;|\n", command)}
    return {step for step in steps if not step.startswith("cd ")} or steps


def _gist_of_error(output: str) -> str:
    lines = [line.strip() for line in output[-20_000:].splitlines() if line.strip()]
    telling = list(dict.fromkeys(line for line in lines if _ERROR_LINE.search(line)))
    chosen = telling if len(telling) <= 4 else telling[:2] + telling[-2:]
    return "\n".join(clip(line, 200) for line in chosen or lines[-3:]) or "(none)"


def _relative(path: str, cwd: str) -> str:
    path, folder = path.replace("\\", "/"), cwd.replace("\\", "/").rstrip("/") + "/"
    return posixpath.normpath(path[len(folder) :] if cwd and path.lower().startswith(folder.lower()) else path)
