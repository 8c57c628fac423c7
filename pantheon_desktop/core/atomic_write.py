"""Writes files so that a crash leaves either the old content or the new content, and never a part."""

import os
import sys
import tempfile
from pathlib import Path

TEMPORARY_SUFFIX = ".tmp"


def write_atomic(path: Path, content: bytes, scratch: Path | None = None) -> None:
    """Create or replace a file in one step, and flush the change to the disk.

    The unfinished file is kept beside `path`, or in the folder `scratch`, which must be on the same disk.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=scratch or path.parent, suffix=TEMPORARY_SUFFIX)
    temporary_file = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        temporary_file.replace(path)
    finally:
        temporary_file.unlink(missing_ok=True)
    _sync_folder(path.parent)


def sync_file(path: Path) -> None:
    """Flush a file, and its entry in its folder, to the disk."""
    with path.open("ab") as file:  # Windows syncs only a file that is open for writing.
        os.fsync(file.fileno())
    _sync_folder(path.parent)


def _sync_folder(folder: Path) -> None:
    if sys.platform != "win32":  # Windows cannot open a folder.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
