"""A file that git ignores is never kept with a session."""

import os
import sys

import pytest
from support import git

from pantheon_desktop.capture.artifacts import read_artifacts
from pantheon_desktop.masking import Masker

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs links, colons or permissions")


@pytest.fixture
def shop(home):
    git(home, "init", "shop")
    folder = home / "shop"
    for name, text in {".gitignore": ".env\nvendor/\n", ".env": "Private", "plan.md": "Plan"}.items():
        (folder / name).write_text(text)
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Start")
    return folder


def refusal(folder, name):
    kept, refused = read_artifacts([name], str(folder), str(folder), Masker(), None)
    assert len(kept) + len(refused) == 1
    return refused[0].partition("was not kept: ")[2] if refused else None


def test_only_the_ignored_file_is_refused(shop):
    (shop / "new.md").write_text("Not added yet")
    assert [refusal(shop, name) for name in (".env", "plan.md", "new.md")] == ["git ignores it.", None, None]
    assert refusal(shop, ".git/config") == "it is outside the project."


@posix_only
@pytest.mark.parametrize(
    ("link", "target", "name"),
    [("notes", ".env", "notes"), ("sub/.env", "plan.md", "sub/.env"), ("sub/.env", ".", "sub/.env/plan.md")],
)
def test_either_end_of_a_link_counts(shop, link, target, name):
    (shop / "sub").mkdir()
    (shop / link).symlink_to(shop / target)
    assert refusal(shop, name) == "git ignores it."


def test_in_a_worktree_the_repositorys_own_list_counts(shop, home):
    git(shop, "worktree", "add", str(home / "branch"))
    (shop / ".git/info").mkdir(exist_ok=True)
    (shop / ".git/info/exclude").write_text("keys.txt\n")
    (home / "branch/keys.txt").write_text("Private")
    assert (refusal(home / "branch", "keys.txt"), refusal(home / "branch", "plan.md")) == ("git ignores it.", None)


def test_a_global_list_counts(shop, home):
    (home / "ignored").write_text("*.local\n")
    git(home, "config", "--global", "core.excludesFile", str(home / "ignored"))
    (shop / "db.local").write_text("Private")
    assert refusal(shop, "db.local") == "git ignores it."


@pytest.mark.parametrize(("inner", "expected"), [("vendor/lib", "git ignores it."), ("lib", None)])
def test_a_repository_inside_the_project_answers_to_both(shop, inner, expected):
    git(shop, "init", inner)
    for name, text in {".gitignore": "keys\n", "keys": "Private", "main.py": "pass"}.items():
        (shop / inner / name).write_text(text)
    assert (refusal(shop, f"{inner}/keys"), refusal(shop, f"{inner}/main.py")) == ("git ignores it.", expected)


def test_a_folder_that_is_no_repository_yet_has_its_list_applied(home):
    (folder := home / "draft").mkdir()
    for name, text in {".gitignore": ".env\n", ".env": "Private", "plan.md": "Plan"}.items():
        (folder / name).write_text(text)
    assert (refusal(folder, ".env"), refusal(folder, "plan.md")) == ("git ignores it.", None)


@pytest.mark.parametrize("damaged", [".git/index", ".git/HEAD"])
def test_a_damaged_repository_keeps_nothing(shop, damaged):
    (shop / damaged).write_text("Damaged")
    assert refusal(shop, "plan.md") == "git cannot say whether it ignores it."


@posix_only
def test_a_list_that_cannot_be_read_keeps_nothing(shop):
    if os.geteuid() == 0:
        pytest.skip("root reads everything")
    (shop / ".gitignore").chmod(0)
    assert refusal(shop, ".env") == "git cannot say whether it ignores it."
