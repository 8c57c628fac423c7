"""Three machines in a seeded random order of capture, handoff, going offline and sync."""

import copy
import random
import shutil
import sys
from pathlib import Path

from pantheon_desktop.app.demo.transcripts import ClaudeTranscript, CodexTranscript, PiTranscript
from support.git_server import TOKEN, serving
from support.machines import Machine


class ThroughAServer:
    """The machines share a git repository, on a server that asks for a token."""

    def __init__(self, server):
        self.server = server
        self.url = server.repository()

    def connect(self, machine):
        machine.connect(self.url, token=TOKEN)

    def sync(self, machine, chance, *, offline=False):
        self.server.offline = offline
        [report] = machine.app.vaults.sync()
        self.server.offline = False
        assert (bool(report.problem), report.offline) == (offline, offline), report.problem


class ThroughFolders:
    """Each machine has its own copy of the folder. The service between them is late, partial and repeats itself."""

    def __init__(self):
        self.folders = []

    def connect(self, machine):
        self.folders.append(machine.home / "Drive")
        machine.connect(self.folders[-1])

    def sync(self, machine, chance, *, offline=False):
        if not offline:
            for folder in self.folders:
                _deliver_bundles(folder, machine.home / "Drive", chance)
        machine.sync()


def _deliver_bundles(source, destination, chance):
    """Copy new bundles as a file-sync service would. With no `chance`, each arrives complete and once."""
    for file in sorted(source.rglob("*.bundle"), key=lambda file: file.stat().st_mtime_ns):
        target = destination / file.relative_to(source)
        content = file.read_bytes()
        if "(1)" in file.name or (target.exists() and target.stat().st_size >= len(content)):
            continue
        target.parent.mkdir(parents=True, exist_ok=True)
        fate = chance.choice(["whole", "late", "half", "twice"]) if chance else "whole"
        if fate != "late":
            target.write_bytes(content[: len(content) // 2] if fate == "half" else content)
        if fate == "twice":
            target.with_stem(f"{target.stem} (1)").write_bytes(content)


def carried_to(machine, session, origin):
    """Copy a session's file from `origin` to another machine, and return the copy's transcript."""
    twin = copy.copy(session)
    twin.path = machine.home / session.path.relative_to(origin.home)
    twin.path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(session.path, twin.path)
    return twin


def converge(folder, link, seed, steps=40):  # noqa: C901 - one story.
    """Run random steps on three machines that sync through `link`, and check that they end up the same."""
    chance = random.Random(seed)
    machines = one, two, three = [Machine(folder / name) for name in ("one", "two", "three")]
    said = []
    cited = {}
    connected = []

    def say(session):
        said.append(f"Step {len(said)} of the work")
        session.prompt(said[-1])
        session.run("make", "ok\n" * chance.choice([1, 1, 1, 50_000]))

    kinds = ClaudeTranscript, CodexTranscript, PiTranscript
    live = {machine: [kind(machine.home, name="own")] for machine, kind in zip(machines, kinds, strict=True)}
    twice = ClaudeTranscript(one.home, name="twice")
    parted = ClaudeTranscript(two.home, "/work/blog", "parted")
    for session in (twice, twice, parted, parted, *(sessions[0] for sessions in live.values())):
        say(session)
    one.scan()  # So that the two machines cut that session into different chunks.
    say(twice)
    carried_to(two, twice, one)
    other_way = carried_to(three, parted, two)
    other_way._count += 10_000
    for machine, session in ((two, parted), (three, other_way)):
        live[machine].append(session)
        say(session)

    for _ in range(steps):
        machine = chance.choice(machines)
        step = chance.choice(["talk", "talk", "scan", "handoff", "sync", "offline"])
        if step == "talk":
            say(chance.choice(live[machine]))
            machine.catch_up()
        elif step == "scan":
            machine.scan()
        elif step == "handoff":
            machine.handoff(chance.choice(live[machine]).id, commit=chance.random() < 0.5)
        else:
            if machine not in connected:  # Each begins alone.
                link.connect(machine)
                connected.append(machine)
            link.sync(machine, chance, offline=step == "offline")
        for turn in (turn for turns in machine.turns().values() for turn in turns):
            assert cited.setdefault(turn.citation, turn.text) == turn.text

    for machine in machines:
        machine.scan()
        if machine not in connected:
            link.connect(machine)
    for machine in machines * 2:
        link.sync(machine, None)
    assert one.turns() == two.turns() == three.turns()
    assert one.sessions() == two.sessions() == three.sessions()
    assert one.prompts() == sorted(said)
    assert cited.items() <= {turn.citation: turn.text for turns in one.turns().values() for turn in turns}.items()
    assert any(turn.abandoned for turn in one.show(parted.id).turns)
    maps = [machine.resume("shop").text for machine in machines]
    assert maps[0] == maps[1] == maps[2], "\n=====\n".join(maps)
    for machine in machines:
        assert machine.verify(restore=False).faults == []
        assert TOKEN.encode() not in machine.files()


if __name__ == "__main__":  # In a process of its own, as the keyring library picks its backend once.
    for number in sys.argv[2:]:
        place = Path(sys.argv[1]) / number
        place.mkdir()
        with serving(place / "server") as running:
            converge(place, ThroughAServer(running), int(number))
    print("Converged.")
