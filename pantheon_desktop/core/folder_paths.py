"""What a folder's path says by itself, whichever machine it is from. Paths here are spelled with forward slashes."""

import re
from pathlib import Path

_HOME = re.compile(r"(?i)(?:(?:[a-z]:)?/users|(?:/var|/usr)?/home)/[^/]+|/root")
# Each of these has the project's name in it. `place` is what all worktrees of that project have in common.
_LAUNCHERS_WORKTREES = [
    re.compile(pattern)
    for pattern in (
        r"(?P<place>.*/(?:\.codex|vibe-kanban)/worktrees)/[^/]+/(?P<name>[^/]+)(?:/.*)?",
        r"(?P<place>.*/(?:worktrees|wt|conductor/workspaces|\.[\w-]+-worktrees))/(?P<name>[^/]+)/.+",
        r"(?P<place>.*)/(?P<name>[^/.][^/]*)[.-]worktrees/.+",
    )
]
_INNER_WORKTREE = re.compile(r"(?P<project>.*?)/(?:\.[\w-]+/worktrees|\.worktrees|\.conductor)/.+")


def is_home(folder: str) -> bool:
    """Say whether a folder is someone's home folder, which is never a project that owns what is in it."""
    return bool(_HOME.fullmatch(folder)) or folder.lower() == Path.home().resolve().as_posix().lower()


def home_of(folder: str) -> str:
    """Return the home folder that a folder is in, or else nothing."""
    parts = folder.split("/")
    return next(filter(is_home, ("/".join(parts[:end]) for end in range(2, len(parts) + 1))), "")


def project_around(folder: str) -> str:
    """Return the project of a worktree that a client keeps inside it, such as `shop/.claude/worktrees/fix`."""
    found = _INNER_WORKTREE.fullmatch(folder)
    return found["project"] if found and not is_home(found["project"]) else ""


def launchers_folder(folder: str) -> str:
    """Return `PLACE/NAME` for a worktree that a launcher keeps outside the project of that name, or else nothing."""
    found = next(filter(None, (pattern.fullmatch(folder) for pattern in _LAUNCHERS_WORKTREES)), None)
    return f"{found['place']}/{found['name']}" if found else ""


def is_within(folder: str, other: str) -> bool:
    """Say whether a folder is the other one, or is below it."""
    return bool(other) and f"{folder}/".startswith(f"{other.rstrip('/')}/")


def slug(folder: str) -> str:
    """Spell a path as some clients do in the name of a folder, which loses where its slashes were."""
    return re.sub(r"[\W_]+", "-", folder).strip("-").lower()
