"""What is stored must not let anyone test a guess at a masked secret."""

import json

import pytest

from pantheon_desktop import Pantheon
from pantheon_desktop.masking import masker


def records_of(app, kind):
    files = (app.locations.vault / "sessions").rglob("*.jsonl")
    records = (json.loads(line) for file in files for line in file.read_bytes().splitlines())
    return [record for record in records if record["type"] == kind]


@pytest.mark.parametrize("title", ["Set DB_PASSWORD=hunter{}", "Log in with hunter{}"])
def test_a_facts_id_is_the_same_whatever_its_secret(claude, tmp_path, title):
    claude.prompt("Start.")
    start, now, ids = claude.path.read_bytes(), claude.now, []
    for number in (1, 2):
        claude.path.write_bytes(start)
        claude.now = now
        claude.title(title.format(number))
        claude.prompt(f"DB_PASSWORD=hunter{number}")
        app = Pantheon(tmp_path / str(number))
        app.scan()
        ids += [fact["id"] for fact in records_of(app, "fact") if "[masked:" in str(fact["value"])]
    assert len(ids) == 2
    assert ids[0] == ids[1]


def test_a_fact_is_not_archived_again_under_other_rules(app, claude, monkeypatch, configure):
    claude.prompt("Start.")
    claude.title("Set DB_PASSWORD=hunter2 for ACME-1")
    claude.reply("Done.")
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(masker, "_prefilter", lambda: lambda data: None)
        configure("[capture]\nmask = ['ACME-1']")
        app.scan()
    before = sorted(fact["id"] for fact in records_of(app, "fact"))
    configure("[capture]")
    app.reindex()
    app.scan()
    assert sorted(fact["id"] for fact in records_of(app, "fact")) == before


def test_a_turns_id_is_the_same_whatever_its_secret_where_its_key_is_a_time(pi, tmp_path):
    pi.prompt("Use DB_PASSWORD=hunter2 there.")
    pi.reply("Done.")
    one, other = Pantheon(tmp_path / "one"), Pantheon(tmp_path / "other")
    one.scan()
    pi.path.write_bytes(pi.path.read_bytes().replace(b"hunter2", b"correct-horse-7"))
    other.scan()
    assert records_of(one, "turn") == records_of(other, "turn")


@pytest.mark.parametrize("blind_reading", [0, 1])
def test_an_archived_turn_keeps_its_id_under_other_rules(app, pi, monkeypatch, blind_reading):
    pi.prompt("Use DB_PASSWORD=hunter2 there.")
    ids = []
    for reading in (0, 1):
        with monkeypatch.context() as other_release:
            if reading == blind_reading:
                other_release.setattr(masker, "_prefilter", lambda: lambda data: None)
            app.scan()
        ids.append([turn.id for turn in app.show(pi.id).turns])
        app.reindex()
    assert ids[0] == ids[1]
    assert len(ids[0]) == 1


def test_an_edit_of_a_turn_with_a_secret_is_a_new_turn(app, pi):
    pi.prompt("Start.")
    pi.prompt("Use DB_PASSWORD=hunter2 there.")
    app.scan()
    pi.path.write_bytes(pi.path.read_bytes().replace(b"there", b"nowhere"))
    app.scan()
    app.reindex()
    app.scan()
    turns = app.show(pi.id).turns[1:]
    assert sorted((turn.text.split()[-1], turn.abandoned) for turn in turns) == [("nowhere.", False), ("there.", True)]


def test_the_name_of_a_redacted_file_cannot_be_worked_out_from_its_replacement(app, claude, vault):
    claude.prompt("The door code is zebra1, and the safe's is tiger2")
    app.scan()
    for secret in ("zebra1", "tiger2"):
        [old] = vault.glob("sessions/*/*/*.jsonl")
        salt = json.loads(old.read_text().splitlines()[0])["salt"]
        app.redact(secret)
        assert old.name in "".join(file.read_text() for file in vault.glob("tombstones/*/*"))
        assert salt not in "".join(file.read_text() for file in vault.glob("*/**/*.jsonl"))
