"""Where and why the agent stopped: its last words, and its last steps if it was still at work."""

from collections.abc import Iterator

from pantheon_desktop.core.records import DetailType
from pantheon_desktop.core.text import one_line, size
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.exchanges import Conversation, ToolCall
from pantheon_desktop.handoff.state.items import STATE, Ranked, item, quote
from pantheon_desktop.handoff.state.present import Present
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.turns import Pointer

_NOTES_SHOWN = 12
_STEPS_SHOWN = 4
_OUTPUTS_SHOWN = 3
_LONGEST_NARRATION = 300
_LONGEST_REMARK = 800
_STOPPED = {
    DetailType.LIMIT: "Stopped by a usage limit",
    DetailType.ERROR: "Stopped by an error of the model's service",
    DetailType.INTERRUPTION: "The user interrupted the agent, and has said nothing since",
    DetailType.REFUSAL: "The user refused the agent's last step, and has said nothing since",
}


def progress_items(thread: Conversation, present: Present) -> Iterator[Ranked]:
    """Yield what the agent said and did about the work in hand."""
    if present.is_finished:
        yield from _final_words(thread, present)
        return
    if present.last.stop:
        pointer, stop = present.last.stop
        text = "" if stop.type == DetailType.REFUSAL else stop.text
        yield item(STATE, "outcome", _STOPPED[DetailType(stop.type)], text, pointer, claims.STOP)
    yield from _working_notes(thread, present)
    yield from _notice(thread, present)
    yield from _compaction(thread, present)
    yield from _last_steps(thread, present)


def _final_words(thread: Conversation, present: Present) -> Iterator[Ranked]:
    """Yield the agent's last reply, after any longer reports on the same work."""
    *earlier, last = present.replies
    reports = {report for exchange in present.in_hand for report in exchange.reports}
    for reply in earlier:
        if reply in reports and reply.length > _LONGEST_NARRATION:
            wanted = claims.REPORT_BEFORE_THE_LAST_REPLY
            yield item(STATE, "outcome", _label_of(reply, present), thread.text(reply), reply, wanted, speaker="agent")
    yield item(STATE, "outcome", "The agent's last reply", thread.text(last), last, claims.LAST_REPLY, speaker="agent")


def _working_notes(thread: Conversation, present: Present) -> Iterator[Ranked]:
    """Yield what the agent said on the way. The latest and the longest tell most."""
    replies = present.replies
    reports = {report for exchange in present.in_hand for report in exchange.reports}
    for position, reply in enumerate(replies, 1):
        age = len(replies) - position
        if age >= _NOTES_SHOWN and not (reply in reports and reply.length > _LONGEST_NARRATION):
            continue
        text = thread.text(reply)
        if size(text) <= _LONGEST_NARRATION:
            wanted = claims.narration(age)
        else:
            wanted = claims.working_note(age, is_a_report=reply in reports)
        yield item(STATE, "outcome", _label_of(reply, present), text, reply, wanted, speaker="agent")


def _label_of(note: Pointer, present: Present) -> str:
    """Say if the user has spoken since a note, as they may have turned down what it proposes."""
    return "Agent, while working" if note in present.last.turns else "Agent, before the user's last message"


def _notice(thread: Conversation, present: Present) -> Iterator[Ranked]:
    """Yield the notice that set the agent going again, unless the agent has since reported on it."""
    notice = present.notice
    if notice and not any(reply.seq > notice.seq and reply.length > _LONGEST_REMARK for reply in present.last.reports):
        label = "The notice that the agent was acting on"
        yield item(STATE, "finding", label, thread.text(notice), notice, claims.NOTICE, code="dropped")


def _compaction(thread: Conversation, present: Present) -> Iterator[Ranked]:
    """Yield a summary that the client made during the work. It knows what the tool output showed."""
    turns = (turn for exchange in present.in_hand for turn in exchange.turns)
    summaries = [turn for turn in turns if turn.kind == "summary" and not turn.flags & Flag.CUT]
    for summary in summaries[-1:]:
        if not present.has_said_enough_since(summary):
            label = "The client's summary, from before the agent's latest steps"
            yield item(STATE, "finding", label, thread.text(summary), summary, claims.COMPACTION_SUMMARY, cut="end")


def _last_steps(thread: Conversation, present: Present) -> Iterator[Ranked]:
    """Yield the last call, after the shell commands just before it."""
    calls = [call for exchange in present.in_hand for call in exchange.calls]
    recent = [call for call in calls if call.turn.action not in ("plan", "ask")][-_STEPS_SHOWN:]
    for position, call in enumerate(recent, 1):
        age = len(recent) - position
        if age == 0 or call.turn.action == "shell":
            yield _step(thread, call, age)


def _step(thread: Conversation, call: ToolCall, age: int) -> Ranked:
    notes = ["run by the user" if call.by_user else one_line(thread.mask(call.turn.tool), 40)]
    if call.refused:
        notes.append("refused by the user")
    elif call.failed:
        notes.append("failed")
    elif call.is_running:
        notes.append("left running")
    elif not call.result:
        notes.append("no result recorded")
    label = f"{'Step' if age else 'Last step'} ({', '.join(notes)})"
    paths = ", ".join(map(thread.relative, call.turn.files))
    text = paths or thread.mask(call.turn.subject) or thread.text(call.pointer)
    has_telling_output = call.failed or (call.turn.action == "shell" and age < _OUTPUTS_SHOWN)
    output = thread.output(call) if has_telling_output and not (call.refused or call.is_running) else ""
    beside = (quote("Output", output, call.result),) if call.result and output else ()
    return item(STATE, "command", label, one_line(text, 220), call.pointer, claims.step(age), beside=beside)
