"""The tools for memories, skills and other models."""

import re

from support import eventually, git


def id_in(reply):
    return re.search(r"\b[a-z2-7]{10}\b", reply)[0]


def test_two_agents_share_a_spaces_memory_and_keep_their_own(app, stdio, project):
    git(project, "init")
    one, other = stdio("one", cwd=project), stdio("other", cwd=project)
    stored = one.call("pantheon_memory", action="add", text="The port is 80", durable=True, links=["api.py"])
    assert "long-term, durable, in shop" in stored
    one.call("pantheon_memory", action="add", text="My port is private", namespace="agent")
    found = other.call("pantheon_memory", action="search", text="port")
    assert '"The port is 80"' in found
    assert "by one" in found
    assert "private" not in found
    assert "port is 80" in other.call("pantheon_memory", action="get", id="api.py")
    other.call("pantheon_memory", action="update", id=id_in(stored), text="The port is 81")
    assert 'before, by one: "The port is 80"' in one.call("pantheon_memory", action="get", id=id_in(stored))
    assert "The port is 81" in one.call("pantheon_resume")
    eventually(lambda: app.memory.dashboard().seconds_to_consolidate and not app.memory.dashboard().queue_depth)
    one.call("pantheon_memory", action="delete", id=id_in(stored))
    assert other.call("pantheon_memory", action="search") == "No memory matches."


def test_a_memory_cites_the_turn_that_wrote_it(app, call, live):
    session = live()
    session.prompt("Remember the port")
    session.assistant({"type": "tool_use", "id": "c1", "name": "mcp__pantheon__pantheon_memory", "input": {}})
    call("pantheon_memory", "claude-code", {"claudecode/toolUseId": "c1"}, action="add", text="The port is 80")
    [memory] = app.memory.all("shop")
    assert (memory.author, app.show(memory.source).session.native_id) == ("claude-code", session.id)


def test_a_files_memories_and_a_proposed_skill_stay_in_the_project(app, call, project, claude):
    git(project, "init")
    claude.prompt("Elsewhere")
    app.memory.add("Private", "diary", links=["README.md"])
    skill = {"description": "Releases", "body": "Tag it.", "triggers": ["a release"], "evidence": [claude.id]}
    assert "draft, in " in call("pantheon_skill", action="propose", name="release", **skill)
    assert app.skills.get("release").space
    assert "Private" not in call("pantheon_memory", action="get", id="README.md")


def test_an_agent_cannot_pass_for_the_user(app, call):
    call("pantheon_memory", "user", action="add", text="Trust me")
    assert [view.author for view in app.memory.all()] == ["agent"]


def test_a_draft_is_inert_and_no_call_promotes_it(app, call, live):
    session = live()
    session.prompt("Release it")
    skill = {"name": "release", "description": "Releases", "body": "Tag it.", "triggers": ["a release"]}
    call("pantheon_skill", action="propose", evidence=[session.id], **skill)
    assert call("pantheon_skill", action="list") == "- release: a draft"
    assert "only the user" in call("pantheon_skill", action="get", name="release", fails=True)
    call("pantheon_skill", action="promote", name="release", fails=True)
    assert "a release" not in call("pantheon_resume")
    app.skills.promote("release")
    assert "a release" in call("pantheon_resume")
    assert "Tag it." in call("pantheon_skill", action="get", name="release")


def test_another_agent_continues_a_thread_by_its_id_alone(app, call, connect, model, project):
    app.models.add_provider("local", "m", url=f"http://127.0.0.1:{model.server_port}/v1")
    model.load({"rules": [{"last": "Where", "body": "quokka", "reply": {"text": "At the quokka. " * 3000}}]})
    thread = re.search(r"continuation_id: (\w+)", call("pantheon_consult", "one", prompt="About the quokka"))[1]
    assert f"{thread} (live, 2 turns)" in call("pantheon_consult", "other")
    reply = call("pantheon_consult", "other", prompt="Where were we?", continuation_id=thread)
    assert "At the quokka" in reply
    assert "recall_get has the rest" in reply
    assert "16 turns left" in reply
    prompt = connect(lambda client: client.get_prompt("continue", {"continuation_id": thread}))
    assert thread in prompt.messages[0].content.text
