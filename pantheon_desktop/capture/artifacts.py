"""Keeps copies of a project's files with a session."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from pantheon_desktop.archive import Writer
from pantheon_desktop.capture import cleaning
from pantheon_desktop.capture.projects import checkout_of
from pantheon_desktop.errors import PantheonError
from pantheon_desktop.ids import derive_id
from pantheon_desktop.masking import Masker
from pantheon_desktop.records import Session, Turn

MAX_FILES = 20
MAX_BYTES = 256 * 2**10


def read_artifacts(names: Sequence[str], cwd: str, masker: Masker) -> tuple[list[Turn], list[str]]:
    """The files that may be kept, and a sentence on each that may not."""
    kept, refused = [], []
    for name in names[:MAX_FILES]:
        try:
            kept.append(_read(name, cwd, masker))
        except PantheonError as error:
            refused.append(masker.mask(f"{name[:80]} was not kept: {error}."))
    if len(names) > MAX_FILES:
        refused.append(f"Only the first {MAX_FILES} artifacts were looked at.")
    return kept, refused


def keep_artifacts(writer: Writer, header: Session, artifacts: list[Turn]) -> bool:
    """Returns whether any is new."""
    session, clock = writer.db.execute("SELECT row, clock FROM sessions WHERE id = ?", (header.id,)).get
    exists = "SELECT 1 FROM turns WHERE id = ? AND session = ?"
    new = {turn.id: turn for turn in artifacts if not writer.db.execute(exists, (turn.id, session)).get}
    for turn in new.values():
        turn.seq = clock + 1
    writer.append(header, list(new.values()))
    return bool(new)


def _read(name: str, cwd: str, masker: Masker) -> Turn:
    root = checkout_of(cwd)
    if not root or Path.home().resolve().is_relative_to(root):  # A home folder holds far more than a project.
        raise PantheonError("the session has no project folder on this machine")
    try:
        path = (Path(cwd) / name).resolve()
        if not path.is_relative_to(root) or ".git" in (part.lower() for part in path.relative_to(root).parts):
            raise PantheonError("it is outside the project")
        if not path.is_file():
            raise PantheonError("there is no such file")
        if path.stat().st_size > MAX_BYTES:
            raise PantheonError(f"it is over the limit of {MAX_BYTES >> 10} KB")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise PantheonError("it is not UTF-8 text") from None
    except (OSError, ValueError, RuntimeError) as error:
        raise PantheonError(f"it cannot be read ({type(error).__name__})") from None
    relative = path.relative_to(root).as_posix()
    turn = Turn(kind="other", artifact=masker.mask(relative), text=text, time=datetime.now(UTC).replace(microsecond=0))
    cleaning.mask(turn, masker)
    turn.id = derive_id("artifact", turn.artifact, turn.text)
    return turn
