"""Defines what Pantheon needs from a client, which is an agent program that writes session files.

An adapter is a subclass of `Client`. It finds the client's files and says what is in them. It knows nothing of the
archive: the `capture` package gives turns their ids, masks secrets, and drops what is already archived. In return,
nothing outside this package knows a client's name.

From the largest unit to the smallest:

    source    A file under one of `Client.roots`, for which `Client.is_source` is true.
    `Part`    One session in a source. Most sources hold one, and a database or an export holds many.
    `Entry`   One record of a session, such as a line of JSON or a row.
    `Turn`    One thing said or done. An entry has any number of turns.

To add a client:

1. Write a module in `adapters/`. What it builds on depends on how the client saves a session:
   - If the client appends JSON lines to a file, follow the example in `parsing/append_log.py`.
   - If the client rewrites a file or uses a database, follow the example in `parsing/documents.py`.
2. List the class in `registry.py`. The client's sessions are now archived, and can be searched and handed off.
3. Add a test that writes a session into the `home` fixture and scans it, as `tests/clients/test_other_clients.py`
   does. Add a row to each table of clients in `docs/clients.md`. The README counts the clients too.
4. Optionally, override `Client.setup` so that `pantheon connect` works, and set `Client.program` so that Pantheon
   can start the client. Override `Client.importer_for` so that `pantheon import` takes its files.

Citations must open the same turn for ever. A turn's id is derived from `Entry.key`, `Entry.content` and the turn's
position in the entry, so a released adapter must never change these three for a record that it already reads.
"""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Protocol, runtime_checkable

from pantheon_desktop.clients.hooks import Hooks
from pantheon_desktop.clients.setup import PantheonCommand, Setup
from pantheon_desktop.core.records import Turn

START = ""
"""The value of `Entry.follows` for an entry that says that nothing comes before it."""


@dataclass(frozen=True)
class Identity:
    """Says which session a source holds, in the client's own ids."""

    native_id: str
    """The client's id for the session."""
    cwd: str
    """The folder in which the session started, or empty if the source does not say."""
    parent: str | None = None
    """The id of the session that started this session as a subagent."""
    forked_from: str | None = None
    """The id of the session whose history this session branches off."""
    remote: str = ""
    """The URL of the project's git remote, if the client records it."""


@dataclass(slots=True)
class Entry:
    """One record of a source, read as zero or more turns. Capture gives the turns their ids and their order.

    A simple adapter sets only `key`, `content`, `turns` and `time`. A client that can rewind a session also needs
    `link` and `follows`.
    """

    key: str = ""
    """The source's own identifier for the record. It is part of the turns' ids, so no upgrade may change it.

    Records with the same key and content count as one turn, also in two sessions, which is how a fork's copy is known.
    So if the client numbers each session's records from 1, put the session's id in the key.
    """
    content: object = None
    """What the record says, as the source has it, without the fields that differ between copies of the record.

    It is part of the turns' ids, so no upgrade may change it.
    """
    turns: list[Turn] = field(default_factory=list)
    """What was said or done. A turn's position is part of its id, so text that is split off a turn goes in `asides`."""
    asides: list[str] = field(default_factory=list)
    """Context that the client put around what a person typed. An aside's position is part of its id."""
    earlier: list["Entry"] = field(default_factory=list)
    """Entries that go just before this entry, and that only this record shows to have happened."""
    offset: int = 0
    """The byte at which the record starts in its file, for a client that appends to a file."""
    time: datetime | None = None
    cwd: str = ""
    """The folder in which the session works from here on, if the record says."""
    link: str = ""
    """The name by which later entries can follow this entry. It must be unique among all of the client's sessions."""
    follows: str | None = None
    """The `link` of the entry that this entry continues, or `START`. None means the previous entry in the source."""
    rewinds: bool = False
    """Whether a `follows` that goes back is certainly a rewind, and not just how the client links parallel calls."""
    facts: dict[str, str | int] = field(default_factory=dict)
    """Properties of the session from here on. Empty values are ignored.

    title    The title that the client gave the session.
    name     The title that the user gave the session.
    model    The name of the model.
    tokens   The size of the context in a model call.
    window   The size of the context window, in tokens.
    branch   The git branch.
    mode     "interactive", or "background" if a program drives the session.
    """
    subagent: str = ""
    """The id of the subagent that the record belongs to, where a client keeps subagents in their parent's source."""
    skipped: list[str] = field(default_factory=list)
    """What could not be archived, each as a noun phrase for the user, such as "damaged text"."""
    missing_files: list[Path] = field(default_factory=list)
    """Side files that the record names and that were missing. If one of them appears, the source is read again."""


@dataclass(frozen=True)
class CallerClue:
    """What an MCP request says about the session that made it. Capture checks this against the transcript."""

    native_id: str = ""
    """The client's id for the session, if the request has it."""
    call: str = ""
    """The client's id for the tool call, if the request has it."""


