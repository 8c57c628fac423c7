"""Which project a session belongs to, when remotes change, paths are reused and folders go."""

import os
import shutil
import time

import pytest
from support import git, repository, run, talk, view

from pantheon_desktop import PantheonError
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript, CodexTranscript
from pantheon_desktop.projects import detection, identity

STARTER = "git@example.com:kits/starter.git"


def work(app, home, folder, words):
    session = ClaudeTranscript(home, str(folder), words)
    talk(session, words, "Done.")
    app.scan()
    return session


def titles_by_space(app):
    spaces = [space.name for space in app.spaces() if space.sessions]
    return {space: sorted(session.title for session in app.sessions(space)) for space in spaces}


def start_two_projects(app, home):
    for name in ("shop", "clinic"):
        folder = repository(home / name, STARTER)
        work(app, home, folder, f"Set up {name}")
        git(folder, "remote", "set-url", "origin", f"git@example.com:me/{name}.git")
        work(app, home, folder, f"Launch {name}")


TWO_PROJECTS = {"clinic": ["Launch clinic", "Set up clinic"], "shop": ["Launch shop", "Set up shop"]}


def test_two_clones_of_one_starter_are_two_projects(app, home):
    start_two_projects(app, home)
    assert titles_by_space(app) == TWO_PROJECTS
    assert [space.name for space in app.spaces()] == ["clinic", "shop"]
    citations = [turn.citation for session in app.sessions("clinic") for turn in app.show(session.id).turns]
    app.forget(space="shop")
    app.reindex()
    app.scan()
    assert titles_by_space(app) == {"clinic": TWO_PROJECTS["clinic"]}
    assert [len(app.show(citation, around=0).turns) for citation in citations] == [1] * 4


def test_a_clone_that_leaves_its_starter_stays_local(app, home):
    folder = repository(home / "clinic", STARTER)
    work(app, home, folder, "Set up clinic")
    app.vaults.move("clinic", "local")
    git(folder, "remote", "set-url", "origin", "git@example.com:me/clinic.git")
    work(app, home, folder, "Launch clinic")
    assert [(space.name, space.vault, space.held) for space in app.spaces()] == [("clinic", "local", None)]


def test_projects_that_an_earlier_release_joined_are_reported_and_can_be_split(app, home, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(detection, "_birth_of", lambda _: "")
        earlier_release.setattr(identity, "was_a_starter", lambda *_: False)
        earlier_release.setattr(identity, "is_clone_of_starter", lambda *_: False)
        start_two_projects(app, home)
    [joined] = titles_by_space(app)
    assert "It has sessions of clinic, shop" in run("doctor").stdout
    app.split_space(joined)
    assert titles_by_space(app) == TWO_PROJECTS
    assert "more than one project" not in run("doctor").stdout


@pytest.mark.parametrize("later", ["globex/site", "globex/api"])
def test_another_repository_at_the_same_path_is_another_project(app, home, later):
    folder = repository(home / "api", "git@example.com:acme/api.git")
    work(app, home, folder, "The discount is 12%")
    app.handoff()
    shutil.rmtree(folder)
    repository(folder, f"git@example.com:{later}.git")
    os.utime(folder / ".git" / "description", (0, 0))  # Some file systems' clocks are too coarse for a test.
    assert app.space_at(folder) is None
    assert (
        app.hook("claude-code", "SessionStart", {"session_id": "new", "cwd": str(folder), "source": "startup"}) is None
    )
    assert "discount" not in app.resume(app.scope_at(folder)).text
    work(app, home, folder, "Build the site")
    assert len(titles_by_space(app)) == 2


@pytest.mark.parametrize(
    "worktree",
    [
        ".codex/worktrees/a1b2/shop/src",
        ".cursor/worktrees/shop/abc",
        ".warp/worktrees/shop/feat/cart",
        "conductor/workspaces/shop/prague",
        "code/wt/shop/experiment",
        "code/shop.worktrees/fix",
        "code/shop/.worktrees/fix",
    ],
)
def test_a_launchers_deleted_worktree_joins_its_project_and_never_the_home_folder(app, home, worktree):
    folders = ["/home/dev/code/shop", f"/home/dev/{worktree}", "/home/dev", "/home/dev/.cursor/worktrees/diary/x"]
    sessions = [work(app, home, folder, f"Work in {folder}") for folder in folders]
    assert [view(app, session).space for session in sessions] == ["shop", "shop", "dev", "diary"]


def test_a_worktree_is_not_given_to_either_of_two_projects_with_its_name(app, home):
    for folder in ("/home/dev/work/api", "/home/dev/hobby/api", "/home/dev/.cursor/worktrees/api/x"):
        work(app, home, folder, f"Work in {folder}")
    assert len(titles_by_space(app)) == 3


def test_a_deleted_worktree_that_git_still_lists_joins_its_project(app, home):
    main = repository(home / "shop", "git@example.com:team/shop.git")
    work(app, home, main, "Start the shop")
    git(main, "worktree", "add", "../hotfix")
    shutil.rmtree(home / "hotfix")
    assert view(app, work(app, home, home / "hotfix", "Fix the cart")).space == "shop"


def test_a_folder_that_a_client_spelled_with_dashes_joins_its_project(app, home):
    sessions = [work(app, home, folder, f"Work in {folder}") for folder in ("/u/code/my-app", "/u-code-my-app")]
    assert {view(app, session).space for session in sessions} == {"my-app"}


def test_a_session_is_moved_with_its_fork_and_stays_there(app, home):
    first = work(app, home, "/work/shop", "Plan the clinic")
    work(app, home, "/work/shop", "Plan the shop")
    fork = ClaudeTranscript(home, "/work/shop", "fork", start=first.now)
    fork.path.write_text(first.path.read_text().replace(first.id, fork.id))
    app.scan()
    assert run("spaces", "--move", first.id, "clinic").returncode == 0
    first.prompt("And its rota.")
    app.scan()
    app.forget(space="shop")
    assert titles_by_space(app) == {"clinic": ["Plan the clinic"] * 2}
    assert [turn.text for turn in app.show(first.id).turns] == ["Plan the clinic", "Done.", "And its rota."]


def test_a_session_is_not_moved_into_another_vault_unawares(app, home):
    diary = work(app, home, "/work/diary", "Draft the letter")
    work(app, home, "/work/shop", "Plan the shop")
    app.vaults.move("diary", "local")
    with pytest.raises(PantheonError, match="different vaults"):
        app.move_session(diary.id, "shop")
    app.move_session(diary.id, "letters")
    assert {space.name: space.vault for space in app.spaces()}["letters"] == "local"


def test_a_forgotten_project_can_be_archived_again_from_now_on(app, home):
    folder = repository(home / "shop", "git@example.com:team/shop.git")
    work(app, home, folder, "Before it was forgotten")
    with pytest.raises(PantheonError, match="No forgotten project"):
        app.allow(folder)
    app.forget(space="shop")
    meanwhile = work(app, home, folder, "While it was forgotten")
    app.allow(folder)
    meanwhile.prompt("And some more")
    afterwards = CodexTranscript(home, str(folder))
    afterwards.prompt("After it was let in")
    os.utime(afterwards.path, (time.time() + 1,) * 2)
    app.reindex()
    app.scan()
    assert titles_by_space(app) == {"shop": ["After it was let in"]}
