"""How Pi's branches, old format and output files are archived."""

import json

from support import append, stored, texts, view


def test_going_back_to_an_abandoned_branch_revives_it(app, pi):
    pi.prompt("One")
    fork = pi.last
    pi.prompt("Left")
    left = pi.last
    pi.last = fork
    pi.prompt("Right")
    assert texts(app, pi, "prompt") == ["One", "Right"]
    pi.last = left
    pi.entry("branch_summary", summary="Right did not work")
    pi.prompt("Further left")
    assert texts(app, pi, "prompt") == ["One", "Left", "Further left"]
    assert view(app, pi).compactions == 0


def test_the_first_format_keeps_its_citations_when_pi_adds_ids(app, pi):
    pi.prompt("One")
    pi.reply("First.")
    migrated = pi.path.read_bytes()
    header, *entries = map(json.loads, migrated.splitlines())
    without_ids = [{name: value for name, value in row.items() if name not in ("id", "parentId")} for row in entries]
    pi.path.write_text("".join(json.dumps(row) + "\n" for row in [header, *without_ids]))
    app.scan()
    before = app.show(pi.id).turns
    pi.path.write_bytes(migrated)
    pi.prompt("Two")
    assert app.scan().turns == 1
    assert app.show(pi.id).turns[:2] == before


def test_an_entry_written_twice_is_archived_once(app, pi):
    pi.prompt("Once")
    append(pi.path, pi.path.read_bytes().splitlines(keepends=True)[-1])
    assert texts(app, pi, "prompt") == ["Once"]


def test_the_whole_output_comes_from_pis_own_file(app, pi, tmp_path):
    whole = tmp_path / "pi-bash-0a1b.log"
    whole.write_text("start\nend")
    pi.tool(
        "bash",
        {"command": "dump"},
        "end\nCommand exited with code 3",
        isError=True,
        details={"fullOutputPath": str(whole)},
    )
    assert texts(app, pi, "tool_result") == ["start\nend\nCommand exited with code 3"]


def test_a_transcript_cannot_have_any_other_file_read(app, pi, tmp_path):
    other = tmp_path / "diary.txt"
    other.write_text("dear diary")
    pi.tool("bash", {"command": "dump"}, "end", details={"fullOutputPath": str(other)})
    app.scan()
    assert app.show(pi.id).turns[-1].cut
    assert b"dear diary" not in stored(app)


def test_an_aborted_call_is_not_the_context_and_not_abandoned(app, pi):
    pi.reply("Whole.")
    pi.tokens = 99_000
    pi.assistant({"type": "text", "text": "Half"}, stopReason="aborted")
    assert texts(app, pi, "reply") == ["Whole.", "Half"]
    assert view(app, pi).context_tokens == 12_000


def test_a_skill_is_set_apart_from_the_prompt_that_called_it(app, pi):
    pi.prompt('<skill name="review" location="/s">Always be thorough.</skill>\n\nthe parser')
    assert texts(app, pi, "prompt") == ["/skill:review the parser"]
