"""What arrives from a remote is checked, and what is damaged here is repaired."""

import hashlib
import json
import subprocess

import pytest
from support import git, run
from support.machines import settle

SESSION, SPACE = "sessionaaa", "spaceaaaaa"
HEADER = {"type": "session", "id": SESSION, "client": "novel", "native_id": "n", "space": SPACE, "cwd": "/w"}
TURN = {"type": "turn", "id": "turnaaaaaa", "seq": 1, "kind": "prompt", "text": "Planted"}
NOW = "2026-04-01T00:00:00Z"


def chunk(folder, *records):
    content = "".join(json.dumps(record) + "\n" for record in records).encode()
    return f"{folder}/{hashlib.sha256(content).hexdigest()[:16]}.jsonl", content


def in_a_session(*records):
    return chunk(f"sessions/se/{SESSION}", *records)


def plant(bare, path, content, mode="100644"):
    """With git's plumbing, which writes any name."""

    def write(*arguments, given):
        return subprocess.run(["git", "-C", bare, *arguments], input=given, capture_output=True, check=True).stdout

    def tree_with(tree, names):
        entries = dict(reversed(line.split("\t")) for line in git(bare, "ls-tree", tree).splitlines()) if tree else {}
        if names[1:]:
            below = entries.get(names[0], "").rpartition(" ")[2]
            entries[names[0]] = f"040000 tree {tree_with(below, names[1:])}"
        else:
            entries[names[0]] = f"{mode} blob {write('hash-object', '-w', '--stdin', given=content).decode().strip()}"
        return write("mktree", given="".join(f"{a}\t{n}\n" for n, a in entries.items()).encode()).decode().strip()

    commit = git(bare, "commit-tree", "-p", "HEAD", "-m", "Planted", tree_with("HEAD", path.split("/")))
    git(bare, "update-ref", "HEAD", commit)


@pytest.fixture
def synced(laptop, bare):
    laptop.work("Mine")
    laptop.connect(bare).sync()
    return laptop


def test_a_sound_file_from_another_writer_is_taken(synced, bare):
    plant(bare, *in_a_session(HEADER, TURN, {"type": "a_later_record"}))
    plant(bare, "novelties/later.jsonl", b"{}\n")
    synced.work("More")
    assert (synced.sync().notices, synced.prompts()) == ([], ["Mine", "More", "Planted"])
    assert git(bare, "show", "HEAD:novelties/later.jsonl") == "{}"


def test_nothing_is_written_outside_the_format_and_nothing_runs(synced, bare, tmp_path):
    script = f"#!/bin/sh\ntouch {tmp_path}/ran\n".encode()
    plant(bare, "../escaped", b"x")
    plant(bare, ".git/hooks/post-commit", script, "100755")
    plant(bare, ".git/config", b"[core]\nfsmonitor = false")
    plant(bare, ".gitattributes", b"* filter=planted")
    plant(bare, "journal/sessionaaa-00.jsonl", in_a_session(HEADER, TURN)[1])
    plant(bare, in_a_session(HEADER, TURN)[0], str(tmp_path).encode(), "120000")
    before = sorted(path for path in synced.state.rglob("*") if ".git" not in path.parts)
    assert synced.sync().received == 0
    assert sorted(path for path in synced.state.rglob("*") if ".git" not in path.parts) == before
    assert (synced.vault / ".gitattributes").read_text() == "* -text\n"
    synced.work("More")
    assert (synced.sync().sent, synced.prompts(), synced.verify(restore=False).faults) == (1, ["Mine", "More"], [])
    assert not [*tmp_path.rglob("ran"), *tmp_path.rglob("escaped"), *synced.vault.glob(".git/hooks/*")]


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (in_a_session(HEADER)[0], in_a_session(HEADER, TURN)[1]),
        in_a_session(TURN),
        in_a_session(HEADER | {"id": "anotheraaa"}, TURN),
        in_a_session(HEADER | {"space": "../../.."}, TURN),
        in_a_session(HEADER, TURN | {"seq": 2**63}),
        in_a_session(HEADER, TURN | {"kind": 7}),
        in_a_session(HEADER, TURN | {"time": "0001-01-01T00:00:00"}),
        in_a_session(HEADER, TURN, {"type": "fact", "id": "f", "seq": 1, "name": "tokens", "value": 2**64 - 1}),
        in_a_session(HEADER, TURN, {"type": "tombstone", "time": NOW, "spaces": [SPACE]}),
        chunk(f"tombstones/{SPACE}", {"type": "tombstone", "time": NOW, "files": ["../settings.toml"]}),
        chunk(f"spaces/{SPACE}", {"type": "space", "id": "anotheraaa", "name": "x", "folder": "/x"}),
    ],
    ids=range(11),
)
def test_a_bad_file_is_refused_and_the_rest_goes_on(synced, tower, bare, path, content):
    plant(bare, path, content)
    [notice] = tower.connect(bare).sync().notices
    assert notice.startswith(f"Refused {path}")
    assert (tower.prompts(), tower.verify(restore=False).faults) == (["Mine"], [])


