"""Runs other programs, such as git, and hides how processes differ between systems."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

NO_CONSOLE: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)
"""The `creationflags` that keep Windows from flashing a console window for a tray app's child."""


def run(
    command: Sequence[str],
    stdin: bytes = b"",
    environment: Mapping[str, str] | None = None,
    folder: Path | None = None,
    timeout: float | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Run a program to its end, and return its exit status and output.

    `timeout` is in seconds, and is for programs that use the network. Running out of time is reported as a failure of
    the program, and not raised. With a timeout the program also has no terminal, on which ssh could ask a question
    that nobody sees.
    """
    is_detached = timeout is not None
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=environment,
        cwd=folder,
        start_new_session=is_detached,
        creationflags=NO_CONSOLE,
    ) as process:
        try:
            output, errors = process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(command, returncode=1, stdout=b"", stderr=b"The connection timed out.")
        finally:
            if process.returncode is None:  # Time ran out, or this process was interrupted.
                _terminate(process, with_children=is_detached)
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


def _terminate(process: subprocess.Popen[bytes], *, with_children: bool) -> None:
    """End a process. `with_children` also ends the process group that it leads, except on Windows."""
    process.terminate()
    if with_children and sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)


def release_memory() -> None:
    """Give freed memory back to the system.

    glibc keeps what each thread has freed, so an idle tray would otherwise stay as large as its largest job.
    """
    if sys.platform == "linux":
        import ctypes

        with contextlib.suppress(AttributeError):  # Other C libraries have no such function.
            ctypes.pythonapi.malloc_trim(0)
