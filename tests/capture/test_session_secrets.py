"""A value that was recognised once is masked wherever else its session shows it."""

import copy
import json

import pytest
from support import run, stored, texts

from pantheon_desktop.app.demo.transcripts import ClaudeTranscript
from pantheon_desktop.capture import scanner
from pantheon_desktop.clients.parsing import jsonl
from pantheon_desktop.masking import KnownValues

VALUE = "kq7Vx2mPz9w"
BARE = f"Then I typed {VALUE} into the box."
MASKED = "Then I typed [masked:secret] into the box."


def reveal(session):
    session.run("cat .env", f"DB_PASSWORD={VALUE}")


def in_the_vault(app):
    return b"".join(path.read_bytes() for path in app.locations.vault.rglob("*.*") if ".git" not in path.parts)


def subagent_of(claude):
    agent = copy.copy(claude)
    agent.id, agent.last = "00000000-0000-4000-8000-000000000001", None
    agent.path = claude.path.with_suffix("") / "subagents" / "agent-a1.jsonl"
    agent.path.parent.mkdir(parents=True)
    return agent


def test_turns_before_and_after_are_masked_before_they_are_written(app, session):
    session.prompt(BARE)
    reveal(session)
    session.title(BARE)
    session.run(f"login {'x' * 281}-{VALUE} now", BARE)
    session.reply(BARE)
    assert texts(app, session, "prompt") == texts(app, session, "reply") == [MASKED]
    assert VALUE[:8].encode() not in stored(app)


def test_another_process_masks_later_turns(app, session):
    reveal(session)
    app.scan()
    session.reply(BARE)
    assert run("scan").returncode == 0
    assert texts(app, session, "reply") == [MASKED]
    assert VALUE.encode() not in stored(app)


def test_only_the_records_that_showed_a_secret_are_read_again(app, claude, monkeypatch):
    for number in range(30):
        claude.prompt(f"Old {number}")
    reveal(claude)
    app.scan()
    parsed, parse = [], jsonl._parse
    monkeypatch.setattr(jsonl, "_parse", lambda line: parsed.append(line) or parse(line))
    claude.prompt(BARE)
    assert texts(app, claude, "prompt")[-1] == MASKED
    assert len(parsed) < 10


def test_the_secret_is_known_again_after_a_reindex(app, claude):
    reveal(claude)
    app.scan()
    app.reindex()
    claude.reply(BARE)
    assert texts(app, claude, "reply") == [MASKED]


@pytest.mark.parametrize("is_sealed", [False, True])
def test_archived_turns_are_masked_and_keep_their_citations(app, session, is_sealed):
    session.prompt(BARE)
    session.reply("x " * 60_000 + BARE)
    if is_sealed:
        app.scan()
    else:
        app.catch_up()
    before = app.show(session.id).turns
    if is_sealed:
        app.handoff(session.id)
    reveal(session)
    app.scan()
    assert app.show(before[0].citation, around=0).turns[0].text == MASKED
    assert VALUE.encode() not in in_the_vault(app)
    assert VALUE.lower().encode() not in app.locations.index.read_bytes().lower()
    assert (app.search(VALUE).hits, app.verify().faults, app.scan().read) == ([], [], 0)


def test_a_long_file_is_masked_across_its_batches(app, claude, monkeypatch):
    monkeypatch.setattr(scanner, "BATCH_BYTES", 300)
    claude.prompt(BARE)
    reveal(claude)
    claude.prompt(BARE)
    assert texts(app, claude, "prompt") == [MASKED, MASKED]
    assert app.verify().faults == []


@pytest.mark.parametrize("order", ["together", "revealed first", "shown first"])
@pytest.mark.parametrize("parent_reveals", [False, True])
def test_a_session_and_its_subagents_share_their_secrets(app, claude, order, parent_reveals):
    claude.prompt("Start.")
    agent = subagent_of(claude)
    agent.user("Look.", sessionId=claude.id)
    one, other = (claude, agent) if parent_reveals else (agent, claude)
    steps = [lambda: reveal(one), lambda: other.reply(BARE)]
    for step in reversed(steps) if order == "shown first" else steps:
        step()
        if order != "together":
            app.scan()
    app.scan()
    assert MASKED.encode() in in_the_vault(app)
    assert VALUE.encode() not in in_the_vault(app)


def test_a_document_that_is_read_whole_remembers_too(app, home):
    history = home / ".aider.chat.history.md"
    history.write_text(f"# aider chat started at 2026-03-02 09:00:00\n\n#### Use DB_PASSWORD={VALUE}\n\nDone.\n")
    app.scan()
    history.write_text(f"{history.read_text()}\n#### {BARE}\n\nGood.\n")
    assert app.scan().turns == 2
    assert VALUE.encode() not in stored(app)


def test_other_sessions_and_the_projects_name_are_left_alone(app, home, claude):
    named = ClaudeTranscript(home, "/work/shop2go")
    named.prompt("Set DB_PASSWORD=shop2go for shop2go.")
    reveal(named)
    claude.prompt(BARE)
    assert texts(app, named, "prompt") == ["Set DB_PASSWORD=[masked:secret] for shop2go."]
    assert texts(app, claude, "prompt") == [BARE]


def masked(value, text, rule="secret"):
    values = KnownValues()
    values.add(value, rule)
    return (values.masker_for(text) or str)(text)


@pytest.mark.parametrize(
    "word",
    [
        "postgres",
        "Swordfish",
        "test-password",
        "DB_HOST",
        "apiKeyName",
        "123456",
        "/run/secrets/db",
        "a1",
        "get(x)",
        "TestRunNoArgs",
        r"C:\Users\me",
    ],
)
def test_a_password_that_is_a_word_or_a_name_is_not_masked_elsewhere(word):
    assert masked(word, f"About {word} here") == f"About {word} here"


@pytest.mark.parametrize("value", ["hunter2", "p@ss/w0rd", 'a"b\\c9Zq', "qZjIFxSufRkd", "pale-otter-digs-wells"])
def test_a_value_is_masked_however_it_is_spelled(value):
    assert masked(value, f"try {value}.") == "try [masked:secret]."
    assert masked(value, json.dumps(f"\n{value}")) == '"\\n[masked:secret]"'


def test_a_value_in_a_url_a_longer_word_and_a_cookie():
    assert masked("p@ss/w0rd", "?p=p%40ss%2Fw0rd") == "?p=[masked:secret]"
    assert masked("hunter2", "hunter22 ahunter2") == "hunter22 ahunter2"
    assert masked(f"theme=dark; sid={VALUE * 2}", f"dark {VALUE * 2}", "cookie") == "dark [masked:cookie]"
