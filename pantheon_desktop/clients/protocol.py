"""What Pantheon needs from a client, and what it gets back. Nothing outside this package knows a client's name."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Protocol, runtime_checkable

from pantheon_desktop.clients.hooks import Hooks
from pantheon_desktop.clients.setup import Launcher, Setup
from pantheon_desktop.core.records import Turn

START = ""
"""As `Entry.follows`: the entry says that nothing comes before it."""


@dataclass(frozen=True)
class Identity:
    """Which session a source holds, in the client's own ids."""

    native_id: str
    cwd: str
    parent: str | None = None
    forked_from: str | None = None
    remote: str = ""


@dataclass(slots=True)
class Entry:
    """One record of a source, as zero or more turns. Capture gives the turns their ids and their order."""

    key: str = ""
    """The source's own identifier. With `content` it decides the turns' ids, so neither may change in an upgrade."""
    content: object = None
    """What the record says, as the source has it, without fields that differ between copies of the record."""
    turns: list[Turn] = field(default_factory=list)
    """Their positions are part of their ids too. Text that an adapter splits off one of them goes in `asides`."""
    asides: list[str] = field(default_factory=list)
    """Context that the client put around what a person typed. Their positions are part of their ids."""
    earlier: list["Entry"] = field(default_factory=list)
    """Entries that go just before this one, and that only this record shows to have happened."""
    offset: int = 0
    """Where the record starts in its file, for a client that appends to one."""
    time: datetime | None = None
    cwd: str = ""
    """Where the session is working from here on, if the record says."""
    link: str = ""
    """The name by which later entries can follow this one. Unique among all of the client's sessions."""
    follows: str | None = None
    """An earlier entry's `link`, or `START`. None means the entry before it in the source."""
    rewinds: bool = False
    """`follows` is certain to be a rewind where it goes back, and not how parallel calls happen to be linked."""
    facts: dict[str, str | int] = field(default_factory=dict)
    subagent: str = ""
    """The subagent's id, where a client keeps subagents in their parent's source."""
    skipped: list[str] = field(default_factory=list)
    """What could not be archived, each as a noun phrase for the user."""
    awaited: list[Path] = field(default_factory=list)
    """Side files that were not there. If one appears, the source is read again."""


@dataclass(frozen=True)
class CallerClue:
    """What an MCP request says of the session that made it. It is checked against the transcript."""

    native_id: str = ""
    call: str = ""


class Reading(Protocol):
    """One pass over what is new in a source."""

    identity: Identity | None
    """None while the source does not yet say which session it is."""
    resumed: bool
    """Whether the bookmark still held. If not, reading starts again from the top."""

    def entries(self) -> Iterator[Entry]: ...

    def bookmark(self) -> bytes:
        """Where to carry on after the last entry given. It is stored unmasked, so it holds no transcript text."""

    def position(self) -> int:
        """How many bytes of text lie before the bookmark."""

    def close(self) -> None: ...


@runtime_checkable
class Rereadable(Protocol):
    """A `Reading` that can go straight to a record."""

    def entries_at(self, offsets: Iterable[int]) -> Iterator[Entry]:
        """Yield the entries with these offsets, as far as they make sense without those between them."""


@dataclass(frozen=True)
class Part:
    """One session of a source."""

    read: Callable[[bytes | None], Reading]
    """Given the last bookmark, if any."""
    name: str = ""
    """Empty where the source holds only this one."""
    version: str = ""
    """Changes whenever a named part does."""


class Client(ABC):
    name: str
    label: str
    revision = 1
    """Raised when the adapter can read more than before, so that every source is read again."""
    folder_variables: tuple[str, ...] = ()
    """The environment variables that move its folders."""
    project_files: tuple[str, ...] = ()
    """The names of sources that it keeps in each project, rather than under a root."""
    mcp_names: tuple[str, ...] = ()
    """How the name that it gives an MCP server starts, if it writes a call down before making it."""
    hooks: Hooks | None = None
    forks_need_their_source = False
    is_read_whole = True
    """Whether a change means reading the whole session again."""
    has_tools = True
    """Whether its agent can look things up by itself."""
    program = ""
    """What starts it in a terminal."""

    # Finding and reading

    @abstractmethod
    def roots(self) -> list[Path]:
        """The folders that hold its sessions, whether or not they exist yet."""

    def enters(self, folder: Path) -> bool:
        """Whether a folder below a root can hold a source."""
        return True

    @abstractmethod
    def is_source(self, path: Path) -> bool: ...

    def holds_many(self, path: Path) -> bool:
        """Whether its parts are named."""
        return False

    @abstractmethod
    def parts(self, path: Path) -> Iterator[Part]: ...

    def predecessors(self, path: Path) -> list[Path]:
        """The sources that hold this one's earlier history, oldest first."""
        return []

    def companions(self, path: Path) -> list[Path]:
        """The other files that the client needs in order to resume a source's session."""
        return []

    def importer(self, path: Path, head: str) -> "Client | None":
        """What reads a file that the user brings, if its name and its first characters show it to be this client's."""
        return None

    def caller(self, program: str, meta: Mapping[str, object]) -> CallerClue | None:
        """None unless `program`, the name that an MCP client gives, is this client's."""
        return CallerClue() if program.startswith(self.mcp_names) else None

    def likely_window(self, model: str) -> int | None:
        """A guess at the context window, where the client's own defaults or settings suggest one."""
        return None

    # Connecting and starting

    def is_here(self) -> bool:
        return bool(self.program and shutil.which(self.program)) or any(root.is_dir() for root in self.roots())

    def setup(self, pantheon: Launcher) -> Setup:
        """What connects it."""
        return Setup()

    def skills_folder(self) -> Path | None:
        return None

    def start_arguments(self, prompt: str) -> list[str]:
        return [prompt]

    def resume_arguments(self, native_id: str) -> list[str] | None:
        return None