class PartReader(Protocol):
    """Makes one pass over what is new in a session.

    An adapter rarely implements this, because `parsing/append_log.py` and `parsing/documents.py` each provide one.
    """

    identity: Identity | None
    """The session, or None while the source does not yet say which session it is."""
    resumed: bool
    """Whether the pass starts at the bookmark. If the bookmark no longer fits the source, it starts at the top."""

    def entries(self) -> Iterator[Entry]:
        """Yield the entries that have not been read yet, in the source's order."""

    def bookmark(self) -> bytes:
        """Return what a later pass needs to carry on after the last entry yielded.

        A bookmark is stored unmasked, so it must hold no text of the transcript.
        """

    def position(self) -> int:
        """Return how many bytes of text lie before the bookmark."""

    def close(self) -> None:
        """Release the source."""


@runtime_checkable
class Rereadable(Protocol):
    """A `PartReader` that can go straight to a record."""

    def entries_at(self, offsets: Iterable[int]) -> Iterator[Entry]:
        """Yield the entries with these offsets, as far as they make sense without the entries between them."""


@dataclass(frozen=True)
class Part:
    """One session of a source, which is not read until capture asks for it."""

    read: Callable[[bytes | None], PartReader]
    """Opens the session, given the bookmark of the last pass or None."""
    name: str = ""
    """Tells the session from the others in its source. It is empty where a source holds only one session."""
    version: str = ""
    """Changes whenever a named part changes, so that the other parts need not be read again."""


class Client(ABC):
    """The adapter for one agent program.

    A subclass must set `name` and `label`, and implement `roots`, `is_source` and `parts`. The rest is optional.
    """

    name: str
    """The client's id in commands, settings and the vault, such as "claude-code". It must never change."""
    label: str
    """The client's name as people write it, such as "Claude Code"."""
    revision = 1
    """The adapter's version. Raise it when the adapter can read more than before, and every source is read again."""
    folder_variables: tuple[str, ...] = ()
    """The environment variables that move the client's folders."""
    project_files: tuple[str, ...] = ()
    """The names of the sources that the client keeps in each project's folder, rather than under a root."""
    mcp_names: tuple[str, ...] = ()
    """The prefixes of the name by which the client introduces itself to an MCP server.

    Set this only if the client writes a tool call to its transcript before it makes the call, because that record is
    how Pantheon finds the calling session.
    """
    hooks: Hooks | None = None
    """The client's hooks, if it has any that Pantheon can answer."""
    forks_need_their_source = False
    """Whether a fork holds none of its history, so that resuming it needs the session that it was forked from."""
    is_read_whole = True
    """Whether any change to a session means reading the whole session again."""
    has_tools = True
    """Whether the client's agent can look things up by itself."""
    program = ""
    """The command that starts the client in a terminal, or empty if there is none."""

    # Finding and reading sessions

    @abstractmethod
    def roots(self) -> list[Path]:
        """Return the folders that hold the client's sessions, whether or not they exist yet."""

    def may_hold_sources(self, folder: Path) -> bool:
        """Return whether a folder below a root can hold a source, and so is worth searching."""
        return True

    @abstractmethod
    def is_source(self, path: Path) -> bool:
        """Return whether a file holds sessions, judging by its path."""

    def holds_many_sessions(self, path: Path) -> bool:
        """Return whether a source can hold several sessions. Each of its parts must then have a name."""
        return False

    @abstractmethod
    def parts(self, path: Path) -> Iterator[Part]:
        """Yield a part for each session in a source."""

    def predecessors(self, path: Path) -> list[Path]:
        """Return the sources that hold this source's earlier history, oldest first. Capture reads them first."""
        return []

    def companion_files(self, path: Path) -> list[Path]:
        """Return the other files that the client needs in order to resume a source's session."""
        return []

    def importer_for(self, path: Path, head: str) -> "Client | None":
        """Return the adapter that reads a file which the user imports, or None if the file is not this client's.

        `head` is the start of the file's text. The adapter is usually `self`.
        """
        return None

    def identify_caller(self, program: str, meta: Mapping[str, object]) -> CallerClue | None:
        """Return what an MCP request says about its session, or None if the request is not from this client.

        `program` is the name that the MCP client gave, and `meta` is the request's `_meta` field.
        """
        if program.startswith(self.mcp_names):
            return CallerClue()
        return None

    def guess_context_window(self, model: str) -> int | None:
        """Guess a model's context window in tokens, where the client's own defaults or settings suggest a size."""
        return None

    # Connecting and starting the client

    def is_installed(self) -> bool:
        """Return whether the client's program, or one of its session folders, is on this machine."""
        if self.program and shutil.which(self.program):
            return True
        return any(root.is_dir() for root in self.roots())

    def setup(self, pantheon: PantheonCommand) -> Setup:
        """Describe the changes that connect the client. `pantheon` is the command that the client must run."""
        return Setup()

    def skills_folder(self) -> Path | None:
        """Return the folder from which the client loads the user's skills, or None if it has no such folder."""
        return None

    def start_arguments(self, prompt: str) -> list[str]:
        """Return the arguments with which `program` starts a new session on a prompt."""
        return [prompt]

    def resume_arguments(self, native_id: str) -> list[str] | None:
        """Return the arguments with which `program` resumes a session, or None if it cannot."""
        return None
