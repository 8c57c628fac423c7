"""Files that the real clients wrote against a scripted model, beside the script that was played."""

import json
import shutil
from pathlib import Path

import pytest
from support import texts

RECORDINGS = sorted((Path(__file__).parents[1] / "recordings").iterdir())


@pytest.mark.parametrize("recording", RECORDINGS, ids=lambda folder: folder.name)
def test_the_archive_matches_the_script(app, home, recording):
    shutil.copytree(recording / "home", home, dirs_exist_ok=True)
    script = json.loads((recording / "expected.json").read_text(encoding="utf-8"))
    assert app.scan().skipped == []
    for expected in filter(None, [script, script["after_clear"]]):
        name = expected["session_id"]
        session = app.show(name).session
        assert (session.client, session.cwd) == (expected["client"], expected["cwd"])
        assert (session.compactions, session.context_tokens) == (
            expected["compactions"],
            expected["last_context_tokens"],
        )
        assert texts(app, name, "prompt") == expected["human_prompts"]
        assert texts(app, name, "prompt", abandoned=True) == expected["rewound_prompts"]
        replies = [text for text in texts(app, name, "reply") if text not in expected["partial_assistant_texts"]]
        assert replies == expected["assistant_texts"]
        results = "\n".join(texts(app, name, "tool_result"))
        assert [output for output in expected["tool_outputs"] if output not in results] == []
        assert {Path(path).name for path in session.files_edited} == set(expected["files_edited"])
