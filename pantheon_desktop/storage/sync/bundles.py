"""A vault in a synced folder, as write-once git bundles.

No bundle builds on another, so they can arrive in any order. Each is named by its hash and size, so that a half is
told from a whole, and a copy under another name from something new.

Small bundles are merged in two steps. A merge is an ordinary bundle, whose message names those that it replaces. They
are removed later, once it has had the chance to travel. A hash cannot name a later bundle, so two machines never
remove each other's last copy of a file.
"""

import contextlib
import re
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from pantheon_desktop.storage.sync.bundle_stores import BundleStore
from pantheon_desktop.storage.sync.remote import REFS, RemoteListing, UnreachableError, batches
from pantheon_desktop.storage.sync.unbundle import name_of, read_bundle, unbundle
from pantheon_desktop.storage.vault.git import Git, Tree
from pantheon_desktop.storage.vault.store import FIXED_FILES, MANIFEST, is_intact, is_sealed

BUNDLE_BYTES = 50_000_000
MERGE_FROM = 50
"""So many small bundles are worth merging."""
TRAVEL_SECONDS = 86_400
"""How long a machine's own merge is given to reach the service."""
_SMALL_BYTES = 10_000_000  # Of content. A larger bundle is never uploaded again.
_MOST_REPLACED = 500  # Their names must fit a command line on Windows.
_LARGEST_BUNDLE = 200_000_000  # A bundle is read into memory. Pantheon writes none near this size.
_READ_BYTES = 32_000_000
_NAME = re.compile(r"[0-9a-f]{32}-(\d+)")
_MERGE = "Merge"


@dataclass(frozen=True)
class _Arrived:
    """A bundle that is whole in the folder, and whose objects are in the local repository."""

    files: Tree
    written: float
    replaces: tuple[str, ...]
    """For a merge, the names of the bundles that went into it."""


