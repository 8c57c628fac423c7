"""Opens the index where nothing can be written, as on a full or read-only disk."""

import contextlib
import sys
from pathlib import Path

import apsw

from pantheon_desktop.storage.index import database
from pantheon_desktop.storage.index.loader import Loader
from pantheon_desktop.storage.vault.store import Vault

_VFS_WITHOUT_LOCKS = "win32-none" if sys.platform == "win32" else "unix-none"


def open_index(path: Path, vault: Vault) -> apsw.Connection:
    """Open the index without changing any file. If it is missing, damaged or outdated, build one in memory."""
    with contextlib.suppress(apsw.Error):
        db = open_read_only(path)
        if database.is_built(db):
            return db
    return _build_in_memory(vault)


def open_read_only(path: Path) -> apsw.Connection:
    """Open one of Pantheon's SQLite files for reading, without creating the files that SQLite keeps beside it."""
    # Readers and writers normally share a 32 KB file. Where it cannot be made, no writer can be at work either, so
    # no locks are needed. An immutable database ignores its write-ahead log, so that option is only for one without.
    write_ahead_log = path.with_name(f"{path.name}-wal")
    option = f"vfs={_VFS_WITHOUT_LOCKS}" if write_ahead_log.exists() else "immutable=1"
    db = apsw.Connection(f"{path.as_uri()}?{option}", flags=apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)
    db.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
    db.pragma("locking_mode", "exclusive")  # SQLite then keeps in memory what the shared file would hold.
    db.pragma("temp_store", "memory")
    return db


def _build_in_memory(vault: Vault) -> apsw.Connection:
    """Build an index of the vault in memory."""
    db = apsw.Connection(":memory:")
    db.pragma("temp_store", "memory")
    with db:
        database.reset(db)
        loader = Loader(db, vault)
        loader.reconcile()
        loader.sessions.words.flush()
    return db
