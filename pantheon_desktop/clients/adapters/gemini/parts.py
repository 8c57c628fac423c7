"""Reads the parts that Gemini CLI's messages are made of. Its fork Qwen Code has the same parts.

A part is one of these:

    {"text": "Use SQLite"}
    {"inlineData": {"mimeType": "image/png", "data": "..."}}
    {"functionResponse": {"id": "c1", "name": "run_shell_command", "response": {"output": "OK"}}}
"""

import re

from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import (
    as_text,
    blocks_of,
    decode_if_json,
    get_nested,
    skip_binary,
    str_or_empty,
)
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import action_table
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.records import Turn

TOOL_ACTIONS = action_table(
    shell="run_shell_command",
    read="read_file",
    edit="replace edit write_file",
    plan="write_todos todo_write",
    agent="invoke_agent agent task",
    ask="ask_user ask_user_question",
)

# A block that the client adds to a prompt, such as <hook_context>...</hook_context>. The closing tag may be missing.
_CONTEXT_BLOCK = re.compile(
    r"<(session_context|hook_context|system-reminder|qwen:[a-z-]+-context)>.*?(?:</\1>|\Z)", re.DOTALL
)
_REFERENCED_FILES_HEADING = "\n--- Content from referenced files ---"

_FAILING_EXIT_CODE = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)
_EXIT_CODE_CHARACTERS = 300  # The exit code is this near the end of a command's output.

# How the result of a call starts, for each decision of the user's.
_REFUSED = re.compile(r"\[Operation Cancelled\] Reason: User (?:denied execution|did not allow tool call)")
_INTERRUPTED = "[Operation Cancelled] Reason: Operation cancelled"
_PLAN_APPROVED = ("Plan approved.", "User approved.", "User has approved your plan")
_PLAN_REFUSED = ("Plan rejected.", "User cancelled the plan approval", "Plan execution was not approved.")
_PLAN_FEEDBACK = re.compile(r"Plan rejected\. User feedback: (.*)\n\nThe plan is stored at: ", re.DOTALL)


def part_text(part: Json, entry: Entry) -> str:
    """Return a part's text. An attachment gets a placeholder, and is reported on `entry`."""
    if "inlineData" in part:
        return skip_binary(str_or_empty(get_nested(part, "inlineData", "mimeType")) or "attachment", entry)
    return as_text(part.get("text", part))


def content_text(content: object, entry: Entry | None = None) -> str:
    """Return the text of a message's content, which is a string or a list of parts.

    Attachments are reported on `entry`, if it is given.
    """
    entry = entry or Entry()
    texts = [part_text(part, entry) for part in blocks_of(content)]
    return "\n".join(text for text in texts if text)


def prompt_turn(text: str, entry: Entry) -> Turn:
    """Return a user's message as a prompt. The context and the files that the client added become `entry`'s asides."""
    message, _, referenced_files = text.partition(_REFERENCED_FILES_HEADING)
    entry.asides = [block[0] for block in _CONTEXT_BLOCK.finditer(message)]
    if referenced_files.strip():
        entry.asides.append(referenced_files.strip())
    return Turn(kind="prompt", text=_CONTEXT_BLOCK.sub("", message).strip())


def result_turn(response: Json) -> Turn:
    """Return the turn for a part's `functionResponse`."""
    tool = str_or_empty(response.get("name"))
    body = response.get("response")
    text = as_text(get_nested(body, "output") or get_nested(body, "error") or body or "")
    text = text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")

    command_failed = tool == "run_shell_command" and _FAILING_EXIT_CODE.search(text[-_EXIT_CODE_CHARACTERS:])
    return Turn(
        kind="tool_result",
        text=text,
        call=str_or_empty(response.get("id")),
        failed=bool(get_nested(body, "error") or command_failed),
        details=_user_decision(tool, text),
    )


def _user_decision(tool: str, result: str) -> details.Details:
    """Read what the user decided about a call from the call's result, which is the only record of the decision."""
    if _REFUSED.match(result):
        return (details.refusal(),)
    if result.startswith(_INTERRUPTED):
        return (details.INTERRUPTION,)

    if tool == "exit_plan_mode" and result.startswith(_PLAN_APPROVED):
        return (details.APPROVAL,)
    if tool == "exit_plan_mode" and result.startswith(_PLAN_REFUSED):
        feedback = _PLAN_FEEDBACK.match(result)
        return (details.refusal(feedback[1] if feedback else ""),)

    if tool == "ask_user":
        answers = get_nested(decode_if_json(result), "answers")  # {"answers": {"0": "SQLite"}}
        if isinstance(answers, dict):
            return tuple(details.answer(position, as_text(answer)) for position, answer in answers.items())
    return ()
