"""Keeps copies of a project's files with a session."""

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


def read_artifacts(
    names: Sequence[str], cwd: str, within: str, masker: Masker, fence: AccessScope | None
) -> tuple[list[Turn], list[str]]:
    """The files that may be kept, and a sentence on each that may not."""
    kept, refused = [], []
    for name in names[:MAX_FILES]:
        try:
            kept.append(_read(name, cwd, within, masker, fence))
        except PantheonError as error:
            refused.append(masker.mask(f"{name[:80]} was not kept: {error}."))
    if len(names) > MAX_FILES:
        refused.append(f"Only the first {MAX_FILES} artifacts were looked at.")
    return kept, refused


def keep_artifacts(writer: Writer, reader: Reader, header: Session, artifacts: list[Turn]) -> bool:
    """Add those that differ from their latest copy, and return whether there was one."""
    session, seq = writer.db.execute("SELECT row, clock FROM sessions WHERE id = ?", (header.id,)).get
    copies = reader.turns.pointers(f"t.session = ? AND t.{ARTIFACT} ORDER BY t.seq", session)
    latest = {turn.artifact: turn for _, turn in reader.turns.read(copies)}
    seq, new = max([seq, *(pointer.seq for pointer in copies)]), []
    for turn in artifacts:
        before = latest.get(turn.artifact)
        if not before or before.text != turn.text:
            seq += 1
            turn.id, turn.seq = derive_id("artifact", header.id, before.id if before else "", turn.text), seq
            latest[turn.artifact] = turn
            new.append(turn)
    writer.append(header, new)
    return bool(new)


def _read(name: str, cwd: str, within: str, masker: Masker, fence: AccessScope | None) -> Turn:
    root = checkout_of(cwd)
    if not root or Path.home().resolve().is_relative_to(root):  # A home folder holds far more than a project.
        raise PantheonError("the session has no project folder on this machine")
    if checkout_of(within) != root:
        raise PantheonError("the session is another project's")
    try:
        named = Path(cwd) / name
        path = named.resolve()
        if not path.is_relative_to(root) or ".git" in (part.lower() for part in path.relative_to(root).parts):
            raise PantheonError("it is outside the project")
        if fence and project_at(str(path.parent)).space_id not in fence.checkouts:  # A path can change hands.
            raise PantheonError("it is not in a checkout of this token's spaces")
        if not path.is_file():
            raise PantheonError("there is no such file")
        if any(is_ignored(step, root) for step in (path, *_links_on_the_way(named, root))):
            raise PantheonError("git ignores it")
        if path.stat().st_size > MAX_BYTES:
            raise PantheonError(f"it is over the limit of {MAX_BYTES >> 10} KB")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise PantheonError("it is not UTF-8 text") from None
    except (OSError, ValueError, RuntimeError) as error:
        raise PantheonError(f"it cannot be read ({type(error).__name__})") from None
    relative = path.relative_to(root).as_posix()
    turn = Turn(
        kind="other",
        artifact=masker.mask(relative),
        text=f"{relative}\n{text}",
        time=datetime.now(UTC).replace(microsecond=0),
    )
    sanitize.mask(turn, masker)
    return turn


def _links_on_the_way(named: Path, root: Path) -> list[Path]:
    """Return the project's links that a path goes through, each where it really lies."""
    links = (step.parent.resolve() / step.name for step in (named, *named.parents) if step.is_symlink())
    return [link for link in links if link.is_relative_to(root)]
