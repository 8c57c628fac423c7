"""Shows where and why the agent stopped: its last messages, and its last steps if it was still at work."""

from collections.abc import Iterator

from pantheon_desktop.core.records import DetailType, Quote
from pantheon_desktop.core.text import one_line, size_in_bytes
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.claims import Claims
from pantheon_desktop.handoff.state.conversation import Conversation
from pantheon_desktop.handoff.state.current_work import CurrentWork
from pantheon_desktop.handoff.state.exchanges import MAX_REMARK_BYTES, Stop, ToolCall
from pantheon_desktop.handoff.state.items import STATE, RankedItem, make_item, make_quote
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.turns import Pointer

_MAX_NOTES = 12
_MAX_STEPS = 4
_MAX_OUTPUTS = 3
_MAX_NARRATION_BYTES = 300  # A message up to this size only says what the agent is about to do.
_TOOL_NAME_BYTES = 40
_STEP_BYTES = 220
_STOP_LABELS = {
    DetailType.LIMIT: "Stopped by a usage limit",
    DetailType.ERROR: "Stopped by an error of the model's service",
    DetailType.INTERRUPTION: "The user interrupted the agent, and has said nothing since",
    DetailType.REFUSAL: "The user refused the agent's last step, and has said nothing since",
}


def progress_items(conversation: Conversation, work: CurrentWork) -> Iterator[RankedItem]:
    """Yield what the agent said and did about the current work."""
    if work.is_finished:
        yield from _final_replies(conversation, work)
        return

    if work.last_exchange.stop:
        yield _stop_item(work.last_exchange.stop)
    yield from _working_notes(conversation, work)
    yield from _notice(conversation, work)
    yield from _compaction_summary(conversation, work)
    yield from _last_steps(conversation, work)


def _final_replies(conversation: Conversation, work: CurrentWork) -> Iterator[RankedItem]:
    """Yield the agent's last reply, after any long reports on the same work."""
    *earlier_replies, last_reply = work.replies
    reports = work.reports
    for reply in earlier_replies:
        if reply in reports and reply.length > _MAX_NARRATION_BYTES:
            yield _note_item(work, reply, conversation.text(reply), claims.REPORT_BEFORE_THE_LAST_REPLY)

    text = conversation.text(last_reply)
    yield make_item(STATE, "outcome", "The agent's last reply", text, last_reply, claims.LAST_REPLY, speaker="agent")


def _stop_item(stop: Stop) -> RankedItem:
    label = _STOP_LABELS[DetailType(stop.detail.type)]
    text = "" if stop.detail.type == DetailType.REFUSAL else stop.detail.text
    return make_item(STATE, "outcome", label, text, stop.pointer, claims.STOP)


def _working_notes(conversation: Conversation, work: CurrentWork) -> Iterator[RankedItem]:
    """Yield what the agent said while it worked: its latest messages, and any long report before them."""
    replies = work.replies
    reports = work.reports
    for number, reply in enumerate(replies, 1):
        age = len(replies) - number
        is_long_report = reply in reports and reply.length > _MAX_NARRATION_BYTES
        if age >= _MAX_NOTES and not is_long_report:
            continue

        text = conversation.text(reply)
        if size_in_bytes(text) <= _MAX_NARRATION_BYTES:
            note_claims = claims.narration(age)
        else:
            note_claims = claims.working_note(age, is_report=reply in reports)
        yield _note_item(work, reply, text, note_claims)


def _note_item(work: CurrentWork, reply: Pointer, text: str, note_claims: Claims) -> RankedItem:
    """Make the item for a reply that is not the final reply.

    The label says whether the user has spoken since, because they may have turned down what the reply proposes.
    """
    is_after_last_message = reply in work.last_exchange.turns
    label = "Agent, while working" if is_after_last_message else "Agent, before the user's last message"
    return make_item(STATE, "outcome", label, text, reply, note_claims, speaker="agent")


def _notice(conversation: Conversation, work: CurrentWork) -> Iterator[RankedItem]:
    """Yield the notice that set the agent going again, unless the agent has since reported on it."""
    notice = work.notice
    if not notice:
        return
    if any(report.seq > notice.seq and report.length > MAX_REMARK_BYTES for report in work.last_exchange.reports):
        return

    label = "The notice that the agent was acting on"
    yield make_item(STATE, "finding", label, conversation.text(notice), notice, claims.NOTICE, code="dropped")


def _compaction_summary(conversation: Conversation, work: CurrentWork) -> Iterator[RankedItem]:
    """Yield the last summary that the client made during the work. A summary knows what the tool output showed."""
    turns = (turn for exchange in work.exchanges for turn in exchange.turns)
    summaries = [turn for turn in turns if turn.kind == "summary" and not turn.flags & Flag.CUT]
    if not summaries or work.has_said_enough_since(summaries[-1]):
        return

    summary = summaries[-1]
    label = "The client's summary, from before the agent's latest steps"
    yield make_item(STATE, "finding", label, conversation.text(summary), summary, claims.COMPACTION_SUMMARY, cut="end")


def _last_steps(conversation: Conversation, work: CurrentWork) -> Iterator[RankedItem]:
    """Yield the last call, after the shell commands just before it."""
    calls = [call for exchange in work.exchanges for call in exchange.calls]
    steps = [call for call in calls if call.turn.action not in ("plan", "ask")][-_MAX_STEPS:]
    for number, call in enumerate(steps, 1):
        age = len(steps) - number
        if age == 0 or call.turn.action == "shell":
            yield _step_item(conversation, call, age)


def _step_item(conversation: Conversation, call: ToolCall, age: int) -> RankedItem:
    """Make the item for a tool call. `age` counts the later calls."""
    paths = ", ".join(conversation.relative_path(path) for path in call.turn.files)
    text = paths or conversation.mask(call.turn.subject) or conversation.text(call.pointer)
    return make_item(
        STATE,
        "command",
        _step_label(conversation, call, age),
        one_line(text, _STEP_BYTES),
        call.pointer,
        claims.step(age),
        beside=_step_output(conversation, call, age),
    )


def _step_label(conversation: Conversation, call: ToolCall, age: int) -> str:
    """Return a label such as "Last step (Bash, failed)"."""
    notes = ["run by the user" if call.by_user else one_line(conversation.mask(call.turn.tool), _TOOL_NAME_BYTES)]
    if call.refused:
        notes.append("refused by the user")
    elif call.failed:
        notes.append("failed")
    elif call.is_running:
        notes.append("left running")
    elif not call.result:
        notes.append("no result recorded")

    name = "Last step" if age == 0 else "Step"
    return f"{name} ({', '.join(notes)})"


def _step_output(conversation: Conversation, call: ToolCall, age: int) -> tuple[Quote, ...]:
    """Quote the output of a call that failed, or of a recent shell command. Other calls get no quotation."""
    if not call.result or call.refused or call.is_running:
        return ()
    is_recent_command = call.turn.action == "shell" and age < _MAX_OUTPUTS
    if not call.failed and not is_recent_command:
        return ()

    output = conversation.output(call)
    return (make_quote("Output", output, call.result),) if output else ()