def test_a_shared_vault_cannot_touch_a_space_that_is_not_in_it(laptop, bare):
    mine = laptop.show(laptop.work("Mine").id).session.id
    [space] = (path.name for path in laptop.vault.glob("spaces/*"))
    laptop.connect(bare, "team").sync()
    plant(bare, *chunk(f"tombstones/{SPACE}", {"type": "tombstone", "time": NOW, "sessions": [mine]}))
    plant(bare, *chunk(f"tombstones/{space}", {"type": "tombstone", "time": NOW, "spaces": [space]}))
    plant(bare, *chunk(f"sessions/{mine[:2]}/{mine}", HEADER | {"id": mine}, TURN))
    plant(bare, *chunk(f"spaces/{SPACE}", {"type": "naming", "space": SPACE, "time": NOW, "part_of": space}))
    moved = {"type": "placement", "space": space, "time": NOW, "vault": "team", "machine": "m"}
    plant(bare, *chunk(f"placements/{space}", moved))
    report = laptop.sync()
    assert (report.received, report.sent, laptop.prompts()) == (0, 0, ["Mine"])


def test_a_newer_format_is_refused_untouched(synced, bare):
    plant(bare, "vault.json", b'{"format": 2}')
    tip = git(bare, "rev-parse", "HEAD")
    synced.work("More")
    assert "Upgrade Pantheon" in synced.problem()
    assert git(bare, "rev-parse", "HEAD") == tip


def test_a_file_that_was_changed_on_the_remote_is_put_right(synced, tower, bare):
    [file] = synced.vault.glob("sessions/*/*/*")
    plant(bare, file.relative_to(synced.vault).as_posix(), b"Changed")
    settle(synced, tower.connect(bare))
    assert tower.prompts() == ["Mine"]


@pytest.mark.parametrize("pattern", ["*.jsonl", "*.txt"])
@pytest.mark.parametrize("damage", [None, b"", b"garbage\n"])
def test_verify_restores_from_git(laptop, pattern, damage):
    session = laptop.work("A long one " * 20_000)
    session.path.unlink()
    before = laptop.turns()
    [file] = laptop.vault.glob(f"sessions/*/*/{pattern}")
    if damage is None:
        file.unlink()
    else:
        file.write_bytes(damage)
    with laptop.in_use():
        assert run("verify", "--no-repair").returncode == 1
        result = run("verify")
    assert (result.returncode, file.name in result.stdout, laptop.turns()) == (0, True, before)


def test_a_damaged_history_starts_anew_and_a_remote_has_the_lost_file(pair):
    laptop, tower = pair
    laptop.work("A long one " * 20_000).path.unlink()
    settle(laptop, tower)
    [part] = laptop.vault.glob("sessions/*/*/*.txt")
    blob = git(laptop.vault, "hash-object", str(part))
    for file in (part, laptop.vault / ".git/objects" / blob[:2] / blob[2:]):
        file.chmod(0o644)
        file.write_bytes(b"garbage")
    result = laptop.verify()
    assert ([fault.path for fault in result.repaired], len(result.faults)) == ([".git"], 1)
    laptop.sync()
    assert (laptop.verify().faults, laptop.turns()) == ([], tower.turns())


@pytest.mark.parametrize("action", ["verify", "turns", "scan"])
def test_an_index_that_is_damaged_inside_rebuilds_itself(laptop, action):
    laptop.work("One")
    before, index = laptop.turns(), laptop.state / "index.sqlite"
    content = index.read_bytes()
    index.write_bytes(content[:4096] + b"\xff" * 40_000 + content[44_096:])
    getattr(laptop, action)()
    assert laptop.turns() == before
