"""A vault and a state folder that release cf932a3 wrote open whole. `write_state.py` says what is in them."""

import json
import tarfile
from pathlib import Path

import pytest
from support import git

from pantheon_desktop import Pantheon
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript, PiTranscript


@pytest.fixture
def expected(home):
    with tarfile.open(Path(__file__).with_name("cf932a3.tar.xz")) as archive:
        archive.extractall(home, filter="data")
    for name in ("settings.toml", "originals/list.json", "sync/default.json"):  # They name the home folder.
        file = home / "state" / name
        file.write_text(file.read_text("utf-8").replace("/home/dev", home.as_posix()), "utf-8")
    return json.loads((home / "expected.json").read_text("utf-8"))


@pytest.fixture
def app(home, expected):
    return Pantheon(home / "state")


def assert_same_sessions(app, expected):
    sessions = app.sessions(subagents=True)
    assert {one.id: [one.client, one.native_id, one.space, one.parent] for one in sessions} == expected["sessions"]
    for session, turns in expected["turns"].items():
        assert [[turn.id, turn.kind, turn.text, turn.abandoned] for turn in app.show(session).turns] == turns
        for turn_id, _, text, _ in turns:
            assert [turn.text for turn in app.show(f"{session}#{turn_id}", around=0).turns] == [text]


def test_every_citation_opens_the_same_turn_and_nothing_withdrawn_comes_back(app, expected):
    assert_same_sessions(app, expected)
    assert app.scan().turns == 0  # The clients' files still have the forgotten session and the redacted word.
    assert_same_sessions(app, expected)
    assert not app.search("surprise party").hits + app.search("zanzibar").hits
    verification = app.verify()
    assert verification.faults == verification.repaired == []


def test_pins_packets_memories_and_skills_hold(app, expected):
    state = app.state(expected["second"])
    assert state.lineage == [expected["first"], expected["second"]]
    assert any(item.pinned and "Never log card numbers" in item.text for item in state.items)
    with app._archive.reading() as reader:
        session, packet = reader.turns.packet(expected["packet"])
    assert session == expected["first"]
    assert any("SQLite" in item.text for item in packet.items)
    assert "refunds" in app.handoff(expected["second"]).text
    assert [memory.text for memory in app.memory.all("shop")] == ["Releases go out on Tuesdays."]
    skill = app.skills.get("release-check", "shop")
    assert (skill.body, skill.promoted) == ("Run make check.", True)


def test_settings_and_placements_hold(app, home):
    assert app.settings().handoff.budget == 1500
    ClaudeTranscript(home, "/work/secret-lab").prompt("An excluded thought")
    PiTranscript(home, "/work/diary", "later").prompt("More of my diary")
    ClaudeTranscript(home, "/work/shop", "later").prompt("Close ticket ACME-654321")
    app.scan()
    assert [space.name for space in app.spaces() if space.held] == ["shop"]  # Its folder is not on this machine.
    app.vaults.move("shop", "default")
    assert {space.name: space.vault for space in app.spaces()} == {"journal": "local", "shop": "default"}
    assert [report.problem for report in app.vaults.sync()] == [None]
    sent = git(home / "remote.git", "log", "--all", "--patch")
    assert "Close ticket" in sent
    assert [text for text in ("654321", "my diary", "excluded thought") if text in sent] == []


def test_a_private_copy_restores_a_deleted_session(app, expected):
    session, content = expected["diary"]
    app.scan()
    assert [one.id for one in app.restorable()] == [session]
    [file] = app.restore(session)
    assert file.read_text("utf-8") == content
