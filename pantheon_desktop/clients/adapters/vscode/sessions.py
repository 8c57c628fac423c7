"""Turns a Copilot Chat session into a document.

A session is a list of requests, each with the user's message and the agent's whole response:

    {"sessionId": "s1", "customTitle": "Orders", "requests": [
        {"requestId": "r1", "timestamp": 1772442000000, "message": {"text": "Build it"},
         "response": [{"value": "Building."}], "modelState": {"value": 1}, "result": {"metadata": {...}}}]}
"""

import itertools
from pathlib import Path

from pantheon_desktop.clients.adapters.vscode.patch_log import replay_patch_log
from pantheon_desktop.clients.adapters.vscode.responses import response_turns
from pantheon_desktop.clients.adapters.vscode.workspaces import workspace_folder
from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import (
    get_nested,
    keep_if_malformed,
    objects_in,
    parse_time,
    str_or_empty,
    token_count,
)
from pantheon_desktop.clients.parsing.documents import NO_SESSION, Document, read_json
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.protocol import Entry, Identity
from pantheon_desktop.core.records import Turn

CHAT_FOLDERS = ("chatSessions", "emptyWindowChatSessions", "transferredChatSessions")
"""The names of the folders in which the editor keeps sessions."""

# Values of a request's `modelState`.
_PENDING = 0
_CANCELLED = 2
_NEEDS_INPUT = 4

_PLAN_APPROVAL = "Start implementation"  # What the button under the Plan agent's reply sends.


def read_session(path: Path) -> Document:
    """Read a session's document or patch log. The last response is left out until it is finished."""
    closing_entry = Entry()  # Carries the title, and any report of damage.
    session = replay_patch_log(path, closing_entry) if path.suffix == ".jsonl" else read_json(path)
    requests = objects_in(session["requests"])
    if not requests:
        return NO_SESSION

    entries = []
    for request in requests:
        entries.append(_prompt_entry(request))
        if request is not requests[-1] or _is_finished(request):
            entries.append(_response_entry(request))
    _mark_approved_plans(entries)
    closing_entry.facts["name"] = str_or_empty(session.get("customTitle"))

    session_id = str_or_empty(session.get("sessionId"))
    if not session_id:  # An export has no id of its own.
        session_id = path.stem if path.parent.name in CHAT_FOLDERS else requests[0]["requestId"]
    identity = Identity(session_id, cwd=workspace_folder(path.parent.parent))
    return Document(identity, [*entries, closing_entry])


def _is_finished(request: Json) -> bool:
    state = get_nested(request, "modelState", "value")
    if state in (_PENDING, _NEEDS_INPUT):
        return False
    return bool(state or request.get("result") or request.get("isCanceled"))


def _prompt_entry(request: Json) -> Entry:
    """Return the entry for a request's message. A message that a button or the editor sent is not a prompt."""
    text = str_or_empty(get_nested(request, "message", "text"))
    is_typed = not (request.get("confirmation") or request.get("isSystemInitiated"))
    turn = Turn(kind="prompt" if is_typed else "other", text=text)
    return Entry(
        key=str_or_empty(request.get("requestId")),
        content=text,
        turns=[turn],
        time=parse_time(request.get("timestamp")),
    )


def _response_entry(request: Json) -> Entry:
    """Return the entry for a request's whole response, with how it ended and any summary made during it."""
    key = f"{str_or_empty(request.get('requestId'))}/response"
    entry = Entry(key=key, content=request.get("responseId"), time=parse_time(request.get("timestamp")))
    metadata = get_nested(request, "result", "metadata")

    with keep_if_malformed(request, entry):
        entry.turns = [*response_turns(objects_in(request.get("response")), metadata), _stop_turn(request)]
        if summary := str_or_empty(get_nested(metadata, "summary", "text")):
            entry.turns.append(Turn(kind="summary", text=summary, compaction=True))

        model = str_or_empty(get_nested(metadata, "resolvedModel") or request.get("modelId"))
        entry.facts = {
            "tokens": token_count(get_nested(metadata, "promptTokens")),
            "model": model.removeprefix("copilot/"),
        }
    return entry


def _stop_turn(request: Json) -> Turn:
    """Return the turn for the error or the interrupt that ended a response. The turn is empty if there was none."""
    error = get_nested(request, "result", "errorDetails")
    message = str_or_empty(get_nested(error, "message"))
    if request.get("isCanceled") or get_nested(request, "modelState", "value") == _CANCELLED:
        return Turn(kind="other", text=message or "Canceled", details=(details.INTERRUPTION,))
    if not message:
        return Turn(kind="other")

    code = "rate limit" if get_nested(error, "isRateLimited") or get_nested(error, "isQuotaExceeded") else ""
    return Turn(kind="other", text=message, details=(details.failure(message, code),))


def _mark_approved_plans(entries: list[Entry]) -> None:
    """Mark each approval of a plan, and the reply before it as the plan. Nothing else tells a plan from any reply."""
    for previous, entry in itertools.pairwise(entries):
        replies = [turn for turn in previous.turns if turn.kind == "reply" and turn.text]
        for turn in entry.turns:
            if replies and turn.kind == "prompt" and turn.text == _PLAN_APPROVAL:
                turn.kind = "injected"
                turn.details = (details.APPROVAL,)
                replies[-1].details = (details.plan(replies[-1].text),)
