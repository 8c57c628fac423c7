"""Writes edits to clients' files, with backups that let disconnecting restore a file byte for byte."""

import contextlib
import hashlib
import stat
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from pantheon_desktop.app.connections.client_file import ClientFile
from pantheon_desktop.clients.setup import Change
from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.ids import derive_id

_DIGEST_CHARACTERS_IN_NAME = 6


class FileEdit(NamedTuple):
    """An edit to a client's file that has been worked out, and not yet written."""

    file: ClientFile
    content: bytes | None
    """The new content, or None to delete the file."""
    added: Sequence[Change]
    """The entries that the edit adds or updates. There are none when disconnecting."""


class _Receipt(msgspec.Struct):
    """A record of how to restore a file exactly. It holds for as long as only Pantheon changes the file."""

    written: str
    """The SHA-256 of what Pantheon last wrote."""
    backup: str | None
    """The path of a copy from before Pantheon's entries were added, or None if there was no file."""


class BackupStore:
    """Writes edits, and keeps the files' backups and receipts in one folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def has_receipt(self, path: Path) -> bool:
        """Return whether Pantheon has noted adding entries to a file, and has not removed them since."""
        return self._receipt_path(path).exists()

    def apply(self, edit: FileEdit) -> Path | None:
        """Write an edit, and return the backup that was made first.

        No backup is made of a file that does not exist, or that is just as Pantheon last wrote it.
        """
        file = edit.file
        receipt = self._valid_receipt(file)
        backup = None if receipt else self._back_up(file)

        if not edit.added:
            _write_file(file.path, _original_content(receipt, edit.content) if receipt else edit.content)
            self._receipt_path(file.path).unlink(missing_ok=True)
            return backup

        _write_file(file.path, edit.content)
        if receipt:
            self._save_receipt(edit, receipt.backup)
        elif not any(file.has(change) for change in edit.added):
            # A backup that already has Pantheon's entries is not what disconnecting should restore.
            self._save_receipt(edit, str(backup) if backup else None)
        return backup

    def _back_up(self, file: ClientFile) -> Path | None:
        if file.content is None:
            return None
        timestamp = time.strftime("%Y-%m-%d-%H%M%S")
        digest = _digest(file.content)[:_DIGEST_CHARACTERS_IN_NAME]
        backup = self._folder / f"{timestamp}-{digest}-{file.path.resolve().name}"
        write_atomic(backup, file.content)
        return backup

    def _valid_receipt(self, file: ClientFile) -> _Receipt | None:
        """Return a file's receipt, or None if there is none or someone else has changed the file since."""
        try:
            receipt = msgspec.json.decode(self._receipt_path(file.path).read_bytes(), type=_Receipt)
        except (OSError, ValueError):
            return None
        return receipt if receipt.written == _digest(file.content) else None

    def _save_receipt(self, edit: FileEdit, backup: str | None) -> None:
        receipt = _Receipt(written=_digest(edit.content), backup=backup)
        write_atomic(self._receipt_path(edit.file.path), msgspec.json.encode(receipt))

    def _receipt_path(self, path: Path) -> Path:
        return self._folder / "receipts" / f"{derive_id(str(path))}.json"


def _original_content(receipt: _Receipt, fallback: bytes | None) -> bytes | None:
    """Return a file's content from before it was connected: None if there was no file, `fallback` if that is lost."""
    if not receipt.backup:
        return None
    try:
        return Path(receipt.backup).read_bytes()
    except OSError:
        return fallback


def _write_file(path: Path, content: bytes | None) -> None:
    """Replace a file's content and keep its permissions, or delete the file if `content` is None."""
    if content is None:
        path.unlink()
        if path.name == "SKILL.md":  # A skill has a folder of its own, which goes too if it is now empty.
            with contextlib.suppress(OSError):
                path.parent.rmdir()
        return

    target = path.resolve()  # A link into the user's dotfiles stays a link.
    mode = stat.S_IMODE(target.stat().st_mode) if target.exists() else None
    write_atomic(target, content)
    if mode is not None:
        target.chmod(mode)


def _digest(content: bytes | None) -> str:
    return hashlib.sha256(content or b"").hexdigest()
