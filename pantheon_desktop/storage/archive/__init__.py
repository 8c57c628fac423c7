"""The archive: the vault and its index, kept in step. One writer works at a time, and readers never wait."""

from pantheon_desktop.core.locks import BusyError
from pantheon_desktop.storage.archive.archive import (
    AccessScope,
    Archive,
    DamagedIndexError,
    Progress,
    Reader,
    no_progress,
)
from pantheon_desktop.storage.archive.writer import Writer

__all__ = ["AccessScope", "Archive", "BusyError", "DamagedIndexError", "Progress", "Reader", "Writer", "no_progress"]
