"""Works out the branch, the last commit and the pull request from a lineage's commands and their output."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pantheon_desktop.analysis.language import shell
from pantheon_desktop.core.records import DetailType
from pantheon_desktop.core.text import counted, one_line
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.conversation import Conversation
from pantheon_desktop.handoff.state.exchanges import ToolCall
from pantheon_desktop.handoff.state.files import SCRATCH_PATH, FileTracker
from pantheon_desktop.handoff.state.items import STATE, RankedItem, make_item
from pantheon_desktop.storage.index.turns import Pointer

_CALLS_SEARCHED = 400
_COMMIT_BYTES = 140
_BRANCH_NAME_BYTES = 50
_SHORT_HASH_CHARACTERS = 7

# Patterns for commands. A step is one git command, without the word "git".

# "log --oneline -3": a log that starts at HEAD.
_LOG_OF_HEAD = re.compile(r"log(?: (?:--oneline|--decorate|--stat|--graph|-n ?\d+|-\d+|--format=\S+( %s.?)?|HEAD))+")
_COMMIT_MESSAGE = re.compile(
    r"""<<-? ?['"]?\w+['"]?[^\n]*\n\s*([^\n]+)"""  # The first line of a here-document.
    r"""|(?:-[a-z]*m|--message)[ =]?(?:"(?!\$\()([^\n"]+)|'([^\n']+))"""  # The first line of a quoted message.
)
# "push -u origin retries"
_PUSH_OF_NAMED_BRANCH = re.compile(r"push(?: -\S+)* \w+ (?!HEAD)([\w./-]+)")
# "push --dry-run", "push origin --delete old" or "push origin v1.2.0"
_PUSH_OF_SOMETHING_ELSE = re.compile(r" (?:--dry-run|-n|--delete|-d|--tags|:\S+|tag|v\d[\d.]*)(?: |$)")
# "git commit -m 'Add docs' 2>&1 | tail -2" or "git commit -m 'Add docs' || true"
_PIPED_COMMIT = re.compile(
    r"\bcommit (?:(?!&&|;).)*?[\"'\w] (?:2>&1 )?\|\|? (?:tail|head|grep|tee|cat|true)\b", re.DOTALL
)
# "rebase main" or "reset --soft HEAD~1", but not "merge-base".
_MOVES_HEAD = re.compile(r"(?:rebase|merge|pull|cherry-pick|revert)\b(?!-)|reset .*(?:--hard|--soft|HEAD[~^])")

# Patterns for output.

# "[main 1a2b3c4] Add retries" or "[main (root-commit) 1a2b3c4] Start"
_COMMIT_LINE = re.compile(r"(?m)^\[(?P<branch>[^\]\n]+?)(?: \([^)]+\))? (?P<hash>[0-9a-f]{7,40})\] (?P<subject>.+)")
_RESET_LINE = re.compile(r"(?m)^HEAD is now at (?P<hash>[0-9a-f]{7,40}) (?P<subject>.+)")
# "1a2b3c4 Add retries" or "* 1a2b3c4 (HEAD -> main) Add retries"
_LOG_LINE = re.compile(r"(?m)^(?:\* )?(?P<hash>[0-9a-f]{7,40}) (?:\((?:HEAD|origin|tag:)[^)]*\) )?(?P<subject>\S.*)")
# "Switched to branch 'main'", "On branch main" or "## main...origin/main"
_BRANCH_LINE = re.compile(
    r"(?m)^(?:Switched to (?:a new )?branch '|Already on '|On branch |## (?=\S+\.\.\.))"
    r"(?P<branch>[^\s']+?)(?:'|\.\.\.|$)"
)
_PULL_REQUEST_URL = re.compile(r"https?://\S+/(?:pull|merge_requests)/\d+")
# " 2 files changed", " create mode 100644 a.py", or no output at all.
_COMMIT_SUCCEEDED = re.compile(r"(?m)^ ?\d+ files? changed|^ (?:create|delete) mode |\A\s*\Z")
_PUSH_FAILED = re.compile(r"(?m)^(?:error: failed to push|fatal:| ! \[(?:remote )?rejected)")
_NOTHING_CHANGED = re.compile(r"--abort|Already up.to.date|is up to date\.|^fatal:", re.MULTILINE)


class Branch(NamedTuple):
    """A branch's name, and the turn that shows it."""

    name: str
    pointer: Pointer


class _PullRequest(NamedTuple):
    url: str
    pointer: Pointer


