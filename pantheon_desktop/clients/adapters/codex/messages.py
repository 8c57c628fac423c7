"""Makes the turns of Codex's messages, and tells what a person typed from what Codex writes in their name."""

import re
from typing import Any

from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import as_text, decode_if_json, get_nested, objects_in, str_or_empty
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.records import Turn

# How Codex's own context starts: a fixed phrase, or a tag such as <environment_context> or <permissions instructions>.
_CONTEXT_OPENING = re.compile(
    r"\s*(?:# AGENTS\.md instructions|Warning: (?:apply_patch was|The maximum number of unified exec)"
    r"|<(?:[a-z]+(?:[_ ][a-z]+)+|skill|INSTRUCTIONS)[ >])"
)
# <image name=[Image #1]>, or </image>
_IMAGE_TAG = re.compile(r"</?image(?: name=.*)?>")
# "# Context from my IDE setup: … ## My request for Codex: Add retries."
_EDITOR_MESSAGE = re.compile(r"\s*(?P<context># .*)## My request(?: for Codex)?:(?P<request>.*)", re.DOTALL)

_PROPOSED_PLAN = re.compile(r"^<proposed_plan>(?P<plan>.+)</proposed_plan>", re.DOTALL | re.MULTILINE)
_PLAN_APPROVAL = "Implement the plan."
# An approval that repeats the plan: the desktop app's, or the terminal's when it also clears the context.
_APPROVAL_WITH_PLAN = re.compile(
    r"(?:PLEASE IMPLEMENT THIS PLAN:|A previous agent produced the plan below to accomplish [^\n]*)\s*(?P<plan>.+)",
    re.DOTALL,
)

# Codex records only the text that a slash command expands to.
_COMMAND_BY_OPENING = {
    "Generate a file named AGENTS.md that serves as a contributor guide for this repository.": "/init",
    "Review the current code changes (staged, unstaged, and untracked files) and provide prioritized": "/review",
}
# The tags hold JSON: [{"question": "Which port?", "answer": "8080"}]
_QUESTION_REPLY = re.compile(
    r"<send_user_message_question_reply>\s*(?P<json>.*?)\s*</send_user_message_question_reply>", re.DOTALL
)
# <user_shell_command> <command> git push </command> <result> Exit code: 1 …
_SHELL_COMMAND = re.compile(
    r"<user_shell_command>\s*<command>\s*(?P<command>.*?)\s*</command>\s*<result>\s*Exit code: (?P<status>-?\d+)",
    re.DOTALL,
)


def without_image_tags(blocks: list[Json]) -> list[Json]:
    """Return a message's blocks without the text blocks that Codex puts before and after an image."""
    return [block for block in blocks if not _IMAGE_TAG.fullmatch(str_or_empty(block.get("text")))]


def is_typed(item: Json, blocks: list[Json]) -> bool:
    """Return whether a person wrote a message item, judging by its metadata or else by how its first block starts."""
    metadata = item.get("internal_chat_message_metadata_passthrough") or {}
    content_kinds = metadata.get("content_item_kinds")
    if content_kinds:
        return any(str_or_empty(kind).startswith("user.") for kind in content_kinds)

    first_text = str_or_empty(blocks[0].get("text")) if blocks else ""
    return not _CONTEXT_OPENING.match(first_text)


def user_turn(text: str, entry: Entry, *, follows_a_plan: bool) -> Turn:
    """Return the turn for a message that was sent as the user's. What Codex wrote around it goes in `entry.asides`.

    `follows_a_plan` says that the agent has proposed a plan since the user's previous message.
    """
    if editor_message := _EDITOR_MESSAGE.fullmatch(text):
        entry.asides.append(editor_message["context"].strip())
        request = editor_message["request"].strip()
        if not request:
            return Turn(kind="injected", text=text)
        text = request

    words = text.strip()
    if words == _PLAN_APPROVAL and follows_a_plan:
        return Turn(kind="injected", text=text, details=(details.APPROVAL,))
    if approval := _APPROVAL_WITH_PLAN.fullmatch(words):
        return Turn(kind="injected", text=text, details=(details.plan(approval["plan"]), details.APPROVAL))

    for opening, command in _COMMAND_BY_OPENING.items():
        if words.startswith(opening):
            entry.asides.append(text)
            return Turn(kind="prompt", text=command)

    if answers := _answers_in(words):
        entry.asides.append(text)
        typed = "\n".join(answer["answer"] for answer in answers)
        return Turn(kind="prompt", text=typed, details=details.answered_questions(answers))
    return Turn(kind="prompt", text=text)


def reply_turn(text: str) -> Turn:
    """Return the turn for a model's reply, with the plan that it proposes, if any."""
    reply = Turn(kind="reply", text=text)
    if proposal := _PROPOSED_PLAN.search(text):
        reply.details = (details.plan(proposal["plan"].strip()),)
    return reply


def client_turn(text: str) -> Turn:
    """Return the turn for a message that Codex itself adds: a `!` command's record, a notice, or context."""
    if shell := _SHELL_COMMAND.match(text):
        detail = details.user_command(shell["command"])
        return Turn(kind="other", text=text, failed=shell["status"] != "0", details=(detail,))
    if text.startswith(("<user_shell_command>", "<turn_aborted>")):
        return Turn(kind="other", text=text)
    return Turn(kind="injected", text=text)


def task_end_turns(event: Json) -> list[Turn]:
    """Return a turn that says why a task stopped, or no turn if the task simply finished.

    {"type": "turn_aborted", "reason": "interrupted"}
    """
    if error := event.get("error"):
        return [error_turn(error)]

    reason = event.get("reason")
    if not reason:
        return []
    turn = Turn(kind="other", text=f"Stopped: {as_text(reason)}")
    if reason == "interrupted":
        turn.details = (details.INTERRUPTION,)
    return [turn]


def error_turn(error: Any) -> Turn:
    """Return the turn for an error that ended a task.

    {"message": "Try later.", "codex_error_info": "usage_limit_exceeded"}
    """
    message = str_or_empty(get_nested(error, "message")) or as_text(error)
    code = as_text(get_nested(error, "codex_error_info") or "")
    return Turn(kind="other", text=f"Stopped: {message}", details=(details.failure(message, code),))


def _answers_in(text: str) -> list[Json]:
    """Return the answers in a message that replies to questions which the agent asked without waiting."""
    reply = _QUESTION_REPLY.fullmatch(text)
    if not reply:
        return []

    value = decode_if_json(reply["json"])
    items = value if isinstance(value, list) else [value]
    return [item for item in objects_in(items) if str_or_empty(item.get("answer"))]
