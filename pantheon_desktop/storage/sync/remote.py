"""What sync needs of a place that holds a vault."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.storage.vault.git import Git, Tree

REFS = "refs/vaults"
"""Each remote has a history of its own, which is kept under here and never joins the local one."""


class UnreachableError(PantheonError):
    """It passes by itself, as being offline does."""


class PushRejectedError(PantheonError):
    """Another machine wrote first."""


@dataclass(frozen=True)
class RemoteListing:
    files: Tree
    waiting: int = 0
    """How many of its bundles have not arrived whole."""


class Remote(Protocol):
    def check(self) -> None:
        """Prove that it can be reached and may hold a vault."""

    def fetch(self) -> RemoteListing:
        """Bring its objects into the local repository."""

    def send(self, files: Tree, unwanted: set[str]) -> int:
        """Add files to what was fetched, in their order. Returns how many unwanted ones it could take away."""

    def tidy(self, unwanted: set[str]) -> None:
        """After all is sent, keep it cheap to read. The unwanted files need not be carried along."""

    def purge(self, is_unwanted: Callable[[str], bool]) -> None:
        """Rewrite what was fetched, so that its past holds no such file either."""


def batches(git: Git, files: Tree, limit: int) -> Iterator[Tree]:
    """In order, each within `limit` bytes. There is always at least one."""
    sizes, total = git.sizes(files.values()), 0
    batch: Tree = {}
    for path, blob in files.items():
        if batch and total + sizes[blob] > limit:
            yield batch
            batch, total = {}, 0
        batch[path] = blob
        total += sizes[blob]
    yield batch
