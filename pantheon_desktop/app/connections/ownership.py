"""Tells this installation's entries from those of another, by the program that they name."""

import json
import re
import shlex
from collections.abc import Collection
from pathlib import Path

from pantheon_desktop.app.connections.edits import MAX_FILE_BYTES


def names_any(text: str, programs: Collection[str]) -> bool:
    """As a whole word, in any of the ways that shells, JSON and TOML spell it."""
    words = {
        word
        for program in programs
        for word in (program, program.replace("\\", "/"), shlex.quote(program), program.replace("'", "''"))
    }
    words |= {json.dumps(word, ensure_ascii=escaped)[1:-1] for word in words for escaped in (True, False)}
    return bool(re.search(rf"""(?<![^\s"'])(?:{"|".join(map(re.escape, words))})(?=[\s"']|\\"|$)""", text))


def file_names_any(path: Path, programs: Collection[str]) -> bool:
    is_readable = path.is_file() and path.stat().st_size <= MAX_FILE_BYTES
    return is_readable and names_any(path.read_bytes().decode(errors="replace"), programs)
