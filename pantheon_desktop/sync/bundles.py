"""A vault in a synced folder, as write-once git bundles.

No bundle builds on another, so they can arrive in any order. Each is named by its hash and size, so that a half is
told from a whole, and a copy under another name from something new.
"""

import hashlib
import re
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from pantheon_desktop.sync.remote import REFS, Offer, batches
from pantheon_desktop.sync.shelves import Shelf
from pantheon_desktop.vault.git import Git, GitError, Tree
from pantheon_desktop.vault.store import MANIFEST, is_intact, is_sealed

BUNDLE_BYTES = 50_000_000
_NAME = re.compile(r"[0-9a-f]{32}-(\d+)")


class BundleRemote:
    def __init__(self, git: Git, vault: str, shelf: Shelf, machine: str) -> None:
        self._git = git
        self._refs = f"{REFS}/{vault}/"
        self._shelf = shelf
        self._machine = machine
        self._copies: dict[str, list[str]] = {}
        self._trees: dict[str, Tree] = {}

    def check(self) -> None:
        self._shelf.prepare()

    def fetch(self) -> Offer:
        """Only what is there now counts, so whatever a folder loses is sent again."""
        self._copies, whole = defaultdict(list), defaultdict(list)
        for path, size in sorted(self._shelf.list().items()):
            if name := _NAME.search(path.rpartition("/")[2]):
                self._copies[name[0]].append(path)
                if size == int(name[1]):
                    whole[name[0]].append(path)
        known = self._git.refs(self._refs)
        commits = {name: known.get(self._refs + name) or self._unpack(name, paths) for name, paths in whole.items()}
        trees = self._git.trees_of_roots(filter(None, commits.values()))
        self._trees = {name: trees[commit] for name, commit in commits.items() if commit}
        files: Tree = {}
        for tree in self._trees.values():
            for path, blob in tree.items():
                if files.setdefault(path, blob) != blob and self._is_better(path, blob, files[path]):
                    files[path] = blob
        return Offer(files, waiting=len(self._copies) - len(self._trees))

    def send(self, files: Tree, unwanted: set[str]) -> int:
        for batch in batches(self._git, files, BUNDLE_BYTES) if files else ():
            self._put(batch)
        return 0

    def purge(self, is_unwanted: Callable[[str], bool]) -> None:
        for name, tree in list(self._trees.items()):
            kept = {path: blob for path, blob in tree.items() if not is_unwanted(path)}
            if len(kept) < len(tree):
                if kept:
                    self._put(kept)
                for path in self._copies[name]:
                    self._shelf.remove(path)
                del self._trees[name]
        self._git.delete_refs(ref for ref in self._git.refs(self._refs) if ref.rpartition("/")[2] not in self._trees)

    def _unpack(self, name: str, copies: list[str]) -> str | None:
        """Its commit, if any copy is whole. `git bundle verify` would pass one that is cut short."""
        for path in copies:
            with tempfile.TemporaryDirectory() as folder:
                file = Path(folder) / "bundle"
                if self._shelf.get(path, file) and _name_of(file) == name:
                    try:
                        commit = self._git.run("bundle", "unbundle", str(file)).partition(" ")[0]
                        self._git.run("rev-list", "--quiet", "--objects", f"{commit}^{{commit}}")
                    except GitError as error:
                        if "space" in error.said:  # The disk's fault, and not the bundle's.
                            raise
                        return None
                    self._git.run("update-ref", self._refs + name, commit)
                    return commit
        return None

    def _put(self, files: Tree) -> None:
        commit, outgoing = self._git.commit(files, "Sync"), "refs/outgoing"
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "bundle"
            self._git.clear_stale_locks(outgoing)
            self._git.run("update-ref", outgoing, commit)
            self._git.run("bundle", "create", "--quiet", str(file), outgoing)
            name = _name_of(file)
            self._shelf.put(file, f"{self._machine}/{time.strftime('%Y-%m')}/{name}.bundle")
        self._git.run("update-ref", "--stdin", stdin=f"update {self._refs}{name} {commit}\ndelete {outgoing}\n")
        self._trees[name] = files

    def _is_better(self, path: str, blob: str, other: str) -> bool:
        """Bundles disagree on a file only if one is wrong, or if a later release raised the format."""
        if (path != MANIFEST and not is_sealed(path)) or max(self._git.sizes([blob, other]).values()) > BUNDLE_BYTES:
            return False
        new, old = self._git.contents({"new": blob, "old": other}).values()
        return new > old if path == MANIFEST else is_intact(path, new)


def _name_of(file: Path) -> str:
    with file.open("rb") as content:
        return f"{hashlib.file_digest(content, 'sha256').hexdigest()[:32]}-{file.stat().st_size}"
