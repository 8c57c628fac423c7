"""Tells this installation's entries in a client's files from another installation's, by the program that they run."""

import json
import re
import shlex
from collections.abc import Collection, Sequence
from pathlib import Path

from pantheon_desktop.app.connections.client_file import MAX_FILE_BYTES, ClientFile
from pantheon_desktop.clients.setup import Change, HookEntry, ManagedFile, Setting


def owned_changes(changes: Sequence[Change], programs: Collection[str]) -> list[Change]:
    """Return those of a client's changes that belong to the installation whose programs have these paths.

    Slash commands name no program. They belong with the MCP server whose tools they call, so they are included unless
    the client has another installation's server.
    """
    owned = _changes_that_run(changes, programs)
    if not owned:
        return []

    other_servers = [change for change in changes if _is_server(change) and change not in owned]
    if any(ClientFile(server.path).has(server) for server in other_servers):
        return owned

    slash_commands = [
        change for change in changes if isinstance(change, ManagedFile) and not _mentions(change.text, programs)
    ]
    return [*owned, *slash_commands]


def _changes_that_run(changes: Sequence[Change], programs: Collection[str]) -> list[Change]:
    """Return the changes whose entries, as they are on disk, run one of the programs."""
    # Only files that mention a program are parsed, so that a broken file with none of these entries is no failure.
    paths = {change.path for change in changes}
    files = {path: ClientFile(path) for path in paths if _file_mentions(path, programs)}
    return [
        change
        for change in changes
        if change.path in files and _mentions(files[change.path].command_text(change), programs)
    ]


def _is_server(change: Change) -> bool:
    return isinstance(change, Setting) and not isinstance(change, HookEntry)


def _file_mentions(path: Path, programs: Collection[str]) -> bool:
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        return False
    return _mentions(path.read_bytes().decode(errors="replace"), programs)


def _mentions(text: str, programs: Collection[str]) -> bool:
    """Return whether a text has one of the programs' paths as a whole word, in any spelling."""
    spellings = [re.escape(spelling) for program in programs for spelling in _spellings(program)]
    # A word is bounded by white space, a quotation mark (which may be escaped) or an end of the text.
    word_start = r"""(?<![^\s"'])"""
    word_end = r"""(?=[\s"']|\\"|$)"""
    return bool(re.search(f"{word_start}(?:{'|'.join(spellings)}){word_end}", text))


def _spellings(program: str) -> set[str]:
    """Return the ways in which shells, JSON and TOML write a program's path."""
    shell_forms = {
        program,
        program.replace("\\", "/"),  # Hooks on Windows
        shlex.quote(program),  # POSIX shells
        program.replace("'", "''"),  # PowerShell
    }
    spellings = set(shell_forms)
    for form in shell_forms:  # Inside a string of JSON or TOML
        spellings.add(json.dumps(form, ensure_ascii=True)[1:-1])
        spellings.add(json.dumps(form, ensure_ascii=False)[1:-1])
    return spellings
