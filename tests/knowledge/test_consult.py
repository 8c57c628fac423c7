"""Consults a scripted model over real HTTP, through the providers' own SDKs."""

import json
import re
import socket

import pytest
from support import git, run, stored, talk

from pantheon_desktop import PantheonError
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.settings import SettingsFile
from pantheon_desktop.knowledge.consult.service import ModelService
from pantheon_desktop.storage.archive.scoped import ScopedArchive

SECRET = "ghp_" + "a1B2" * 9


@pytest.fixture
def sent(app, model):
    """Set up two providers, and return a function that lists the path and messages of each request so far."""
    url = f"http://127.0.0.1:{model.server_port}"
    app.models.add_provider("one", "gpt", url=f"{url}/v1")
    app.models.add_provider("two", "claude", url=url, kind="anthropic")
    model.log_path.touch()

    def messages_of(entry):
        messages = entry["body"]["messages"]
        return [(message["role"], message["content"]) for message in messages if message["role"] != "system"]

    def requests():
        entries = [json.loads(line) for line in model.log_path.read_text().splitlines()]
        return [(entry["path"], messages_of(entry)) for entry in entries]

    return requests


@pytest.fixture
def project(home):
    git(home, "init", "shop")
    for name in "ab":
        (home / "shop" / f"{name}.py").write_text(f"{name} = 1")
    return home / "shop"


def answers(model, **reply):
    model.load({"rules": [{"reply": reply}]})


def test_a_thread_survives_restarts_and_moves_between_providers(app, model, sent, project):
    def ask(prompt, *options):
        answers(model, text=f"Answer to {prompt}")
        return json.loads(run("consult", prompt, *options, "--json", cwd=project, check=True).stdout)

    thread = ask("Q1", "--file", "a.py", "--file", "b.py")["continuation_id"]
    (project / "a.py").write_text(f"a = '{SECRET}'")
    app.reindex()
    ask("Q2", "--continue", thread, "--model", "two", "--file", "a.py")
    last = ask("Q3", "--continue", thread)
    assert last["text"] == "Answer to Q3"
    assert last["model"] == "two/claude"
    assert last["turns_left"] == 14
    assert [path for path, _ in sent()] == ["/v1/chat/completions", "/v1/messages", "/v1/messages"]
    messages = sent()[-1][1]
    assert [role for role, _ in messages] == ["user", "assistant", "user", "assistant", "user"]
    assert messages[0][1] == "<file path='b.py'>\nb = 1\n</file>\n\nQ1"
    assert messages[1][1] == "[Answered by one/gpt]\nAnswer to Q1"
    assert re.fullmatch(r"<file path='a.py'>\na = '\[.+\]'\n</file>\n\nQ2", messages[2][1])
    assert [text for _, text in messages[3:]] == ["Answer to Q2", "Q3"]
    assert SECRET.encode() not in model.log_path.read_bytes() + stored(app)
    assert thread in run("threads", cwd=project).stdout


def test_history_fits_the_window_and_a_huge_turn_hides_nothing(app, model, sent):
    app.models.add_provider("two", "", window=2000)
    thread = None
    for prompt in ("The first", "START " + "log " * 50_000 + "END", "The third"):
        thread = app.models.consult(prompt, continuation_id=thread).continuation_id
    app.models.consult("The last", continuation_id=thread, model="two")
    text = "\n".join(text for _, text in sent()[-1][1])
    assert len(text) < 2000 * 3
    assert re.search("The first.*START.*left out.*END.*The third.*The last", text, re.DOTALL)


def test_the_oldest_turns_go_first(app, model, sent):
    app.models.add_provider("two", "", window=1500)
    thread = None
    for number in range(8):
        answer = app.models.consult(f"Q{number} " + "x" * 500, continuation_id=thread, model="two")
        thread = answer.continuation_id
    numbers = [int(n) for _, text in sent()[-1][1] for n in re.findall(r"Q(\d)", text)]
    assert numbers == list(range(numbers[0], 8))
    assert "earlier turns" in answer.notes[0]
    assert 0 < numbers[0] < 7


@pytest.mark.parametrize(
    ("variable", "value", "state"),
    [("MAX_CONVERSATION_TURNS", "2", "full"), ("CONVERSATION_TIMEOUT_HOURS", "0.000000001", "expired")],
)
def test_an_ended_thread_is_searchable_and_seeds_another(app, sent, monkeypatch, variable, value, state):
    thread = app.models.consult("Is a quokka safe?").continuation_id
    monkeypatch.setenv(variable, value)
    with pytest.raises(PantheonError, match=state):
        app.models.consult("And?", continuation_id=thread)
    assert [view.state for view in app.models.threads()] == [state]
    assert len(app.search("quokka").hits) == 1
    assert app.models.consult("And?", from_session=thread).continuation_id != thread
    assert "quokka" in sent()[-1][1][0][1]


def test_a_session_starts_a_thread_and_stays_the_one_to_hand_off(app, sent, claude):
    talk(claude, "Add retries. Never touch the billing tables.", "Done.")
    app.scan()
    app.models.consult("Review this", from_session=claude.id)
    assert "Never touch the billing tables" in sent()[0][1][0][1]
    assert [view.space for view in app.models.threads()] == ["shop"]
    assert app.handoff().session.native_id == claude.id


