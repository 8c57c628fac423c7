"""What processes need on each system."""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

NO_CONSOLE: int = getattr(subprocess, "CREATE_NO_WINDOW", 0)
"""As `creationflags`: keeps Windows from flashing a console window for a tray app's child."""


def run(
    command: Sequence[str],
    stdin: bytes = b"",
    environment: Mapping[str, str] | None = None,
    folder: Path | None = None,
    timeout: float | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """With a timeout, which ends in a failure, it also has no terminal for ssh to ask unseen questions on."""
    detached = timeout is not None
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env=environment,
        cwd=folder,
        start_new_session=detached,
        creationflags=NO_CONSOLE,
    ) as process:
        try:
            output, errors = process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(command, 1, b"", b"The connection timed out.")
        finally:
            if process.returncode is None:
                process.terminate()
                if detached and sys.platform != "win32":
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGTERM)
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


def release_memory() -> None:
    """glibc keeps what each thread has freed, so an idle tray would stay as large as its largest job."""
    if sys.platform == "linux":
        import ctypes

        with contextlib.suppress(AttributeError):  # Another C library.
            ctypes.pythonapi.malloc_trim(0)
