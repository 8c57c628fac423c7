"""However a file arrives, the archive is the same."""

import itertools
import re
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import append

from pantheon_desktop import Pantheon
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript, CodexTranscript, PiTranscript
from pantheon_desktop.capture import scanner

RECORDINGS = sorted((Path(__file__).parents[1] / "recordings").iterdir())
DAMAGE = [b"\0\0\0", b'{"type": "user", "message": {"content": [{"type": "text", "text": "to"}', b"junk\n", b"\r\n"]
WORDS = st.sampled_from(["yes", "Größe 注文 🚀", "two\nlines", 'a "quote" {'])
STEPS = st.one_of(
    st.tuples(st.sampled_from(["prompt", "reply", "title", "compact"]), WORDS),
    st.tuples(st.just("run"), WORDS, WORDS, st.integers(0, 1)),
    st.tuples(st.just("rewind"), st.integers(0, 20)),
    st.tuples(st.just("damage"), st.sampled_from(DAMAGE)),
)
CUTS = st.lists(st.floats(0, 1), min_size=1, max_size=8)
RANDOM_SALT = re.compile(rb',"salt":"[0-9a-f]+"')
numbers = itertools.count()


def archive_of(app):
    """The vault's lines, whichever chunks they are in, and all that the index makes of them."""
    app.scan()
    chunks = app.paths()["vault"][0].rglob("*.jsonl")
    lines = {
        (path.parent.name, RANDOM_SALT.sub(b"", line)) for path in chunks for line in path.read_bytes().splitlines()
    }
    return lines, [app.show(session.id) for session in app.sessions(subagents=True)]


def archive_in_pieces(state, paths, cuts):
    app, contents = Pantheon(state), {path: path.read_bytes() for path in paths}
    for path in paths:
        path.unlink()
    for path, content in contents.items():
        ends = sorted(round(cut * len(content)) for cut in cuts)
        for start, end in itertools.pairwise([0, *ends, len(content)]):
            append(path, content[start:end])
            app.catch_up()
    return archive_of(app)


def play(session, steps):
    marks = [None]
    for name, *arguments in steps:
        if name == "damage":
            append(session.path, *arguments)
        elif name == "rewind" and isinstance(session, CodexTranscript):
            session.event("thread_rolled_back", num_turns=arguments[0] % 3)
        elif name == "rewind":
            session.last = marks[arguments[0] % len(marks)]
        else:
            session.tokens += 100
            getattr(session, name)(*arguments)
            marks.append(session.last)


@pytest.mark.parametrize("client", [ClaudeTranscript, CodexTranscript, PiTranscript])
@settings(max_examples=20)
@given(steps=st.lists(STEPS, min_size=4, max_size=16), cuts=CUTS)
def test_any_split_of_any_session_gives_the_same_archive(home, tmp_path, client, steps, cuts):
    session = client(home)
    play(session, [("prompt", "Start"), *steps, ("reply", "End")])
    state = tmp_path / str(next(numbers))
    whole = archive_of(Pantheon(state / "whole"))
    try:
        assert whole[1][0].turns[-1].text == "End"
        assert archive_in_pieces(state / "pieces", [session.path], cuts) == whole
    finally:
        session.path.unlink()


def test_stopping_after_every_line_and_inside_every_line_gives_the_same_archive(session, tmp_path):
    steps = [("prompt", "One"), ("damage", b"junk\n"), ("title", "T"), ("prompt", "Two"), ("run", "a", "b", 1)]
    play(session, [*steps, ("rewind", 1), ("prompt", "Three"), ("compact", "S"), ("reply", "End")])
    content = session.path.read_bytes()
    cuts = [(at + shift) / len(content) for at, byte in enumerate(content) if byte == 10 for shift in (-2, 0, 1)]
    whole = archive_of(Pantheon(tmp_path / "whole"))
    assert archive_in_pieces(tmp_path / "pieces", [session.path], cuts) == whole


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda folder: folder.name)
@settings(max_examples=4)
@given(cuts=CUTS)
def test_any_split_of_a_recording_gives_the_same_archive(home, tmp_path, recording, cuts):
    shutil.copytree(recording / "home", home, dirs_exist_ok=True)
    paths = sorted(path for path in home.rglob("*.jsonl") if path.name != "session_index.jsonl")
    state = tmp_path / str(next(numbers))
    whole = archive_of(Pantheon(state / "whole"))
    assert archive_in_pieces(state / "pieces", paths, cuts) == whole


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda folder: folder.name)
def test_neither_the_batch_size_nor_reading_again_changes_the_archive(app, home, tmp_path, recording, monkeypatch):
    shutil.copytree(recording / "home", home, dirs_exist_ok=True)
    whole = archive_of(app)
    app.reindex()
    assert archive_of(app) == whole
    monkeypatch.setattr(scanner, "BATCH_BYTES", 2000)
    assert archive_of(Pantheon(tmp_path / "small batches")) == whole