class BundleRemote:
    def __init__(self, git: Git, vault: str, shelf: BundleStore, machine: str) -> None:
        self._git = git
        self._refs = f"{REFS}/{vault}/"
        self._shelf = shelf
        self._machine = machine
        self._copies: dict[str, list[str]] = defaultdict(list)
        self._arrived: dict[str, _Arrived] = {}

    def check(self) -> None:
        self._shelf.prepare()

    def fetch(self) -> RemoteListing:
        """Only what is there now counts, so whatever a folder loses is sent again."""
        self._copies = defaultdict(list)
        whole: dict[str, str] = {}
        for path, size in sorted(self._shelf.list().items()):
            if name := _NAME.search(path.rpartition("/")[2]):
                self._copies[name[0]].append(path)
                if size == int(name[1]) and size <= _LARGEST_BUNDLE:
                    whole[path] = name[0]
        known = {ref.removeprefix(self._refs) for ref in self._git.refs(self._refs)}
        self._forget(known - self._copies.keys())
        self._unpack({path: name for path, name in whole.items() if name not in known})
        self._arrived = self._describe(set(whole.values()))
        return RemoteListing(self._all_files(), waiting=len(self._copies) - len(self._arrived))

    def send(self, files: Tree, unwanted: set[str]) -> int:
        for batch in batches(self._git, files, BUNDLE_BYTES) if files else ():
            self._put(batch)
        return 0

    def tidy(self, unwanted: set[str]) -> None:
        # A machine that had not heard of a tombstone yet may have merged what a purge has since removed.
        self._rewrite([name for name, bundle in self._arrived.items() if bundle.replaces], unwanted.__contains__)
        with contextlib.suppress(OSError, UnreachableError):  # A folder that can only be read still syncs.
            wanted = {path: blob for path, blob in self._all_files().items() if path not in unwanted}
            replaced = {name: self._replaced_by(merge, wanted) for name, merge in self._arrived.items()}
            spare = {old for name, names in replaced.items() if names and self._has_travelled(name) for old in names}
            self._merge(self._arrived.keys() - set().union(*replaced.values()), wanted)
            self._remove(spare)

    def purge(self, is_unwanted: Callable[[str], bool]) -> None:
        self._rewrite(list(self._arrived), is_unwanted)
        self._forget({ref.removeprefix(self._refs) for ref in self._git.refs(self._refs)} - self._arrived.keys())

    # Reading

    def _unpack(self, names: Mapping[str, str]) -> None:
        """Store the bundles at these paths, and give each sound one a reference of its name."""
        for paths in _in_lots(names):
            found = (read_bundle(names[path], content) for path, content in self._shelf.read(paths))
            distinct = {bundle.name: bundle for bundle in found if bundle}
            if sound := unbundle(self._git, list(distinct.values())):
                updates = "".join(f"update {self._refs}{bundle.name} {bundle.commit}\n" for bundle in sound)
                self._git.run("update-ref", "--stdin", stdin=updates)

    def _describe(self, names: set[str]) -> dict[str, _Arrived]:
        """Return what is known of those bundles that have been stored."""
        fields = "--format=%(refname) %(objectname) %(committerdate:unix) %(subject)"
        rows = (
            line.removeprefix(self._refs).split(" ")
            for line in self._git.run("for-each-ref", fields, self._refs).split("\n")
        )
        stored = [row for row in rows if row[0] in names]
        trees = self._git.trees_of_roots(row[1] for row in stored)
        return {
            name: _Arrived(trees[commit], int(written or 0), tuple(rest) if first_word == _MERGE else ())
            for name, commit, written, first_word, *rest in stored
        }

    def _all_files(self) -> Tree:
        files: Tree = {}
        for bundle in self._arrived.values():
            for path, blob in bundle.files.items():
                if files.setdefault(path, blob) != blob and self._is_better(path, blob, files[path]):
                    files[path] = blob
        return files

    def _is_better(self, path: str, blob: str, other: str) -> bool:
        """Bundles disagree on a file only if one is wrong, or if a later release raised the format."""
        if (path != MANIFEST and not is_sealed(path)) or max(self._git.sizes([blob, other]).values()) > BUNDLE_BYTES:
            return False
        new, old = self._git.contents({"new": blob, "old": other}).values()
        return new > old if path == MANIFEST else is_intact(path, new)

    # Merging

    def _replaced_by(self, merge: _Arrived, wanted: Tree) -> set[str]:
        """Return the bundles that a merge names, and of which it really has every wanted file."""

        def is_covered(bundle: _Arrived) -> bool:
            return all(
                merge.files.get(path) in (blob, wanted[path]) for path, blob in bundle.files.items() if path in wanted
            )

        return {name for name in merge.replaces if name in self._arrived and is_covered(self._arrived[name])}

    def _has_travelled(self, name: str) -> bool:
        """Whether a bundle can be taken to be with the service. One from another machine has come through it."""
        is_own = any(path.startswith(f"{self._machine}/") for path in self._copies[name])
        return not is_own or time.time() - self._arrived[name].written >= TRAVEL_SECONDS

    def _merge(self, names: Collection[str], wanted: Tree) -> None:
        """Write merges of the small ones among these bundles, if there are enough."""
        if len(names) < MERGE_FROM:
            return
        # What this release does not know stays as it was written.
        usual = [name for name in names if all(map(_is_of_the_format, self._arrived[name].files))]
        sizes = self._git.sizes(blob for name in usual for blob in self._arrived[name].files.values())
        weights = {name: sum(sizes[blob] for blob in self._arrived[name].files.values()) for name in usual}
        small = sorted(
            (name for name in usual if weights[name] < _SMALL_BYTES),
            key=lambda name: (self._arrived[name].written, name),
        )
        if len(small) < MERGE_FROM:
            return
        for group in _groups({name: weights[name] for name in small}, BUNDLE_BYTES, _MOST_REPLACED):
            files = {path: wanted[path] for name in group for path in self._arrived[name].files if path in wanted}
            if len(group) > 1:
                self._put(files, replaces=tuple(group))

    # Writing

    def _rewrite(self, names: list[str], is_unwanted: Callable[[str], bool]) -> None:
        """Replace those of these bundles that hold an unwanted file."""
        outdated = [name for name in names if any(map(is_unwanted, self._arrived[name].files))]
        for name in outdated:
            bundle = self._arrived[name]
            if kept := {path: blob for path, blob in bundle.files.items() if not is_unwanted(path)}:
                self._put(kept, bundle.replaces)
        self._remove(outdated)

    def _put(self, files: Tree, replaces: tuple[str, ...] = ()) -> None:
        message = " ".join([_MERGE, *replaces]) if replaces else "Sync"
        commit, outgoing = self._git.commit(files, message), "refs/outgoing"
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "bundle"
            self._git.clear_stale_locks(outgoing)
            self._git.run("update-ref", outgoing, commit)
            self._git.run("bundle", "create", "--quiet", str(file), outgoing)
            name = name_of(file.read_bytes())
            path = f"{self._machine}/{time.strftime('%Y-%m')}/{name}.bundle"
            self._shelf.put(file, path)
        self._git.run("update-ref", "--stdin", stdin=f"update {self._refs}{name} {commit}\ndelete {outgoing}\n")
        self._copies[name].append(path)
        self._arrived[name] = _Arrived(files, time.time(), replaces)

    def _remove(self, names: Collection[str]) -> None:
        if names:
            self._shelf.remove([path for name in names for path in self._copies.pop(name)])
            for name in names:
                del self._arrived[name]
            self._forget(names)

    def _forget(self, names: Collection[str]) -> None:
        if names:
            self._git.delete_refs(self._refs + name for name in names)


def _is_of_the_format(path: str) -> bool:
    return path in FIXED_FILES or is_sealed(path)


def _in_lots(names: Mapping[str, str]) -> Iterator[list[str]]:
    """Split bundles' paths into lots that fit in memory."""
    sizes = {path: int(name.partition("-")[2]) for path, name in names.items()}
    return _groups(sizes, _READ_BYTES, len(sizes))


def _groups(sizes: Mapping[str, int], most_bytes: int, most_members: int) -> Iterator[list[str]]:
    """Split the keys, in order, into groups within both limits. One that is too large stands alone."""
    group: list[str] = []
    total = 0
    for key, size in sizes.items():
        if group and (total + size > most_bytes or len(group) == most_members):
            yield group
            group, total = [], 0
        group.append(key)
        total += size
    if group:
        yield group
