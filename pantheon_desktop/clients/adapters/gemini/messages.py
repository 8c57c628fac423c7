"""Turns the lines of a Gemini CLI chat into entries."""

import re
from collections.abc import Iterator

from pantheon_desktop.clients.adapters.gemini.parts import ACTIONS, result_of, text_of_part, typed
from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import (
    at,
    blocks_of,
    count,
    keeping_the_misshapen,
    moment,
    objects,
    string,
    unknown_record,
)
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.plan_files import PlanFiles
from pantheon_desktop.clients.parsing.tool_calls import tool_call
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.records import Turn

_SNAPSHOT = "<state_snapshot>"
_USER_COMMAND = re.compile(r"I ran the following shell command:\n```sh\n(.*?)\n```\n\n[^\n]*\n```\n(.*)", re.DOTALL)
_COMMAND_FAILED = ("Command exited with code", "Command terminated by signal", "Command was cancelled")
_STEERING = re.compile(
    r"User (?:steering update|hints):\n<user_input>\n(.*)\n</user_input>\s+Internal instruction:.*", re.DOTALL
)
_CANNED = ("System: Potential loop detected.", "System: Please continue.", "Background execution update:\n")
_INTERRUPTIONS = ("Request cancelled.", "User cancelled the request.")


def _replayed(lines: list[Json]) -> tuple[list[Json], set[object]]:
    """Return each message as last written with the rewinds, and the ids of those that are only copies.

    After a summary come a canned reply and copies of the latest messages under new ids. Either a `$set` lists them all,
    or they are lines of their own that end at a `$patch`. Patches otherwise only shape what the model sees.
    """
    kept: dict[object, Json] = {}
    copies: set[object] = set()
    left_out: set[object] = set()
    pending: set[object] | None = None  # The messages since a summary, until a patch shows them to be copies.
    is_a_bare_snapshot = False
    for number, line in enumerate(lines):
        listed = objects(at(line, "$set", "messages"))
        copies |= _copies_among(listed, kept)
        for message in listed:
            kept.setdefault(string(message.get("id")) or number, message)
        name = string(line.get("id")) or number
        if "$patch" in line:
            (left_out if is_a_bare_snapshot else copies).update(pending or ())
            pending = None
        elif not ("$set" in line or "projectHash" in line):
            text = _text(line.get("content"), Entry())
            if name in kept:
                if text.startswith("<session_context>"):
                    continue  # The opening context is written again at each resume, with a new time.
            elif pending is not None and "tokens" not in line:  # A copy has no token count of its own.
                pending.add(name)
            else:
                pending = set() if _is_a_summary(text) else None
                # Copies after any other summary are in archives already, where they are to be relabelled.
                is_a_bare_snapshot = text.startswith(_SNAPSHOT)
            kept[name] = line
    (left_out if is_a_bare_snapshot else copies).update(pending or ())
    return [line for name, line in kept.items() if name not in left_out], copies


def _copies_among(messages: list[Json], earlier: dict[object, Json]) -> set[object]:
    """Return the ids of the new messages that follow a new summary in a list of all messages."""
    new = [message for message in messages if string(message.get("id")) not in earlier]
    for position, message in enumerate(new):
        if message.get("type") == "user" and _is_a_summary(_text(message.get("content"), Entry())):
            has_the_originals = any(original.get("type") == "gemini" for original in earlier.values())
            end = len(new) if has_the_originals else position + 2  # The canned reply is never an original.
            return {string(copy.get("id")) for copy in new[position + 1 : end] if "tokens" not in copy}
    return set()


def _is_a_summary(text: str) -> bool:
    """Say whether a message is a compaction's summary, which the model may open with its thoughts."""
    return text.startswith(_SNAPSHOT) or (text.lstrip().startswith("<scratchpad>") and _SNAPSHOT in text)


def entries(session: str, lines: list[Json], *, by_agent: bool) -> Iterator[Entry]:
    """Yield a chat's entries in order."""
    messages, copies = _replayed(lines)
    plan_files = PlanFiles()
    replied_since: dict[str, bool] = {}
    answered: set[str] = set()
    for line in messages:
        if target := string(line.get("$rewindTo")):
            if replied_since.get(target):  # Or the client only took back a prompt that failed.
                yield Entry(follows=f"{session}/before/{target}", rewinds=True)
            continue
        name, time = string(line.get("id")), moment(line.get("timestamp"))
        entry = Entry(key=name, content=line.get("content") if name else line, time=time)
        more: list[Entry] = []
        with keeping_the_misshapen(line, entry):
            if line.get("type") == "gemini":
                replied_since = dict.fromkeys(replied_since, True)
                more = _reply(line, entry, answered, plan_files)
            elif line.get("type") == "user":
                replied_since[name] = False
                yield Entry(link=f"{session}/before/{name}")
                entry.link = f"{session}/{name}"
                _user(line, entry, answered, by_agent=by_agent)
            else:
                entry.turns = [_notice(line, entry) if name else unknown_record(line)]
        if name and name in copies:
            entry.turns = [Turn(kind="injected", text=turn.text) for turn in entry.turns]
        yield from (entry, *more)


