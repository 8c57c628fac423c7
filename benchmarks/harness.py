"""What the benchmarks share."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pantheon_desktop.clients.registry import CLIENTS


def plain(text: str) -> str:
    """Without the white space, case and Markdown marks that quoting may change."""
    return " ".join(re.sub(r"(?m)^[ \t>]+|[`*]", "", text).lower().split())


@contextlib.contextmanager
def throw_away_home() -> Iterator[Path]:
    """The process never goes back to its real home."""
    with tempfile.TemporaryDirectory() as folder:
        for variable in (name for client in CLIENTS.values() for name in client.folder_variables):
            os.environ.pop(variable, None)
        os.environ["HOME"] = os.environ["USERPROFILE"] = folder
        yield Path(folder)
