"""Naming spaces, the doctor, and the Markdown export."""

import json

import pytest
from markdown_it import MarkdownIt
from support import git, run, talk

from pantheon_desktop import PantheonError
from pantheon_desktop.app.demo.transcripts import PiTranscript


@pytest.fixture
def two_spaces(app, home):
    for name in ("api", "web"):
        PiTranscript(home, f"/work/{name}").prompt(f"Work on the {name}")
    app.scan()


def sizes(app):
    return {space.name: space.sessions for space in app.spaces()}


def test_names_and_merges_outlast_the_index_and_take_in_later_sessions(app, home, two_spaces):
    app.rename_space("api", "Größe <b>")
    app.merge_space("web", "größe <b>")
    PiTranscript(home, "/work/web", "later").prompt("More on the web")
    app.scan()
    app.reindex()
    assert sizes(app) == {"Größe <b>": 3}
    assert len(app.search("the web", "Größe <b>").hits) == 2
    app.split_space("Größe <b>")
    app.rename_space("Größe <b>", "")
    assert sizes(app) == {"api": 1, "web": 2}
    assert not app.verify().faults


@pytest.mark.parametrize("name", ["WEB", " web ", "all", "x" * 61])
def test_a_name_that_would_be_ambiguous_is_refused(app, two_spaces, name):
    with pytest.raises(PantheonError):
        app.rename_space("api", name)
    assert sizes(app) == {"api": 1, "web": 1}


def test_the_doctor_names_a_missing_file_and_its_remedy(app, vault, two_spaces):
    assert not app.problems()
    chunk = next(vault.glob("sessions/*/*/*.jsonl"))
    chunk.unlink()
    result = run("doctor", "--json")
    problem = json.loads(result.stdout)[0]
    assert (result.returncode, problem["severity"]) == (1, "error")
    assert problem["details"] == [chunk.relative_to(vault).as_posix()]


def test_the_doctor_names_both_ways_to_split_a_space(app, home):
    for name in ("shop", "clinic"):
        git(home, "init", name)
        git(home / name, "remote", "add", "origin", "git@example.com:kits/commerce.git")
        PiTranscript(home, str(home / name), name).prompt(f"Set up {name}")
        app.scan()

    [problem] = [problem for problem in app.problems() if "may be more than one project" in problem.title]
    assert "Settings > Spaces > Split" in problem.advice
    assert "`pantheon spaces --split`" in problem.advice


def test_the_doctor_says_where_it_looked_for_sessions(app):
    [problem] = app.problems()
    assert any("CODEX_HOME" in line for line in problem.details)


@pytest.mark.parametrize("text", ["<script>x</script>", "![x](https://a.example/x.png)", "```\nopen", "````\n```"])
def test_an_export_has_every_turn_and_no_live_markup(pi, text):
    talk(pi, text, text, "The last prompt", "A **bold** end")
    pi.run("cat", text)
    run("scan")
    page = MarkdownIt("commonmark").render(run("show", pi.id, "--markdown").stdout)
    assert page.count("<h2>You") == 2
    assert "<strong>bold</strong>" in page
    assert "<script" not in page
    assert "<img" not in page
