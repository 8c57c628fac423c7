"""What the tool calls show: files, commands, failures and the agent's to-do list. Summaries are weakest on these."""

import math
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from pantheon_desktop.clients import dialogs
from pantheon_desktop.index.turns import Pointer
from pantheon_desktop.language import shell
from pantheon_desktop.state.items import ARTIFACTS, ESSENTIAL, NEXT, OPEN, STATE, Ranked, item, quote
from pantheon_desktop.state.thread import Call, Exchange, ThreadReader
from pantheon_desktop.text import one_line

_ERROR_LINE = re.compile(r"(?i)error|fail|fatal|panic|exception|denied|not found|no such|cannot|unknown|invalid")
# A pipe to `tail` hides the exit status, so the output has to say.
_FAILURE_IN_OUTPUT = re.compile(
    r"(?m)\b[1-9]\d* (?:failed|errors?)\b|^(?:--- )?FAIL(?:ED)?\b|\berror(?: TS\d+|\[E\d+\]):"
)
_COMMITTED = re.compile(r"(?m)^\[[^\]\n]+ [0-9a-f]{7,12}\] .+")
_DELETED_BY_PATCH = re.compile(r"(?m)^\*\*\* (?:Delete File: (.+)|Update File: (.+)\n\*\*\* Move to)")
_SCRATCH = re.compile(r"(?i)^(?:/private)?/(?:tmp|var/folders)/|/(?:Temp|\.claude|\.codex)/")
_ADDRESS = re.compile(r"https?://[^\s\"'<>)\]]+")
LAST_COMMIT = "Last commit"
_DOCUMENTS = (".md", ".rst", ".txt", ".adoc")


@dataclass
class _File:
    pointer: Pointer
    exchange: int
    edits: int = 1


