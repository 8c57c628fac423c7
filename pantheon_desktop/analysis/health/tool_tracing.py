"""Notes what tool calls and their results show: edits, repeated reads and failures, relapses and finished work."""

import posixpath
import re
import zlib

from pantheon_desktop.analysis.health.traces import MAX_ENTRIES, PendingCall, Traces, put_bounded
from pantheon_desktop.analysis.language import shell
from pantheon_desktop.analysis.language.terms import stem_prefix, terms
from pantheon_desktop.core.records import DetailType, StepStatus, Turn

_TIMES_FOR_A_REPEAT = 3  # The same read or failure is a repeat from its third time on.
_REPEATED_READ_WEIGHT = 1
_REPEATED_FAILURE_WEIGHT = 2

_EXAMINED_EDIT_CHARACTERS = 8000
_EXAMINED_FAILURE_CHARACTERS = 2000  # At the end of the output.
_LARGE_OUTPUT_CHARACTERS = 5000
_MAX_LARGE_OUTPUTS = 3
_MAX_EDITED_FILES = 200

_NUMBER = re.compile(r"\d+")


def trace_call(traces: Traces, turn: Turn, text: str) -> bool:
    """Note a tool call, and return whether the findings may have changed."""
    traces.calls += 1
    put_bounded(traces.waiting, turn.call, PendingCall(turn.id, turn.action, turn.subject))
    if traces.stretches and len(traces.stretches[-1].files) < MAX_ENTRIES:
        traces.stretches[-1].files.update(turn.files)

    if turn.action == "read" or (turn.action == "shell" and shell.prints_a_file(turn.subject)):
        return _trace_read(traces, turn, text)

    is_a_relapse = turn.action in ("edit", "shell") and _trace_relapse(traces, turn, text)
    if turn.action == "edit":
        return _trace_edit(traces, turn) or is_a_relapse
    if turn.detail(DetailType.TODO_LIST) and _is_all_done(turn):
        traces.finished_at = turn.id
        return True
    return is_a_relapse


def trace_result(traces: Traces, turn: Turn, text: str) -> bool:
    """Note a tool's result, and return whether the findings may have changed."""
    traces.output_size += len(text)
    if len(text) > _LARGE_OUTPUT_CHARACTERS:
        traces.largest_outputs = sorted([*traces.largest_outputs, (len(text), turn.id)])[-_MAX_LARGE_OUTPUTS:]

    call = traces.waiting.pop(turn.call, None)
    if call is None:
        return False
    if turn.failed:
        return _trace_failure(traces, call, turn, text)
    if call.action == "shell":
        return _trace_successful_command(traces, call)
    if call.action == "edit" and traces.removed:  # A file that was removed may exist again.
        traces.removed = {path: removal for path, removal in traces.removed.items() if not _is_file(call.subject, path)}
    return False


def _trace_read(traces: Traces, turn: Turn, text: str) -> bool:
    """Note a read, and return whether it is a repeat: the very same read of a file that has not been edited since."""
    key = turn.subject if turn.action == "shell" else _key_for(turn.subject, text)
    return _count_occurrence(traces, traces.reads, key, turn, _REPEATED_READ_WEIGHT)


def _trace_edit(traces: Traces, turn: Turn) -> bool:
    """Note an edit, and return whether it touches a new file or follows finished work."""
    follows_finished_work = bool(traces.finished_at)
    touches_a_new_file = any(path not in traces.edited for path in turn.files)

    traces.finished_at = ""
    for path in turn.files:
        put_bounded(traces.edited, path, turn.id, _MAX_EDITED_FILES)
        name = posixpath.basename(path.replace("\\", "/"))
        traces.reads = {key: turns for key, turns in traces.reads.items() if name not in key}
    return follows_finished_work or touches_a_new_file


