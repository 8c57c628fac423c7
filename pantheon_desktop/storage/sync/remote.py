"""The interface that sync needs from a remote, and the errors that any kind of remote may raise."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.storage.vault.git import Tree

REMOTE_REFS_PREFIX = "refs/vaults"
"""The prefix of the refs that hold what was fetched. A remote's history is its own, and never joins the local one."""


class UnreachableError(PantheonError):
    """The remote cannot be reached for a reason that should pass by itself, such as being offline."""


class PushRejectedError(PantheonError):
    """The remote rejected a push because another machine wrote first."""


@dataclass(frozen=True)
class RemoteListing:
    """The files that a remote holds."""

    files: Tree
    incomplete_bundles: int = 0
    """How many of the remote's bundles cannot be read, usually because they are still arriving."""


class Remote(Protocol):
    """A place that holds a vault. `send`, `tidy` and `purge` act on what the last `fetch` found there."""

    def check(self) -> None:
        """Raise PantheonError unless the remote can be reached and may hold a vault."""

    def fetch(self) -> RemoteListing:
        """Bring the remote's objects into the local repository, and return its files."""

    def send(self, files: Tree, unwanted: set[str]) -> int:
        """Add files to the remote, in their order. Returns how many of the `unwanted` paths it could remove."""

    def tidy(self, unwanted: set[str]) -> None:
        """Keep the remote cheap to read, after everything is sent. The `unwanted` paths may be dropped on the way."""

    def purge(self, is_unwanted: Callable[[str], bool]) -> None:
        """Rewrite the remote, so that neither its files nor its history hold an unwanted path."""