class Trail:
    def __init__(
        self, reader: ThreadReader, exchanges: list[Exchange], delegated: list[Call], folders: list[str]
    ) -> None:
        """`delegated` are the subagents' calls. Paths are shown from the first of `folders` that holds them."""
        self._reader = reader
        self._exchanges = exchanges
        self._folders = [folder.replace("\\", "/").rstrip("/") + "/" for folder in folders if folder]
        self._calls = [(at, call) for at, exchange in enumerate(exchanges) for call in exchange.calls]
        self._files: dict[str, _File] = {}
        self.removed: dict[str, int] = {}
        """The exchange in which each file was deleted or renamed."""
        starts = [exchange.asked.pointer.seq if exchange.asked else 0 for exchange in exchanges]
        placed = [(max(0, sum(start <= call.pointer.seq for start in starts) - 1), call) for call in delegated]
        for at, call in sorted([*self._calls, *placed], key=lambda pair: (pair[0], pair[1].pointer.seq)):
            self._follow(at, call)

    def items(self) -> list[Ranked]:
        return [*self._commands(), *self._edited(), *self._sources(), *self._to_do(), *self._refused()]

    def last_step(self) -> Iterator[Ranked]:
        """Where an agent that was stopped in mid-task had got to."""
        if self._exchanges and self._exchanges[-1].calls and not self._exchanges[-1].finished:
            call = self._exchanges[-1].calls[-1]
            how = "refused by the user" if call.refused else "" if call.result else "with no result recorded"
            label = f"Its last step ({', '.join(filter(None, [one_line(call.turn.tool, 40), how]))})"
            text = self._relative(call.turn.subject) if call.turn.files else call.turn.subject
            yield item(NEXT, "command", label, one_line(text or self._reader.text(call.pointer), 240), call.pointer, 14)

    def _follow(self, at: int, call: Call) -> None:
        if call.edits:
            for path in map(self._relative, call.turn.files):
                known = self._files.pop(path, None)
                self._files[path] = _File(call.pointer, at, known.edits + 1 if known else 1)
                self.removed.pop(path, None)
            if "patch" in call.turn.tool or call.turn.subject != "".join(call.turn.files[:1]):
                for paths in _DELETED_BY_PATCH.findall(self._reader.text(call.pointer)):
                    self._remove(self._relative("".join(paths).strip()), "", at, call)
        elif call.turn.action == "shell" and call.result and not call.failed:
            for path, target in shell.removals(call.turn.subject):
                self._remove(self._relative(path), target and self._relative(target), at, call)

    def _remove(self, path: str, target: str, at: int, call: Call) -> None:
        # The command may have been run in a folder below the project's.
        for known in [known for known in self._files if f"/{path}/" in f"/{known}/"]:
            file = self._files.pop(known)
            moved = f"/{known}".replace(f"/{path}", f"/{target}", 1)[1:] if target else ""
            if moved:
                self._files[moved] = _File(call.pointer, file.exchange, file.edits)
                self.removed.pop(moved, None)
            if posixpath.basename(moved) != posixpath.basename(known):
                self.removed[known] = at

    def _edited(self) -> Iterator[Ranked]:
        """The most worked on and the latest come first, and each further file tells less."""

        def interest(path: str) -> float:
            file = self._files[path]
            kind = 0.3 if _SCRATCH.search(path) else 1.4 if path.endswith(_DOCUMENTS) else 1
            return kind * (1 + math.log(file.edits) / 2) * (0.4 + 0.85 ** (len(self._exchanges) - 1 - file.exchange))

        ranked = sorted(self._files, key=interest)[::-1]
        for rank, path in enumerate(ranked[:150]):
            weight = (10 / (1 + rank / 3) if rank < 10 else 10 / rank) * (0.4 if _SCRATCH.search(path) else 1)
            yield item(ARTIFACTS, "file", "", path, self._files[path].pointer, weight)

    def _sources(self) -> Iterator[Ranked]:
        """What was only read."""
        read: dict[str, Pointer] = {}
        for _, call in self._calls[-300:]:
            if call.turn.action == "read" and not call.failed:
                read |= dict.fromkeys(map(self._relative, call.turn.files), call.pointer)
            elif not call.turn.action and not call.failed and re.search(r"(?i)fetch|web|brows", call.turn.tool):
                read |= dict.fromkeys(_ADDRESS.findall(self._reader.text(call.pointer)[:2000])[:1], call.pointer)
        unchanged = [name for name in reversed(read) if name not in self._files and name not in self.removed]
        for rank, name in enumerate(unchanged[:20]):
            weight = (2.2 if self._files else 4) / (1 + rank / 4)
            yield item(ARTIFACTS, "source", "Read", one_line(name, 200), read[name], weight)

    def _commands(self) -> Iterator[Ranked]:
        ran = [
            (at, call) for at, call in self._calls if call.turn.action == "shell" and call.result and not call.refused
        ]
        failure = self._failure(ran)
        yield from [failure] if failure else []
        yield from self._checks([call for _, call in ran])
        for at, call in reversed(ran):
            if call.result and shell.commits(call.turn.subject) and not call.failed:
                for line in _COMMITTED.findall(self._reader.text(call.result))[-1:]:
                    weight = 7 * 0.9 ** (len(self._exchanges) - 1 - at)
                    yield item(STATE, "command", LAST_COMMIT, one_line(line, 120), call.result, weight)
                break

    def _checks(self, ran: list[Call]) -> Iterator[Ranked]:
        """The tests, linters and builds that the work is held to: the last one, and those run most often."""
        latest = {check: call for call in ran for check in shell.checks(call.turn.subject)}
        times = Counter(check for call in ran for check in shell.checks(call.turn.subject))
        passing = sorted(
            (check for check in latest if not self._has_failed(latest[check])), key=lambda c: latest[c].pointer.seq
        )
        usual = sorted((check for check in passing if times[check] > 1), key=lambda check: -times[check])[:3]
        by_call: dict[Pointer, list[str]] = defaultdict(list)
        for check in dict.fromkeys([*passing[-1:], *usual]):
            by_call[latest[check].pointer].append(check)
        for rank, checks in enumerate(by_call.values()):
            call = latest[checks[0]]
            label = "Passed before the latest edits" if self._edited_since(call) else "Passing"
            yield item(STATE, "command", label, one_line("; ".join(checks), 200), call.pointer, 7 / (1 + rank / 2))

    def _refused(self) -> Iterator[Ranked]:
        """An edit that the user turned down and nobody came back to. What it was meant to fix may still be there."""
        latest = {
            self._relative(path): call
            for _, call in self._calls
            if call.turn.action == "edit"
            for path in call.turn.files
        }
        for path, call in list(latest.items())[-50:]:
            if call.refused and path not in self._files and call is not self._calls[-1][1]:
                yield item(
                    OPEN, "command", "An edit that the user refused, never taken up again", path, call.pointer, 5
                )

    def _failure(self, ran: list[tuple[int, Call]]) -> Ranked | None:
        """The last failing command, unless it has passed since or the agent found another way."""
        passed: set[str] = set()
        for later, (at, call) in enumerate(reversed(ran[-200:])):
            command = call.turn.subject
            checks = shell.checks(command)
            if not self._has_failed(call):
                passed.update(shell.steps(command))
            elif call.result and not shell.only_looks(command):
                is_fixed = all(
                    any(shell.covers(other, step) for other in passed) for step in checks or shell.steps(command)
                )
                age = len(self._exchanges) - 1 - at
                programs = {tuple(step.split()[:2]) for step in passed}
                found_a_way = (
                    age > 1 or later > 3 or all(tuple(s.split()[:2]) in programs for s in shell.steps(command))
                )
                if is_fixed or (found_a_way and not checks):
                    continue
                doubt = self._edited_since(call) or (not checks and later > 0)
                label = "Failed, and not run again since" if doubt else "Failing"
                output = quote("Output", _gist_of_error(self._reader.text(call.result)), call.result, 260)
                weight = 4 + 11 * 0.7**age
                return item(
                    STATE,
                    "failure",
                    label,
                    one_line(command, 200),
                    call.pointer,
                    weight,
                    beside=(output,),
                    unconfirmed=doubt,
                )
        return None

    def _has_failed(self, call: Call) -> bool:
        if call.failed or not call.result or "|" not in call.turn.subject or not shell.checks(call.turn.subject):
            return call.failed
        return bool(_FAILURE_IN_OUTPUT.search(self._reader.text(call.result)[-4000:]))

    def _edited_since(self, call: Call) -> bool:
        later = takewhile(lambda other: other is not call, (other for _, other in reversed(self._calls)))
        return any(other.edits for other in later)

    def _to_do(self) -> Iterator[Ranked]:
        steps: dict[str, tuple[str, str]] = {}
        sources: dict[str, tuple[int, Pointer]] = {}
        for at, call in self._calls:
            if call.turn.action == "plan" and not call.failed:
                text = self._reader.text(call.pointer)
                steps = dialogs.steps_after(steps, text, self._reader.text(call.result) if call.result else "")
                sources |= {
                    step: (at, call.pointer) for step, _ in steps.values() if step in text or step not in sources
                }
        left = [step for step, status in steps.values() if status in ("pending", "in_progress")]
        for number, step in enumerate(left[:12]):
            at, source = sources[step]
            age = len(self._exchanges) - 1 - at
            is_next = not (number or age or self._exchanges[-1].finished)
            yield item(
                *(NEXT, "next") if is_next else (OPEN, "open"),
                "On the agent's to-do list",
                one_line(step, 200),
                source,
                ESSENTIAL if is_next else 9 * 0.6**age / (1 + number / 3),
                place=(0, number, 2 * number),
                unconfirmed=age > 0,
            )

    def _relative(self, path: str) -> str:
        path = path.replace("\\", "/")
        inside = next((folder for folder in self._folders if path.lower().startswith(folder.lower())), "")
        return posixpath.normpath(path[len(inside) :] or ".")


def _gist_of_error(output: str) -> str:
    lines = [line.strip() for line in output[-20_000:].splitlines() if line.strip()]
    telling = list(dict.fromkeys(line for line in lines if _ERROR_LINE.search(line)))
    chosen = telling if len(telling) <= 3 else [*telling[:2], telling[-1]]
    return " … ".join(one_line(line, 130) for line in chosen or lines[-2:]) or "(none)"
