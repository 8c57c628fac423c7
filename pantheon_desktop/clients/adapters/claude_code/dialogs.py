"""Reads plans, tasks, answers and refusals from the calls and results of Claude Code's own tools."""

import re
from typing import Any

from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import as_text, get_nested, join_lines, str_or_empty
from pantheon_desktop.clients.parsing.details import Details
from pantheon_desktop.core.records import Turn

# How each kind of result starts.
_REFUSALS = (
    "The user doesn't want to proceed with this tool use",
    "The user doesn't want to take this action",
    "Permission for this tool use was denied",
)
_INTERRUPTIONS = ("[Request interrupted by user", "Interrupted by user")
_APPROVALS = ("User has approved your plan", "User has approved the plan", "User has approved exiting plan mode")
_ANSWERS = ("User has answered your questions:", "Your questions have been answered:", "The user answered:")
_BACKGROUND_STARTS = ("Command running in background", "Async agent launched")

# … To tell you how to proceed, the user said:\nNot yet
_REFUSAL_REASON = re.compile(r"the user said:\n(?P<reason>.+?)(?:\n\nNote: The user's next message|\Z)", re.DOTALL)
_REASON_BY_THE_CLIENT = "The user wants to clarify these questions"
# The user answered: "Which store?"="SQLite", "Which port?"="8080". Read the answers carefully.
_QUESTION_AND_ANSWER = re.compile(
    r'"([^\n]+?)"="(.*?)"(?=, "|\. (?:You can now|Read the)|\.?\Z| selected | user notes)', re.DOTALL
)
_CREATED_TASK = re.compile(r"Task #(?P<id>\w+) created successfully: (?P<subject>.*)")


def call_details(tool: str, arguments: Any) -> Details:
    """Return the details of a call to one of the tools that only this client has."""
    if tool == "ExitPlanMode" and (plan := str_or_empty(get_nested(arguments, "plan"))):
        return (details.plan(plan),)
    if tool == "TaskUpdate" and (task_id := get_nested(arguments, "taskId")):
        subject = str_or_empty(arguments.get("subject"))
        status = str_or_empty(arguments.get("status"))
        return (details.step(str(task_id), subject, status),)
    return ()


def result_details(result: Turn, fields: Any) -> Details:
    """Return the details of a tool's result. `fields` is the row's `toolUseResult`, which a subagent's rows lack."""
    text = result.text
    if result.failed:
        return _failure_details(text)

    if text.startswith(_APPROVALS):
        plan = str_or_empty(get_nested(fields, "plan"))  # The user may have edited the plan in the dialog.
        if plan:
            return (details.plan(plan), details.APPROVAL)
        return (details.APPROVAL,)

    has_answer_fields = isinstance(get_nested(fields, "answers"), dict) and get_nested(fields, "questions")
    if has_answer_fields or text.startswith(_ANSWERS):
        return _answer_details(text, fields)

    if text.startswith(_BACKGROUND_STARTS) or get_nested(fields, "backgroundTaskId"):
        return (details.RUNNING,)
    if task := _CREATED_TASK.match(text):
        return (details.step(task["id"], task["subject"], "pending"),)
    return ()


def _failure_details(text: str) -> Details:
    """Return the details of a call that failed because the user interrupted or refused it."""
    if text.startswith(_INTERRUPTIONS):
        return (details.INTERRUPTION,)
    if text.startswith(_REFUSALS):
        return (details.refusal(_typed_reason(text)),)
    return ()


def _typed_reason(refusal: str) -> str:
    """Return the reason that the user typed for a refusal, or an empty string."""
    match = _REFUSAL_REASON.search(refusal)
    if not match:
        return ""
    reason = match["reason"].strip()
    return "" if reason.startswith(_REASON_BY_THE_CLIENT) else reason


def _answer_details(text: str, fields: Any) -> Details:
    """Return the questions of a dialog with their answers, from the row's fields or else from the result's text.

    {"answers": {"Which store?": "SQLite"}, "annotations": {"Which store?": {"notes": "For now"}}}
    """
    if get_nested(fields, "afkTimeoutMs"):  # The dialog closed by itself, on whatever was selected.
        return ()

    answers = get_nested(fields, "answers")
    pairs = answers.items() if isinstance(answers, dict) else _QUESTION_AND_ANSWER.findall(text)
    described: Details = ()
    for index, (question, answer) in enumerate(pairs):
        annotation = get_nested(fields, "annotations", question)
        if get_nested(annotation, "unanswered"):
            continue
        choice = as_text(answer)
        notes = str_or_empty(get_nested(annotation, "notes"))
        words = choice if notes == choice else join_lines(choice, notes)
        described += details.question(str(index), question)
        described += (details.answer(str(index), words),)

    response = str_or_empty(get_nested(fields, "response"))  # The user typed this in the place of any answer.
    if response:
        described += (details.answer("response", response),)
    return described
