"""Reads a settings file that an earlier release wrote as today's. The file itself changes when it is next saved."""

import re

_COMMENT = (
    "# The most that a handoff may take, in tokens of four bytes. A chat gets half as much again, and a pointer less."
)
# The first release wrote its default into the file, under this comment. Today's file has another comment.
_FIRST_BUDGET = re.compile(rf"(?m)^{re.escape(_COMMENT)}\nbudget = 2000$")
_TODAYS_BUDGET = (
    "# The most that a handoff may take, in tokens of four bytes. Most take less. A chat may have half as much again.\n"
    "# budget = 6000"
)


def upgraded(text: str) -> str:
    """Return the file's text without defaults that the user never chose, and that have since changed."""
    return _FIRST_BUDGET.sub(_TODAYS_BUDGET, text)
