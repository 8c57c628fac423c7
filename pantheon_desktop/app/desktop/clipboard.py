"""Copies text, and then reads it back: some ways of copying fail without a word."""

import contextlib
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

_TIMEOUT_SECONDS = 3
_READ_BACK_ATTEMPTS = 10


class ClipboardError(Exception):
    """Says why, as the end of a sentence."""


class _Tool(NamedTuple):
    display_variable: str
    copy: list[str]
    paste: list[str]


# These keep the text after Pantheon exits. They are run here rather than through pyperclip, whose xclip inherits the
# caller's output pipes and so hangs any script that captures them.
_TOOLS = [
    _Tool("WAYLAND_DISPLAY", ["wl-copy", "--type", "text/plain;charset=utf-8"], ["wl-paste", "--no-newline"]),
    _Tool("DISPLAY", ["xclip", "-selection", "clipboard"], ["xclip", "-selection", "clipboard", "-o"]),
    _Tool("DISPLAY", ["xsel", "--clipboard", "--input"], ["xsel", "--clipboard", "--output"]),
]


def copy(text: str) -> None:
    """Blocks until the text is seen on the clipboard, or raises ClipboardError."""
    if sys.platform in ("win32", "darwin"):
        _copy_natively(text)
    else:
        _copy_with_a_tool(text)


def missing_package() -> str | None:
    """What to install, if there is a Linux display but no tool that can copy to it."""
    suitable = [tool for tool in _TOOLS if os.environ.get(tool.display_variable)]
    if sys.platform in ("win32", "darwin") or not suitable or any(shutil.which(tool.copy[0]) for tool in suitable):
        return None
    return "wl-clipboard" if suitable[0].display_variable == "WAYLAND_DISPLAY" else "xclip"


def _copy_natively(text: str) -> None:
    import pyperclip

    if sys.platform == "darwin":  # Without it, pbcopy in an app started from the Finder assumes Mac Roman.
        os.environ.setdefault("LC_CTYPE", "UTF-8")
    try:
        pyperclip.copy(text)
        arrived = _reads_back(text, pyperclip.paste)
    except (pyperclip.PyperclipException, OSError, UnicodeError) as error:
        raise ClipboardError(str(error)) from error
    if not arrived:
        raise ClipboardError("the clipboard did not take it")


def _copy_with_a_tool(text: str) -> None:
    suitable = [tool for tool in _TOOLS if os.environ.get(tool.display_variable)]
    if not suitable:
        raise ClipboardError("there is no display")
    if package := missing_package():
        raise ClipboardError(f"{package} is not installed")
    installed = [tool for tool in suitable if shutil.which(tool.copy[0])]
    if not any(_try(tool, text) for tool in installed):
        raise ClipboardError(f"{installed[0].copy[0]} could not reach the clipboard")


def _try(tool: _Tool, text: str) -> bool:
    def paste() -> str:
        pasted = subprocess.run(tool.paste, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_SECONDS)
        return pasted.stdout.decode(errors="replace")

    with contextlib.suppress(OSError, subprocess.SubprocessError):
        subprocess.run(
            tool.copy,
            input=text.encode(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # It stays behind to serve the text, and must outlive a Ctrl+C.
            timeout=_TIMEOUT_SECONDS,
            check=True,
        )
        return _reads_back(text, paste)
    return False


def _reads_back(text: str, paste: Callable[[], str]) -> bool:
    for attempt in range(_READ_BACK_ATTEMPTS):
        time.sleep(0.01 * attempt)
        if paste() == text:
            return True
    return False
