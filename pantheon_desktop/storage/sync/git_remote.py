"""Keeps a vault in a git repository. Each push adds a commit on top of the remote's own tip."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.settings import DEFAULT_VAULT, VaultSettings
from pantheon_desktop.storage.sync import hosting_api
from pantheon_desktop.storage.sync.batching import split_into_batches
from pantheon_desktop.storage.sync.failures import explain_git_failure
from pantheon_desktop.storage.sync.login import Login
from pantheon_desktop.storage.sync.remote import REMOTE_REFS_PREFIX, RemoteListing
from pantheon_desktop.storage.vault.git import Git, GitError, Tree
from pantheon_desktop.storage.vault.store import MANIFEST

PUSH_BYTES = 200_000_000
"""The most content in one push. GitHub refuses 2 GB, and a small push loses little if the connection breaks."""

_GITHUB_SECONDS_BETWEEN_PUSHES = 10  # GitHub asks for at most six pushes a minute.
_QUERY_TIMEOUT_SECONDS = 60
_TRANSFER_TIMEOUT_SECONDS = 3600
_FETCH_OPTIONS = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
_PUSH_OPTIONS = ("--quiet", "--no-signed", "--no-follow-tags", "--recurse-submodules=no")
# A host offers to put these files in a new repository, which then still counts as empty.
_STARTER_FILE_PREFIXES = ("readme", "license", "licence", ".gitignore", ".gitattributes")
_MAIN_BRANCH = "refs/heads/main"
_PURGE_BRANCH = "refs/heads/pantheon-purge"


class GitRemote:
    """A `Remote` that is one branch of a git repository."""

    def __init__(self, git: Git, vault: str, login: Login, connection: VaultSettings) -> None:
        self._git = git
        self._vault = vault
        self._login = login
        self._connection = connection
        self._url = login.address.text
        self._ref_prefix = f"{REMOTE_REFS_PREFIX}/{vault}"
        self._tracking_ref = f"{self._ref_prefix}/tip"
        # The remote's state as of the last fetch or push. All three are empty for an empty repository.
        self._branch = ""
        self._tip = ""
        self._files: Tree = {}

    def check(self) -> None:
        self._find_tip()  # A wrong address or login is reported before any doubt about privacy.
        self._require_privacy(how_to_confirm="connect with --private")
        self.fetch()

    def fetch(self) -> RemoteListing:
        self._find_tip()
        if self._tip and self._tip != self._git.refs(self._tracking_ref).get(self._tracking_ref):
            self._run_online("fetch", *_FETCH_OPTIONS, "--", self._url, f"+{self._branch}:{self._tracking_ref}")
            self._tip = self._git.refs(self._tracking_ref)[self._tracking_ref]  # It may have moved meanwhile.

        self._files = self._git.tree(self._tip) if self._tip else {}
        if not _is_vault_or_empty(self._files):
            self._git.delete_refs([self._tracking_ref])
            raise PantheonError(f"{self._url} holds something other than a vault.\nUse an empty repository.")
        return RemoteListing(dict(self._files))

    def send(self, files: Tree, unwanted: set[str]) -> int:
        vault_argument = "" if self._vault == DEFAULT_VAULT else f" {self._vault}"
        self._require_privacy(how_to_confirm=f"run `pantheon vault confirm-private{vault_argument}`")
        if not self._branch:
            self._branch = self._find_unborn_branch()

        *earlier_batches, last_batch = self._split_into_pushes(files)
        for batch in earlier_batches:
            self._commit_and_push(self._files | batch)

        # Files are removed only by the last push, which has the tombstones and follows all the replacements.
        kept = {path: blob for path, blob in self._files.items() if path not in unwanted}
        self._commit_and_push(kept | last_batch)
        return len(unwanted)

    def tidy(self, unwanted: set[str]) -> None:
        """Do nothing, as the host packs its own repository."""

    def purge(self, is_unwanted: Callable[[str], bool]) -> None:
        refs_of_former_remote = self._git.refs(self._ref_prefix).keys() - {self._tracking_ref}
        self._git.delete_refs(refs_of_former_remote)
        if self._history_has_deletions():
            self._replace_history(is_unwanted)

        address = self._login.address
        if not address.host:  # A repository on a disk has no host that would ever collect its garbage.
            self._git.drop_unreachable_in(Path(address.path))

    def _history_has_deletions(self) -> bool:
        if not self._tip:
            return False
        return bool(self._git.run("log", "-1", "-m", "--no-renames", "--diff-filter=D", self._tip))

    def _replace_history(self, is_unwanted: Callable[[str], bool]) -> None:
        """Replace the branch's history with a new one that only adds the files which are still wanted."""
        kept = {path: blob for path, blob in self._files.items() if not is_unwanted(path)}

        # Git sends a new history in full, so it first goes to a side branch, in pieces that the remote accepts.
        commit = ""
        files: Tree = {}
        for batch in self._split_into_pushes(kept):
            files |= batch
            commit = self._git.commit(files, "Start the history anew", commit)
            if len(files) < len(kept):
                self._push(f"+{commit}:{_PURGE_BRANCH}")

        self._push(f"{commit}:{self._branch}", f"--force-with-lease={self._branch}:{self._tip}")
        self._git.run("update-ref", self._tracking_ref, commit)
        if self._run_online("ls-remote", "--", self._url, _PURGE_BRANCH, timeout=_QUERY_TIMEOUT_SECONDS):
            self._push(f":{_PURGE_BRANCH}")

    def _split_into_pushes(self, files: Tree) -> list[Tree]:
        """Split files into batches. There is always at least one, as a push that adds no file may remove some."""
        if not files:
            return [{}]
        return split_into_batches(self._git, files, PUSH_BYTES)

    def _find_tip(self) -> None:
        """Ask the remote for the vault's branch and its tip: the default branch, else main, else the first by name."""
        output = self._run_online(
            "ls-remote", "--symref", "--", self._url, "HEAD", "refs/heads/*", timeout=_QUERY_TIMEOUT_SECONDS
        )
        default_branches = []
        tips = {}
        for line in output.splitlines():
            match line.split():
                case ["ref:", branch, *_]:
                    default_branches.append(branch)
                case [commit, ref, *_] if ref not in ("HEAD", _PURGE_BRANCH):
                    tips[ref] = commit

        preferred = [*default_branches, _MAIN_BRANCH, *sorted(tips)]
        self._branch = next((branch for branch in preferred if branch in tips), "")
        self._tip = tips.get(self._branch, "")

    def _find_unborn_branch(self) -> str:
        """Return the default branch of an empty repository, which git reveals only to a clone."""
        with tempfile.TemporaryDirectory() as folder:
            self._run_online("clone", "--quiet", "--bare", "--template=", "--", self._url, folder)
            head = (Path(folder) / "HEAD").read_text(encoding="utf-8")

        branch = head.removeprefix("ref:").strip()
        if branch.startswith("refs/heads/") and not branch.endswith(".invalid"):
            return branch
        return _MAIN_BRANCH

    def _commit_and_push(self, files: Tree) -> None:
        """Push a commit of exactly these files on top of the remote's tip."""
        commit = self._git.commit(files, "Sync", self._tip)
        self._push(f"{commit}:{self._branch}")
        self._git.run("update-ref", self._tracking_ref, commit)
        self._tip = commit
        self._files = files

    def _push(self, refspec: str, *options: str) -> None:
        if self._login.address.host == "github.com":
            throttle(self._git.folder / "pushed", _GITHUB_SECONDS_BETWEEN_PUSHES)
        self._run_online("push", *_PUSH_OPTIONS, *options, "--", self._url, refspec)

    def _require_privacy(self, how_to_confirm: str) -> None:
        """Raise unless the repository is private, or the user has confirmed that or accepted a public one."""
        if self._connection.public:
            return
        doubt = hosting_api.probe_privacy(self._login)
        if doubt and not self._connection.private:
            raise hosting_api.UnknownPrivacyError(
                f"Nothing is sent to {self._url}, as Pantheon cannot tell whether it is private: {doubt}.\n"
                f"If only the right people can read it, {how_to_confirm}."
            )

    def _run_online(self, *arguments: str, timeout: float = _TRANSFER_TIMEOUT_SECONDS) -> str:
        """Run a git command that talks to the remote, and explain its failure."""
        try:
            return self._git.run_online(*arguments, config=self._login.git_config(), timeout=timeout)
        except GitError as error:
            raise explain_git_failure(error.stderr, self._login) from None


def _is_vault_or_empty(files: Tree) -> bool:
    return MANIFEST in files or all(path.lower().startswith(_STARTER_FILE_PREFIXES) for path in files)


def throttle(marker: Path, interval_seconds: float) -> None:
    """Wait until the interval has passed since the last call, in any process, with the same marker file."""
    if marker.exists():
        remaining_seconds = max(0, marker.stat().st_mtime + interval_seconds - time.time())
        time.sleep(min(interval_seconds, remaining_seconds))  # The clock may have been put back.
    marker.touch()
