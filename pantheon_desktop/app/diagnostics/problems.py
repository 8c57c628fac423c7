"""Runs the quick checks of this installation, and measures its clients' files and its own.

Each `_check_` function returns or yields the problems of one area. The slow check that reads every file is `verify`.
"""

import contextlib
import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Literal, get_args

from pantheon_desktop.capture.discovery import discover
from pantheon_desktop.capture.failures import remembered_failures
from pantheon_desktop.capture.source_import import FORGOTTEN_PROJECT_REASON
from pantheon_desktop.capture.source_reader import NEW_FORMAT_HINT
from pantheon_desktop.clients.parsing.content import BINARY_ATTACHMENT
from pantheon_desktop.clients.registry import BROKEN_PLUGINS, CLIENTS
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.locks import limit_lock_waits
from pantheon_desktop.core.settings import LOCAL, Settings
from pantheon_desktop.core.text import counted, one_line, short_size
from pantheon_desktop.handoff.profiles import profile_files, read_profile
from pantheon_desktop.storage.archive import Archive, BusyError
from pantheon_desktop.storage.sync.status import SyncReport, SyncStatus
from pantheon_desktop.storage.sync.synced_folders import MOVE_FOLDER_ADVICE, find_enclosing_synced_folder
from pantheon_desktop.storage.vault.git import require_git

Severity = Literal["error", "warning", "note"]
"""How bad a problem is, from worst to mildest. An error stops archiving, or means that the archive is damaged."""

MAX_SPACE_NAME_BYTES = 60
_MAX_DETAILS = 5
_MAX_EXAMPLE_CLIENTS = 3
_LOW_DISK_BYTES = 500_000_000
_SKIPS_REPORTED_FOR = timedelta(weeks=1)
_OFFLINE_TOLERATED_FOR = timedelta(days=1)
_LOCK_WAIT_SECONDS = 5  # How long the checks wait for another process to release a lock.
_ARCHIVING_FAILED = "The last attempt to archive failed"


@dataclass(frozen=True)
class Problem:
    """Something that is wrong, with what the user can do about it."""

    severity: Severity
    title: str
    advice: str
    details: list[str] = field(default_factory=list)
    """Lines to show below the advice, such as the first few files that are affected."""


@dataclass(frozen=True)
class ClientSummary:
    """A summary of the session files that one client has on this machine."""

    name: str
    label: str
    files: int
    size: int
    """The total size of the files, in bytes."""
    folders: list[Path]
    """The folders that were searched."""


def summarize_clients(on_unreadable: Callable[[Path, OSError], None] = lambda *_: None) -> list[ClientSummary]:
    """Count the session files of every client. `on_unreadable` is called for each folder that cannot be read."""
    summaries = []
    for name, client in CLIENTS.items():
        sizes = [source.size for source in discover([client], on_unreadable)]
        summaries.append(ClientSummary(name, client.label, files=len(sizes), size=sum(sizes), folders=client.roots()))
    return summaries


def disk_use(locations: Locations) -> dict[str, int]:
    """Return how many bytes each kind of Pantheon's files takes."""

    def with_side_files(file: Path) -> list[Path]:
        """Return a file with those whose names extend its name, such as a database's write-ahead log."""
        return list(locations.data.glob(f"{file.name}*"))

    paths_by_kind = {
        "vault": [locations.vault],
        "index": with_side_files(locations.index),
        "embeddings": [locations.models, *with_side_files(locations.vectors)],
        "memory": with_side_files(locations.memory),
        "copies": [locations.private_copies],
        "other": [locations.handoffs, *with_side_files(locations.log)],
    }
    return {kind: sum(map(_size_on_disk, paths)) for kind, paths in paths_by_kind.items()}


def _size_on_disk(path: Path) -> int:
    """Return the bytes in a file or a folder, without following links. A path that cannot be read counts as 0."""
    try:
        if path.is_dir() and not path.is_symlink():
            return sum(map(_size_on_disk, path.iterdir()))
        return path.lstat().st_size
    except OSError:  # A journal can disappear meanwhile, when it is sealed.
        return 0


def find_problems(
    archive: Archive,
    locations: Locations,
    load_settings: Callable[[], Settings],
    broken_connections: Iterable[tuple[str, str]],
) -> list[Problem]:
    """Run the quick checks, and return one problem for each cause.

    `broken_connections` gives the label of each client whose connection does not work, with the advice for it.
    """
    results = [
        *_problem_if_raises(require_git, "error", "Git is missing"),
        *_problem_if_raises(load_settings, "error", "The settings have a mistake, so nothing is being archived"),
        *_check_disk_space(locations.data),
        *_check_plugins(),
        *_check_session_folders(),
    ]
    for label, advice in broken_connections:
        results.append(Problem("warning", f"The connection to {label} does not work", advice))
    results += _check_profiles(locations)
    results += _check_archive(archive, locations)
    results += _check_watcher(locations)
    results += _check_failed_scans(locations)

    with contextlib.suppress(PantheonError):  # A mistake in the settings is already among the results.
        settings = load_settings()
        results += _check_own_folder_is_not_synced(locations, settings)
        results += _check_sync(SyncStatus(locations).last_reports(settings))
    return _first_for_each_cause(results)


