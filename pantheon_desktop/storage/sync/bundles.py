"""Keeps a vault in a synced folder, as git bundles that are written once and never changed.

No bundle builds on another, so bundles can arrive in any order. Each is named by its hash and size, which tells a
partly copied bundle from a complete one, and a renamed copy from a new bundle.

Small bundles are merged in two steps. First a machine writes a merge: an ordinary bundle whose commit message names
the bundles that it replaces. Those are removed later, once the merge has had time to reach the file-sync service. A
bundle cannot contain the hash of a later bundle, so two machines never remove each other's last copy of a file.
"""

import contextlib
import re
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pantheon_desktop.storage.sync.batching import group_by_size, split_into_batches
from pantheon_desktop.storage.sync.bundle_stores import BundleStore
from pantheon_desktop.storage.sync.remote import REMOTE_REFS_PREFIX, RemoteListing, UnreachableError
from pantheon_desktop.storage.sync.unbundle import Bundle, bundle_name, parse_bundle, size_in_name, unbundle
from pantheon_desktop.storage.vault.git import Git, Tree
from pantheon_desktop.storage.vault.store import FIXED_FILES, MANIFEST, is_intact, is_sealed

BUNDLE_BYTES = 50_000_000
"""The most content that is written into one bundle."""
MIN_BUNDLES_TO_MERGE = 50
"""How many small bundles there must be before merging them is worth an upload."""
UPLOAD_GRACE_SECONDS = 86_400
"""How long a machine's own merge is given to reach the file-sync service."""

_SMALL_CONTENT_BYTES = 10_000_000  # A bundle with more content is never merged, and so never uploaded again.
_MAX_BUNDLES_PER_MERGE = 500  # Their names must fit a command line on Windows.
_MAX_READABLE_BUNDLE_BYTES = 200_000_000  # A bundle is read into memory. Pantheon writes none near this size.
_IMPORT_BATCH_BYTES = 32_000_000  # This much is held in memory at a time.
_BUNDLE_NAME = re.compile(r"[0-9a-f]{32}-\d+")  # HASH-SIZE, anywhere in a file name such as "HASH-SIZE (1).bundle".
_MERGE_KEYWORD = "Merge"
_OUTGOING_REF = "refs/outgoing"


@dataclass(frozen=True)
class _ImportedBundle:
    """A bundle that is complete in the store, and whose objects are in the local repository."""

    files: Tree
    written_at: float
    """When the bundle was written, as a Unix time."""
    replaces: tuple[str, ...]
    """The names of the bundles that went into a merge. It is empty for any other bundle."""


