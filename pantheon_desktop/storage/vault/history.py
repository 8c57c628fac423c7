"""The vault's own git history, which stays on this machine."""

import contextlib
import shutil
import time
from collections.abc import Callable, Iterable

from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.storage.vault.git import BRANCH, Git, GitError, Tree
from pantheon_desktop.storage.vault.store import FIXED_FILES, GUARDS, Vault, is_intact, is_sealed

_SET_ASIDE = "damaged-git-"


class History:
    """Callers hold the commit lock."""

    def __init__(self, vault: Vault) -> None:
        self._vault = vault
        self._git = Git(vault.root)

    def stage(self, is_withdrawn: Callable[[str], bool]) -> None:
        """What is new or withdrawn. Any other change is damage, so history keeps the good copy."""
        git = self._git
        git.ensure()
        git.clear_stale_locks("index", "HEAD", BRANCH)
        if not (git.folder / "index").exists() and git.refs(BRANCH):
            git.run("read-tree", BRANCH)
        listed = git.run("ls-files", "-t", "--others", "--deleted", "-z").split("\0")
        new = [entry[2:] for entry in listed if entry.startswith("?") and self._is_sound(entry[2:])]
        gone = [entry[2:] for entry in listed if entry.startswith("R") and is_withdrawn(entry[2:])]
        if new or gone:
            git.run("update-index", "--add", "--remove", "-z", "--stdin", stdin="\0".join(new + gone))

    def commit(self, message: str, is_withdrawn: Callable[[str], bool]) -> None:
        """Commit what is new or withdrawn, and repair the repository if it turns out to be damaged."""
        if not (self.is_suspect() or self._git.has_empty_objects()):
            try:
                self._commit(message, is_withdrawn)
                return
            except GitError as error:
                if error.blames_the_disk:
                    raise
        self._repair(is_withdrawn)
        self._commit(message, is_withdrawn)

    def is_suspect(self) -> bool:
        """Say whether a git command has failed as it would on a damaged repository."""
        return self._git.suspicion.exists()

    def mend(self) -> None:
        """Write again the parts of the repository that hold no history: its HEAD, and its index."""
        git = self._git
        if git.folder.is_dir():
            git.clear_stale_locks("*", "refs/**/*")
            write_atomic(git.folder / "HEAD", f"ref: {BRANCH}\n".encode())
            (git.folder / "index").unlink(missing_ok=True)
            with contextlib.suppress(GitError):  # There is no commit yet, or `check` will find more damage.
                git.run("read-tree", BRANCH)

    def _commit(self, message: str, is_withdrawn: Callable[[str], bool]) -> None:
        git = self._git
        self.stage(is_withdrawn)
        tree = git.run("write-tree")
        head, _, head_tree = git.run("for-each-ref", "--format=%(objectname) %(tree)", BRANCH).partition(" ")
        if tree == head_tree:
            return
        commit = git.run("commit-tree", "--no-gpg-sign", "-m", message, *(["-p", head] if head else []), tree)
        git.run("update-ref", BRANCH, commit, head)
        self.sizes()  # Which fails if the repository has lost a file.
        if head:  # A first scan is long enough without packing.
            with contextlib.suppress(GitError):  # The commit stands, and the next one tries again.
                git.compact()

    def _repair(self, is_withdrawn: Callable[[str], bool]) -> None:
        self.mend()
        try:
            self.check()
        except GitError as error:
            if error.blames_the_disk:
                raise
            self._rescue_files(is_withdrawn)
            self.set_aside()
        else:
            self._git.suspicion.unlink(missing_ok=True)

    def _rescue_files(self, is_withdrawn: Callable[[str], bool]) -> None:
        """Before the repository is given up, take from it the files that the vault has lost."""
        try:
            committed = self.files()
        except GitError:
            return
        lost = [path for path in committed if not self._is_sound(path) and not is_withdrawn(path)]
        unrestored = set(lost) - set(self.restore(lost))
        # A new history would not know that these had ever existed.
        if guards := [path for path in unrestored if path.startswith(GUARDS)]:
            raise PantheonError(f"{min(guards)} in the vault is damaged, and so is git's copy.\nRun `pantheon verify`.")

    def files(self) -> Tree:
        return self._git.tree(BRANCH) if self._git.refs(BRANCH) else {}

    def sizes(self) -> dict[str, int]:
        files = self.files()
        sizes = self._git.sizes(files.values())
        if sizes.keys() != set(files.values()):
            self._git.suspicion.touch()
            raise GitError("cat-file", self._vault.root, "a committed file is missing from the repository")
        return {path: sizes[blob] for path, blob in files.items()}

    def check(self) -> None:
        if self._git.folder.exists():
            self._git.run("fsck", "--no-dangling", "--no-progress")

    def restore(self, paths: Iterable[str]) -> list[str]:
        """Returns those of which it had a good copy."""
        committed, restored = self.files(), []
        for path in filter(committed.__contains__, paths):
            try:
                content = self._git.contents({path: committed[path]}).get(path)
            except GitError:  # That one is damaged too.
                continue
            if content is not None and is_intact(path, content):
                self._vault.write(path, content)
                restored.append(path)
        return restored

    def set_aside(self) -> str:
        """Give up a damaged repository, and return where it went. The files are the truth, and start a new one."""
        return str(self._git.folder.rename(self._vault.root.with_name(f"{_SET_ASIDE}{time.time_ns()}")))

    def drop_the_past(self) -> None:
        """Leave one commit, and no object that no reference needs. Callers hold the sync lock too."""
        git = self._git
        git.clear_stale_locks("packed-refs")
        git.run("update-ref", BRANCH, git.commit(self.files(), "Start the history anew"))
        git.run("reflog", "expire", "--expire=now", "--all")
        git.run("gc", "--quiet", "--force", "--prune=now")
        for folder in self._vault.root.parent.glob(f"{_SET_ASIDE}*"):
            shutil.rmtree(folder)

    def _is_sound(self, path: str) -> bool:
        try:
            return path in FIXED_FILES or (is_sealed(path) and is_intact(path, self._vault.read(path)))
        except FileNotFoundError:
            return False