class _Run(NamedTuple):
    """A shell command and its output, both masked."""

    command: str
    output: str
    result: Pointer
    failed: bool


@dataclass
class _Commit:
    pointer: Pointer
    subject: str
    hash: str = ""
    branch: str = ""
    is_pushed: bool = False
    moved_by: str = ""
    """A later git command that rewrote the commit, or put other commits on top."""


class CommitTracker:
    """Follows the git commands of a lineage. It says nothing about what the user did outside the session."""

    def __init__(
        self, conversation: Conversation, calls: list[ToolCall], files: FileTracker, recorded_branch: Branch | None
    ) -> None:
        """Follow the calls. `recorded_branch` is the branch that the client last said it was on."""
        self._conversation = conversation
        self._files = files
        self._commit: _Commit | None = None
        self._commit_folder = "."
        self._branch_from_commands: Branch | None = None
        self._pull_requests = _linked_pull_requests(conversation)
        self._last_merge_seq = 0

        git_calls = [call for call in calls if _uses_git(call)]
        for call in git_calls[-_CALLS_SEARCHED:]:
            self._track_call(call)

        branches = [branch for branch in (recorded_branch, self._branch_from_commands) if branch]
        self.branch = max(branches, key=lambda branch: branch.pointer.seq, default=None)
        """The branch that was last checked out."""

    @property
    def last_commit_turn(self) -> Pointer | None:
        """The turn that shows the last commit."""
        return self._commit.pointer if self._commit else None

    def branch_items(self) -> Iterator[RankedItem]:
        """Yield the branch and the last commit, with a warning if files were edited after that commit."""
        commit = self._commit
        if self.branch:
            label = "Branch"
            if commit and self._is_on_another_branch(commit):
                label = "Branch last checked out, which is not the last commit's"
            yield make_item(STATE, "branch", label, self.branch.name, self.branch.pointer, claims.BRANCH)
        if not commit:
            return

        text = one_line(f"{commit.hash} {commit.subject}", _COMMIT_BYTES)
        yield make_item(STATE, "command", self._commit_label(commit), text, commit.pointer, claims.LAST_COMMIT)
        if edited := self._files.edited_after(commit.pointer):
            label = f"Later edits to {counted(len(edited), 'file')} were not committed in the session"
            yield make_item(STATE, "command", label, "", commit.pointer, claims.UNCOMMITTED_EDITS)

    def pull_request_items(self) -> Iterator[RankedItem]:
        """Yield the last pull request that the lineage opened, or that the client linked to the lineage."""
        if not self._pull_requests:
            return

        latest = max(self._pull_requests, key=lambda pull_request: pull_request.pointer.seq)
        label = "Last pull request"
        if self._last_merge_seq > latest.pointer.seq:
            label += " (a merge was run later)"
        yield make_item(STATE, "command", label, latest.url, latest.pointer, claims.PULL_REQUEST)

    def _is_on_another_branch(self, commit: _Commit) -> bool:
        """Return whether a commit is known to be on a branch other than the one that was last checked out."""
        if not commit.branch or not self.branch:
            return False
        return commit.branch != self.branch.name

    def _commit_label(self, commit: _Commit) -> str:
        notes = []
        if self._is_on_another_branch(commit):
            notes.append(f"on {one_line(commit.branch, _BRANCH_NAME_BYTES)}")
        if commit.moved_by:
            notes.append(f"git {commit.moved_by} was run after it")
        notes.append("pushed" if commit.is_pushed else "no push recorded")
        return f"Last commit in the session ({'; '.join(notes)})"

    def _track_call(self, call: ToolCall) -> None:
        assert call.result
        command = self._conversation.mask(call.turn.text)
        folder = self._working_folder(command)
        if SCRATCH_PATH.search(folder):  # A repository that was made for an experiment.
            return

        steps = shell.git_steps(command)
        if any(step.startswith("commit") for step in steps):
            self._commit_folder = folder
        elif _is_another_checkout(folder) and folder != self._commit_folder:  # The agent did no work there.
            steps = []

        if steps:
            run = _Run(command, self._conversation.text(call.result), call.result, call.failed)
            if branches := _BRANCH_LINE.findall(run.output):
                self._branch_from_commands = Branch(branches[-1], run.result)
            for step in steps:
                self._track_step(step, run)

        if "gh pr create" in command and (urls := _PULL_REQUEST_URL.findall(self._conversation.text(call.result))):
            self._pull_requests.append(_PullRequest(urls[-1], call.result))
        if "gh pr merge" in command and not call.failed:
            self._last_merge_seq = call.result.seq

    def _working_folder(self, command: str) -> str:
        """Return the folder that a command works in, relative to the project's folder."""
        folder = shell.working_folder(command)
        return self._conversation.relative_path(f"{folder}/" if folder else "")

    def _track_step(self, step: str, run: _Run) -> None:
        if step.startswith("commit"):
            self._track_commit(run)
            return
        if step.startswith("reset") and (reset := _RESET_LINE.search(run.output)):
            self._commit = _Commit(run.result, reset["subject"], reset["hash"], moved_by="reset to it")
            return

        commit = self._commit
        if not commit:
            return
        if _MOVES_HEAD.match(step) and not _NOTHING_CHANGED.search(f"{step}\n{run.output}"):
            commit.moved_by = step.split()[0]
        elif _has_pushed_branch(step, run):
            self._track_push(commit, step, run)
        elif _LOG_OF_HEAD.fullmatch(step):
            _update_hash_from_log(commit, run.output)

    def _track_commit(self, run: _Run) -> None:
        if lines := list(_COMMIT_LINE.finditer(run.output)):
            line = lines[-1]
            self._commit = _Commit(run.result, line["subject"].strip(), line["hash"], line["branch"])
            if "HEAD" not in line["branch"]:
                self._branch_from_commands = Branch(line["branch"], run.result)
            return

        subject = _commit_subject(run.command)
        if not _has_committed_quietly(run, subject):
            return
        if not subject and self._commit and "--amend" in run.command:
            subject = self._commit.subject
        self._commit = _Commit(run.result, subject or "(its hash and message were not shown)")

    def _track_push(self, commit: _Commit, step: str, run: _Run) -> None:
        if commit.moved_by == "reset":  # The commit is no longer on the branch.
            return

        commit.is_pushed = True
        if not commit.branch and (push := _PUSH_OF_NAMED_BRANCH.fullmatch(step)):
            commit.branch = push[1]
            self._branch_from_commands = Branch(commit.branch, run.result)