def _trace_relapse(traces: Traces, turn: Turn, text: str) -> bool:
    """Record and return whether a call writes or runs something that the user gave up, and not its replacement."""
    if not traces.given_up:
        return False
    content = _commands_run(turn.subject) if turn.action == "shell" else _lines_written(text)

    # Finding terms is slow, so a plain search for any one term of each thing comes first.
    lowered = content.lower()
    if not any(stem_prefix(max(old.stance.dropped)) in lowered for old in traces.given_up):
        return False

    used = terms(content)
    for instruction in traces.given_up:
        if instruction.stance.dropped <= used and instruction.stance.wanted.isdisjoint(used):
            traces.record(traces.relapses, instruction.turn, turn.id)
            return True
    return False


def _commands_run(command: str) -> str:
    """Return the steps of a command that use what they name."""
    return " ".join(step for step in shell.steps(command) if not shell.is_clean_up(step))


def _lines_written(edit: str) -> str:
    """Return the text of an edit after its first line. Of a diff, return only the added lines."""
    lines = edit[:_EXAMINED_EDIT_CHARACTERS].splitlines()[1:]
    is_a_diff = any(line.startswith(("@@", "*** ")) for line in lines)
    if is_a_diff:
        lines = [line for line in lines if line.startswith("+")]
    return "\n".join(lines)


def _trace_successful_command(traces: Traces, call: PendingCall) -> bool:
    """Forget the command's failures, and note the files that it removed. Return whether it finished a piece of work."""
    command = call.subject
    traces.failures = {key: turns for key, turns in traces.failures.items() if _subject_of(key) != command}

    for path, new_path in shell.removals(command):
        put_bounded(traces.removed, path, call.turn)
        traces.removed.pop(new_path, None)

    if not shell.delivers(command):
        return False
    traces.finished_at = call.turn
    return True


def _trace_failure(traces: Traces, call: PendingCall, result: Turn, text: str) -> bool:
    """Note a failed call, and return whether it is a repeat, or tried to open a file that the agent had removed."""
    if call.action in ("read", "edit"):
        for path, removal in traces.removed.items():
            if _is_file(call.subject, path):
                traces.record(traces.relapses, removal, call.turn)
                return True

    is_a_real_failure = call.action == "edit" or (call.action == "shell" and not shell.is_look_up(call.subject))
    if not is_a_real_failure:
        return False
    # Times and counts differ between two runs that fail alike.
    error = _NUMBER.sub("", text[-_EXAMINED_FAILURE_CHARACTERS:])
    return _count_occurrence(traces, traces.failures, _key_for(call.subject, error), result, _REPEATED_FAILURE_WEIGHT)


def _count_occurrence(traces: Traces, occurrences: dict[str, list[str]], key: str, turn: Turn, weight: int) -> bool:
    """Add a turn to the occurrences of a read or a failure. Record and return whether that makes a repeat."""
    turns = [*occurrences.get(key, ()), turn.id][-_TIMES_FOR_A_REPEAT:]
    put_bounded(occurrences, key, turns)
    if len(turns) < _TIMES_FOR_A_REPEAT:
        return False
    traces.record(traces.repeats, *turns, weight=weight)
    return True


def _key_for(subject: str, text: str) -> str:
    """Return a short key for a file or a command together with a text."""
    return f"{subject} {zlib.crc32(text.encode())}"


def _subject_of(key: str) -> str:
    """Return the file or the command in a key that `_key_for` made."""
    return key.rpartition(" ")[0]


def _is_all_done(to_do_list: Turn) -> bool:
    statuses = {detail.status for detail in to_do_list.details if detail.type == DetailType.STEP}
    return StepStatus.DONE in statuses and statuses <= {StepStatus.DONE, StepStatus.DROPPED}


def _is_file(path: str, path_in_command: str) -> bool:
    """Return whether a path is the file that a command named, which it may have done from any folder above the file."""
    return f"/{path}".replace("\\", "/").endswith(f"/{path_in_command.lstrip('/')}")
