"""A vault in a git repository. Each push adds files on top of the remote's own tip."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.settings import DEFAULT_VAULT, VaultSettings
from pantheon_desktop.storage.sync import hosting_api
from pantheon_desktop.storage.sync.failures import explain
from pantheon_desktop.storage.sync.login import Login
from pantheon_desktop.storage.sync.remote import REFS, RemoteListing, batches
from pantheon_desktop.storage.vault.git import Git, GitError, Tree
from pantheon_desktop.storage.vault.store import MANIFEST

PUSH_BYTES = 200_000_000
"""GitHub refuses 2 GB. Well below that, a broken connection also costs little."""
_GITHUB_SECONDS_BETWEEN_PUSHES = 10  # It asks for at most six a minute.
_ASK_SECONDS, _TRANSFER_SECONDS = 60, 3600
_STARTER_FILES = ("readme", "license", "licence", ".gitignore", ".gitattributes")
_MAIN, _SCRATCH = "refs/heads/main", "refs/heads/pantheon-purge"


class GitRemote:
    def __init__(self, git: Git, vault: str, login: Login, connection: VaultSettings) -> None:
        self._git = git
        self._login = login
        self._url = login.address.text
        self._ref = f"{REFS}/{vault}/tip"
        self._vault = vault
        self._connection = connection
        self._branch = self._tip = ""
        self._files: Tree = {}

    def check(self) -> None:
        self._find_tip()
        self._require_privacy("connect with --private")
        self.fetch()

    def fetch(self) -> RemoteListing:
        self._find_tip()
        if self._tip and self._tip != self._git.refs(self._ref).get(self._ref):
            options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
            self._online("fetch", *options, "--", self._url, f"+{self._branch}:{self._ref}")
            self._tip = self._git.refs(self._ref)[self._ref]
        self._files = self._git.tree(self._tip) if self._tip else {}
        if MANIFEST not in self._files and not all(path.lower().startswith(_STARTER_FILES) for path in self._files):
            self._git.delete_refs([self._ref])
            raise PantheonError(f"{self._url} holds something other than a vault.\nUse an empty repository.")
        return RemoteListing(dict(self._files))

    def send(self, files: Tree, unwanted: set[str]) -> int:
        name = "" if self._vault == DEFAULT_VAULT else f" {self._vault}"
        self._require_privacy(f"run `pantheon vault confirm-private{name}`")
        self._branch = self._branch or self._unborn_branch()
        *first, last = batches(self._git, files, PUSH_BYTES)
        for batch in first:
            self._advance(self._files | batch)
        # Only with the last, which has the tombstones and comes after all that replaces these.
        self._advance({path: blob for path, blob in self._files.items() if path not in unwanted} | last)
        return len(unwanted)

    def tidy(self, unwanted: set[str]) -> None:
        """The host packs its own repository."""

    def purge(self, is_unwanted: Callable[[str], bool]) -> None:
        self._git.delete_refs(self._git.refs(self._ref.rpartition("/")[0]).keys() - {self._ref})  # Of a former remote.
        if self._tip and self._git.run("log", "-1", "-m", "--no-renames", "--diff-filter=D", self._tip):
            self._start_anew(is_unwanted)
        address = self._login.address
        if not address.host:  # A repository on a disk has no host that would ever clear it out.
            self._git.drop_unreachable_in(Path(address.path))

    def _start_anew(self, is_unwanted: Callable[[str], bool]) -> None:
        """Replace the branch's history by the files that it has now."""
        # Git sends a new history in full, so it goes to a side branch in pieces that the remote accepts.
        kept = {path: blob for path, blob in self._files.items() if not is_unwanted(path)}
        commit = ""
        files: Tree = {}
        for batch in batches(self._git, kept, PUSH_BYTES):
            files |= batch
            commit = self._git.commit(files, "Start the history anew", commit)
            if len(files) < len(kept):
                self._push(f"+{commit}:{_SCRATCH}")
        self._push(f"{commit}:{self._branch}", f"--force-with-lease={self._branch}:{self._tip}")
        self._git.run("update-ref", self._ref, commit)
        if self._online("ls-remote", "--", self._url, _SCRATCH, timeout=_ASK_SECONDS):
            self._push(f":{_SCRATCH}")

    def _find_tip(self) -> None:
        listed = self._online("ls-remote", "--symref", "--", self._url, "HEAD", "refs/heads/*", timeout=_ASK_SECONDS)
        rows = [line.split() for line in listed.splitlines()]
        heads = {row[1]: row[0] for row in rows if row[0] != "ref:" and row[1] not in ("HEAD", _SCRATCH)}
        preferred = [*(row[1] for row in rows if row[0] == "ref:"), _MAIN, *sorted(heads)]
        self._branch = next((branch for branch in preferred if branch in heads), "")
        self._tip = heads.get(self._branch, "")

    def _unborn_branch(self) -> str:
        """The one that a clone would check out. An empty repository tells only `clone`."""
        with tempfile.TemporaryDirectory() as folder:
            self._online("clone", "--quiet", "--bare", "--template=", "--", self._url, folder)
            branch = (Path(folder) / "HEAD").read_text(encoding="utf-8").removeprefix("ref:").strip()
        return branch if branch.startswith("refs/heads/") and not branch.endswith(".invalid") else _MAIN

    def _advance(self, files: Tree) -> None:
        commit = self._git.commit(files, "Sync", self._tip)
        self._push(f"{commit}:{self._branch}")
        self._git.run("update-ref", self._ref, commit)
        self._tip, self._files = commit, files

    def _push(self, refspec: str, *options: str) -> None:
        if self._login.address.host == "github.com":
            keep_apart(self._git.folder / "pushed", _GITHUB_SECONDS_BETWEEN_PUSHES)
        plain = ("--quiet", "--no-signed", "--no-follow-tags", "--recurse-submodules=no")
        self._online("push", *plain, *options, "--", self._url, refspec)

    def _require_privacy(self, how_to_confirm: str) -> None:
        """Raise unless the repository is private, or the user has answered for it."""
        if self._connection.public:
            return
        doubt = hosting_api.doubt_about_privacy(self._login)
        if doubt and not self._connection.private:
            raise hosting_api.UnknownPrivacyError(
                f"Nothing is sent to {self._url}, as Pantheon cannot tell whether it is private: {doubt}.\n"
                f"If only the right people can read it, {how_to_confirm}."
            )

    def _online(self, *arguments: str, timeout: float = _TRANSFER_SECONDS) -> str:
        try:
            return self._git.online(*arguments, config=self._login.git_config(), timeout=timeout)
        except GitError as error:
            raise explain(error.said, self._login) from None


def keep_apart(marker: Path, seconds: float) -> None:
    """Wait until so long after the last call, in any process."""
    if marker.exists():
        time.sleep(min(seconds, max(0, marker.stat().st_mtime + seconds - time.time())))
    marker.touch()
