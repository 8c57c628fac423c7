"""Builds the typed details of a turn: plans, to-do lists, questions, answers, refusals and errors.

Adapters read these from a client's own fields, so that nothing later has to parse a turn's text.
"""

import re
from collections.abc import Iterable
from typing import Any

from pantheon_desktop.clients.parsing.content import objects, parsed, string
from pantheon_desktop.core.records import Detail, DetailType, StepStatus

Details = tuple[Detail, ...]

APPROVAL = Detail(type=DetailType.APPROVAL)
INTERRUPTION = Detail(type=DetailType.INTERRUPTION)
MID_TURN = Detail(type=DetailType.MID_TURN)
NOTICE = Detail(type=DetailType.NOTICE)
RUNNING = Detail(type=DetailType.RUNNING)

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
_LIST_FIELDS = ("todos", "todoList", "plan")
_STEP_TEXT_FIELDS = ("content", "step", "title", "description")
# Providers write their errors in English, whatever language the user works in.
_LIMIT = re.compile(
    r"\b429\b|rate.?limit|usage.?limit|quota|resource.?exhausted|too many requests|hit your .{0,30}limit|limit reached",
    re.IGNORECASE,
)


def plan(text: str) -> Detail:
    """Describe a plan that the agent wrote."""
    return Detail(type=DetailType.PLAN, text=text)


def step(key: str, text: str = "", status: str = "") -> Detail:
    """Describe one step of a to-do list, with the client's own word for its status. An empty field is unchanged."""
    known_status = _STATUSES.get(re.sub(r"[\W_]", "", status.lower()), "")
    return Detail(type=DetailType.STEP, key=key, text=text, status=known_status)


def todo_list(entries: Any, *, replaces: bool = True) -> Details:
    """Describe a to-do list, given as the objects that clients use. Unless it `replaces` the list, it updates it."""
    steps = []
    for number, entry in enumerate(objects(parsed(entries))):
        text = next(filter(None, (string(entry.get(field)) for field in _STEP_TEXT_FIELDS)), "")
        status = string(entry.get("status")) or ("pending" if replaces else "")
        steps.append(step(str(entry.get("id") or number), text, status))
    if replaces:
        return (Detail(type=DetailType.TODO_LIST), *steps)
    return tuple(steps)


def question(key: str, text: str, options: Iterable[str] = ()) -> Details:
    """Describe a question to the user, and the options that it offers."""
    offered = (Detail(type=DetailType.OPTION, key=key, text=option) for option in options if option)
    return (Detail(type=DetailType.QUESTION, key=key, text=text), *offered)


def questions(entries: Any) -> Details:
    """Describe questions, given as the objects that clients use. The key of each is its id, or else its position."""
    found: list[Detail] = []
    for number, entry in enumerate(objects(parsed(entries))):
        options = parsed(entry.get("options") or entry.get("choices"))
        offered = map(_option_text, options) if isinstance(options, list) else ()
        text = string(entry.get("question") or entry.get("prompt"))
        found += question(str(entry.get("id") or number), text, offered)
    return tuple(found)


def answer(key: str, text: str) -> Detail:
    """Describe the user's answer to the question with this key, which is in the same turn or in its call."""
    return Detail(type=DetailType.ANSWER, key=key, text=text)


def answered_questions(entries: Any) -> Details:
    """Describe answers that a client gives as objects, each with its `question` and its `answer`."""
    found: list[Detail] = []
    for number, entry in enumerate(objects(entries)):
        found += question(str(number), string(entry.get("question")))
        found.append(answer(str(number), string(entry.get("answer"))))
    return tuple(found)


def refusal(reason: str = "") -> Detail:
    """Describe the user's refusal of a tool call or a plan, with the reason that they typed, if any."""
    return Detail(type=DetailType.REFUSAL, text=reason)


def recap(text: str) -> Detail:
    """Describe a short account of the session that the client's model wrote."""
    return Detail(type=DetailType.RECAP, text=text)


def pull_request(address: str) -> Detail:
    """Describe a pull request that the client linked to the session."""
    return Detail(type=DetailType.PULL_REQUEST, text=address)


def user_command(command: str) -> Detail:
    """Describe a shell command that the user ran in the client, such as `!git push`."""
    return Detail(type=DetailType.USER_COMMAND, text=command)


def failure(message: str, code: str = "") -> Detail:
    """Describe a model call that failed. The client's code for the error, or else the message, tells a limit."""
    is_limit = bool(_LIMIT.search(code) or _LIMIT.search(message))
    return Detail(type=DetailType.LIMIT if is_limit else DetailType.ERROR, text=message)


def of_call(action: str, arguments: Any) -> Details:
    """Read the to-do list or the questions from a call's arguments, in the shapes that most clients share."""
    if not isinstance(arguments, dict):
        return ()
    if action == "plan":
        entries = next((parsed(arguments[field]) for field in _LIST_FIELDS if field in arguments), None)
        return todo_list(entries, replaces=not arguments.get("merge")) if isinstance(entries, list) else ()
    if action == "ask":
        return questions([arguments] if "question" in arguments else arguments.get("questions"))
    return ()


def _option_text(option: Any) -> str:
    if not isinstance(option, dict):
        return string(option)
    return ": ".join(filter(None, (string(option.get("label")), string(option.get("description")))))
