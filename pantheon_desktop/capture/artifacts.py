"""Keeps copies of a project's files with a session. Such a copy is called an artifact, and is stored as a turn."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from pantheon_desktop.capture import sanitize
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Session, Turn
from pantheon_desktop.masking import Masker
from pantheon_desktop.projects.detection import checkout_of, project_at
from pantheon_desktop.projects.gitignore import is_ignored
from pantheon_desktop.storage.archive import AccessScope, Reader, Writer
from pantheon_desktop.storage.index.database import ARTIFACT

MAX_FILES = 20
MAX_BYTES = 256 * 2**10
_MAX_QUOTED_NAME_CHARACTERS = 80


def read_artifacts(
    names: Sequence[str], cwd: str, within: str, masker: Masker, scope: AccessScope | None
) -> tuple[list[Turn], list[str]]:
    """Return a masked turn for each named file that may be kept, and a sentence about each file that may not.

    The names are relative to `cwd`, the session's folder. `within` is the caller's folder, which must be in the same
    checkout.
    """
    artifacts = []
    refusals = []
    for name in names[:MAX_FILES]:
        try:
            root = _project_root(cwd, within)
            artifacts.append(_read_artifact(Path(cwd) / name, root, masker, scope))
        except PantheonError as error:
            refusals.append(masker.mask(f"{name[:_MAX_QUOTED_NAME_CHARACTERS]} was not kept: {error}."))

    if len(names) > MAX_FILES:
        refusals.append(f"Only the first {MAX_FILES} artifacts were looked at.")
    return artifacts, refusals


def store_artifacts(writer: Writer, reader: Reader, header: Session, artifacts: list[Turn]) -> bool:
    """Add the artifacts that differ from their latest copy to a session, and return whether there were any."""
    session_row, clock = writer.db.execute("SELECT row, clock FROM sessions WHERE id = ?", (header.id,)).get
    pointers = reader.turns.pointers(f"t.session = ? AND t.{ARTIFACT} ORDER BY t.seq", session_row)
    latest_by_name = {turn.artifact: turn for _, turn in reader.turns.read(pointers)}
    seq = max(clock, pointers[-1].seq) if pointers else clock

    changed = []
    for turn in artifacts:
        previous = latest_by_name.get(turn.artifact)
        if previous and previous.text == turn.text:
            continue
        seq += 1
        turn.seq = seq
        turn.id = derive_id("artifact", header.id, previous.id if previous else "", turn.text)
        latest_by_name[turn.artifact] = turn
        changed.append(turn)

    writer.append(header, changed)
    return bool(changed)


def _project_root(cwd: str, within: str) -> Path:
    """Return the checkout that holds both the session's folder and the caller's, or raise PantheonError."""
    root = checkout_of(cwd)
    if not root or Path.home().resolve().is_relative_to(root):  # A home folder holds far more than a project.
        raise PantheonError("the session has no project folder on this machine")
    if checkout_of(within) != root:
        raise PantheonError("the session is another project's")
    return root


def _read_artifact(named_path: Path, root: Path, masker: Masker, scope: AccessScope | None) -> Turn:
    """Return a file as a masked turn. Raise PantheonError, with a clause that says why, if it may not be kept."""
    try:
        path = named_path.resolve()
        _check_allowed(named_path, path, root, scope)
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise PantheonError("it is not UTF-8 text") from None
    except (OSError, ValueError, RuntimeError) as error:
        raise PantheonError(f"it cannot be read ({type(error).__name__})") from None

    name = path.relative_to(root).as_posix()
    now = datetime.now(UTC).replace(microsecond=0)
    turn = Turn(kind="other", artifact=masker.mask(name), text=f"{name}\n{text}", time=now)
    sanitize.mask_turn(turn, masker)
    return turn


def _check_allowed(named_path: Path, real_path: Path, root: Path, scope: AccessScope | None) -> None:
    """Raise PantheonError unless a file is one of the project's own, and small enough to keep."""
    if not _is_in_working_tree(real_path, root):
        raise PantheonError("it is outside the project")
    # Another project may since have taken the place of the token's project at this path.
    if scope and project_at(str(real_path.parent)).space_id not in scope.checkouts:
        raise PantheonError("it is not in a checkout of this token's spaces")
    if not real_path.is_file():
        raise PantheonError("there is no such file")
    if any(is_ignored(path, root) for path in (real_path, *_links_on_the_way(named_path, root))):
        raise PantheonError("git ignores it")
    if real_path.stat().st_size > MAX_BYTES:
        raise PantheonError(f"it is over the limit of {MAX_BYTES // 2**10} KB")


def _is_in_working_tree(path: Path, root: Path) -> bool:
    return path.is_relative_to(root) and all(part.lower() != ".git" for part in path.relative_to(root).parts)


def _links_on_the_way(named_path: Path, root: Path) -> list[Path]:
    """Return the project's symbolic links that a path goes through, each at its real location."""
    links = [path.parent.resolve() / path.name for path in (named_path, *named_path.parents) if path.is_symlink()]
    return [link for link in links if link.is_relative_to(root)]