@pytest.mark.parametrize(
    "options", [{"files": ["../outside.txt"]}, {"files": ["link.txt"]}, {"model": "one/dearer"}, {"model": "openai"}]
)
def test_nothing_is_sent_beyond_what_was_set_up(app, sent, project, options):
    (project.parent / "outside.txt").write_text("Private")
    (project / "link.txt").symlink_to(project.parent / "outside.txt")
    with pytest.raises(PantheonError, match=r"[Nn]othing was sent"):
        app.models.consult("Look", folder=str(project), **options)
    assert sent() == []
    assert app.models.threads() == []


def test_a_project_keeps_its_files_and_its_exclusion(app, sent, project, home, claude, configure):
    thread = app.models.consult("Hello", folder=str(project)).continuation_id
    git(home, "init", "diary")
    (home / "diary/a.py").write_text("Private")
    (project / "big.py").write_text("x" * 200_000)
    claude.prompt("Private")
    app.scan()
    for cause, options in {
        "another project": {"continuation_id": thread, "files": ["a.py"], "folder": str(home / "diary")},
        "does not fit": {"files": ["big.py"], "folder": str(project)},
        "excluded": {"from_session": claude.id},
    }.items():
        if cause == "excluded":
            app.save_settings("capture", {"exclude": ["shop"]})
        with pytest.raises(PantheonError, match=cause):
            app.models.consult("Look", **options)
    assert "excluded" in app.handoff(claude.id, refine=True).warning
    assert len(sent()) == 1


@pytest.mark.parametrize(("name", "header"), [("one", "authorization"), ("two", "x-api-key")])
def test_only_the_providers_own_key_is_sent(app, model, sent, monkeypatch, name, header):
    monkeypatch.setenv(f"PANTHEON_KEY_{name.upper()}", "its-own")
    for variable in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_AUTH_TOKEN", "OPENAI_ORG_ID"):
        monkeypatch.setenv(variable, "Authorization: foreign")
    app.models.consult("Hello", model=name)
    headers = json.loads(model.log_path.read_text())["headers"]
    assert headers[header].endswith("its-own")
    assert "foreign" not in str(headers)


@pytest.mark.parametrize("url", ["http://127.0.0.1:abc/v1", "http://[::1", "localhost:11434"])
def test_a_mistyped_address_is_refused(app, url):
    with pytest.raises(PantheonError, match="address"):
        app.models.add_provider("own", "m", url=url)


def test_the_sdks_own_variables_set_nothing_up(app, model, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "k")
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{model.server_port}")
    with pytest.raises(PantheonError, match="No model is set up"):
        app.models.consult("Hello")
    assert model.served == []


@pytest.mark.parametrize(
    ("provider", "status", "cause", "tries"),
    [("one", 401, "refused the key", 1), ("two", 404, "no model", 1), ("two", 429, "rate limit", 3)],
)
def test_a_failure_is_explained_after_bounded_retries(app, model, sent, provider, status, cause, tries):
    answers(model, status=status)
    with pytest.raises(PantheonError, match=cause):
        app.models.consult("Hello", model=provider)
    assert len(sent()) == tries
    assert app.models.threads() == []


def test_a_server_that_never_answers(app, configure):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        configure("[threads]\nwait_seconds = 1")
        app.models.add_provider("slow", "m", url=f"http://127.0.0.1:{silent.getsockname()[1]}")
        with pytest.raises(PantheonError, match="did not answer within 1 s"):
            app.models.consult("Hello")


def test_a_refined_handoff_keeps_only_what_its_citations_bear_out(app, model, sent, claude):
    talk(claude, "Add retries to the webhooks. Never touch the billing tables.", "Done.")
    plain = app.handoff(claude.id).text
    cited = re.search(r"\[\w{10}#\w{10}\]", plain.partition("## Objective")[2])[0]
    points = [f"Retry webhooks {cited}", "Drop the tests [aaaaaaaaaa#bbbbbbbbbb]", f'"Use Kafka" {cited}', "Uncited"]
    answers(model, text="## Current State\n" + "".join(f"- {point}\n" for point in points))
    refined = app.handoff(claude.id, refine="two")
    assert [point in refined.text for point in points] == [True, False, False, False]
    assert "Never touch the billing tables" in refined.text
    assert "3 points" in refined.warning
    answers(model, status=400)
    result = run("handoff", claude.id, "--print", "--refine")
    assert result.stdout == plain
    assert "not refined" in result.stderr


def test_a_paired_caller_cannot_send_a_session_that_holds_a_local_spaces_words(app, home, claude, sent, monkeypatch):
    talk(claude, "Audit the merger", "Audited.")
    blog = ClaudeTranscript(home, "/work/blog", start=claude.now)
    talk(blog, app.handoff(claude.id).text, "I have read it.")
    app.scan()
    app.vaults.move("shop", "local")
    monkeypatch.setattr("pantheon_desktop.projects.outgoing_gate._is_this_machine", lambda url: False)

    archive = ScopedArchive(app.locations, [derive_id("space", blog.cwd)], refusal="", sees_files=False)
    models = ModelService(archive, app.locations, SettingsFile(app.locations.settings, app.locations.settings_note))
    with pytest.raises(PantheonError, match="kept on this machine"):
        models.consult("What is the plan?", model="one", from_session=blog.id)
    assert sent() == []
