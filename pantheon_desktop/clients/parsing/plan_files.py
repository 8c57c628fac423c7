"""Follows the Markdown files that an agent writes, for clients that propose a plan by naming its file."""

from pathlib import PureWindowsPath
from typing import Any

from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import get_nested, str_or_empty
from pantheon_desktop.clients.parsing.tool_calls import REPLACEMENT_FIELDS
from pantheon_desktop.core.records import Turn


class PlanFiles:
    """Holds the text of each Markdown file as the session's own tool calls left it.

    The files themselves are not read, because the disk may hold a later version, or none.
    """

    def __init__(self) -> None:
        self._text_by_name: dict[str, str] = {}
        self._latest_plan_name = ""

    def apply_call(self, call: Turn, arguments: Any) -> None:
        """Apply a tool call that succeeded, if it writes or edits a Markdown file."""
        if call.action != "edit":
            return

        for file in call.files:
            path = PureWindowsPath(file)  # This class accepts both kinds of separator.
            if path.suffix != ".md":
                continue
            old_text = self._text_by_name.get(path.name, "")
            self._text_by_name[path.name] = _apply_edit(old_text, arguments)
            if "plans" in path.parts:
                self._latest_plan_name = path.name

    def plan(self, path: str = "") -> details.Details:
        """Return the detail for the plan in a file, or no details if the file's text is not known.

        With no path, the file is the one that was last changed in a folder called "plans".
        """
        name = PureWindowsPath(path).name or self._latest_plan_name
        text = self._text_by_name.get(name)
        if not text:
            return ()
        return (details.plan(text),)


def _apply_edit(text: str, arguments: Any) -> str:
    """Return a file's text after a call. If the change cannot be followed, return "": a stale plan would mislead."""
    content = str_or_empty(get_nested(arguments, "content"))
    if content:
        return content

    for old_field, new_field in REPLACEMENT_FIELDS:
        old = str_or_empty(get_nested(arguments, old_field))
        if old and old in text:
            new = str_or_empty(get_nested(arguments, new_field))
            return text.replace(old, new)
    return ""
