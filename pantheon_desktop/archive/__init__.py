"""The vault and its index, kept in step. Writers take turns; readers never wait."""

from pantheon_desktop.archive.access import Archive, DamagedIndexError, Fence, Progress, Reader, no_progress
from pantheon_desktop.archive.writer import Writer
from pantheon_desktop.locks import BusyError

__all__ = ["Archive", "BusyError", "DamagedIndexError", "Fence", "Progress", "Reader", "Writer", "no_progress"]
