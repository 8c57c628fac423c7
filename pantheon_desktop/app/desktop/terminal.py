"""Runs a client in a terminal. The terminal is only told the name of a file, so no shell ever sees transcript text."""

import contextlib
import json
import os
import secrets
import shlex
import shutil
import subprocess
import sys
import threading
from pathlib import Path

from pantheon_desktop.clients.registry import label_of
from pantheon_desktop.core import executable
from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.handoff.continuation.launch import Launch

# What each puts before a command's words.
_TERMINALS = {
    "xdg-terminal-exec": (),
    "ptyxis": ("--",),
    "gnome-terminal": ("--",),
    "konsole": ("-e",),
    "xfce4-terminal": ("-x",),
    "mate-terminal": ("-x",),
    "ghostty": ("-e",),
    "kitty": (),
    "alacritty": ("-e",),
    "wezterm": ("start", "--"),
    "foot": (),
    "x-terminal-emulator": ("-e",),
    "xterm": ("-e",),
}
_TIME_TO_FAIL = 0.3
_LONGEST_ARGUMENT = 30_000 if sys.platform == "win32" else 120_000


def open_terminal(start: Launch, locations: Locations) -> None:
    ticket = locations.handoffs / f"start-{secrets.token_hex(8)}.json"
    words = [*executable.command(locations), "continue", "--ticket", str(ticket)]
    if sys.platform == "linux" and not shutil.which(start.arguments[0]):
        # An app that started at login lacks the PATH that the user's shell sets up.
        words = [os.environ.get("SHELL", "sh"), "-l", "-i", "-c", f"exec {shlex.join(words)}"]
    command = _in_a_terminal(words, ticket)
    write_atomic(ticket, json.dumps([start.client, str(start.folder), start.arguments, start.prompt]).encode())
    if sys.platform == "win32":
        process = subprocess.Popen(command, creationflags=subprocess.CREATE_NEW_CONSOLE)
    else:
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
    with contextlib.suppress(subprocess.TimeoutExpired):
        if process.wait(_TIME_TO_FAIL) and ticket.exists():
            ticket.unlink()
            raise PantheonError(f"The terminal, {command[0]}, failed to open.\nSet TERMINAL to one that works.")
    threading.Thread(target=process.wait, name="terminal", daemon=True).start()


def redeem(ticket: Path) -> Launch:
    client, folder, arguments, prompt = json.loads(ticket.read_bytes())
    ticket.unlink()
    ticket.with_suffix(".command").unlink(missing_ok=True)
    return Launch(client, Path(folder), arguments, prompt)


def run_here(start: Launch, locations: Locations) -> int:
    """In this process's own terminal."""
    if not (program := shutil.which(start.arguments[0])):
        raise PantheonError(
            f"{label_of(start.client)} is not installed: there is no `{start.arguments[0]}` on the PATH."
        )
    arguments, prompt = [program, *start.arguments[1:]], start.prompt
    # Windows runs npm's .cmd files through a shell.
    if prompt and (len(prompt.encode()) > _LONGEST_ARGUMENT or program.lower().endswith((".cmd", ".bat"))):
        write_atomic(file := locations.handoffs / f"{secrets.token_hex(8)}.md", prompt.lstrip().encode())
        arguments[arguments.index(prompt)] = f"Read the handoff in {file} and say where the work stands."
    os.chdir(start.folder)
    os.environ["PWD"] = str(start.folder)
    if sys.platform != "win32":
        os.execv(program, arguments)
    return subprocess.call(arguments)


def _in_a_terminal(words: list[str], ticket: Path) -> list[str]:
    if sys.platform == "win32":
        return words
    if sys.platform == "darwin":
        write_atomic(script := ticket.with_suffix(".command"), f"#!/bin/sh\nexec {shlex.join(words)}\n".encode())
        script.chmod(0o700)
        return ["open", str(script)]
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY") or os.environ.get("TERMINAL")):
        raise PantheonError("There is no desktop to open a terminal on.\nRun this in a terminal.")
    try:
        chosen = shlex.split(os.environ.get("TERMINAL", ""))
    except ValueError as error:
        raise PantheonError(f"TERMINAL is not a command: {error}.") from None
    for name, *options in filter(None, [chosen, *([name] for name in _TERMINALS)]):
        if program := shutil.which(name):
            return [program, *(options or _TERMINALS.get(Path(name).name, ["-e"])), *words]
    raise PantheonError("No terminal was found.\nSet TERMINAL to yours, or run `pantheon continue` in one.")
