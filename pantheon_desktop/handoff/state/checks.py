"""How the tests, linters and builds last came out, and what has been edited since."""

import re
from collections.abc import Iterator

from pantheon_desktop.analysis.language import shell
from pantheon_desktop.core.text import counted, one_line
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.exchanges import Conversation, ToolCall
from pantheon_desktop.handoff.state.files import Files
from pantheon_desktop.handoff.state.items import STATE, Ranked, item, quote

_ERROR_LINE = re.compile(r"(?i)error|fail|fatal|panic|exception|denied|not found|no such|cannot|unknown|invalid")
_FAILURE_IN_OUTPUT = re.compile(
    r"(?m)\b[1-9]\d* (?:failed|errors?)\b|^(?:--- )?FAIL(?:ED)?\b|\berror(?: TS\d+|\[E\d+\]):|\bBUILD FAILED\b"
)
_CALLS_SEARCHED = 600
_MOST_FAILURES = 3
_REQUESTS_THAT_A_RESULT_OUTLASTS = 4


def check_items(thread: Conversation, calls: list[ToolCall], files: Files) -> Iterator[Ranked]:
    """Yield the last check that was run, after any recent failure that nothing since has put in doubt."""
    checks = [call for call in calls[-_CALLS_SEARCHED:] if call.ran and _checks_of(call)]
    run_later: set[str] = set()
    found: list[Ranked] = []
    for call in reversed(checks):
        said_since = thread.requests_since(call.pointer)
        if said_since > _REQUESTS_THAT_A_RESULT_OUTLASTS or len(found) > _MOST_FAILURES:
            break
        is_edited = bool(files.edited_after(call.pointer))
        is_settled = (is_edited and said_since) or _was_run_again(call, run_later)
        is_the_latest = call is checks[-1] and said_since <= 1
        if is_the_latest or (not is_settled and _has_failed(thread, call)):
            found.append(_result(thread, call, files, said_since))
        run_later.update(_checks_of(call))
    yield from reversed(found)
    yield from _untested(thread, calls, files)


def _was_run_again(call: ToolCall, run_later: set[str]) -> bool:
    """Say whether later runs took in all that this one checked."""
    return all(any(shell.covers(later, check) for later in run_later) for check in _checks_of(call))


def _checks_of(call: ToolCall) -> tuple[str, ...]:
    return shell.check_steps(call.turn.subject)


def _hides_its_status(call: ToolCall) -> bool:
    """Say whether a command's exit status may be that of something after its check."""
    return "|" in call.turn.subject or ";" in call.turn.subject


def _has_failed(thread: Conversation, call: ToolCall) -> bool:
    if call.failed or not call.result or not _hides_its_status(call):
        return call.failed
    return bool(_FAILURE_IN_OUTPUT.search(thread.text(call.result)[-4000:]))


def _result(thread: Conversation, call: ToolCall, files: Files, said_since: int) -> Ranked:
    assert call.result
    output = thread.output(call)
    command = one_line(thread.mask(call.turn.subject), 200)
    edited = files.edited_after(call.pointer)
    since = f", before edits to {counted(len(edited), 'file')}" if edited else ""
    if _has_failed(thread, call):
        beside = (quote("Output", _gist_of_error(output), call.result),)
        wanted = claims.failed_check(said_since)
        return item(STATE, "failure", f"Failed when last run{since}", command, call.pointer, wanted, beside=beside)
    wanted = claims.last_check(said_since)
    if call.is_running:
        return item(STATE, "command", f"Last check, left running{since}", command, call.pointer, wanted)
    if _hides_its_status(call):
        ending = [line for line in output.splitlines() if line.strip()][-1:]
        beside_it = tuple(quote("Output ends", line, call.result) for line in ending)
        return item(STATE, "command", f"Last check run{since}", command, call.pointer, wanted, beside=beside_it)
    passed = one_line(thread.mask("; ".join(_checks_of(call))), 200)
    return item(STATE, "command", f"Passed{since}", passed, call.pointer, wanted)


def _untested(thread: Conversation, calls: list[ToolCall], files: Files) -> Iterator[Ranked]:
    """Yield the latest edits if no command at all has run after them. A project's own script may be its test."""
    last_edit = next((call for call in reversed(calls) if call.edits), None)
    last_run = next((call for call in reversed(calls) if call.ran and not shell.is_look_up(call.turn.subject)), None)
    if not (last_edit and last_run) or thread.requests_since(last_edit.pointer):
        return
    if edited := files.edited_after(last_run.pointer):
        label = f"No test or other command has run since the latest edits, to {counted(len(edited), 'file')}"
        yield item(STATE, "command", label, "", last_edit.pointer, claims.UNTESTED_EDITS)


def _gist_of_error(output: str) -> str:
    lines = [line.strip() for line in output[-20_000:].splitlines() if line.strip()]
    telling = list(dict.fromkeys(line for line in lines if _ERROR_LINE.search(line)))
    chosen = telling if len(telling) <= 3 else [*telling[:2], telling[-1]]
    return " … ".join(one_line(line, 130) for line in chosen or lines[-2:]) or "(none)"
