"""Random orders of what users do, on two machines. Each session has a marker, and every byte is searched for it."""

import random
import shutil
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import pytest
import zstandard
from support import git
from support.machines import everything_in, objects_of

from pantheon_desktop.app.demo.transcripts import ClaudeTranscript

PROJECTS = ("shop", "clinic", "diary")
STEPS = 26


@dataclass(eq=False)
class Planted:
    machine: object
    project: str
    transcript: ClaudeTranscript
    marker: str
    began_excluded: bool
    began_local: bool
    source: "Planted | None" = None
    secret: str = ""
    is_forgotten: bool = False
    is_redacted: bool = False
    with_it: list = field(default_factory=list)
    """The markers of its subagents."""


class World:
    def __init__(self, machines, remote, seed):
        self.machines, self.remote, self.random = machines, remote, random.Random(seed)
        self.planted = []
        self.excluded = {machine: set() for machine in machines}
        self.local = {machine: set() for machine in machines}
        self.deleted = set()
        self.replies = []
        for machine in machines:
            for project in PROJECTS:
                git(machine.home, "init", project)
                git(machine.home / project, "remote", "add", "origin", f"git@example.com:me/{project}.git")

    def run(self):
        actions = [self.capture] * 4 + [self.sync] * 3 + [self.fork, self.subagent, self.hand_off, self.forget] * 2
        actions += [self.exclude, self.keep_local, self.delete_checkout, self.reindex, self.redact, self.split_off]
        for _ in range(STEPS):
            action, machine, project = map(self.random.choice, (actions, self.machines, PROJECTS))
            print(action.__name__, machine.home.parent.name, project)  # It is shown if the test fails.
            action(machine, project)
        for machine in self.machines * 2:
            machine.scan()
            machine.sync()

    def marker(self):
        return f"marker{self.random.getrandbits(48):012x}"

    def own(self, machine):
        own = [one for one in self.planted if one.machine is machine]
        return self.random.choice(own) if own else None

    def archived(self, machine):
        here = {session.native_id for session in machine.sessions()}
        found = [one for one in self.planted if one.transcript.id in here]
        chosen = self.random.choice(found) if found else None
        print("  chose", chosen and chosen.marker)
        return chosen

    def plant(self, machine, project, source=None):
        marker, secret = self.marker(), self.marker()
        transcript = ClaudeTranscript(machine.home, str(machine.home / project), marker, datetime.now(UTC))
        if source:
            copied = source.transcript.path.read_text().replace(f'"{source.transcript.id}"', f'"{transcript.id}"')
            transcript.path.parent.mkdir(parents=True, exist_ok=True)
            transcript.path.write_text(copied)
            transcript.last = source.transcript.last
        transcript.prompt(f"Work on {marker} today, with the word {secret} in mind.")
        transcript.reply("Done.")
        restrictions = project in self.excluded[machine], project in self.local[machine]
        self.planted.append(Planted(machine, project, transcript, marker, *restrictions, source, secret))
        print("  planted", marker, secret, "from", source and source.marker)
        machine.scan()

    def capture(self, machine, project):
        if (machine, project) not in self.deleted or project in self.excluded[machine] | self.local[machine]:
            self.plant(machine, project)

    def fork(self, machine, _):
        if (source := self.own(machine)) and (machine, source.project) not in self.deleted:
            self.plant(machine, source.project, source)

    def subagent(self, machine, _):
        if (parent := self.own(machine)) and (parent.began_excluded or not self.is_restricted(parent.project)):
            parent.with_it.append(self.marker())
            parent.transcript.delegate("Look into it.", "Looked.")
            helper = max(parent.transcript.path.with_suffix("").rglob("agent-*.jsonl"))
            helper.write_text(helper.read_text().replace("Looked.", " ".join(parent.with_it)))
            machine.scan()

    def exclude(self, machine, project):
        self.excluded[machine].add(project)
        machine.save_settings("capture", {"exclude": [f"example.com/me/{one}" for one in self.excluded[machine]]})
        machine.scan()

    def keep_local(self, machine, project):
        if space := machine.space_at(machine.home / project):
            machine.app.vaults.move(space, "local")
            self.local[machine].add(project)

    def split_off(self, machine, _):
        if (one := self.archived(machine)) and not self.is_restricted(one.project):
            machine.move_session(one.transcript.id, f"part of {one.project} {self.random.getrandbits(16)}")

    def delete_checkout(self, machine, project):
        if any(one.machine is machine and one.project == project for one in self.planted):
            shutil.rmtree(machine.home / project, ignore_errors=True)
            self.deleted.add((machine, project))

    def reindex(self, machine, _):
        machine.reindex()
        machine.scan()

    def hand_off(self, machine, project):
        if (machine, project) not in self.deleted:
            scope = machine.scope_at(machine.home / project)
            reply = machine.resume(scope).text
            if machine.sessions(scope):
                reply += machine.handoff(space=scope).text
            self.replies.append((project, reply))

    def forget(self, machine, _):
        if one := self.archived(machine):
            machine.forget(one.transcript.id)
            one.is_forgotten = True

    def redact(self, machine, _):
        if one := self.archived(machine):
            machine.redact(one.secret)
            one.is_redacted = True

    def sync(self, machine, _):
        machine.sync()

    def is_restricted(self, project):
        return any(project in self.excluded[machine] | self.local[machine] for machine in self.machines)


def contents_of(machine):
    """Return every file of a machine's state folder, unpacked, and all objects of its repository, by name."""
    contents = {f"{machine.state}: git": objects_of(machine.vault)}
    for file in filter(Path.is_file, machine.state.rglob("*")):
        contents[str(file)] = file.read_bytes()
        if file.suffix == ".zst":
            with zstandard.open(file) as copy:
                contents[str(file)] = copy.read()
    return contents


def places_with(marker, contents):
    return [name for name, content in contents.items() if marker.encode() in content]


def shares_turns_with_the_forgotten(one, planted):
    def origin(session):
        return origin(session.source) if session.source else session

    return any(other.is_forgotten and origin(other) is origin(one) for other in planted)


@pytest.mark.parametrize("seed", range(3))
def test_no_marker_is_where_it_must_not_be_and_none_is_lost(pair, remote, seed):
    world = World(pair, remote, f"{remote.suffix}{seed}")
    world.run()
    on_the_remote = {"the remote": everything_in(remote)}
    on = {machine: contents_of(machine) for machine in pair}
    everywhere = on_the_remote | on[pair[0]] | on[pair[1]]
    assert world.planted
    for one in world.planted:
        [other] = set(pair) - {one.machine}
        markers = [one.marker, *one.with_it]
        assert all(one.marker not in reply for project, reply in world.replies if project != one.project)
        if one.began_excluded or one.is_forgotten:
            assert [place for marker in markers for place in places_with(marker, everywhere)] == []
            continue
        if one.is_redacted:
            assert places_with(one.secret, everywhere) == []
        if one.began_local:
            assert places_with(one.marker, on_the_remote | on[other]) == []
        if not shares_turns_with_the_forgotten(one, world.planted):
            for machine in [one.machine] if world.is_restricted(one.project) else pair:
                assert all(machine.search(marker).hits for marker in markers)
