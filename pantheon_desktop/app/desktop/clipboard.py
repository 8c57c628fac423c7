"""Copies text to the clipboard, and reads it back to be sure, because some ways of copying fail silently."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

_TOOL_TIMEOUT_SECONDS = 3
_READ_BACK_ATTEMPTS = 10
_READ_BACK_DELAY_STEP_SECONDS = 0.01


class ClipboardError(Exception):
    """Raised when text could not be copied. The message is a reason that can end a sentence."""


class _Tool(NamedTuple):
    """A pair of Linux programs that write and read the clipboard of one kind of display."""

    package: str
    display_variable: str
    copy_command: list[str]
    paste_command: list[str]

    @property
    def program(self) -> str:
        return self.copy_command[0]


# These keep the text after Pantheon exits. They are run here rather than through pyperclip, whose xclip inherits the
# caller's output pipes and so hangs any script that captures them.
_TOOLS = [
    _Tool(
        package="wl-clipboard",
        display_variable="WAYLAND_DISPLAY",
        copy_command=["wl-copy", "--type", "text/plain;charset=utf-8"],
        paste_command=["wl-paste", "--no-newline"],
    ),
    _Tool(
        package="xclip",
        display_variable="DISPLAY",
        copy_command=["xclip", "-selection", "clipboard"],
        paste_command=["xclip", "-selection", "clipboard", "-o"],
    ),
    _Tool(
        package="xsel",
        display_variable="DISPLAY",
        copy_command=["xsel", "--clipboard", "--input"],
        paste_command=["xsel", "--clipboard", "--output"],
    ),
]


def copy(text: str) -> None:
    """Copy text, and block until it is seen on the clipboard. Raises ClipboardError."""
    if _has_native_clipboard():
        _copy_natively(text)
    else:
        _copy_with_any_tool(text)


def missing_package() -> str | None:
    """Return the package to install if there is a Linux display but no tool that can copy to it, and otherwise None."""
    tools = _tools_for_display()
    if _has_native_clipboard() or not tools:
        return None
    if any(shutil.which(tool.program) for tool in tools):
        return None
    return tools[0].package


def _has_native_clipboard() -> bool:
    return sys.platform in ("win32", "darwin")


def _tools_for_display() -> list[_Tool]:
    """Return the tools that suit this session's display, installed or not, the preferred one first."""
    return [tool for tool in _TOOLS if os.environ.get(tool.display_variable)]


def _copy_natively(text: str) -> None:
    import pyperclip

    if sys.platform == "darwin":  # Without this, pbcopy in an app started from the Finder assumes Mac Roman.
        os.environ.setdefault("LC_CTYPE", "UTF-8")
    try:
        pyperclip.copy(text)
        is_copied = _wait_for_text(text, pyperclip.paste)
    except (pyperclip.PyperclipException, OSError, UnicodeError) as error:
        raise ClipboardError(str(error)) from error
    if not is_copied:
        raise ClipboardError("the clipboard did not accept the text")


def _copy_with_any_tool(text: str) -> None:
    tools = _tools_for_display()
    if not tools:
        raise ClipboardError("there is no display")
    installed_tools = [tool for tool in tools if shutil.which(tool.program)]
    if not installed_tools:
        raise ClipboardError(f"{tools[0].package} is not installed")

    for tool in installed_tools:
        if _copy_with(tool, text):
            return
    raise ClipboardError(f"{installed_tools[0].program} could not reach the clipboard")


def _copy_with(tool: _Tool, text: str) -> bool:
    """Copy text with a tool, and return whether the text reached the clipboard."""
    try:
        subprocess.run(
            tool.copy_command,
            input=text.encode(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # The tool stays behind to serve the text, and must outlive a Ctrl+C.
            timeout=_TOOL_TIMEOUT_SECONDS,
            check=True,
        )
        return _wait_for_text(text, lambda: _paste_with(tool))
    except (OSError, subprocess.SubprocessError):
        return False


def _paste_with(tool: _Tool) -> str:
    result = subprocess.run(
        tool.paste_command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TOOL_TIMEOUT_SECONDS
    )
    return result.stdout.decode(errors="replace")


def _wait_for_text(text: str, paste: Callable[[], str]) -> bool:
    """Read the clipboard a few times, with growing pauses, and return whether the text appeared there."""
    for attempt in range(_READ_BACK_ATTEMPTS):
        time.sleep(attempt * _READ_BACK_DELAY_STEP_SECONDS)
        if paste() == text:
            return True
    return False
