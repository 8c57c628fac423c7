"""Reads plans, tasks, answers and refusals from the calls and results of Claude Code's own tools."""

import re
from typing import Any

from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import as_text, at, string
from pantheon_desktop.clients.parsing.details import Details
from pantheon_desktop.core.records import Turn

_REFUSALS = (
    "The user doesn't want to proceed with this tool use",
    "The user doesn't want to take this action",
    "Permission for this tool use was denied",
)
_INTERRUPTIONS = ("[Request interrupted by user", "Interrupted by user")
_REASON = re.compile(r"the user said:\n(.+?)(?:\n\nNote: The user's next message|\Z)", re.DOTALL)
_CANNED_REASON = "The user wants to clarify these questions"
_APPROVALS = ("User has approved your plan", "User has approved the plan", "User has approved exiting plan mode")
_ANSWERS = ("User has answered your questions:", "Your questions have been answered:", "The user answered:")
_ANSWER = re.compile(r'"([^\n]+?)"="(.*?)"(?=, "|\. (?:You can now|Read the)|\.?\Z| selected | user notes)', re.DOTALL)
_IN_THE_BACKGROUND = ("Command running in background", "Async agent launched")
_CREATED_TASK = re.compile(r"Task #(\w+) created successfully: (.*)")


def of_call(tool: str, arguments: Any) -> Details:
    """Return the details of a call to one of the tools that only this client has."""
    if tool == "ExitPlanMode" and (plan := string(at(arguments, "plan"))):
        return (details.plan(plan),)
    if tool == "TaskUpdate" and (task := at(arguments, "taskId")):
        return (details.step(str(task), string(arguments.get("subject")), string(arguments.get("status"))),)
    return ()


def of_result(result: Turn, fields: Any) -> Details:
    """Return the details of a result. `fields` is the row's `toolUseResult`, which a subagent's rows lack."""
    text = result.text
    if result.failed:
        return _of_failure(text)
    if text.startswith(_APPROVALS):
        plan = string(at(fields, "plan"))  # The user may have edited it in the dialog.
        return (details.plan(plan), details.APPROVAL) if plan else (details.APPROVAL,)
    if text.startswith(_ANSWERS) or (isinstance(at(fields, "answers"), dict) and at(fields, "questions")):
        return _answers(text, fields)
    if text.startswith(_IN_THE_BACKGROUND) or at(fields, "backgroundTaskId"):
        return (details.RUNNING,)
    if created := _CREATED_TASK.match(text):
        return (details.step(created[1], created[2], "pending"),)
    return ()


def _of_failure(text: str) -> Details:
    if text.startswith(_INTERRUPTIONS):
        return (details.INTERRUPTION,)
    if not text.startswith(_REFUSALS):
        return ()
    said = _REASON.search(text)
    reason = said[1].strip() if said else ""
    return (details.refusal("" if reason.startswith(_CANNED_REASON) else reason),)


def _answers(text: str, fields: Any) -> Details:
    if at(fields, "afkTimeoutMs"):  # The dialog closed by itself, on whatever was selected.
        return ()
    given = at(fields, "answers")
    pairs = given.items() if isinstance(given, dict) else _ANSWER.findall(text)
    found: Details = ()
    for number, (question, answer) in enumerate(pairs):
        if at(fields, "annotations", question, "unanswered"):
            continue
        notes = string(at(fields, "annotations", question, "notes"))
        words = "\n".join(dict.fromkeys(filter(None, [as_text(answer), notes])))
        found += (*details.question(str(number), question), details.answer(str(number), words))
    if response := string(at(fields, "response")):  # Typed in the place of any answer.
        found += (details.answer("response", response),)
    return found
