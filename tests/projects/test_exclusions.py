"""Secrets, and Pantheon's own output coming back."""

import html
import json

import pytest
from support import stored, texts

from pantheon_desktop import Pantheon
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript

SECRET_PART = "zq8lm3vx7rt1bn5kc9wd2hs6yf4gp0jazq8l"
KEY = "ghp_" + SECRET_PART


def test_a_secret_reaches_no_file_wherever_it_appears(app, session):
    session.title(f"About {KEY}")
    session.prompt(f"Use {KEY}")
    session.run(f"login {'x' * 280} {KEY}", f"rejected {KEY}", status=1)
    session.run("dump", "x" * 99_980 + f" {KEY}")
    session.edit(f"{KEY}.txt", KEY, KEY)
    session.write(type="novel", payload={"type": "novel", "note": f"line\n{KEY}"})
    session.compact(KEY)
    session.reply(f"I used {KEY}")
    app.catch_up()
    assert SECRET_PART[:8].encode() not in stored(app)  # Nor the journal.
    assert SECRET_PART[:8] not in app.handoff().text
    assert SECRET_PART[:8].encode() not in stored(app)
    assert texts(app, session, "prompt") == ["Use [masked:github]"]


def test_the_users_patterns_change_no_id(app, session, configure, tmp_path):
    session.prompt("Ticket ACME-1234 in the shop")
    configure("[capture]\nmask = ['ACME-[0-9]+', 'shop']")
    assert texts(app, session, "prompt") == ["Ticket [masked:custom] in the [masked:custom]"]
    assert b"shop" not in stored(app)
    plain = Pantheon(tmp_path / "no patterns")
    plain.scan()
    assert plain.show(session.id).turns[0].citation == app.show(session.id).turns[0].citation


def test_a_pattern_added_later_keeps_old_text_off_the_clipboard(app, claude, configure):
    claude.prompt("Never mention ACME-1234 to anyone")
    app.scan()
    configure("[capture]\nmask = ['ACME-[0-9]+']")
    assert "ACME" not in app.handoff().text


@pytest.fixture
def handoff(app, home):
    first = ClaudeTranscript(home, name="first")
    first.prompt("Build the gazebo. Never use nails in it.")
    first.reply("The roof is on.")
    return app.handoff(first.id).text


@pytest.mark.parametrize(
    "mangle",
    [str, html.escape, lambda text: text.replace("\n", "\r\n"), lambda text: text[: text.index("roof")]],
    ids=["whole", "escaped", "crlf", "cut"],
)
def test_a_pasted_handoff_is_archived_but_is_not_evidence(app, session, handoff, mangle):
    session.prompt(f"Here is where we were:\n\n{mangle(handoff)}\n\nNow paint it.")
    assert texts(app, session, "prompt") == ["Here is where we were:\n\nNow paint it."]
    assert "gazebo" in texts(app, session, "injected")[0]
    assert len(app.search("gazebo").hits) == len(app.search("the gazebo").hits) == 1


def test_a_handoff_in_tool_output_is_not_evidence(app, claude, handoff):
    claude.run("cat notes.json", json.dumps({"notes": handoff}))
    app.scan()
    assert len(app.search("gazebo").hits) == 1


def test_calls_to_pantheon_are_archived_but_not_indexed(app, claude):
    claude.tool("mcp__pantheon__recall", {"query": "zeppelin"}, "a zeppelin was seen")
    claude.run("pantheon search zeppelin | head", "a zeppelin was seen")
    claude.run("grep -r zeppelin pantheon", "no match")
    assert len(texts(app, claude, "tool_result")) == 3
    assert [hit.text for hit in app.search("zeppelin").hits] == ["grep -r zeppelin pantheon"]


def test_only_pantheons_own_output_is_left_out_of_the_index(app, claude):
    claude.tool("mcp__pantheon_hosting__deploy", {}, "a zeppelin")
    claude.run("pantheon sessions || cat build.log", "a zeppelin")
    app.scan()
    assert len(app.search("zeppelin").hits) == 2


def test_the_users_own_list_after_a_cut_handoff_is_kept(app, claude, handoff):
    claude.prompt(handoff.partition("[End of")[0] + "- never touch prod\n## Notes")
    assert texts(app, claude, "prompt") == ["- never touch prod\n## Notes"]


@pytest.mark.parametrize(
    "output",
    [
        "\x1b[01;31m\x1b[KDB_PASSWORD\x1b[m\x1b[K=swordfish123",
        "ENV DB_PASSWORD swordfish123",
        "define('DB_PASSWORD', 'swordfish123');",
        "docker login -u ci -p swordfish123",
        '{"auth": "swordfish123"}',
    ],
)
def test_passwords_as_tools_print_them(app, claude, output):
    claude.run("cat", output)
    [text] = texts(app, claude, "tool_result")
    assert "[masked:" in text
    assert "swordfish" not in text
