"""A vault of format 1, written here from the specification. Every later release must pass this file unchanged."""

import hashlib
import json

import pytest
from support import texts

SESSION, SPACE = "sessionaaa", "spaceaaaaa"
HEADER = {"type": "session", "id": SESSION, "client": "novel", "native_id": "n-1", "space": SPACE, "cwd": "/w/shop"}


def name_of(content):
    return hashlib.sha256(content).hexdigest()[:16]


def chunk(vault, folder, *records):
    content = "".join(json.dumps(record) + "\n" for record in records).encode()
    (vault / folder).mkdir(parents=True, exist_ok=True)
    (vault / folder / f"{name_of(content)}.jsonl").write_bytes(content)
    return f"{folder}/{name_of(content)}.jsonl"


def turn(letter, seq, kind, text, **fields):
    return {"type": "turn", "id": letter * 10, "seq": seq, "kind": kind, "text": text, **fields}


@pytest.fixture
def written(vault):
    folder = f"sessions/se/{SESSION}"
    chunk(vault, f"spaces/{SPACE}", {"type": "space", "id": SPACE, "name": "shop", "folder": "/w/shop"})
    (vault / "vault.json").write_text('{"format": 1}\n')
    first = chunk(
        vault,
        folder,
        HEADER,
        turn("a", 1, "prompt", "Start", time="2026-03-02T09:00:00Z", a_later_field=1),
        turn("b", 2, "prompt", "Rewound", parent="a" * 10),
        {"type": "a_later_record", "id": 7},
    )
    chunk(
        vault,
        folder,
        HEADER,
        turn("b", 2, "prompt", "Rewound", parent="a" * 10),
        turn("c", 3, "prompt", "First version", parent="a" * 10),
        turn("c", 3, "prompt", "Second version", parent="a" * 10, rev=1),
        turn("d", 4, "reply", "Long ", parent="c" * 10, parts=[name_of(b"answer")]),
        {"type": "fact", "id": "f" * 10, "seq": 5, "name": "tokens", "value": 4200},
        {"type": "fact", "id": "g" * 10, "seq": 6, "name": "a_later_fact", "value": [0.25]},
    )
    (vault / folder / f"{name_of(b'answer')}.txt").write_bytes(b"answer")
    chunk(vault, "a-later-folder/aaaaaaaaaa", {"type": "a_later_record"})
    return first


def test_it_opens_whole(app, written):
    shown = app.show("n-1")
    assert [(turn.text, turn.abandoned) for turn in shown.turns] == [
        ("Start", False),
        ("Rewound", True),
        ("Second version", False),
        ("Long answer", False),
    ]
    assert (shown.session.space, shown.session.context_tokens) == ("shop", 4200)
    assert app.search("First version").hits == []
    assert app.verify().faults == []


@pytest.mark.parametrize("withdrawn", [{"sessions": [SESSION]}, {"spaces": [SPACE]}])
def test_a_tombstone_hides_what_it_names(app, vault, written, withdrawn):
    assert app.sessions()
    chunk(vault, "tombstones/aaaaaaaaaa", {"type": "tombstone", "time": "2026-04-01T00:00:00Z", **withdrawn})
    app.scan()
    assert (app.sessions(), app.search("Start").hits) == ([], [])


def test_a_tombstone_withdraws_one_file(app, vault, written):
    chunk(vault, "tombstones/aaaaaaaaaa", {"type": "tombstone", "time": "2026-04-01T00:00:00Z", "files": [written]})
    assert "Start" not in texts(app, SESSION, "prompt")


def test_a_withdrawn_session_is_not_captured_again(app, claude, vault):
    claude.prompt("Before")
    app.scan()
    sessions = [app.sessions()[0].id]
    chunk(vault, "tombstones/aaaaaaaaaa", {"type": "tombstone", "time": "2026-04-01T00:00:00Z", "sessions": sessions})
    claude.prompt("After")
    assert (app.scan().turns, app.sessions()) == (0, [])


def test_citations_are_derived_as_they_always_were(app, claude, codex, pi):
    for session in (claude, codex, pi):
        session.prompt("Pinned")
    app.scan()
    assert [app.show(session.id).turns[0].citation for session in (claude, codex, pi)] == [
        "7nbp3jsq7j#mmdbapp22u",
        "fxsz25e4ug#vmvo6rj2c6",
        "gq4rxiwpka#byqoqihhpn",
    ]


def test_withdrawing_a_fork_does_not_cost_the_original_its_text(app, claude, vault):
    claude.prompt("Shared")
    fork = claude.path.rename(claude.path.with_name("fork.jsonl"))
    app.scan()
    claude.path.write_bytes(fork.read_bytes())
    app.scan()
    sessions = [app.show("fork").session.id]
    chunk(vault, "tombstones/aaaaaaaaaa", {"type": "tombstone", "time": "2026-04-01T00:00:00Z", "sessions": sessions})
    claude.path.unlink()
    assert texts(app, claude, "prompt") == ["Shared"]
    assert app.verify().faults == []
