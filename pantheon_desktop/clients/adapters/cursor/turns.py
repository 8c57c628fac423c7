"""Builds the turns that are the same wherever Cursor keeps a chat: prompts, approvals of plans, and tool calls."""

import re
from typing import Any

from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import get_nested, str_or_empty
from pantheon_desktop.clients.parsing.tool_calls import action_table
from pantheon_desktop.core.records import Turn

TOOL_ACTIONS = action_table(
    shell="Shell run_terminal_cmd run_terminal_command_v2",
    read="Read ReadFile read_file read_file_v2",
    edit="Write StrReplace ApplyPatch Delete edit_file edit_file_v2 search_replace write apply_patch delete_file",
    plan="TodoWrite todo_write",
    agent="Task Subagent",
    ask="AskQuestion ask_question",
)
_PLAN_TOOLS = ("CreatePlan", "create_plan")
# What the Build button under a plan sends as the user's message. The plan's title may come first.
_PLAN_APPROVAL = re.compile(
    r"(?:[^\n]*\n\n)?Implement the plan as specified, it is attached for your reference\.[^\n]*"
    r"(?:\s+To-do's from the plan have already been created\.[^\n]*)?"
)


def user_turn(text: str) -> Turn:
    """Return the turn for a message that was sent as the user's: a prompt, or the approval of a plan."""
    if _PLAN_APPROVAL.fullmatch(text.strip()):
        return Turn(kind="injected", text=text, details=(details.APPROVAL,))
    return Turn(kind="prompt", text=text)


def add_plan_details(call: Turn, arguments: Any) -> None:
    """If a call proposes a plan, give it the plan and the plan's to-do list as details."""
    plan = str_or_empty(get_nested(arguments, "plan"))
    if call.tool not in _PLAN_TOOLS or not plan:
        return
    call.details = (details.plan(plan),)
    if todos := get_nested(arguments, "todos"):
        call.details += details.todo_list(todos)
