"""The vault and its index, kept in step. Writers take turns; readers never wait."""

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
