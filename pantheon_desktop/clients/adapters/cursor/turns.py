"""What is the same in all of Cursor's stores: its tools, its plans, and the message of its Build button."""

import re
from typing import Any

from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import at, string
from pantheon_desktop.clients.parsing.tool_calls import actions
from pantheon_desktop.core.records import Turn

ACTIONS = actions(
    shell="Shell run_terminal_cmd run_terminal_command_v2",
    read="Read ReadFile read_file read_file_v2",
    edit="Write StrReplace ApplyPatch Delete edit_file edit_file_v2 search_replace write apply_patch delete_file",
    plan="TodoWrite todo_write",
    agent="Task Subagent",
    ask="AskQuestion ask_question",
)
_PLAN_TOOLS = ("CreatePlan", "create_plan")
# The plan's title may come first.
_PLAN_APPROVAL = re.compile(
    r"(?:[^\n]*\n\n)?Implement the plan as specified, it is attached for your reference\.[^\n]*"
    r"(?:\s+To-do's from the plan have already been created\.[^\n]*)?"
)


def from_the_user(text: str) -> Turn:
    """Read a message that was sent as the user's."""
    if _PLAN_APPROVAL.fullmatch(text.strip()):
        return Turn(kind="injected", text=text, details=(details.APPROVAL,))
    return Turn(kind="prompt", text=text)


def add_plan(call: Turn, arguments: Any) -> None:
    """Give a call that proposes a plan its details: the plan, and the to-do list that comes with it."""
    if call.tool in _PLAN_TOOLS and (plan := string(at(arguments, "plan"))):
        todos = at(arguments, "todos")
        call.details = (details.plan(plan), *(details.todo_list(todos) if todos else ()))
