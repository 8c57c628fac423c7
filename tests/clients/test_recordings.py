"""Files that the real clients wrote against a scripted model, beside the script that was played."""

import json
import shutil
from pathlib import Path

import pytest
from support import texts

from pantheon_desktop import Pantheon
from pantheon_desktop.capture.discovery import discover
from pantheon_desktop.clients.registry import CLIENTS

RECORDINGS = sorted((Path(__file__).parents[1] / "recordings").iterdir())


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda folder: folder.name)
def test_the_archive_matches_the_script(app, home, recording):
    shutil.copytree(recording / "home", home, dirs_exist_ok=True)
    script = json.loads((recording / "expected.json").read_text(encoding="utf-8"))
    assert [skip for skip in app.scan().skipped if "already deleted" not in skip.reason] == []
    sessions = [script]
    if script["after_clear"]:
        sessions.append(script["after_clear"])
    for expected in sessions:
        name = expected["session_id"]
        session = app.show(name).session
        assert (session.client, session.cwd) == (expected["client"], expected["cwd"])
        assert session.compactions == expected["compactions"]
        assert session.context_tokens == expected["last_context_tokens"]
        assert texts(app, name, "prompt") == expected["human_prompts"]
        assert texts(app, name, "prompt", abandoned=True) == expected["rewound_prompts"]
        replies = [text for text in texts(app, name, "reply") if text not in expected["partial_assistant_texts"]]
        assert replies == expected["assistant_texts"]
        results = "\n".join(texts(app, name, "tool_result"))
        assert [output for output in expected["tool_outputs"] if output not in results] == []
        assert {Path(path).name for path in session.files_edited} == set(expected["files_edited"])
        failures = sum(turn.failed for turn in app.show(name).turns)
        assert failures == sum(call["fails"] for call in expected["tool_calls"])
    assert sum(bool(session.parent) for session in app.sessions(subagents=True)) == len(script["subagents"])


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda folder: folder.name)
def test_its_files_import_from_anywhere_as_the_same_sessions(app, home, recording, tmp_path):
    shutil.copytree(recording / "home", home, dirs_exist_ok=True)
    app.scan()
    other = Pantheon(tmp_path / "other")
    for source in sorted(discover(CLIENTS.values(), print), key=lambda source: source.path.name):
        assert app.import_file(source.path).turns == 0
        other.import_file(source.path, "old work")
    assert {(s.id, s.space) for s in other.sessions()} == {(s.id, "old work") for s in app.sessions()}