class BundleRemote:
    """A `Remote` that is made of the bundles in a store.

    Each imported bundle has a ref of its name in the local repository, so that it is read only once.
    """

    def __init__(self, git: Git, vault: str, store: BundleStore, machine: str) -> None:
        self._git = git
        self._ref_prefix = f"{REMOTE_REFS_PREFIX}/{vault}/"
        self._store = store
        self._machine = machine
        # Both are keyed by a bundle's name. A bundle has several paths if the file-sync service made copies of it.
        self._paths: dict[str, list[str]] = defaultdict(list)
        self._bundles: dict[str, _ImportedBundle] = {}

    def check(self) -> None:
        self._store.prepare()

    def fetch(self) -> RemoteListing:
        """Import the new bundles, and return the files of all bundles.

        Only the bundles that are in the store now count, so whatever the store loses is sent again.
        """
        complete = self._scan_store()
        imported = self._imported_names()
        self._delete_refs(imported - self._paths.keys())
        self._import_bundles({path: name for path, name in complete.items() if name not in imported})
        self._bundles = self._load_bundles(set(complete.values()))
        return RemoteListing(self._all_files(), incomplete_bundles=len(self._paths) - len(self._bundles))

    def send(self, files: Tree, unwanted: set[str]) -> int:
        """Write the files as new bundles. No unwanted file is removed, as that takes a merge or a purge."""
        for batch in split_into_batches(self._git, files, BUNDLE_BYTES):
            self._write_bundle(batch)
        return 0

    def tidy(self, unwanted: set[str]) -> None:
        """Merge small bundles, and remove the bundles that earlier merges have replaced."""
        # A machine that had not received a tombstone yet may have merged a file that a purge has since removed.
        merges = [name for name, bundle in self._bundles.items() if bundle.replaces]
        self._rewrite_without(merges, lambda path: path in unwanted)

        with contextlib.suppress(OSError, UnreachableError):  # A read-only folder still syncs.
            wanted = {path: blob for path, blob in self._all_files().items() if path not in unwanted}
            replaced: set[str] = set()
            removable: set[str] = set()
            for name, bundle in self._bundles.items():
                replaced_names = self._names_replaced_by(bundle, wanted)
                replaced |= replaced_names
                if replaced_names and self._has_reached_service(name):
                    removable |= replaced_names

            self._merge_small_bundles(self._bundles.keys() - replaced, wanted)
            self._remove_bundles(removable)

    def purge(self, is_unwanted: Callable[[str], bool]) -> None:
        self._rewrite_without(list(self._bundles), is_unwanted)
        self._delete_refs(self._imported_names() - self._bundles.keys())

    # Reading

    def _scan_store(self) -> dict[str, str]:
        """Note the paths of every bundle in the store. Returns the names of the complete bundles, by path."""
        self._paths = defaultdict(list)
        complete = {}
        for path, size in sorted(self._store.sizes().items()):
            match = _BUNDLE_NAME.search(path.rpartition("/")[2])
            if not match:
                continue
            name = match[0]
            self._paths[name].append(path)
            if size == size_in_name(name) and size <= _MAX_READABLE_BUNDLE_BYTES:
                complete[path] = name
        return complete

    def _imported_names(self) -> set[str]:
        return {ref.removeprefix(self._ref_prefix) for ref in self._git.refs(self._ref_prefix)}

    def _import_bundles(self, names_by_path: Mapping[str, str]) -> None:
        """Bring the bundles' objects into the local repository, and give each valid bundle its ref."""
        sizes = {path: size_in_name(name) for path, name in names_by_path.items()}
        for paths in group_by_size(sizes, _IMPORT_BATCH_BYTES):
            bundles: dict[str, Bundle] = {}  # By name, so that copies count once.
            for path, content in self._store.read(paths):
                if bundle := parse_bundle(names_by_path[path], content):
                    bundles[bundle.name] = bundle

            if valid := unbundle(self._git, list(bundles.values())):
                updates = "".join(f"update {self._ref_prefix}{bundle.name} {bundle.commit}\n" for bundle in valid)
                self._git.run("update-ref", "--stdin", stdin=updates)

    def _load_bundles(self, names: set[str]) -> dict[str, _ImportedBundle]:
        """Read the named bundles from the local repository, leaving out any that could not be imported."""
        columns = "--format=%(refname) %(objectname) %(committerdate:unix) %(subject)"
        lines = self._git.run("for-each-ref", columns, self._ref_prefix).split("\n")
        all_rows = (line.removeprefix(self._ref_prefix).split(" ") for line in lines)
        rows = [row for row in all_rows if row[0] in names]
        trees = self._git.trees_of_root_commits(commit for _, commit, *_ in rows)

        bundles = {}
        for name, commit, written_at, first_word, *other_words in rows:
            replaces = tuple(other_words) if first_word == _MERGE_KEYWORD else ()
            bundles[name] = _ImportedBundle(trees[commit], int(written_at or 0), replaces)
        return bundles

    def _all_files(self) -> Tree:
        files: Tree = {}
        for bundle in self._bundles.values():
            for path, blob in bundle.files.items():
                chosen_blob = files.setdefault(path, blob)
                if chosen_blob != blob and self._is_better_version(path, blob, chosen_blob):
                    files[path] = blob
        return files

    def _is_better_version(self, path: str, blob: str, chosen_blob: str) -> bool:
        """Return whether `blob` should be the content of a file, in the place of `chosen_blob`.

        Two bundles disagree on a file only if one is wrong, or if a later release raised the format in the manifest.
        """
        if path != MANIFEST and not is_sealed(path):
            return False
        if max(self._git.sizes([blob, chosen_blob]).values()) > BUNDLE_BYTES:
            return False

        contents = self._git.contents({"candidate": blob, "chosen": chosen_blob})
        if path == MANIFEST:
            return contents["candidate"] > contents["chosen"]
        return is_intact(path, contents["candidate"])

    # Merging

    def _names_replaced_by(self, merge: _ImportedBundle, wanted: Tree) -> set[str]:
        """Return the bundles that a merge names, and whose wanted files it really has."""

        def is_covered(bundle: _ImportedBundle) -> bool:
            return all(
                merge.files.get(path) in (blob, wanted[path]) for path, blob in bundle.files.items() if path in wanted
            )

        return {name for name in merge.replaces if name in self._bundles and is_covered(self._bundles[name])}

    def _has_reached_service(self, name: str) -> bool:
        """Return whether the file-sync service can be assumed to have a bundle."""
        is_own = any(path.startswith(f"{self._machine}/") for path in self._paths[name])
        if not is_own:
            return True  # Another machine's bundle came through the service.
        return time.time() - self._bundles[name].written_at >= UPLOAD_GRACE_SECONDS

    def _merge_small_bundles(self, names: Collection[str], wanted: Tree) -> None:
        """Write merges of the small bundles among `names`, if there are enough of them."""
        if len(names) < MIN_BUNDLES_TO_MERGE:
            return
        sizes = self._mergeable_sizes(names)
        if len(sizes) < MIN_BUNDLES_TO_MERGE:
            return

        for group in group_by_size(sizes, BUNDLE_BYTES, _MAX_BUNDLES_PER_MERGE):
            if len(group) > 1:
                paths = (path for name in group for path in self._bundles[name].files)
                files = {path: wanted[path] for path in paths if path in wanted}
                self._write_bundle(files, replaces=tuple(group))

    def _mergeable_sizes(self, names: Collection[str]) -> dict[str, int]:
        """Return the bytes of content in each bundle that may be merged, oldest bundle first."""
        # A bundle with a file that this release does not know stays as it was written.
        candidates = [name for name in names if all(map(_is_known_path, self._bundles[name].files))]
        candidates.sort(key=lambda name: (self._bundles[name].written_at, name))
        blob_sizes = self._git.sizes(blob for name in candidates for blob in self._bundles[name].files.values())

        sizes = {}
        for name in candidates:
            content_bytes = sum(blob_sizes[blob] for blob in self._bundles[name].files.values())
            if content_bytes < _SMALL_CONTENT_BYTES:
                sizes[name] = content_bytes
        return sizes

    # Writing

    def _rewrite_without(self, names: Sequence[str], is_unwanted: Callable[[str], bool]) -> None:
        """Replace each named bundle that holds an unwanted file with a bundle of its other files."""
        outdated = [name for name in names if any(map(is_unwanted, self._bundles[name].files))]
        for name in outdated:
            bundle = self._bundles[name]
            kept = {path: blob for path, blob in bundle.files.items() if not is_unwanted(path)}
            if kept:
                self._write_bundle(kept, bundle.replaces)
        self._remove_bundles(outdated)

    def _write_bundle(self, files: Tree, replaces: tuple[str, ...] = ()) -> None:
        message = " ".join([_MERGE_KEYWORD, *replaces]) if replaces else "Sync"
        commit = self._git.commit(files, message)

        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / "bundle"
            self._git.clear_stale_locks(_OUTGOING_REF)
            self._git.run("update-ref", _OUTGOING_REF, commit)  # Git makes a bundle only of a ref.
            self._git.run("bundle", "create", "--quiet", str(file), _OUTGOING_REF)
            name = bundle_name(file.read_bytes())
            path = f"{self._machine}/{time.strftime('%Y-%m')}/{name}.bundle"
            self._store.put(file, path)

        updates = f"update {self._ref_prefix}{name} {commit}\ndelete {_OUTGOING_REF}\n"
        self._git.run("update-ref", "--stdin", stdin=updates)
        self._paths[name].append(path)
        self._bundles[name] = _ImportedBundle(files, time.time(), replaces)

    def _remove_bundles(self, names: Collection[str]) -> None:
        """Remove every copy of the bundles from the store, and delete their refs."""
        if not names:
            return
        paths = []
        for name in names:
            paths += self._paths.pop(name)
        self._store.remove(paths)

        for name in names:
            del self._bundles[name]
        self._delete_refs(names)

    def _delete_refs(self, names: Collection[str]) -> None:
        if names:
            self._git.delete_refs(self._ref_prefix + name for name in names)


def _is_known_path(path: str) -> bool:
    """Return whether a path is part of the vault format that this release knows."""
    return path in FIXED_FILES or is_sealed(path)
