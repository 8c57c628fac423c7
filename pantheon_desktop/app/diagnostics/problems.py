"""What is on this machine, and what is wrong with it."""

import contextlib
import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Literal

from pantheon_desktop.capture.discovery import discover
from pantheon_desktop.capture.failures import remembered_failures
from pantheon_desktop.capture.source_import import FORGOTTEN_PROJECT
from pantheon_desktop.capture.source_reader import NEW_FORMAT
from pantheon_desktop.clients.parsing.content import BINARY_ATTACHMENT
from pantheon_desktop.clients.registry import BROKEN_PLUGINS, CLIENTS
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.locks import waiting_at_most
from pantheon_desktop.core.settings import LOCAL, Settings
from pantheon_desktop.core.text import counted, one_line, short_size
from pantheon_desktop.handoff.profiles import profile_files, read_profile
from pantheon_desktop.storage.archive import Archive, BusyError
from pantheon_desktop.storage.sync.status import SyncReport, SyncStatus
from pantheon_desktop.storage.sync.synced_folders import MOVE_IT, synced_folder_around
from pantheon_desktop.storage.vault.git import require_git

_LOW_DISK = 500_000_000
_SKIPS_MATTER_FOR = 7 * 86_400
_OFFLINE_MATTERS_AFTER = timedelta(days=1)
_DETAILS = 5
_WAIT_SECONDS = 5


@dataclass(frozen=True)
class Problem:
    severity: Literal["error", "warning", "note"]
    """An error stops archiving, or means that something archived is damaged."""
    title: str
    advice: str
    details: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ClientFound:
    name: str
    label: str
    files: int
    size: int
    folders: list[Path]


def clients_found(unreadable: Callable[[Path, OSError], None] = lambda *_: None) -> list[ClientFound]:
    sizes = {name: [source.size for source in discover([client], unreadable)] for name, client in CLIENTS.items()}
    return [ClientFound(name, c.label, len(sizes[name]), sum(sizes[name]), c.roots()) for name, c in CLIENTS.items()]


def disk_use(locations: Locations) -> dict[str, int]:
    """In bytes."""
    parts = {"vault": [locations.vault], "index": [*locations.data.glob(f"{locations.index.name}*")]}
    parts["embeddings"] = [locations.models, *locations.data.glob(f"{locations.vectors.name}*")]
    parts["memory"] = [*locations.data.glob(f"{locations.memory.name}*")]
    parts["copies"] = [locations.originals]
    parts["other"] = [locations.handoffs, *locations.data.glob(f"{locations.log.name}*")]
    return {name: sum(map(_size_of, paths)) for name, paths in parts.items()}


def _size_of(path: Path) -> int:
    with contextlib.suppress(OSError):  # A journal can be sealed away meanwhile.
        return sum(map(_size_of, path.iterdir())) if path.is_dir() and not path.is_symlink() else path.lstat().st_size
    return 0


def problems(
    archive: Archive, locations: Locations, settings: Callable[[], Settings], connections: Iterable[tuple[str, str]]
) -> list[Problem]:
    """These are the quick checks: `verify` reads every file."""
    found = [
        *_failure_of(require_git, "error", "Git is missing"),
        *_failure_of(settings, "error", "The settings have a mistake, so nothing is being archived"),
        *_of_the_disk(locations.data),
        *_of_the_clients(),
        *(Problem("warning", f"The connection to {label} does not work", advice) for label, advice in connections),
    ]
    for name, path in profile_files(locations.profiles).items():
        found += _failure_of(partial(read_profile, path), "warning", f"The profile “{name}” cannot be used")
    try:
        with waiting_at_most(_WAIT_SECONDS):
            found += _of_the_archive(archive, locations)
            found += _of_held_spaces(archive)
            found += _of_writing(archive)
    except BusyError as error:
        found.append(Problem("warning", "Archiving waits for another process", str(error)))
    except (PantheonError, OSError) as error:
        found.append(Problem("error", "The vault cannot be read", str(error)))
    found += _of_the_watcher(locations)
    for cause in remembered_failures(locations):
        advice = f"{cause}\nTry again with `pantheon scan`."
        found.append(Problem("error", "The last attempt to archive failed", advice))
    with contextlib.suppress(PantheonError):  # A mistake in the settings is listed already.
        found += _of_a_synced_home(locations, settings())
        found += _of_sync(SyncStatus(locations).last(settings()))
    # One cause can stop several things. An error's advice is its cause, and the first to name it is the most exact.
    causes = [problem.advice if problem.severity == "error" else problem.title for problem in found]
    distinct = (problem for at, problem in enumerate(found) if causes.index(causes[at]) == at)
    return list(distinct)


def worst_first(problem: Problem) -> int:
    return ("error", "warning", "note").index(problem.severity)


def of_memory(servers: dict[str, str], dead_letters: int) -> Iterator[Problem]:
    for role, cause in servers.items():
        if cause:
            advice = "Start it, or correct the setting. Meanwhile writes wait here, and reads say what is missing."
            yield Problem("warning", f"The server in `team.{role}` does not work", advice, [cause])
    if dead_letters:
        advice = "Their memories are safe. See the log, then run `pantheon memory consolidate --clear-dead-letters`."
        yield Problem("note", f"{counted(dead_letters, 'consolidation job')} could not be done", advice)


def _failure_of(check: Callable[[], object], severity: Literal["error", "warning"], title: str) -> list[Problem]:
    try:
        check()
    except (PantheonError, OSError) as error:
        return [Problem(severity, title, str(error))]
    return []


