"""Finds damage in the vault, its history and the index, and undoes what it can."""

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import apsw

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.storage.archive.archive import Archive, DamagedIndexError, Progress, no_progress
from pantheon_desktop.storage.index.turns import TurnStore
from pantheon_desktop.storage.vault.git import GitError
from pantheon_desktop.storage.vault.history import History
from pantheon_desktop.storage.vault.store import GUARDS, is_intact, is_sealed, stream_of
from pantheon_desktop.storage.vault.verify import Fault, Verification, verify

_T = TypeVar("_T")


def outlasting_a_damaged_index(cls: type[_T]) -> type[_T]:
    """Runs a public method again if it met damage, which can lie in any page. By then the index has been deleted."""

    def retrying(method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def call(*arguments: Any, **options: Any) -> Any:
            with contextlib.suppress(DamagedIndexError):
                return method(*arguments, **options)
            return method(*arguments, **options)

        return call

    for name, method in list(vars(cls).items()):
        if inspect.isfunction(method) and not name.startswith("_"):
            setattr(cls, name, retrying(method))
    return cls


def outlasting_damage_to_git(archive: Archive, work: Callable[[], _T]) -> _T:
    """Do some work with git. If it fails on damage to the vault's repository, repair that and do it again."""
    try:
        return work()
    except PantheonError:
        if not History(archive.vault).is_suspect():
            raise
    archive.commit("Repair the vault")
    return work()


def check(archive: Archive, progress: Progress, *, repair: bool) -> Verification:
    repaired = _rebuild_a_damaged_index(archive, progress)
    with archive.lock("sync"), archive.history() as history:
        if repair:
            history.mend()
        result = _check_files(archive, history, progress)
        with contextlib.suppress(GitError):  # It is reported below.
            if repair and (restored := _restore(archive, history, [fault.path for fault in result.faults])):
                repaired += [fault for fault in result.faults if fault.path in restored]
                result = _check_files(archive, history, no_progress)
        try:
            history.check()
        except GitError as error:
            if repair:
                repaired.append(Fault(".git", f"was damaged, and is now in {history.set_aside()}"))
            else:
                result.faults.append(Fault(".git", str(error)))
    if repaired:
        archive.seal_and_commit("Repair the vault")
    result.repaired = repaired
    return result


def mend_before_a_sync(archive: Archive) -> None:
    """The quick part of `check`. Without a placement or a tombstone, what it keeps back would be sent."""
    vault = archive.vault
    with archive.history() as history:
        sizes = {path: size for path, size in history.sizes().items() if is_sealed(path)}
        guards = {path for path in sizes if path.startswith(GUARDS)}
        guards.update(vault.sealed_files(*(folder.rstrip("/") for folder in GUARDS)))
        damaged = [path for path in guards if vault.size(path) is None or not is_intact(path, vault.read(path))]
        if lost := set(damaged) - set(_restore(archive, history, damaged)):
            raise PantheonError(f"{min(lost)} in the vault is damaged, so nothing is sent.\nRun `pantheon verify`.")
        with archive.writing(check=True) as writer:
            damaged = [path for path in sizes if vault.size(path) != sizes[path] and not writer.loader.covers(path)]
        _restore(archive, history, damaged)


def _restore(archive: Archive, history: History, paths: list[str]) -> list[str]:
    if not paths:
        return []
    with archive.writing() as writer:
        restored = history.restore(paths)
        # What the index has of these streams may have been made from the damage.
        writer.db.executemany("UPDATE files SET size = -1 WHERE stream = ?", [(stream_of(path),) for path in restored])
        archive.take_in(writer)
    return restored


def _check_files(archive: Archive, history: History, progress: Progress) -> Verification:
    committed = {}
    with contextlib.suppress(GitError):
        committed = history.files()
    with archive.writing() as writer:
        result = verify(archive.vault, committed, writer.loader.covers, progress)
        if not result.faults:  # Indexing a changed file would restore it without a word.
            archive.take_in(writer)
        for path in TurnStore(writer.db, archive.vault).files_with_orphans():
            result.faults.append(Fault(path, "has turns whose text is in a session that is not in the vault"))
    return result


def _rebuild_a_damaged_index(archive: Archive, progress: Progress) -> list[Fault]:
    with contextlib.suppress(DamagedIndexError), archive.writing() as writer:
        if writer.db.execute("PRAGMA integrity_check(1)").get == "ok":
            return []
        raise apsw.CorruptError  # Which has it deleted: even dropping its tables could fail.
    with archive.writing(progress=progress):
        return [Fault("The index", "was damaged")]
