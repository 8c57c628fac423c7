"""What people and agents say through the clients' own tools: answers, refusals and to-do lists."""

import contextlib
import re
from typing import Any

import msgspec

_ANSWER = re.compile(r'"([^\n]+?)"="([^\n]*?)"(?=[,.] |\.?$| selected preview| user notes)', re.MULTILINE)
_REFUSAL = re.compile(
    r"The user doesn't want to (?:proceed|take this action)|.{0,40}(?:rejected|aborted|denied) by (?:the )?user"
)
_REASON = re.compile(r"the user said:\n(.+?)(?:\n\nNote: |\Z)", re.DOTALL)
_LIST = re.compile(r"^(?:todos|plan): (\[.*\])$", re.MULTILINE)
_FIELD = re.compile(r"^(subject|taskId|status): (.+)$", re.MULTILINE)
_CREATED = re.compile(r"Task #(\w+) created")


class _Answer(msgspec.Struct):
    answers: list[str]


class _Answers(msgspec.Struct):
    answers: dict[str, _Answer]


def answers(call: str, result: str) -> list[tuple[str, str]]:
    """The questions that an agent put to the user with a tool, each with its answer."""
    with contextlib.suppress(msgspec.DecodeError):
        given = msgspec.json.decode(result, type=_Answers).answers
        asked = {entry.get("id"): str(entry.get("question")) for entry in _entries(call.partition("questions: ")[2])}
        return [(asked.get(name, name), answer) for name, entry in given.items() for answer in entry.answers]
    return _ANSWER.findall(result[:20_000])


def refusal(result: str) -> str | None:
    """If the user refused a tool call, the reason that they typed, which is often empty."""
    if not _REFUSAL.match(result):
        return None
    reason = _REASON.search(result)
    return reason[1].strip() if reason and not reason[1].startswith("The user ") else ""


def approves_plan(result: str) -> bool:
    return result.startswith("User has approved your plan")


def steps_after(steps: dict[str, tuple[str, str]], call: str, result: str) -> dict[str, tuple[str, str]]:
    """An agent's to-do list, as text and status by key, after one more call to its planning tool."""
    if whole := _LIST.search(call):
        entries = enumerate(_entries(whole[1]))
        return {
            str(at): (str(step.get("content") or step.get("step")), str(step.get("status"))) for at, step in entries
        }
    fields = dict(_FIELD.findall(call))
    if created := _CREATED.match(result):
        return steps | {created[1]: (fields.get("subject", ""), "pending")}
    if (key := fields.get("taskId")) in steps and "status" in fields:
        return steps | {key: (steps[key][0], fields["status"])}
    return steps


def _entries(text: str) -> list[dict[str, Any]]:
    with contextlib.suppress(msgspec.DecodeError):
        return msgspec.json.decode(text.partition("\n")[0], type=list[dict[str, Any]])
    return []