def _of_the_disk(folder: Path) -> Iterator[Problem]:
    if (free := shutil.disk_usage(folder).free) < _LOW_DISK:
        advice = f"Free some space on the disk that holds {folder}. When it is full, archiving waits."
        yield Problem("warning", f"Only {short_size(free)} of disk space is left", advice)


def _of_the_clients() -> Iterator[Problem]:
    for name, error in BROKEN_PLUGINS.items():
        yield Problem("warning", f"The plug-in for “{name}” could not be loaded", f"Upgrade or uninstall it. {error}")
    unreadable: list[str] = []
    clients = clients_found(lambda folder, error: unreadable.append(f"{folder}: {error.strerror}"))
    if unreadable:
        title = f"{counted(len(unreadable), 'folder')} of sessions cannot be read"
        yield Problem("warning", title, "Give your user permission to read them.", unreadable[:_DETAILS])
    elif not any(client.files for client in clients):
        advice = (
            "Start a session in a coding agent. If yours keeps them elsewhere, "
            "start Pantheon with the same variable set."
        )
        places = [f"{c.label}: {c.folders[0]} ({', '.join(CLIENTS[c.name].folder_variables)})" for c in clients[:3]]
        places.append("`pantheon where` lists the rest.")
        yield Problem("note", "No agent's sessions were found", advice, places)


def _of_the_archive(archive: Archive, locations: Locations) -> list[Problem]:
    with archive.reading() as reader:
        chunk_sizes = reader.files.chunk_sizes()
        skips = reader.sources.skips_since(time.time() - _SKIPS_MATTER_FOR)
    found = []
    damaged = [path for path, size in chunk_sizes.items() if _size_of(locations.vault / path) != size]
    if (refused := archive.damaged_file()) and refused not in damaged:
        damaged.append(refused)
    if damaged:
        advice = "Verify the vault, in the window or with `pantheon verify`. That restores what was committed."
        found.append(
            Problem(
                "error", f"The vault has {counted(len(damaged), 'missing or changed file')}", advice, damaged[:_DETAILS]
            )
        )
    by_reason: dict[str, Counter[str]] = defaultdict(Counter)
    for reason, path, count in skips:
        by_reason[reason][path] += count
    by_reason.pop(BINARY_ATTACHMENT, None)  # Every long history has images.
    for reason, paths in by_reason.items():
        title = f"Skipped {reason}, in {counted(len(paths), 'file')}"
        advice = f"The rest is archived, and transcripts mark the place ({counted(paths.total(), 'time')} this week). "
        advice += "If a client's new version is the cause, upgrade Pantheon and it reads the files again."
        if NEW_FORMAT in reason:
            advice = "Those sessions are not being archived. Upgrade Pantheon, and it reads the files again."
        elif reason == FORGOTTEN_PROJECT:
            advice = "You, or someone who shares its vault, had the whole space forgotten. That cannot be undone."
        found.append(Problem("warning" if NEW_FORMAT in reason else "note", title, advice, sorted(paths)[:_DETAILS]))
    return found


def _of_writing(archive: Archive) -> list[Problem]:
    """Take the steps that archiving takes, with nothing new to archive."""
    try:
        with archive.writing():
            archive.vault.try_writing()
        archive.commit("Archive new turns")
    except BusyError:
        raise
    except (PantheonError, OSError) as error:
        return [Problem("error", "Nothing can be archived", str(error))]
    return []


def _of_held_spaces(archive: Archive) -> Iterator[Problem]:
    with archive.reading() as reader:
        placements = reader.placements.seen_from(archive.machine)
        for space, name in reader.spaces.canonical_names().items():
            if reason := placements.doubt_about(space):
                advice = f"Some or all of it is held back, as {reason}. "
                advice += "Choose its vault under Settings > Spaces, or with `pantheon vault move`."
                yield Problem("warning", f"The space “{one_line(name, 60)}” needs a vault", advice)
            elif placements.followed.intersection(placements.members(space)) and LOCAL in placements.vaults_of(space):
                advice = (
                    "Another machine made it local, so it no longer syncs. Move it to `local` here too, or to a vault."
                )
                yield Problem("note", f"The space “{one_line(name, 60)}” stays on this machine", advice)


def _of_a_synced_home(locations: Locations, settings: Settings) -> Iterator[Problem]:
    if synced := synced_folder_around(locations, settings):
        advice = "All that it holds is uploaded, local spaces and earlier unmasked copies too. No new copies are made. "
        yield Problem("warning", f"Pantheon's own folder is synced with {synced}", advice + MOVE_IT)


def _of_sync(reports: Mapping[str, SyncReport | None]) -> Iterator[Problem]:
    for last in filter(None, reports.values()):
        if last.problem:
            is_passing = last.offline and last.synced and last.time - last.synced < _OFFLINE_MATTERS_AFTER
            yield Problem("note" if is_passing else "warning", f"The vault “{last.vault}” is not syncing", last.problem)
        if last.notices:
            yield Problem("note", f"Part of the vault “{last.vault}” is left out", "\n".join(last.notices))


def _of_the_watcher(locations: Locations) -> Iterator[Problem]:
    with contextlib.suppress(FileNotFoundError):
        yield Problem("error", "The last attempt to archive failed", (locations.run / "problem").read_text("utf-8"))
    with contextlib.suppress(FileNotFoundError):
        advice = (locations.run / "polling").read_text("utf-8")
        yield Problem("warning", "New turns are found by polling, so they show late", advice)
