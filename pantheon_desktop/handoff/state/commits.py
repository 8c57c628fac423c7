"""The branch, the last commit and the pull request, as the commands in the record and their output show them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from pantheon_desktop.analysis.language import shell
from pantheon_desktop.core.records import DetailType
from pantheon_desktop.core.text import counted, one_line
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.exchanges import Conversation, ToolCall
from pantheon_desktop.handoff.state.files import SCRATCH, Files
from pantheon_desktop.handoff.state.items import STATE, Ranked, item
from pantheon_desktop.storage.index.turns import Pointer

_COMMITTED = re.compile(r"(?m)^\[(?P<branch>[^\]\n]+?)(?: \([^)]+\))? (?P<hash>[0-9a-f]{7,40})\] (?P<subject>.+)")
_RESET_TO = re.compile(r"(?m)^HEAD is now at (?P<hash>[0-9a-f]{7,40}) (?P<subject>.+)")
_LOG_LINE = re.compile(r"(?m)^(?:\* )?(?P<hash>[0-9a-f]{7,40}) (?:\((?:HEAD|origin|tag:)[^)]*\) )?(?P<subject>\S.*)")
_LOG_OF_HEAD = re.compile(r"log(?: (?:--oneline|--decorate|--stat|--graph|-n ?\d+|-\d+|--format=\S+( %s.?)?|HEAD))+")
_MESSAGE = re.compile(
    r"""<<-? ?['"]?\w+['"]?[^\n]*\n\s*([^\n]+)"""  # The first line of a here-document.
    r"""|(?:-[a-z]*m|--message)[ =]?(?:"(?!\$\()([^\n"]+)|'([^\n']+))"""
)
_ON_BRANCH = re.compile(
    r"(?m)^(?:Switched to (?:a new )?branch '|Already on '|On branch |## (?=\S+\.\.\.))"
    r"(?P<branch>[^\s']+?)(?:'|\.\.\.|$)"
)
_PULL_REQUEST = re.compile(r"https?://\S+/(?:pull|merge_requests)/\d+")
_PUSHED_BRANCH = re.compile(r"push(?: -\S+)* \w+ (?!HEAD)([\w./-]+)")
_PUSHES_SOMETHING_ELSE = re.compile(r" (?:--dry-run|-n|--delete|-d|--tags|:\S+|tag|v\d[\d.]*)(?: |$)")
_PIPED_COMMIT = re.compile(
    r"\bcommit (?:(?!&&|;).)*?[\"'\w] (?:2>&1 )?\|\|? (?:tail|head|grep|tee|cat|true)\b", re.DOTALL
)
_SHOWS_A_COMMIT = re.compile(r"(?m)^ ?\d+ files? changed|^ (?:create|delete) mode |\A\s*\Z")
_PUSH_FAILED = re.compile(r"(?m)^(?:error: failed to push|fatal:| ! \[(?:remote )?rejected)")
_MOVES_HEAD = re.compile(r"(?:rebase|merge|pull|cherry-pick|revert)\b(?!-)|reset .*(?:--hard|--soft|HEAD[~^])")
_CHANGES_NOTHING = re.compile(r"--abort|Already up.to.date|is up to date\.|^fatal:", re.MULTILINE)
_CALLS_SEARCHED = 400


class Branch(NamedTuple):
    """A branch's name, and the turn that shows it."""

    name: str
    pointer: Pointer


@dataclass
class _Commit:
    pointer: Pointer
    subject: str
    hash: str = ""
    branch: str = ""
    is_pushed: bool = False
    moved_by: str = ""
    """A later command that rewrote it, or put other commits on top."""


