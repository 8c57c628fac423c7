"""Several machines in one process, each with a home folder and a Pantheon of its own."""

import os
import subprocess
from unittest import mock

from pantheon_desktop import Pantheon
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript
from support import git


class Machine:
    """A simulated machine. Any method of `Pantheon` can be called on it, and runs in the machine's environment."""

    def __init__(self, folder):
        self.home = folder / "home"
        self.home.mkdir(parents=True)
        self.state = folder / "pantheon"
        self.app = Pantheon(self.state)
        self.vault = self.app.paths()["vault"][0]

    def in_use(self):
        """Return a context in which the environment points at this machine's folders."""
        return mock.patch.dict(
            os.environ, HOME=str(self.home), USERPROFILE=str(self.home), PANTHEON_HOME=str(self.state)
        )

    def __getattr__(self, name):
        def call(*arguments, **options):
            with self.in_use():
                return getattr(self.app, name)(*arguments, **options)

        return call

    def work(self, *prompts, space="shop", name=None):
        """Write a new session with these prompts, archive it, and return its transcript."""
        session = ClaudeTranscript(self.home, f"/work/{space}", name or prompts[0][:50])
        for prompt in prompts:
            session.prompt(prompt)
        self.scan()
        return session

    def connect(self, remote, *arguments, **options):
        self.app.vaults.connect(str(remote), *arguments, **options)
        return self

    def sync(self):
        """Sync every vault, check that none failed, and return the last vault's report."""
        reports = self.app.vaults.sync()
        assert [report.problem for report in reports] == [None] * len(reports)
        return reports[-1]

    def problem(self):
        """Sync every vault, and return the last vault's problem, if it has one."""
        return self.app.vaults.sync()[-1].problem

    def turns(self):
        return {session.id: self.app.show(session.id).turns for session in self.app.sessions(subagents=True)}

    def prompts(self):
        return sorted(turn.text for turns in self.turns().values() for turn in turns if turn.kind == "prompt")

    def files(self):
        """Return every byte that Pantheon keeps, outside git and the unmasked copies of session files."""
        files = (path for path in self.state.rglob("*") if path.is_file())
        return b"".join(file.read_bytes() for file in files if {".git", "originals"}.isdisjoint(file.parts))


def settle(*machines):
    """Sync the machines until they agree, and check that a further sync sends and removes nothing."""
    for machine in machines * 2:
        machine.sync()
    for machine in machines:
        for report in machine.app.vaults.sync():
            assert (report.sent, report.removed) == (0, 0)


def objects_of(repository):
    """Return the content of every object in a repository, reachable or not."""
    command = ["git", "-C", str(repository), "cat-file", "--batch-all-objects", "--batch"]
    return subprocess.run(command, capture_output=True, check=True).stdout


def everything_in(remote):
    """Return the content of every object in a bare repository, or in a folder of bundles."""
    if (remote / "HEAD").exists():
        return objects_of(remote)
    content = b""
    for number, bundle in enumerate(remote.rglob("*.bundle")):
        scratch = remote.with_name(f"unpacked-{bundle.stem}-{number}")
        git(remote.parent, "init", "--bare", scratch.name)
        git(scratch, "bundle", "unbundle", str(bundle))
        content += objects_of(scratch)
    return content
