"""Tells what a person typed from what Codex writes in their name, and reads the details of its messages."""

import re

from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import objects, parsed, string
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.records import Turn

_EDITOR_CONTEXT = re.compile(r"\s*(# .*)## My request(?: for Codex)?:(.*)", re.DOTALL)
_PLAN_APPROVAL = "Implement the plan."
# The first is the desktop app's approval. The second is the terminal's, when it also clears the context.
_APPROVED_PLAN = re.compile(
    r"(?:PLEASE IMPLEMENT THIS PLAN:|A previous agent produced the plan below to accomplish [^\n]*)\s*(.+)", re.DOTALL
)
_PROPOSED_PLAN = re.compile(r"^<proposed_plan>(.+)</proposed_plan>", re.DOTALL | re.MULTILINE)
_COMMAND_BODIES = {
    "Generate a file named AGENTS.md that serves as a contributor guide for this repository.": "/init",
    "Review the current code changes (staged, unstaged, and untracked files) and provide prioritized": "/review",
}
_ANSWERS = re.compile(r"<send_user_message_question_reply>\s*(.*?)\s*</send_user_message_question_reply>", re.DOTALL)
_USER_COMMAND = re.compile(
    r"<user_shell_command>\s*<command>\s*(.*?)\s*</command>\s*<result>\s*Exit code: (-?\d+)", re.DOTALL
)


def from_the_user(text: str, entry: Entry, *, follows_a_plan: bool) -> Turn:
    """Read a message that was sent as the user's. What Codex put around their words goes in the entry's asides."""
    if wrapped := _EDITOR_CONTEXT.fullmatch(text):
        entry.asides.append(wrapped[1].strip())
        if not wrapped[2].strip():
            return Turn(kind="injected", text=text)
        text = wrapped[2].strip()
    words = text.strip()
    if words == _PLAN_APPROVAL and follows_a_plan:
        return Turn(kind="injected", text=text, details=(details.APPROVAL,))
    if approved := _APPROVED_PLAN.fullmatch(words):
        return Turn(kind="injected", text=text, details=(details.plan(approved[1]), details.APPROVAL))
    for opening, command in _COMMAND_BODIES.items():
        if words.startswith(opening):
            entry.asides.append(text)
            return Turn(kind="prompt", text=command)
    if answers := _answers_in(words):
        entry.asides.append(text)
        typed = "\n".join(string(answer.get("answer")) for answer in answers)
        return Turn(kind="prompt", text=typed, details=details.answered_questions(answers))
    return Turn(kind="prompt", text=text)


def from_the_model(text: str) -> Turn:
    """Read a reply, and the plan that it proposes, if any."""
    reply = Turn(kind="reply", text=text)
    if proposed := _PROPOSED_PLAN.search(text):
        reply.details = (details.plan(proposed[1].strip()),)
    return reply


def from_the_client(text: str) -> Turn:
    """Read a message that Codex itself adds: context for the model, a notice, or the record of a `!` command."""
    if ran := _USER_COMMAND.match(text):
        return Turn(kind="other", text=text, failed=ran[2] != "0", details=(details.user_command(ran[1]),))
    is_notice = text.startswith(("<user_shell_command>", "<turn_aborted>"))
    return Turn(kind="other" if is_notice else "injected", text=text)


def _answers_in(text: str) -> list[dict[str, object]]:
    """Return the answers to questions that the agent asked without waiting. They arrive as a message of JSON."""
    wrapped = _ANSWERS.fullmatch(text)
    if not wrapped:
        return []
    given = parsed(wrapped[1])
    return [one for one in objects(given if isinstance(given, list) else [given]) if string(one.get("answer"))]