def _user(message: Json, entry: Entry, answered: set[str], *, by_agent: bool) -> None:
    parts = blocks_of(message["content"])
    for response in filter(None, (one.get("functionResponse") for one in parts)):
        if response.get("id") not in answered:  # Most repeat the result that the call has.
            entry.turns.append(result_of(response))
    text = _text([one for one in parts if "functionResponse" not in one], entry)
    if _is_a_summary(text):
        entry.turns.append(Turn(kind="summary", text=text, compaction=True))
    elif text.startswith("I ran the following shell command"):
        entry.turns.append(_user_command(text))
    elif by_agent:
        entry.turns.append(Turn(kind="injected", text=text))
    else:
        entry.turns.append(_prompt(text, _text(message.get("displayContent"), Entry()), entry))


def _prompt(sent: str, shown: str, entry: Entry) -> Turn:
    """Find the person's words, given what was sent to the model and, if that differs, what they saw on the screen."""
    turn = typed(sent, entry)
    if shown.startswith("/") and not turn.text.startswith(shown.split()[0]):  # A custom command, and its body.
        entry.asides.append(turn.text)
        turn.text = shown.strip()
    elif steering := _STEERING.fullmatch(turn.text):
        turn.text, turn.details = steering[1], (details.MID_TURN,)
    elif turn.text.startswith(_CANNED):
        turn.kind = "injected"
    return turn


def _user_command(text: str) -> Turn:
    turn = Turn(kind="other", text=text)
    if ran := _USER_COMMAND.match(text):
        command = re.sub(r"\\([\\`])", r"\1", ran[1])  # The client escapes these two for the code fence.
        turn.details = (details.user_command(command),)
        turn.failed = ran[2].startswith(_COMMAND_FAILED)
    return turn


def _notice(message: Json, entry: Entry) -> Turn:
    turn = Turn(kind="other", text=_text(message["content"], entry))
    if message.get("type") == "error":
        # Failures of hooks, extensions and commands are errors too, and do not stop the agent.
        if turn.text.startswith("[API Error"):
            turn.details = (details.failure(turn.text),)
    elif turn.text in _INTERRUPTIONS:
        turn.details = (details.INTERRUPTION,)
    return turn


def _reply(message: Json, entry: Entry, answered: set[str], plan_files: PlanFiles) -> list[Entry]:
    """Its calls and their results are added to it later, so each is an entry of its own."""
    thoughts = (
        f"{string(one.get('subject'))}\n{string(one.get('description'))}" for one in objects(message.get("thoughts"))
    )
    entry.turns = [Turn(kind="thinking", text="\n\n".join(map(str.strip, thoughts))), Turn(kind="reply")]
    entry.turns[1].text = _text(message.get("content"), entry)
    tokens = count(at(message, "tokens", "input"))
    more = [Entry(key=entry.key, facts={"tokens": tokens, "model": string(message.get("model"))}, time=entry.time)]
    results = []
    for call in objects(message.get("toolCalls")):
        name, call_id = string(call.get("name")), string(call.get("id"))
        turn = tool_call(name, ACTIONS.get(name, ""), call_id, call.get("args"))
        if name == "exit_plan_mode":
            turn.details = plan_files.plan(string(at(call, "args", "plan_filename") or at(call, "args", "plan_path")))
        elif call.get("status") == "success":
            plan_files.note(turn, call.get("args"))
        more.append(Entry(key=f"{entry.key}/{call_id}", content=name, turns=[turn], time=entry.time))
        if call.get("result") or call.get("status") in ("success", "error", "cancelled"):
            answered.add(call_id)
            time = moment(call.get("timestamp")) or entry.time
            results.append(Entry(key=f"{entry.key}/{call_id}/result", turns=[_result(call)], time=time))
    return more + results


def _result(call: Json) -> Turn:
    responses = [
        result_of(one["functionResponse"]) for one in blocks_of(call.get("result")) if "functionResponse" in one
    ]
    text, shown = "\n".join(turn.text for turn in responses), string(call.get("resultDisplay"))
    failed = call.get("status") == "error" or any(turn.failed for turn in responses)
    is_shortened = text.startswith("Output too large")
    whole = shown if not text or (is_shortened and len(shown) > len(text)) else text
    cut = is_shortened and whole is text
    decision = tuple(detail for turn in responses for detail in turn.details)
    return Turn(kind="tool_result", text=whole, call=string(call.get("id")), failed=failed, cut=cut, details=decision)


def _text(content: object, entry: Entry) -> str:
    return "\n".join(filter(None, (text_of_part(one, entry) for one in blocks_of(content))))
