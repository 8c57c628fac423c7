"""Reads Aider's chat history: a Markdown file in each project, which holds all of that project's sessions.

A session looks like this:

    # aider chat started at 2026-03-02 09:05:00

    > Main model: gpt-5 with diff edit format

    #### Use SQLite

    I have replaced the store.

    > Tokens: 6.3k sent, 355 received.
    > Applied edit to store.py

The user's lines start with `####`, Aider's notices start with `>`, and the rest is the model's. Nothing is escaped.

This is the simplest adapter that reads a source whole. `Aider.parts` lists the sessions in a file, and `_read_session`
turns a session into a `Document`. For a client that appends JSON lines, see `qwen.py`.
"""

import itertools
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.documents import Document, document_part, read_whole_file
from pantheon_desktop.clients.parsing.tool_calls import tool_call_turn
from pantheon_desktop.clients.protocol import Client, Entry, Identity, Part
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Kind, Turn

_SESSION_HEADING = re.compile(r"^# aider chat started at (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)$", re.MULTILINE)
_USER_LINE = re.compile(r"^#### (.*)", re.MULTILINE)
_ID_SUFFIX_LENGTH = 4  # Part of every session's id, so it must never change.

# Input that Aider handles without the model.
_LOCAL_COMMAND = re.compile(
    r"""
    !                                                             # !make
    | / (?!(?:ask|code|architect|context)\s+\S) [a-z-]+ (?:\s|$)  # /add store.py, but not /ask why
    | <blank>$                                                    # An empty line
    """,
    re.VERBOSE,
)
# `!make`, `/run make`, `/test make` or `/git status`. The group is the command line.
_SHELL_COMMAND = re.compile(r"(?:!|/run |/test |/(?=git ))\s*(\S.*)", re.DOTALL)

# Aider's notices.
_MODEL_ERROR = re.compile(r"(?:\w+Error: )?litellm\.\w+Error: ")
_TOKENS_SENT = re.compile(r"^Tokens: (?P<number>[\d.,]+)(?P<thousands>k?) sent", re.MULTILINE)
_MODEL_NAME = re.compile(r"^(?:Main model|Models?): (\S+)", re.MULTILINE)
_APPLIED_EDIT = re.compile(r"^Applied edit to (.+)$", re.MULTILINE)


class Aider(Client):
    """The adapter for Aider. Aider has no MCP or hooks, so there is nothing to connect."""

    name = "aider"
    label = "Aider"
    revision = 2
    folder_variables = ("AIDER_CHAT_HISTORY_FILE",)
    has_tools = False
    project_files = (".aider.chat.history.md",)

    def roots(self) -> list[Path]:
        """Return the folder of the history file, if the user has configured one file for all projects."""
        history_file = _configured_history_file()
        return [history_file.parent] if history_file.is_absolute() else []

    def may_hold_sources(self, folder: Path) -> bool:
        return False

    def is_source(self, path: Path) -> bool:
        return path.name in self.project_files or path.name == _configured_history_file().name

    def holds_many_sessions(self, path: Path) -> bool:
        return True

    def parts(self, path: Path) -> Iterator[Part]:
        """Yield the sessions in a history file, newest first."""
        for started, text in reversed(_split_sessions(path)):
            first_input = _USER_LINE.search(text)
            if not first_input:  # Many launches have no input at all.
                continue

            # Aider gives a session no id, so the start time and the first input identify it.
            suffix = derive_id(first_input[1].strip())[:_ID_SUFFIX_LENGTH]
            native_id = f"{started.replace(' ', 'T')}-{suffix}"
            identity = Identity(native_id, cwd=str(path.parent))

            # A session is read again only when its version changes.
            version = derive_id(text.strip())
            yield document_part(partial(_read_session, identity, started, text), native_id, version)

    def importer_for(self, path: Path, head: str) -> Client | None:
        return self if head.startswith("# aider chat started at ") else None