def memory_problems(server_errors: dict[str, str], dead_letters: int) -> Iterator[Problem]:
    """Yield the problems of the memory service.

    `server_errors` has the error of each server by its role, which is empty for a server that works. `dead_letters`
    counts the consolidation jobs that were given up.
    """
    for role, error in server_errors.items():
        if error:
            advice = "Start it, or correct the setting. Meanwhile writes wait here, and reads say what is missing."
            yield Problem("warning", f"The server in `team.{role}` does not work", advice, [error])
    if dead_letters:
        advice = "Their memories are safe. See the log, then run `pantheon memory consolidate --clear-dead-letters`."
        yield Problem("note", f"{counted(dead_letters, 'consolidation job')} could not be done", advice)


def severity_rank(problem: Problem) -> int:
    """Return a sort key that puts errors first and notes last."""
    return get_args(Severity).index(problem.severity)


def _first_for_each_cause(results: list[Problem]) -> list[Problem]:
    """Keep only the first problem of each cause.

    One cause can fail several checks, and the first to name it is the most exact.
    """
    by_cause: dict[str, Problem] = {}
    for problem in results:
        cause = problem.advice if problem.severity == "error" else problem.title  # An error's advice is its cause.
        by_cause.setdefault(cause, problem)
    return list(by_cause.values())


def _problem_if_raises(check: Callable[[], object], severity: Severity, title: str) -> list[Problem]:
    try:
        check()
    except (PantheonError, OSError) as error:
        return [Problem(severity, title, str(error))]
    return []


# The machine and its clients


def _check_disk_space(folder: Path) -> Iterator[Problem]:
    free_bytes = shutil.disk_usage(folder).free
    if free_bytes < _LOW_DISK_BYTES:
        advice = f"Free some space on the disk that holds {folder}. When it is full, archiving waits."
        yield Problem("warning", f"Only {short_size(free_bytes)} of disk space is left", advice)


def _check_plugins() -> Iterator[Problem]:
    for name, error in BROKEN_PLUGINS.items():
        yield Problem("warning", f"The plug-in for “{name}” could not be loaded", f"Upgrade or uninstall it. {error}")


def _check_session_folders() -> Iterator[Problem]:
    unreadable: list[str] = []
    clients = summarize_clients(lambda folder, error: unreadable.append(f"{folder}: {error.strerror}"))
    if unreadable:
        title = f"{counted(len(unreadable), 'folder')} of sessions cannot be read"
        yield Problem("warning", title, "Give your user permission to read them.", unreadable[:_MAX_DETAILS])
    elif not any(client.files for client in clients):
        yield _no_sessions_problem(clients)


def _no_sessions_problem(clients: list[ClientSummary]) -> Problem:
    details = []
    for client in clients[:_MAX_EXAMPLE_CLIENTS]:
        variables = ", ".join(CLIENTS[client.name].folder_variables)
        details.append(f"{client.label}: {client.folders[0]} ({variables})")
    details.append("`pantheon where` lists the rest.")

    advice = (
        "Start a session in a coding agent. If your agent keeps its sessions in another folder, "
        "start Pantheon with the environment variable that names that folder."
    )
    return Problem("note", "No agent's sessions were found", advice, details)


def _check_profiles(locations: Locations) -> Iterator[Problem]:
    for name, path in profile_files(locations.profiles).items():
        yield from _problem_if_raises(partial(read_profile, path), "warning", f"The profile “{name}” cannot be used")


# The archive


def _check_archive(archive: Archive, locations: Locations) -> list[Problem]:
    """Run the checks that open the archive. The first that cannot open it ends them, and is a problem itself."""
    results: list[Problem] = []
    try:
        with limit_lock_waits(_LOCK_WAIT_SECONDS):
            results += _check_vault_files(archive, locations)
            results += _check_skipped_content(archive)
            results += _check_placements(archive)
            results += _check_writing(archive)
    except BusyError as error:
        results.append(Problem("warning", "Archiving waits for another process", str(error)))
    except (PantheonError, OSError) as error:
        results.append(Problem("error", "The vault cannot be read", str(error)))
    return results


def _check_vault_files(archive: Archive, locations: Locations) -> Iterator[Problem]:
    """Report the chunks whose size differs from the indexed one, and any file that a read found damaged."""
    with archive.reading() as reader:
        indexed_sizes = reader.files.chunk_sizes()
    damaged = [path for path, size in indexed_sizes.items() if _size_on_disk(locations.vault / path) != size]
    known_damaged = archive.damaged_file()
    if known_damaged and known_damaged not in damaged:
        damaged.append(known_damaged)

    if damaged:
        title = f"The vault has {counted(len(damaged), 'missing or changed file')}"
        advice = "Verify the vault, in the window or with `pantheon verify`. That restores what was committed."
        yield Problem("error", title, advice, damaged[:_MAX_DETAILS])


