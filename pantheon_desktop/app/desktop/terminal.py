"""Runs a client in a terminal, without ever passing transcript text through a shell.

To open a new terminal, the launch is saved in a file called a ticket, and the terminal runs
`pantheon continue --ticket FILE`. That command reads the ticket and starts the client directly.
"""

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

# Linux terminals in order of preference, each with the options that it needs before a command.
_TERMINAL_OPTIONS = {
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
_DEFAULT_TERMINAL_OPTIONS = ("-e",)
_FAILURE_WAIT_SECONDS = 0.3  # A terminal that cannot open exits within this time.
# Windows limits a command line to 32,767 characters, and Linux limits one argument to 128 KiB.
_MAX_ARGUMENT_BYTES = 30_000 if sys.platform == "win32" else 120_000
_RANDOM_NAME_BYTES = 8
_MACOS_SCRIPT_SUFFIX = ".command"


def open_terminal(launch: Launch, locations: Locations) -> None:
    """Open a new terminal that runs a client, and return without waiting for it. Raises PantheonError."""
    ticket = locations.handoffs / f"start-{secrets.token_hex(_RANDOM_NAME_BYTES)}.json"
    command = [*executable.command(locations), "continue", "--ticket", str(ticket)]
    if sys.platform == "linux" and not shutil.which(launch.arguments[0]):
        # An app that started at login lacks the PATH that the user's shell sets up.
        command = [os.environ.get("SHELL", "sh"), "-l", "-i", "-c", f"exec {shlex.join(command)}"]
    terminal_command = _terminal_command(command, ticket)

    write_atomic(ticket, json.dumps([launch.client, str(launch.folder), launch.arguments, launch.prompt]).encode())
    terminal = _start_detached(terminal_command)

    with contextlib.suppress(subprocess.TimeoutExpired):
        exit_code = terminal.wait(_FAILURE_WAIT_SECONDS)
        if exit_code and ticket.exists():
            ticket.unlink()
            raise PantheonError(
                f"The terminal, {terminal_command[0]}, failed to open.\nSet TERMINAL to a terminal that works."
            )
    threading.Thread(target=terminal.wait, name="terminal", daemon=True).start()  # So that it leaves no zombie.


def redeem_ticket(ticket: Path) -> Launch:
    """Return the launch that a ticket holds, and delete the ticket."""
    client, folder, arguments, prompt = json.loads(ticket.read_bytes())
    ticket.unlink()
    ticket.with_suffix(_MACOS_SCRIPT_SUFFIX).unlink(missing_ok=True)
    return Launch(client, Path(folder), arguments, prompt)


def run_in_this_terminal(launch: Launch, locations: Locations) -> int:
    """Run a client in this process's own terminal.

    On Windows, this waits for the client and returns its exit code. Elsewhere, the client replaces this process.
    """
    program_name = launch.arguments[0]
    program = shutil.which(program_name)
    if not program:
        raise PantheonError(f"{label_of(launch.client)} is not installed: there is no `{program_name}` on the PATH.")

    arguments = [program, *launch.arguments[1:]]
    if launch.prompt and _needs_prompt_file(program, launch.prompt):
        prompt_file = locations.handoffs / f"{secrets.token_hex(_RANDOM_NAME_BYTES)}.md"
        write_atomic(prompt_file, launch.prompt.lstrip().encode())
        arguments[arguments.index(launch.prompt)] = f"Read the handoff in {prompt_file} and say where the work stands."

    os.chdir(launch.folder)
    os.environ["PWD"] = str(launch.folder)
    if sys.platform != "win32":
        os.execv(program, arguments)
    return subprocess.call(arguments)


def _needs_prompt_file(program: str, prompt: str) -> bool:
    """Return whether a prompt is too long to be an argument, or would pass through a shell as one."""
    runs_in_a_shell = program.lower().endswith((".cmd", ".bat"))  # Such as the programs that npm installs on Windows.
    return runs_in_a_shell or len(prompt.encode()) > _MAX_ARGUMENT_BYTES


def _start_detached(command: list[str]) -> subprocess.Popen[bytes]:
    """Start a process that shares no console with this one."""
    if sys.platform == "win32":
        return subprocess.Popen(command, creationflags=subprocess.CREATE_NEW_CONSOLE)
    return subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )


def _terminal_command(command: list[str], ticket: Path) -> list[str]:
    """Return the command line that runs `command` in a new terminal. On macOS, write a script beside the ticket."""
    if sys.platform == "win32":
        return command  # `_start_detached` gives it a console.
    if sys.platform == "darwin":
        script = ticket.with_suffix(_MACOS_SCRIPT_SUFFIX)
        write_atomic(script, f"#!/bin/sh\nexec {shlex.join(command)}\n".encode())
        script.chmod(0o700)
        return ["open", str(script)]
    return [*_find_linux_terminal(), *command]


def _find_linux_terminal() -> list[str]:
    """Return the program and the options of the terminal in `TERMINAL`, or else of the first that is installed."""
    if not any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "TERMINAL")):
        raise PantheonError("There is no desktop to open a terminal on.\nRun this command in a terminal.")
    try:
        chosen_terminal = shlex.split(os.environ.get("TERMINAL", ""))
    except ValueError as error:
        raise PantheonError(f"TERMINAL is not a command: {error}.") from None

    candidates = [[name] for name in _TERMINAL_OPTIONS]
    if chosen_terminal:
        candidates.insert(0, chosen_terminal)

    for name, *chosen_options in candidates:
        if program := shutil.which(name):
            options = chosen_options or _TERMINAL_OPTIONS.get(Path(name).name, _DEFAULT_TERMINAL_OPTIONS)
            return [program, *options]
    raise PantheonError("No terminal was found.\nSet TERMINAL to your terminal, or run `pantheon continue` in one.")
