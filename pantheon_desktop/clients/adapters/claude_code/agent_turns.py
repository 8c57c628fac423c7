"""Makes the turns of the agent's side of a Claude Code session: replies, tool calls, their results, and API errors."""

import re
from pathlib import Path

from pantheon_desktop.clients.adapters.claude_code import dialogs
from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import as_text, get_nested, read_side_file, str_or_empty, text_of
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import action_table, tool_call_turn
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.records import Turn

_ACTIONS = action_table(
    shell="Bash PowerShell",
    read="Read",
    edit="Edit MultiEdit Write NotebookEdit",
    plan="TodoWrite TaskCreate TaskUpdate",
    ask="AskUserQuestion",
    agent="Agent Task",
)
# <persisted-output>
# Output too large (96.7KB). Full output saved to: …/SESSION/tool-results/b066dek1v.txt
_SAVED_OUTPUT = re.compile(
    r"<persisted-output>\s.{0,100}?saved to: .*?(?P<session>[\w-]+)[\\/]tool-results[\\/](?P<name>[\w.-]+)"
)
_SAVED_OUTPUT_SEARCH_CHARACTERS = 2000
# ... [120 lines truncated] ...
_TRUNCATION_MARK = re.compile(r"\.\.\. \[\d+ (?:lines|characters) truncated\] \.\.\.")


def assistant_turn(block: Json, row: Json, entry: Entry, *, by_model: bool) -> Turn:
    """Return the turn for one block of an assistant row. `by_model` is false if the client wrote the row itself."""
    block_type = block.get("type")
    if block_type in ("tool_use", "server_tool_use"):
        name = str_or_empty(block.get("name"))
        arguments = block.get("input")
        call = tool_call_turn(name, _ACTIONS.get(name, ""), str_or_empty(block.get("id")), arguments)
        call.details += dialogs.call_details(name, arguments)
        return call
    if block_type in ("thinking", "redacted_thinking"):
        return Turn(kind="thinking", text=str_or_empty(block.get("thinking")))

    turn = Turn(
        kind="reply" if by_model and block_type == "text" else "other",
        text=text_of(block, entry),
        cut=bool(row.get("isAbortedMidStream")),
    )
    if row.get("isApiErrorMessage"):
        turn.details = (details.failure(turn.text, str_or_empty(row.get("error"))),)
    return turn


def result_turn(block: Json, row: Json, entry: Entry, project_folder: Path) -> Turn:
    """Return the turn for a tool's result, with the full output if the client saved that in a file.

    {"type": "tool_result", "tool_use_id": "toolu_1", "content": "No rule", "is_error": true}
    """
    text = text_of(block.get("content"), entry)
    if saved := _SAVED_OUTPUT.search(text, 0, _SAVED_OUTPUT_SEARCH_CHARACTERS):
        # Look beside the transcript, because the recorded path may be another machine's, or anything at all.
        full_output = read_side_file(project_folder / saved["session"] / "tool-results" / saved["name"], entry)
        cut = full_output is None
        if full_output is not None:
            text = text[: saved.start()] + full_output
    else:
        cut = _is_truncated(text)

    result = Turn(
        kind="tool_result",
        text=text,
        call=str_or_empty(block.get("tool_use_id")),
        failed=bool(block.get("is_error")),
        cut=cut,
    )
    result.details = dialogs.result_details(result, row.get("toolUseResult"))
    return result


def api_error_turn(row: Json) -> Turn:
    """Return the turn for a model call that failed, and that the client is about to try again.

    {"type": "system", "subtype": "api_error", "error": {"status": 529, "error": {"error": {"message": "Overloaded"}}}}
    """
    message = _error_message(row)
    status = str(get_nested(row, "error", "status") or "")
    text = f"API error {status}: {message}" if status else f"API error: {message}"
    return Turn(kind="other", text=text, details=(details.failure(message, status),))


def _is_truncated(output: str) -> bool:
    # The plain search is much faster than the pattern, and rules out nearly all output.
    return " truncated] ..." in output and bool(_TRUNCATION_MARK.search(output))


def _error_message(row: Json) -> str:
    """Return the innermost message of a row's error, or else the whole error as text."""
    error = row.get("error")
    for nested in (get_nested(error, "error", "error"), get_nested(error, "error"), error):
        if message := str_or_empty(get_nested(nested, "message")):
            return message
    return as_text(error or row.get("content") or "")
