"""Follows the Markdown files that an agent writes, for clients that propose a plan by naming its file."""

from pathlib import PureWindowsPath
from typing import Any

from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import at, string
from pantheon_desktop.clients.parsing.tool_calls import REPLACEMENTS
from pantheon_desktop.core.records import Turn


class PlanFiles:
    """The text of each file as the session's own calls left it. The disk may hold a later version, or none."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        self._latest_plan = ""

    def note(self, call: Turn, arguments: Any) -> None:
        """Apply a call that succeeded, if it writes or edits a Markdown file."""
        if call.action != "edit":
            return
        for file in call.files:
            path = PureWindowsPath(file)  # It takes both kinds of separator.
            if path.suffix == ".md":
                self._texts[path.name] = _edited(self._texts.get(path.name, ""), arguments)
                if "plans" in path.parts:
                    self._latest_plan = path.name

    def plan(self, path: str = "") -> details.Details:
        """Describe the plan in a file, or else in the one last changed in a `plans` folder, if its text is known."""
        text = self._texts.get(PureWindowsPath(path).name or self._latest_plan)
        return (details.plan(text),) if text else ()


def _edited(text: str, arguments: Any) -> str:
    """Return a file's text after a call, or nothing if the change cannot be followed: a stale plan would mislead."""
    if content := string(at(arguments, "content")):
        return content
    for old_field, new_field in REPLACEMENTS:
        old = string(at(arguments, old_field))
        if old and old in text:
            return text.replace(old, string(at(arguments, new_field)))
    return ""