class Commits:
    """Follows the git commands of a lineage. It claims nothing about what the user did outside the session."""

    def __init__(self, thread: Conversation, calls: list[ToolCall], files: Files, recorded: Branch | None) -> None:
        """`recorded` is the branch that the client last said it was on."""
        self._thread, self._files = thread, files
        self._commit: _Commit | None = None
        self._shown_branch: Branch | None = None
        self._pull_requests = list(_linked_pull_requests(thread))
        self._merged_at = 0
        self._folder = "."
        """Where the last commit was made."""
        uses_git = [call for call in calls if call.ran and ("git " in call.turn.text or "gh pr" in call.turn.text)]
        for call in uses_git[-_CALLS_SEARCHED:]:
            self._follow(call)
        known = filter(None, (recorded, self._shown_branch))
        self.branch = max(known, key=lambda branch: branch.pointer.seq, default=None)

    @property
    def last(self) -> Pointer | None:
        """The turn that shows the last commit."""
        return self._commit.pointer if self._commit else None

    def branch_items(self) -> Iterator[Ranked]:
        """Yield the branch and the last commit, with what came after it."""
        if self.branch:
            is_another = self._commit and self._commit.branch not in ("", self.branch.name)
            label = "Branch last checked out, which is not the last commit's" if is_another else "Branch"
            yield item(STATE, "branch", label, self.branch.name, self.branch.pointer, claims.BRANCH)
        if commit := self._commit:
            text = one_line(f"{commit.hash} {commit.subject}", 140)
            yield item(STATE, "command", self._label_of(commit), text, commit.pointer, claims.LAST_COMMIT)
            if edited := self._files.edited_after(commit.pointer):
                label = f"Later edits to {counted(len(edited), 'file')} were not committed in the session"
                yield item(STATE, "command", label, "", commit.pointer, claims.UNCOMMITTED_EDITS)

    def pull_request_items(self) -> Iterator[Ranked]:
        """Yield the last pull request that the lineage opened, or that the client linked to it."""
        if self._pull_requests:
            address, pointer = max(self._pull_requests, key=lambda found: found[1].seq)
            label = "Last pull request" + (" (a merge was run later)" if self._merged_at > pointer.seq else "")
            yield item(STATE, "command", label, address, pointer, claims.PULL_REQUEST)

    def _label_of(self, commit: _Commit) -> str:
        notes = []
        if commit.branch and self.branch and commit.branch != self.branch.name:
            notes.append(f"on {one_line(commit.branch, 50)}")
        if commit.moved_by:
            notes.append(f"git {commit.moved_by} was run after it")
        notes.append("pushed" if commit.is_pushed else "no push recorded")
        return f"Last commit in the session ({'; '.join(notes)})"

    def _follow(self, call: ToolCall) -> None:
        assert call.result
        command = self._thread.mask(call.turn.text)
        folder = self._thread.relative(f"{shell.working_folder(command)}/" if shell.working_folder(command) else "")
        if SCRATCH.search(folder):  # A repository made for an experiment.
            return
        steps = shell.git_steps(command)
        if any(step.startswith("commit") for step in steps):
            self._folder = folder
        elif _is_elsewhere(folder) and folder != self._folder:  # Another checkout, in which it did not work.
            steps = []
        output = self._thread.text(call.result) if steps or "gh pr create" in command else ""
        if steps and (named := list(_ON_BRANCH.finditer(output))):
            self._shown_branch = Branch(named[-1]["branch"], call.result)
        for step in steps:
            self._follow_step(step, command, output, call)
        if "gh pr create" in command and (addresses := _PULL_REQUEST.findall(output)):
            self._pull_requests.append((addresses[-1], call.result))
        if "gh pr merge" in command and not call.failed:
            self._merged_at = call.result.seq

    def _follow_step(self, step: str, command: str, output: str, call: ToolCall) -> None:
        assert call.result
        commit = self._commit
        if step.startswith("commit"):
            self._committed(command, output, call)
        elif step.startswith("reset") and (reset := _RESET_TO.search(output)):
            self._commit = _Commit(call.result, reset["subject"], reset["hash"], moved_by="reset to it")
        elif not commit:
            return
        elif _MOVES_HEAD.match(step) and not _CHANGES_NOTHING.search(f"{step}\n{output}"):
            commit.moved_by = step.split()[0]
        elif _pushes_the_branch(step) and not call.failed and not _PUSH_FAILED.search(output):
            if commit.moved_by == "reset":  # The commit is no longer on the branch.
                return
            commit.is_pushed = True
            if (pushed := _PUSHED_BRANCH.fullmatch(step)) and not commit.branch:
                commit.branch = pushed[1]
                self._shown_branch = Branch(pushed[1], call.result)
        elif _LOG_OF_HEAD.fullmatch(step):
            # A quiet commit, or a rebase, shows its hash only in a later log.
            same = (line for line in _LOG_LINE.finditer(output) if line["subject"].strip() == commit.subject)
            if (line := next(same, None)) and not commit.hash.startswith(line["hash"][:7]):
                commit.hash, commit.moved_by = line["hash"], ""

    def _committed(self, command: str, output: str, call: ToolCall) -> None:
        assert call.result
        if printed := list(_COMMITTED.finditer(output)):
            last = printed[-1]
            self._commit = _Commit(call.result, last["subject"].strip(), last["hash"], last["branch"])
            if "HEAD" not in last["branch"]:
                self._shown_branch = Branch(last["branch"], call.result)
            return
        message = _MESSAGE.search(command[command.rfind(" commit ") :])
        subject = "".join(message.groups("")).strip() if message else ""
        if _has_committed_quietly(command, subject, output, call):
            amended = self._commit.subject if self._commit and "--amend" in command else ""
            self._commit = _Commit(call.result, subject or amended or "(its hash and message were not shown)")


def _pushes_the_branch(step: str) -> bool:
    return step.startswith("push") and not _PUSHES_SOMETHING_ELSE.search(step)


def _has_committed_quietly(command: str, subject: str, output: str, call: ToolCall) -> bool:
    """Say whether a commit whose hash was not printed was made all the same."""
    if call.failed or "nothing to commit" in output or "--dry-run" in command:
        return False
    # Behind a pipe, a commit that a hook refused has the status of one that was made.
    is_shown = _SHOWS_A_COMMIT.search(output) or any(line["subject"] == subject for line in _LOG_LINE.finditer(output))
    return bool(is_shown) or not _PIPED_COMMIT.search(command)


def _is_elsewhere(folder: str) -> bool:
    """Say whether a folder, spelled from the project's, is outside it or is a worktree inside it."""
    return folder.startswith(("/", "..", "~")) or ":" in folder or "worktrees/" in folder


def _linked_pull_requests(thread: Conversation) -> Iterator[tuple[str, Pointer]]:
    """Yield each linked pull request once, at its first mention. A client repeats the link."""
    seen = set()
    for noted in (noted for exchange in thread.exchanges for noted in exchange.noted):
        for link in noted.of_type(DetailType.PULL_REQUEST):
            if link.text not in seen:
                seen.add(link.text)
                yield link.text, noted.pointer