def _configured_history_file() -> Path:
    """Return the history file that the environment names, or an empty path."""
    return Path(os.environ.get("AIDER_CHAT_HISTORY_FILE", "")).expanduser()


def _split_sessions(path: Path) -> list[tuple[str, str]]:
    """Return the start time and the text of each session in a history file, oldest first."""
    history = read_whole_file(path).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    _preamble, *pieces = _SESSION_HEADING.split(history)
    start_times = pieces[::2]
    texts = pieces[1::2]
    return list(zip(start_times, texts, strict=True))


def _read_session(identity: Identity, started: str, text: str) -> Document:
    """Turn a session's text into a document, with an entry for each prompt, reply and notice."""
    time = datetime.fromisoformat(started).astimezone(UTC)  # The heading has local time, and no line has its own.

    entries = []
    for number, (kind, message) in enumerate(_split_messages(text)):
        # The key and the content decide the turns' ids, so neither may change in a later release.
        entry = Entry(key=f"{identity.native_id}/{number}", content=message, time=time)
        if kind == "prompt":
            entry.turns.append(_input_turn(message))
        elif kind == "reply":
            entry.turns.append(Turn(kind="reply", text=message))
        else:
            _read_notice(message, entry)
        entries.append(entry)
    return Document(identity, entries)


def _input_turn(text: str) -> Turn:
    """Return the turn for what the user typed, which is a prompt unless Aider handled it without the model."""
    kind: Kind = "other" if _LOCAL_COMMAND.match(text) else "prompt"
    turn = Turn(kind=kind, text=text)
    if command := _SHELL_COMMAND.match(text):
        turn.details = (details.user_command(command[1]),)
    return turn


def _read_notice(text: str, entry: Entry) -> None:
    """Add a notice to `entry`, with the error, the edit, the model or the token count that the notice reports."""
    notice = Turn(kind="other", text=text)
    if _MODEL_ERROR.match(text):
        notice.details = (details.failure(text),)
    elif text.startswith("^C"):
        notice.details = (details.INTERRUPTION,)
    entry.turns.append(notice)

    # Aider has no tools, so an edit is archived as a call to an invented tool named "edit".
    for number, file in enumerate(_APPLIED_EDIT.findall(text)):
        entry.turns.append(tool_call_turn("edit", "edit", f"{entry.key}/{number}", {"path": file}))

    if model := _MODEL_NAME.search(text):
        entry.facts["model"] = model[1]
    if sent := _TOKENS_SENT.search(text):
        unit = 1000 if sent["thousands"] else 1
        entry.facts["tokens"] = round(float(sent["number"].replace(",", "")) * unit)


def _split_messages(text: str) -> Iterator[tuple[Kind, str]]:
    """Yield the kind and the text of each message in a session. A notice has the kind "other"."""
    has_trailing_spaces = "  \n" in text  # An editor may have stripped them.
    kind_of_line = partial(_kind_of_line, has_trailing_spaces=has_trailing_spaces)

    for kind, lines in itertools.groupby(text.split("\n"), kind_of_line):
        if kind == "prompt":
            messages = ["\n".join(_strip_marker(line, "####") for line in lines)]
        elif kind == "reply":
            messages = ["\n".join(lines)]
        else:
            # Each line is a notice of its own. Aider may wait for the user between two notices, and a turn must not
            # change once it has been read.
            messages = [_strip_marker(line, ">") for line in lines]

        for message in messages:
            if message.strip():
                yield kind, message.strip()


def _kind_of_line(line: str, *, has_trailing_spaces: bool) -> Kind:
    """Return the kind of message that a line belongs to.

    Aider ends its own lines with two spaces, which tells them from a heading or a quotation in the model's reply.
    """
    if has_trailing_spaces and not line.endswith("  "):
        return "reply"
    if line.startswith("####"):
        return "prompt"
    if line.startswith(">"):
        return "other"
    return "reply"


def _strip_marker(line: str, marker: str) -> str:
    return line.removeprefix(marker).removeprefix(" ").rstrip()
