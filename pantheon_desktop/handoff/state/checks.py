"""Reports how the checks (tests, linters and builds) last came out, and what has been edited since."""

import re
from collections.abc import Iterator

from pantheon_desktop.analysis.language import shell
from pantheon_desktop.core.records import Quote
from pantheon_desktop.core.text import counted, one_line
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.conversation import Conversation
from pantheon_desktop.handoff.state.exchanges import ToolCall
from pantheon_desktop.handoff.state.files import FileTracker
from pantheon_desktop.handoff.state.items import STATE, RankedItem, make_item, make_quote

_ERROR_WORD = re.compile(r"(?i)error|fail|fatal|panic|exception|denied|not found|no such|cannot|unknown|invalid")
_FAILURE_IN_OUTPUT = re.compile(
    r"""
      \b[1-9]\d*[ ](?:failed|errors?)\b     # "3 failed", "1 error"
    | ^(?:---[ ])?FAIL(?:ED)?\b             # "FAILED tests/test_a.py", "--- FAIL: TestA"
    | \berror(?:[ ]TS\d+|\[E\d+\]):         # "error TS2322:", "error[E0308]:"
    | \bBUILD[ ]FAILED\b
    """,
    re.MULTILINE | re.VERBOSE,
)

_CALLS_SEARCHED = 600
_MAX_RESULTS = 4
_MAX_REQUESTS_SINCE_A_RESULT = 4
_COMMAND_BYTES = 200
_CHARACTERS_SEARCHED_FOR_A_FAILURE = 4000
_CHARACTERS_SEARCHED_FOR_ERROR_LINES = 20_000
_MAX_ERROR_LINES = 3
_ERROR_LINE_BYTES = 130


def check_items(conversation: Conversation, calls: list[ToolCall], files: FileTracker) -> Iterator[RankedItem]:
    """Yield the recent failures that may still stand, the last check that was run, and any untested edits."""
    runs = [call for call in calls[-_CALLS_SEARCHED:] if call.ran_in_shell and _checks_in(call)]
    later_checks: set[str] = set()
    results: list[RankedItem] = []
    for call in reversed(runs):
        later_requests = conversation.requests_since(call.pointer)
        if later_requests > _MAX_REQUESTS_SINCE_A_RESULT or len(results) >= _MAX_RESULTS:
            break

        has_moved_on = later_requests > 0 and bool(files.edited_after(call.pointer))
        is_outdated = has_moved_on or _is_covered_by(call, later_checks)
        is_latest = call is runs[-1] and later_requests <= 1
        if is_latest or (not is_outdated and _has_failed(conversation, call)):
            results.append(_result_item(conversation, call, files, later_requests))
        later_checks.update(_checks_in(call))

    yield from reversed(results)
    yield from _untested_edits(conversation, calls, files)


def _checks_in(call: ToolCall) -> tuple[str, ...]:
    """Return the steps of a shell command that are checks."""
    return shell.check_steps(call.turn.subject)


def _is_covered_by(call: ToolCall, later_checks: set[str]) -> bool:
    """Return whether later checks ran again everything that a call checked."""
    return all(any(shell.covers(later, check) for later in later_checks) for check in _checks_in(call))


def _hides_exit_status(call: ToolCall) -> bool:
    """Return whether a command's exit status may be that of a step after its check."""
    return "|" in call.turn.subject or ";" in call.turn.subject


def _has_failed(conversation: Conversation, call: ToolCall) -> bool:
    """Return whether a check failed, going by its output if the command hides the exit status."""
    if call.failed:
        return True
    if not call.result or not _hides_exit_status(call):
        return False
    ending = conversation.text(call.result)[-_CHARACTERS_SEARCHED_FOR_A_FAILURE:]
    return bool(_FAILURE_IN_OUTPUT.search(ending))


def _result_item(conversation: Conversation, call: ToolCall, files: FileTracker, later_requests: int) -> RankedItem:
    """Make the item that says how a check came out. It says "Passed" only if the exit status shows that."""
    assert call.result
    output = conversation.output(call)
    command = call.turn.subject
    role = "command"
    result_claims = claims.last_check(later_requests)
    quotes: list[Quote] = []

    if _has_failed(conversation, call):
        label = "Failed when last run"
        role = "failure"
        result_claims = claims.failed_check(later_requests)
        quotes.append(make_quote("Output", _summarise_error(output), call.result))
    elif call.is_running:
        label = "Last check, left running"
    elif _hides_exit_status(call):
        label = "Last check run"
        if lines := [line for line in output.splitlines() if line.strip()]:
            quotes.append(make_quote("Output ends", lines[-1], call.result))
    else:
        label = "Passed"
        command = "; ".join(_checks_in(call))

    if edited := files.edited_after(call.pointer):
        label += f", before edits to {counted(len(edited), 'file')}"
    text = one_line(conversation.mask(command), _COMMAND_BYTES)
    return make_item(STATE, role, label, text, call.pointer, result_claims, beside=tuple(quotes))


def _untested_edits(conversation: Conversation, calls: list[ToolCall], files: FileTracker) -> Iterator[RankedItem]:
    """Yield a warning if no command has run after the latest edits.

    Any command but a look-up counts, because a project's own script may be its test.
    """
    last_edit = next((call for call in reversed(calls) if call.is_edit), None)
    runs = (call for call in reversed(calls) if call.ran_in_shell and not shell.is_look_up(call.turn.subject))
    last_run = next(runs, None)
    if not last_edit or not last_run or conversation.requests_since(last_edit.pointer) > 0:
        return

    if edited := files.edited_after(last_run.pointer):
        label = f"No test or other command has run since the latest edits, to {counted(len(edited), 'file')}"
        yield make_item(STATE, "command", label, "", last_edit.pointer, claims.UNTESTED_EDITS)


def _summarise_error(output: str) -> str:
    """Return the first two and the last of an output's error lines, or else the output's last two lines."""
    ending = output[-_CHARACTERS_SEARCHED_FOR_ERROR_LINES:]
    lines = [line.strip() for line in ending.splitlines() if line.strip()]

    chosen = list(dict.fromkeys(line for line in lines if _ERROR_WORD.search(line)))
    if len(chosen) > _MAX_ERROR_LINES:
        chosen = [*chosen[: _MAX_ERROR_LINES - 1], chosen[-1]]
    elif not chosen:
        chosen = lines[-2:]
    return " … ".join(one_line(line, _ERROR_LINE_BYTES) for line in chosen) or "(none)"