def _uses_git(call: ToolCall) -> bool:
    return call.ran_in_shell and ("git " in call.turn.text or "gh pr" in call.turn.text)


def _has_pushed_branch(step: str, run: _Run) -> bool:
    if not step.startswith("push") or _PUSH_OF_SOMETHING_ELSE.search(step):
        return False
    return not run.failed and not _PUSH_FAILED.search(run.output)


def _update_hash_from_log(commit: _Commit, log: str) -> None:
    """Take a commit's hash from a log. After a quiet commit or a rebase, only a later log shows the hash."""
    line = next((line for line in _LOG_LINE.finditer(log) if line["subject"].strip() == commit.subject), None)
    if line and not commit.hash.startswith(line["hash"][:_SHORT_HASH_CHARACTERS]):
        commit.hash = line["hash"]
        commit.moved_by = ""


def _commit_subject(command: str) -> str:
    """Return the first line of the message of a command's last commit, or "" if the command does not show it."""
    message = _COMMIT_MESSAGE.search(command[command.rfind(" commit ") :])
    return "".join(message.groups(default="")).strip() if message else ""


def _has_committed_quietly(run: _Run, subject: str) -> bool:
    """Return whether a commit was made even though its hash was not printed."""
    if run.failed or "nothing to commit" in run.output or "--dry-run" in run.command:
        return False
    if _COMMIT_SUCCEEDED.search(run.output):
        return True
    if any(line["subject"] == subject for line in _LOG_LINE.finditer(run.output)):
        return True
    # Behind a pipe, a commit that a hook refused has the exit status of a commit that was made.
    return not _PIPED_COMMIT.search(run.command)


def _is_another_checkout(folder: str) -> bool:
    """Return whether a folder, relative to the project's, is outside the project or is a worktree inside it."""
    return folder.startswith(("/", "..", "~")) or ":" in folder or "worktrees/" in folder


def _linked_pull_requests(conversation: Conversation) -> list[_PullRequest]:
    """Return each pull request that the client linked, at its first mention. A client repeats the link."""
    by_url: dict[str, _PullRequest] = {}
    for turn in conversation.detailed_turns():
        for link in turn.of_type(DetailType.PULL_REQUEST):
            by_url.setdefault(link.text, _PullRequest(link.text, turn.pointer))
    return list(by_url.values())
