"""The tools keep to the checkout that the agent works in."""

from support import git, talk

from pantheon_desktop.app.demo.transcripts import ClaudeTranscript


def test_resume_leads_with_the_callers_checkout(app, home, project, call):
    git(project, "init")
    git(project, "commit", "--allow-empty", "-m", "Start")
    git(project, "worktree", "add", "../docs")
    own = ClaudeTranscript(home, str(project))
    talk(own, "Add retries to billing.", "Half done.")
    talk(ClaudeTranscript(home, str(home / "docs"), start=own.now), "Write the API pages.", "Started.")
    app.scan()
    assert f'session: "{app.show(own.id).session.id}"' in call("pantheon_resume")


def test_reading_another_sessions_handoff_leaves_none_waiting(app, project, live, call):
    other = live()
    talk(other, "Add retries to billing.", "Half done.")
    assert "Half done" in call("pantheon_handoff", session=other.id)
    assert not app.hook("claude-code", "SessionStart", {"session_id": "new", "cwd": str(project), "source": "clear"})
