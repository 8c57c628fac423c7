"""Lines as they really end up on disk."""

import json

import pytest
from support import append, texts

from pantheon_desktop.clients.parsing import jsonl


def line(claude, text, **options):
    row = {"type": "user", "uuid": claude.new_id(), "sessionId": claude.id, "cwd": claude.cwd}
    return json.dumps(row | {"message": {"content": [{"type": "text", "text": text}]}}, **options).encode()


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("a\u2028b\u2029c\x85d".encode(), "a\u2028b\u2029c\x85d"),
        (rb"half \ud83c emoji", "half \ufffd emoji"),
        (rb"whole \ud83c\udf89", "whole 🎉"),
        (b"bad \xff byte", "bad \ufffd byte"),
        (rb"nul \u0000 here", "nul \ufffd here"),
        (b"raw\nline\nbreaks", "raw\nline\nbreaks"),
    ],
)
def test_awkward_characters(app, claude, written, read):
    append(claude.path, line(claude, "HERE").replace(b"HERE", written) + b"\n")
    assert app.scan().skipped == []
    assert texts(app, claude, "prompt") == [read]


@pytest.mark.parametrize(
    ("layout", "lost"),
    [
        (b"%(one)s%(two)s\n", 0),
        (b"%(one)s\r\n\r\n%(two)s\r\n", 0),
        (b"\xef\xbb\xbf%(one)s\n%(two)s", 0),
        (b"%(pretty)s\n%(two)s\n", 0),
        (b"%(one)s\n\0\0\0\0%(two)s\n", 1),
        (b"%(one)s\n%(torn)s%(two)s\n", 1),
        (b"%(one)s\n%(torn)s\n%(two)s\n", 1),
        (b"%(one)s\n[1, 2]\nnull\nnot json\n%(two)s\n", 1),
        (b"%(one)s\n" + b'{"a":' * 5000 + b"\n%(two)s\n", 1),
    ],
    ids=["glued", "crlf", "bom", "pretty", "nuls", "torn-glued", "torn", "not-objects", "deep"],
)
def test_damage_costs_only_the_damaged_bytes(app, claude, layout, lost):
    pieces = {b"one": line(claude, "One"), b"two": line(claude, "Two"), b"pretty": line(claude, "One", indent=2)}
    claude.path.write_bytes(layout % (pieces | {b"torn": line(claude, "Torn")[:-2]}))
    assert sum(skip.count for skip in app.scan().skipped) == lost
    assert texts(app, claude, "prompt") == ["One", "Two"]
    assert len(texts(app, claude, "other")) == lost


def test_a_record_of_any_type_is_recovered_when_glued_to_a_whole_one(app, claude):
    append(claude.path, line(claude, "One") + b'{"type": "novel", "note": "glued on"}\n')
    assert app.scan().skipped == []
    assert "glued on" in texts(app, claude, "other")[0]


def test_a_last_line_is_used_once_it_parses_and_is_not_counted_again(app, claude):
    whole = line(claude, "Größe")
    append(claude.path, whole[:-9])
    assert (app.scan().turns, app.scan().skipped) == (0, [])
    append(claude.path, whole[-9:])
    assert app.scan().turns == 1
    append(claude.path, b"\n")
    assert app.scan().turns == 0


def test_a_damaged_last_line_is_reported(app, claude):
    append(claude.path, line(claude, "One") + b"\ngarbage\n")
    assert [skip.reason for skip in app.scan().skipped] == ["damaged text"]


def test_a_line_over_the_limit_is_skipped_with_a_notice(app, claude):
    claude.prompt("Before")
    append(claude.path, line(claude, "HERE").replace(b"HERE", b"x" * jsonl.MAX_LINE_BYTES) + b"\n")
    claude.prompt("After")
    assert [skip.reason for skip in app.scan().skipped] == ["a line over the limit of 64 MiB"]
    assert texts(app, claude, "prompt") == ["Before", "After"]
    assert texts(app, claude, "other")[0].startswith("[Not archived: a line over the limit")
