"""The branch, the last commit and what is not committed or pushed: from the record, and from git itself."""

import pytest
from support import git, section

from pantheon_desktop.app.demo.transcripts import ClaudeTranscript


def state(app):
    return section(app.handoff().text, "Current State")


@pytest.fixture
def committed(session):
    session.prompt("Add retries, and commit them.")
    session.edit("retry.py", "a", "b")
    session.run('git commit -am "Add retries"', "[retries 1a2b3c4] Add retries\n 1 file changed")
    return session


def test_a_commit_is_unpushed_until_a_push_succeeds(app, committed):
    committed.run("git push 2>&1 | tail", " ! [rejected]  retries -> retries\nerror: failed to push some refs")
    assert "Last commit in the session (no push recorded): `1a2b3c4 Add retries`" in state(app)
    assert "Branch: `retries`" in state(app)
    committed.run("git push --force-with-lease", "")
    assert "(pushed): `1a2b3c4" in state(app)


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("git commit --amend -m 'Retry charges'", "[retries 9f8e7d6] Retry charges", "`9f8e7d6 Retry charges`"),
        ("git commit -q --amend --no-edit && git log --oneline -1", "9f8e7d6 Add retries", "`9f8e7d6 Add retries`"),
        (
            "git add . && git commit -q -m \"$(cat <<'EOF'\nAdd docs\n\ngit push later\nEOF\n)\"",
            "",
            "recorded): `Add docs`",
        ),
        ("echo y | git commit -q -m 'Add docs' && git push origin docs", "", "Branch: `docs`"),
        ("git -C ../other status -sb", "## main...origin/main", "Branch: `retries`"),
        ("git reset --hard HEAD~1", "HEAD is now at 0c0ffee Start", "`0c0ffee Start`"),
        ("git reset --soft HEAD~1", "", "(git reset was run after it; no push recorded): `1a2b3c4"),
        ("git rebase main", "Successfully rebased", "(git rebase was run after it; no push recorded): `1a2b3c4"),
        ("git rebase main && git log --oneline -3", "5555555 Add retries\n4444444 Other", "recorded): `5555555 Add"),
        ("git switch main", "Switched to branch 'main'", "(on retries; no push recorded): `1a2b3c4"),
        ("cd /tmp/try && git commit -m Test", "[master (root-commit) 7777777] Test", "`1a2b3c4 Add retries`"),
        ("git commit -am 'Add docs' 2>&1 | tail -2", "ruff....Failed\n- hook id: ruff", "`1a2b3c4 Add retries`"),
        ("git commit -am 'Add docs' 2>&1 | tail -1", " 2 files changed, 3 insertions(+)", "`Add docs`"),
        ("git push --dry-run origin retries", "To origin", "(no push recorded)"),
        ("git push origin --delete old", " - [deleted] old", "(no push recorded)"),
        ("git push origin v1.2.0", " * [new tag] v1.2.0 -> v1.2.0", "(no push recorded)"),
        ("git reset --soft HEAD~1 && git push", "Everything up-to-date", "no push recorded)"),
        ("git commit -m Again | tail -1", "nothing to commit, working tree clean", "`1a2b3c4 Add retries`"),
    ],
)
def test_the_last_commit_is_the_real_one(app, committed, command, output, expected):
    committed.run(command, output)
    assert expected in state(app)


def test_edits_after_the_commit_are_uncommitted_and_untested(app, committed):
    committed.edit("docs.md", "a", "b")
    text = app.handoff().text
    assert "Later edits to 1 file were not committed in the session" in text
    assert "No test or other command has run since the latest edits, to 1 file" in text
    assert "- Edited since the last commit: `docs.md`" in text
    assert "- `retry.py`" in text


def test_the_users_own_push_and_a_linked_pull_request_count(app, claude):
    claude.prompt("Commit it.")
    claude.run("git commit -m One", "[main 1a2b3c4] One")
    claude.user("<bash-input>git push</bash-input>")
    claude.user("<bash-stdout>aecabae..1a2b3c4  main -> main</bash-stdout><bash-stderr></bash-stderr>")
    claude.write(type="pr-link", prUrl="https://example.com/shop/pull/7")
    assert "(pushed): `1a2b3c4 One`" in state(app)
    assert "Last pull request: `https://example.com/shop/pull/7`" in state(app)


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path / "shop"
    folder.mkdir()
    git(folder, "init", "--initial-branch=live-branch")
    for name in ("store.py", "gone.py"):
        (folder / name).write_text("a")
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Start")
    return folder


def test_it_adds_the_repository_as_it_is_now(app, home, repository):
    ClaudeTranscript(home, str(repository)).prompt("Fix the store")
    assert "Uncommitted now (from git): `nothing`" in app.handoff().text
    (repository / "store.py").write_text("b")
    (repository / "größe 1.py").write_text("b")
    (repository / "gone.py").unlink()
    state = section(app.handoff().text, "Current State")
    assert "Branch now (from git): `live-branch`" in state
    assert "`gone.py (deleted), store.py, größe 1.py (new)`" in state


def test_looking_at_the_repository_runs_nothing_of_its_own_and_writes_nothing(app, home, repository):
    ran = repository.parent / "ran"
    for name in ("core.fsmonitor", "filter.any.clean"):
        git(repository, "config", name, f"touch {ran.as_posix()}; cat")
    (repository / ".gitattributes").write_text("* filter=any")
    (repository / "store.py").write_text("b")
    (repository / "gone.py").write_text("a")
    index = (repository / ".git" / "index").read_bytes()
    ClaudeTranscript(home, str(repository)).prompt("Fix the store")
    assert "store.py" in section(app.handoff().text, "Current State")
    assert not ran.exists()
    assert (repository / ".git" / "index").read_bytes() == index


def test_git_itself_beats_the_record(app, home, repository):
    git(repository, "clone", "--quiet", "--bare", ".", "../remote.git")
    git(repository, "remote", "add", "origin", "../remote.git")
    claude = ClaudeTranscript(home, str(repository))
    claude.prompt("Commit it.")
    claude.run("git commit -m Old", "[live-branch 1a2b3c4] Old")
    assert "the branch has no upstream" in state(app)
    git(repository, "push", "--quiet", "-u", "origin", "live-branch")
    git(repository, "commit", "--allow-empty", "-m", "Made by hand")
    head = git(repository, "rev-parse", "--short", "HEAD")
    assert f"Last commit now (from git; 1 commit not pushed): `{head} Made by hand`" in state(app)
    assert "Last commit in the session" not in state(app)
    git(repository, "switch", "--quiet", "-c", "other-work")
    assert "- Branch: `live-branch`" in state(app)
    assert "Branch now (from git): `other-work`" in state(app)
