"""Tells apart the checkouts of one project: its main folder, its worktrees and its other clones."""

import functools
from pathlib import Path

from pantheon_desktop.core.text import one_line
from pantheon_desktop.projects.detection import checkout_of, project_at
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.catalog import SessionRow

_FOLDERS_OF_WORKTREES = {"worktrees", ".worktrees"}


def checkout_of_session(session: SessionRow) -> Path | None:
    """Return the top of the checkout that a session last worked in, or None if that is not on this machine."""
    return _last_checkout(session.header.cwd, session.folder)


def checkout_to_wait_in(reader: Reader, session: SessionRow) -> Path | None:
    """Return where a session's handoff waits for the next session, or None if it was had on another machine.

    The handoff of a deleted worktree waits for that folder, and so reaches no agent that is at other work.
    """
    if checkout := checkout_of_session(session):
        return checkout
    was_read_here = reader.sources.has_session(session.header.id)
    return Path(session.folder) if was_read_here and session.folder else None


def sessions_in_checkout(reader: Reader, space: str | None, folder: str) -> list[str]:
    """Return the ids of the space's sessions that last worked in the checkout that `folder` is in."""
    checkout = checkout_of(folder)
    if not checkout:
        return []
    last_checkout = functools.cache(_last_checkout)  # Many sessions share a few folders.
    folders = reader.catalog.folders(space)
    return [session for session, began_in, last_in in folders if last_checkout(began_in, last_in) == checkout]


def is_linked_worktree(checkout: Path) -> bool:
    """Return whether `git worktree add` made a checkout."""
    marker = checkout / ".git"
    try:
        git_folder = Path(marker.read_text(encoding="utf-8").strip())
    except (OSError, ValueError):  # In any other checkout, `.git` is a folder.
        return False
    return git_folder.parent.name == "worktrees"


def from_elsewhere(session: SessionRow) -> str:
    """Return the sentence that tells the reader that a session is not this checkout's."""
    where = one_line(str(checkout_of_session(session) or session.folder or session.space), 200)
    branch = f", on the branch {one_line(session.branch, 80)}" if session.branch else ""
    return f"This checkout has no session to go on from, so this is session {session.header.id} from {where}{branch}."


def _last_checkout(began_in: str, last_in: str) -> Path | None:
    """Return the checkout that a session last worked in, given its first and its last folder."""
    first = checkout_of(began_in)
    if last_in == began_in:
        return first
    last = checkout_of(last_in)
    if last is None:
        # A folder that has been deleted was only a subfolder, unless it was where clients keep worktrees.
        below_the_first = set(Path(last_in).parts) - set(Path(began_in).parts)
        return None if below_the_first & _FOLDERS_OF_WORKTREES else first
    if last == first or project_at(last_in).space_id == project_at(began_in).space_id:
        return last
    return first  # An agent that looks into a temporary folder or another project has not moved there.
