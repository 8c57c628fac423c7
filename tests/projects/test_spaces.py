import shutil
import sys

import pytest
from support import git, repository, stored, texts, view

from pantheon_desktop import PantheonError
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript, CodexTranscript, PiTranscript
from pantheon_desktop.projects.remotes import plain_remote


def spaces_of(app, home, *folders):
    sessions = []
    for number, folder in enumerate(folders):
        sessions.append((ClaudeTranscript, CodexTranscript, PiTranscript)[number % 3](home, str(folder), str(number)))
        sessions[-1].prompt("Hello")
    return [view(app, session).space for session in sessions]


def test_one_folder_under_many_spellings(app, home):
    spellings = [r"C:\Users\a\my app", "c:/users/a/my app/", "/mnt/c/Users/a/my app", "file:///c%3A/Users/a/my%20app"]
    assert set(spaces_of(app, home, *spellings, r"\\?\C:\Users\a\my app")) == {"my app"}


@pytest.mark.parametrize(
    "url",
    [
        "git@example.com:Team/shop.git",
        "ssh://git@example.com:22/team/shop",
        "https://user:secret@example.com/team/shop.git/",
    ],
)
def test_one_remote_under_many_spellings(url):
    assert plain_remote(url) == "example.com/team/shop"


def test_clones_subfolders_and_worktrees_are_one_space(app, home):
    main = repository(home / "shop", "git@example.com:team/shop.git")
    clone = repository(home / "second-copy", "https://bot:hunter2@example.com/team/shop")
    (main / "src").mkdir()
    git(main, "worktree", "add", str(home / "feature"))
    assert spaces_of(app, home, main / "src", clone, home / "feature") == ["shop"] * 3
    assert app.space_at(home / "feature") == "shop"
    assert b"hunter2" not in stored(app)


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
def test_a_link_is_its_target(app, home):
    (home / "shop").mkdir()
    (home / "alias").symlink_to(home / "shop")
    assert spaces_of(app, home, home / "alias", home / "shop") == ["shop"] * 2


def test_a_worktrees_space_outlives_the_worktree_and_the_index(app, home):
    git(repository(home / "shop"), "worktree", "add", str(home / "feature"))
    assert spaces_of(app, home, home / "feature") == ["shop"]
    shutil.rmtree(home / "feature")
    app.reindex()
    app.scan()
    assert [session.space for session in app.sessions("shop")] == ["shop"]


def test_a_project_that_gains_a_remote_stays_one_space(app, home):
    folder = repository(home / "shop")
    spaces_of(app, home, folder)
    git(folder, "remote", "add", "origin", "git@example.com:team/shop.git")
    PiTranscript(home, str(folder), "later").prompt("Hello")
    app.scan()
    assert len(app.sessions("shop")) == 2


def test_a_clients_deleted_worktree_belongs_to_its_project(app, home):
    assert spaces_of(app, home, "/gone/shop", "/gone/shop/.claude/worktrees/fix") == ["shop"] * 2


def test_a_home_folder_in_git_does_not_own_everything(app, home):
    git(home, "init")
    (home / "notes").mkdir()
    assert spaces_of(app, home, home / "notes") == ["notes"]


def test_two_projects_with_one_name_are_told_apart(app, home):
    assert spaces_of(app, home, "/work/api", "/play/api") == ["work/api", "play/api"]
    with pytest.raises(PantheonError, match="more than one space"):
        app.sessions("api")
    assert len(app.sessions("work/api")) == 1


def test_a_users_repository_is_only_read(app, home):
    folder = repository(home / "shop", "git@example.com:team/shop.git")
    (folder / ".git" / "config.lock").touch()
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    assert spaces_of(app, home, folder) == ["shop"]
    assert git(folder, "branch", "--show-current") in app.handoff().text
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before


@pytest.mark.parametrize("pattern", ["~/clients", "~/clients/acme/", "ACME", "ac*", "example.com/acme/*", r"~\clients"])
def test_an_excluded_project_is_not_archived_until_it_is_let_in(app, home, configure, pattern):
    folder = repository(home / "clients" / "acme", "git@example.com:acme/site.git")
    PiTranscript(home, str(folder)).prompt("Confidential")
    PiTranscript(home, str(home / "clients-guide")).prompt("Public")
    configure(f"[capture]\nexclude = ['{pattern}']")
    assert (app.scan().excluded, [session.title for session in app.sessions()]) == (1, ["Public"])
    assert b"Confidential" not in stored(app)
    configure("[capture]")
    assert app.scan().turns == 1


def test_excluding_a_project_stops_a_session_that_is_under_way(app, session, configure):
    session.prompt("Before")
    app.scan()
    configure("[capture]\nexclude = ['shop']")
    session.prompt("After")
    assert app.scan().turns == 0


@pytest.mark.parametrize(
    ("folder", "later", "spaces"),
    [("shop", "org/shop", 1), ("shop", "team/store", 1), ("workspace", "team/store", 1)],
    ids=["moved", "renamed", "renamed in a folder of another name"],
)
def test_a_remote_that_changes(app, home, folder, later, spaces):
    checkout = repository(home / folder, "git@example.com:team/shop.git")
    spaces_of(app, home, checkout)
    git(checkout, "remote", "set-url", "origin", f"git@example.com:{later}.git")
    PiTranscript(home, str(checkout), "later").prompt("Hello")
    app.scan()
    assert len({session.space for session in app.sessions()}) == spaces


def test_a_session_is_not_archived_while_it_is_in_an_excluded_project(app, home, configure):
    session = ClaudeTranscript(home, "/w")
    for session.cwd in ("/w", "/w/acme", "/w/other"):
        session.prompt(f"In {session.cwd}")
    configure("[capture]\nexclude = ['/w/acme']")
    assert texts(app, session, "prompt") == ["In /w", "In /w/other"]
    configure("[capture]")
    assert texts(app, session, "prompt") == ["In /w", "In /w/acme", "In /w/other"]
