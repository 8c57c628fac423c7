"""Reads what it can from a folder's path alone, as the folder may be deleted or on another machine.

Paths here are spelled with forward slashes. A launcher is a program that makes a git worktree for each of an agent's
tasks, such as Conductor or Vibe Kanban.
"""

import re
from pathlib import Path

# /Users/ann, c:/users/ann, /home/ann, /var/home/ann, /usr/home/ann or /root.
_HOME_FOLDER = re.compile(r"(?i)(?:(?:[a-z]:)?/users|(?:/var|/usr)?/home)/[^/]+|/root")

# `name` is the project's name, and `place` is the folder that all worktrees of that project are under.
_LAUNCHER_WORKTREES = [
    # /home/ann/.codex/worktrees/1f3a/shop
    re.compile(r"(?P<place>.*/(?:\.codex|vibe-kanban)/worktrees)/[^/]+/(?P<name>[^/]+)(?:/.*)?"),
    # /home/ann/conductor/workspaces/shop/fix
    re.compile(r"(?P<place>.*/(?:worktrees|wt|conductor/workspaces|\.[\w-]+-worktrees))/(?P<name>[^/]+)/.+"),
    # /home/ann/code/shop.worktrees/fix
    re.compile(r"(?P<place>.*)/(?P<name>[^/.][^/]*)[.-]worktrees/.+"),
]

# /code/shop/.claude/worktrees/fix, /code/shop/.worktrees/fix or /code/shop/.conductor/fix.
_INNER_WORKTREE = re.compile(r"(?P<project>.*?)/(?:\.[\w-]+/worktrees|\.worktrees|\.conductor)/.+")


def is_home(folder: str) -> bool:
    """Return whether a folder is someone's home folder, which is never a project that owns the folders in it."""
    if _HOME_FOLDER.fullmatch(folder):
        return True
    return folder.lower() == Path.home().resolve().as_posix().lower()


def enclosing_home(folder: str) -> str:
    """Return the home folder that a folder is in, or an empty string."""
    parts = folder.split("/")
    for depth in range(2, len(parts) + 1):
        ancestor = "/".join(parts[:depth])
        if is_home(ancestor):
            return ancestor
    return ""


def enclosing_project(folder: str) -> str:
    """Return the project that holds a worktree such as `shop/.claude/worktrees/fix`, or an empty string."""
    match = _INNER_WORKTREE.fullmatch(folder)
    if match and not is_home(match["project"]):
        return match["project"]
    return ""


def launcher_project_folder(folder: str) -> str:
    """Return a path that stands for all of a launcher's worktrees of one project, given one of those worktrees.

    The path ends in the project's name, and need not exist. For any other folder, return an empty string.
    """
    for pattern in _LAUNCHER_WORKTREES:
        if match := pattern.fullmatch(folder):
            return f"{match['place']}/{match['name']}"
    return ""


def is_within(folder: str, other: str) -> bool:
    """Return whether `folder` is `other` or lies below it. No folder is within an empty path."""
    return bool(other) and f"{folder}/".startswith(f"{other.rstrip('/')}/")


def slug(folder: str) -> str:
    """Spell a path with dashes, as some clients do in a folder's name: `/work/my_shop` becomes `work-my-shop`."""
    return re.sub(r"[\W_]+", "-", folder).strip("-").lower()
