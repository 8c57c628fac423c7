"""Builds the typed details of a turn: plans, to-do lists, questions, answers, refusals and errors.

Adapters read these from a client's own fields, so that nothing later has to parse a turn's text.
"""

import re
from collections.abc import Iterable
from typing import Any

from pantheon_desktop.clients.parsing.content import decode_if_json, objects_in, str_or_empty
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.core.records import Detail, DetailType, StepStatus

Details = tuple[Detail, ...]

APPROVAL = Detail(type=DetailType.APPROVAL)
"""The user approved a plan."""
INTERRUPTION = Detail(type=DetailType.INTERRUPTION)
"""The user stopped the agent."""
MID_TURN = Detail(type=DetailType.MID_TURN)
"""The user typed the message while the agent was working."""
NOTICE = Detail(type=DetailType.NOTICE)
"""The message is a notification from the client, a hook or another agent."""
RUNNING = Detail(type=DetailType.RUNNING)
"""The tool call has returned, but its command or subagent is still running."""

# Clients' words for a step's status, in lower case and without punctuation.
_STATUSES = {
    "pending": StepStatus.PENDING,
    "notstarted": StepStatus.PENDING,
    "blocked": StepStatus.PENDING,
    "inprogress": StepStatus.ACTIVE,
    "completed": StepStatus.DONE,
    "done": StepStatus.DONE,
    "cancelled": StepStatus.DROPPED,
    "deleted": StepStatus.DROPPED,
}
_TODO_LIST_FIELDS = ("todos", "todoList", "plan")
_STEP_TEXT_FIELDS = ("content", "step", "title", "description")
# "429 Too Many Requests", "You've hit your weekly limit". Providers write in English, whatever the user's language.
_LIMIT_ERROR = re.compile(
    r"\b429\b|rate.?limit|usage.?limit|quota|resource.?exhausted|too many requests|hit your .{0,30}limit|limit reached",
    re.IGNORECASE,
)


def plan(text: str) -> Detail:
    """Describe a plan that the agent wrote."""
    return Detail(type=DetailType.PLAN, text=text)


def step(key: str, text: str = "", status: str = "") -> Detail:
    """Describe one step of a to-do list. `status` is the client's own word, and an empty field means "unchanged"."""
    bare_status = re.sub(r"[\W_]", "", status.lower())
    return Detail(type=DetailType.STEP, key=key, text=text, status=_STATUSES.get(bare_status, ""))


def todo_list(items: Any, *, replaces: bool = True) -> Details:
    """Describe a to-do list that replaces the session's list or, if `replaces` is false, updates some of its steps.

    [{"id": "a", "content": "Wrap the client", "status": "in_progress"}]
    """
    default_status = "pending" if replaces else ""
    steps = []
    for index, item in enumerate(objects_in(decode_if_json(items))):
        key = str(item.get("id") or index)
        status = str_or_empty(item.get("status")) or default_status
        steps.append(step(key, _step_text(item), status))

    if replaces:
        return (Detail(type=DetailType.TODO_LIST), *steps)
    return tuple(steps)


def question(key: str, text: str, options: Iterable[str] = ()) -> Details:
    """Describe a question to the user, and the options that it offers."""
    option_details = [Detail(type=DetailType.OPTION, key=key, text=option) for option in options if option]
    return (Detail(type=DetailType.QUESTION, key=key, text=text), *option_details)


def questions(items: Any) -> Details:
    """Describe a list of questions. The key of a question is its id, or else its index.

    [{"id": "db", "question": "Which store?", "options": [{"label": "SQLite", "description": "One file"}]}]
    """
    described: list[Detail] = []
    for index, item in enumerate(objects_in(decode_if_json(items))):
        key = str(item.get("id") or index)
        text = str_or_empty(item.get("question") or item.get("prompt"))
        described += question(key, text, _option_texts(item))
    return tuple(described)


def answer(key: str, text: str) -> Detail:
    """Describe the user's answer to the question with this key, which is in the same turn or in the turn's call."""
    return Detail(type=DetailType.ANSWER, key=key, text=text)


def answered_questions(items: Any) -> Details:
    """Describe a list of questions that come with their answers.

    [{"question": "Which port?", "answer": "8080"}]
    """
    described: list[Detail] = []
    for index, item in enumerate(objects_in(items)):
        key = str(index)
        described += question(key, str_or_empty(item.get("question")))
        described.append(answer(key, str_or_empty(item.get("answer"))))
    return tuple(described)


def refusal(reason: str = "") -> Detail:
    """Describe the user's refusal of a tool call or a plan, with the reason that they typed, if any."""
    return Detail(type=DetailType.REFUSAL, text=reason)


def recap(text: str) -> Detail:
    """Describe a short summary of the session that the client's model wrote."""
    return Detail(type=DetailType.RECAP, text=text)


def pull_request(url: str) -> Detail:
    """Describe a pull request that the client linked to the session."""
    return Detail(type=DetailType.PULL_REQUEST, text=url)


def user_command(command: str) -> Detail:
    """Describe a shell command that the user ran in the client, such as `!git push`."""
    return Detail(type=DetailType.USER_COMMAND, text=command)


def failure(message: str, code: str = "") -> Detail:
    """Describe a model call that failed: as a usage limit if the error's code or message says so, else as an error."""
    if _LIMIT_ERROR.search(code) or _LIMIT_ERROR.search(message):
        return Detail(type=DetailType.LIMIT, text=message)
    return Detail(type=DetailType.ERROR, text=message)


def of_call(action: str, arguments: Any) -> Details:
    """Describe the to-do list or the questions in a tool call's arguments, in the shapes that most clients share."""
    if not isinstance(arguments, dict):
        return ()
    if action == "plan":
        return _of_plan_call(arguments)
    if action == "ask" and "question" in arguments:
        return questions([arguments])
    if action == "ask":
        return questions(arguments.get("questions"))
    return ()


def _of_plan_call(arguments: Json) -> Details:
    fields = [field for field in _TODO_LIST_FIELDS if field in arguments]
    if not fields:
        return ()

    items = decode_if_json(arguments[fields[0]])
    if not isinstance(items, list):
        return ()
    return todo_list(items, replaces=not arguments.get("merge"))


def _step_text(item: Json) -> str:
    for field in _STEP_TEXT_FIELDS:
        if text := str_or_empty(item.get(field)):
            return text
    return ""


def _option_texts(item: Json) -> list[str]:
    options = decode_if_json(item.get("options") or item.get("choices"))
    if not isinstance(options, list):
        return []
    return [_option_text(option) for option in options]


def _option_text(option: Any) -> str:
    if not isinstance(option, dict):
        return str_or_empty(option)

    label = str_or_empty(option.get("label"))
    description = str_or_empty(option.get("description"))
    if label and description:
        return f"{label}: {description}"
    return label or description
