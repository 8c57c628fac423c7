"""Commits the vault's files to its own git history, which stays on this machine, and restores files from there."""

import contextlib
import shutil
import time
from collections.abc import Callable, Iterable

from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.storage.vault.git import BRANCH, Git, GitError, Tree
from pantheon_desktop.storage.vault.store import FIXED_FILES, GUARD_PREFIXES, Vault, is_intact, is_sealed

_SET_ASIDE_PREFIX = "damaged-git-"


class History:
    """The local git history of a vault. Callers must hold the commit lock, which `Archive.history` takes.

    The `is_withdrawn` arguments say whether a tombstone covers a path, so that the file is rightly missing.
    """

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._git = Git(vault.root)

    # Reading

    def files(self) -> Tree:
        """Return the files of the latest commit, or no files if there is no commit."""
        if not self._git.refs(BRANCH):
            return {}
        return self._git.tree(BRANCH)

    def sizes(self) -> dict[str, int]:
        """Return the size in bytes of each committed file, by path. Raises GitError if git has lost a file."""
        files = self.files()
        blob_sizes = self._git.sizes(files.values())
        if blob_sizes.keys() != set(files.values()):
            self._git.suspect_marker.touch()
            raise GitError("cat-file", self._vault.root, "a committed file is missing from the repository")
        return {path: blob_sizes[blob] for path, blob in files.items()}

    # Committing

    def stage(self, is_withdrawn: Callable[[str], bool]) -> None:
        """Stage the files that are new, and the deletion of files that are withdrawn.

        Any other change to a file is damage. It is not staged, so that the history keeps the good copy.
        """
        git = self._git
        git.ensure_repository()
        git.clear_stale_locks("index", "HEAD", BRANCH)
        if not (git.folder / "index").exists() and git.refs(BRANCH):
            git.run("read-tree", BRANCH)

        added = []
        deleted = []
        for entry in git.run("ls-files", "-t", "--others", "--deleted", "-z").split("\0"):
            status, _, path = entry.partition(" ")
            if status == "?" and self._is_sound(path):
                added.append(path)
            elif status == "R" and is_withdrawn(path):
                deleted.append(path)
        if added or deleted:
            git.run("update-index", "--add", "--remove", "-z", "--stdin", stdin="\0".join(added + deleted))

    def commit(self, message: str, is_withdrawn: Callable[[str], bool]) -> None:
        """Commit what is new or withdrawn, and repair the repository if it turns out to be damaged."""
        looks_damaged = self.is_suspect() or self._git.has_empty_objects()
        if not looks_damaged:
            try:
                self._commit(message, is_withdrawn)
                return
            except GitError as error:
                if error.is_disk_fault:
                    raise
        self._repair(is_withdrawn)
        self._commit(message, is_withdrawn)

    def _commit(self, message: str, is_withdrawn: Callable[[str], bool]) -> None:
        git = self._git
        self.stage(is_withdrawn)
        tree_id = git.run("write-tree")
        head, _, head_tree_id = git.run("for-each-ref", "--format=%(objectname) %(tree)", BRANCH).partition(" ")
        if tree_id == head_tree_id:
            return

        commit = git.commit_tree(tree_id, message, parent=head)
        git.run("update-ref", BRANCH, commit, head)
        self.sizes()  # This raises if the repository has lost a file.

        if head:  # A first scan takes long enough without packing.
            with contextlib.suppress(GitError):  # The commit stands, and the next commit tries again.
                git.compact()

    def _is_sound(self, path: str) -> bool:
        """Return whether a path is one of the fixed files, or a sealed file that is present and intact."""
        if path in FIXED_FILES:
            return True
        try:
            return is_sealed(path) and is_intact(path, self._vault.read(path))
        except FileNotFoundError:
            return False

    def start_anew(self) -> None:
        """Replace the history by one commit of the same files, and delete every object that no ref needs.

        Repositories that were set aside are deleted too. Callers must also hold the sync lock.
        """
        git = self._git
        git.clear_stale_locks("packed-refs")
        # `gc` keeps whatever the branch or the reflog can reach, so both let go of the old commits first.
        git.run("update-ref", BRANCH, git.commit(self.files(), "Start the history anew"))
        git.run("reflog", "expire", "--expire=now", "--all")
        git.run("gc", "--quiet", "--force", "--prune=now")

        for folder in self._vault.root.parent.glob(f"{_SET_ASIDE_PREFIX}*"):
            shutil.rmtree(folder)

    # Repairing

    def is_suspect(self) -> bool:
        """Return whether a git command has reported damage since the repository was last repaired."""
        return self._git.suspect_marker.exists()

    def check(self) -> None:
        """Run `git fsck`. Raises GitError if the repository is damaged."""
        if self._git.folder.exists():
            self._git.run("fsck", "--no-dangling", "--no-progress")

    def restore(self, paths: Iterable[str]) -> list[str]:
        """Write the committed copies of sealed files back to the vault. Return the paths that had a good copy."""
        committed = self.files()
        restored = []
        for path in paths:
            if path not in committed:
                continue
            try:
                content = self._git.contents({path: committed[path]}).get(path)
            except GitError:  # Git's copy is damaged too.
                continue
            if content is not None and is_intact(path, content):
                self._vault.write(path, content)
                restored.append(path)
        return restored

    def rebuild_head_and_index(self) -> None:
        """Write anew the parts of the repository that hold no history: its HEAD and git's index."""
        git = self._git
        if not git.folder.is_dir():
            return
        git.clear_stale_locks("*", "refs/**/*")
        write_atomic(git.folder / "HEAD", f"ref: {BRANCH}\n".encode())
        (git.folder / "index").unlink(missing_ok=True)
        with contextlib.suppress(GitError):  # There is no commit yet, or `check` will find more damage.
            git.run("read-tree", BRANCH)

    def set_aside(self) -> str:
        """Move a damaged repository out of the vault, and return its new path.

        The vault's files stay, and the next commit starts a new repository from them.
        """
        destination = self._vault.root.with_name(f"{_SET_ASIDE_PREFIX}{time.time_ns()}")
        return str(self._git.folder.rename(destination))

    def _repair(self, is_withdrawn: Callable[[str], bool]) -> None:
        """Repair the repository in place, or set it aside if its history is damaged."""
        self.rebuild_head_and_index()
        try:
            self.check()
        except GitError as error:
            if error.is_disk_fault:
                raise
            # Files are restored first, because the repository may have their only good copy.
            self._restore_lost_files(is_withdrawn)
            self.set_aside()
        else:
            self._git.suspect_marker.unlink(missing_ok=True)

    def _restore_lost_files(self, is_withdrawn: Callable[[str], bool]) -> None:
        """Restore the committed files that are missing or changed. Raises PantheonError if a guard stays lost."""
        try:
            committed = self.files()
        except GitError:
            return
        lost = [path for path in committed if not self._is_sound(path) and not is_withdrawn(path)]
        still_lost = set(lost) - set(self.restore(lost))

        # A new history would not know that these guards had ever existed.
        lost_guards = [path for path in still_lost if path.startswith(GUARD_PREFIXES)]
        if lost_guards:
            raise PantheonError(
                f"{min(lost_guards)} in the vault is damaged, and so is git's copy.\nRun `pantheon verify`."
            )