def _check_skipped_content(archive: Archive) -> Iterator[Problem]:
    """Report what was recently left out of the archive, with one problem for each reason."""
    with archive.reading() as reader:
        skips = reader.sources.skips_since(time.time() - _SKIPS_REPORTED_FOR.total_seconds())

    counts_by_reason: dict[str, Counter[str]] = defaultdict(Counter)
    for reason, path, count in skips:
        if reason != BINARY_ATTACHMENT:  # Every long history has images.
            counts_by_reason[reason][path] += count
    for reason, counts_by_path in counts_by_reason.items():
        yield _skipped_content_problem(reason, counts_by_path)


def _skipped_content_problem(reason: str, counts_by_path: Counter[str]) -> Problem:
    title = f"Skipped {reason}, in {counted(len(counts_by_path), 'file')}"
    details = sorted(counts_by_path)[:_MAX_DETAILS]
    if NEW_FORMAT_HINT in reason:
        advice = "Those sessions are not being archived. Upgrade Pantheon, and it reads the files again."
        return Problem("warning", title, advice, details)

    if reason == FORGOTTEN_PROJECT_REASON:
        advice = "You, or someone who shares its vault, had the whole space forgotten. That cannot be undone."
    else:
        times = counted(counts_by_path.total(), "time")
        advice = (
            f"The rest is archived, and transcripts mark the place ({times} this week). "
            "If a client's new version is the cause, upgrade Pantheon and it reads the files again."
        )
    return Problem("note", title, advice, details)


def _check_placements(archive: Archive) -> Iterator[Problem]:
    """Report the spaces that wait for the user to choose a vault, and those that another machine made local."""
    with archive.reading() as reader:
        placements = reader.placements.seen_from(archive.machine)
        names = reader.spaces.canonical_names()

    for space, full_name in names.items():
        name = one_line(full_name, MAX_SPACE_NAME_BYTES)
        was_placed_by_another_machine = not placements.placed_by_others.isdisjoint(placements.members(space))
        if reason := placements.reason_to_choose_vault(space):
            advice = (
                f"Some or all of it is held back, as {reason}. "
                "Choose its vault under Settings > Spaces, or with `pantheon vault move`."
            )
            yield Problem("warning", f"The space “{name}” needs a vault", advice)
        elif was_placed_by_another_machine and LOCAL in placements.vaults_of(space):
            advice = "Another machine made it local, so it no longer syncs. Move it to `local` here too, or to a vault."
            yield Problem("note", f"The space “{name}” stays on this machine", advice)


def _check_writing(archive: Archive) -> list[Problem]:
    """Take the steps that archiving takes, with nothing new to archive."""
    try:
        with archive.writing():
            archive.vault.try_writing()
        archive.commit("Archive new turns")
    except BusyError:
        raise  # The caller reports this as a wait, which is not an error.
    except (PantheonError, OSError) as error:
        return [Problem("error", "Nothing can be archived", str(error))]
    return []


def _check_watcher(locations: Locations) -> Iterator[Problem]:
    """Report the messages that the running app's watcher has left in files."""
    with contextlib.suppress(FileNotFoundError):
        cause = (locations.run / "problem").read_text("utf-8")
        yield Problem("error", _ARCHIVING_FAILED, cause)
    with contextlib.suppress(FileNotFoundError):
        advice = (locations.run / "polling").read_text("utf-8")
        yield Problem("warning", "New turns are found by polling, so they show late", advice)


def _check_failed_scans(locations: Locations) -> Iterator[Problem]:
    for cause in remembered_failures(locations):
        yield Problem("error", _ARCHIVING_FAILED, f"{cause}\nTry again with `pantheon scan`.")


# Sync


def _check_own_folder_is_not_synced(locations: Locations, settings: Settings) -> Iterator[Problem]:
    if synced_folder := find_enclosing_synced_folder(locations, settings):
        advice = (
            "Everything in it is uploaded, including local spaces and earlier unmasked copies. "
            f"No new copies are made. {MOVE_FOLDER_ADVICE}"
        )
        yield Problem("warning", f"Pantheon's own folder is synced with {synced_folder}", advice)


def _check_sync(reports: Mapping[str, SyncReport | None]) -> Iterator[Problem]:
    for report in reports.values():
        if report is None:
            continue
        if report.problem:
            severity: Severity = "note" if _is_briefly_offline(report) else "warning"
            yield Problem(severity, f"The vault “{report.vault}” is not syncing", report.problem)
        if report.notices:
            yield Problem("note", f"Part of the vault “{report.vault}” is left out", "\n".join(report.notices))


def _is_briefly_offline(report: SyncReport) -> bool:
    if not report.offline or not report.synced:
        return False
    return report.time - report.synced < _OFFLINE_TOLERATED_FOR
