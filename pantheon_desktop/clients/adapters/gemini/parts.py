"""Reads the parts that Gemini CLI's messages are made of. Its fork Qwen Code has the same."""

import re

from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import as_text, at, binary, parsed, string
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import actions
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.records import Turn

ACTIONS = actions(
    shell="run_shell_command",
    read="read_file",
    edit="replace edit write_file",
    plan="write_todos todo_write",
    agent="invoke_agent agent task",
    ask="ask_user ask_user_question",
)
_CONTEXT = re.compile(
    r"<(session_context|hook_context|system-reminder|qwen:[a-z-]+-context)>.*?(?:</\1>|\Z)", re.DOTALL
)
_REFERENCED_FILES = "\n--- Content from referenced files ---"
_FAILED = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)
_REFUSED = re.compile(r"\[Operation Cancelled\] Reason: User (?:denied execution|did not allow tool call)")
_INTERRUPTED = "[Operation Cancelled] Reason: Operation cancelled"
_PLAN_APPROVED = ("Plan approved.", "User approved.", "User has approved your plan")
_PLAN_REFUSED = ("Plan rejected.", "User cancelled the plan approval", "Plan execution was not approved.")
_PLAN_FEEDBACK = re.compile(r"Plan rejected\. User feedback: (.*)\n\nThe plan is stored at: ", re.DOTALL)


def typed(text: str, entry: Entry) -> Turn:
    """Return a user's message as a prompt. The context and the files that the client added become asides."""
    words, _, files = text.partition(_REFERENCED_FILES)
    entry.asides = [*(match[0] for match in _CONTEXT.finditer(words)), *filter(None, [files.strip()])]
    return Turn(kind="prompt", text=_CONTEXT.sub("", words).strip())


def result_of(response: Json) -> Turn:
    body = response.get("response")
    text = as_text(at(body, "output") or at(body, "error") or body or "")
    text = text.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    failed = bool(at(body, "error") or (response.get("name") == "run_shell_command" and _FAILED.search(text[-300:])))
    decision = _decision(string(response.get("name")), text)
    return Turn(kind="tool_result", text=text, call=string(response.get("id")), failed=failed, details=decision)


def _decision(tool: str, text: str) -> details.Details:
    """Read what the user decided about a call from its result, which is the only record of that."""
    if _REFUSED.match(text):
        return (details.refusal(),)
    if text.startswith(_INTERRUPTED):
        return (details.INTERRUPTION,)
    if tool == "exit_plan_mode" and text.startswith(_PLAN_APPROVED):
        return (details.APPROVAL,)
    if tool == "exit_plan_mode" and text.startswith(_PLAN_REFUSED):
        feedback = _PLAN_FEEDBACK.match(text)
        return (details.refusal(feedback[1] if feedback else ""),)
    if tool == "ask_user" and isinstance(answers := at(parsed(text), "answers"), dict):
        return tuple(details.answer(position, as_text(answer)) for position, answer in answers.items())
    return ()


def text_of_part(one: Json, entry: Entry) -> str:
    if "inlineData" in one:
        return binary(string(at(one, "inlineData", "mimeType")) or "attachment", entry)
    return as_text(one.get("text", one))
