"""The facade's base: it keeps the archive up to date, and loads no more than that needs."""

import contextlib
import functools
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from pantheon_desktop.capture.change_detection import ChangeDetector
from pantheon_desktop.capture.failures import remembering_failure
from pantheon_desktop.capture.report import ScanReport, Status
from pantheon_desktop.capture.source_backups import SourceBackups
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.settings import Embeddings, Settings, SettingsFile, Value
from pantheon_desktop.core.text import counted
from pantheon_desktop.storage.archive import Archive, BusyError, Progress, no_progress, repair
from pantheon_desktop.storage.vault.verify import Verification

if TYPE_CHECKING:
    from pantheon_desktop.app.daemon.watcher import Watcher
    from pantheon_desktop.capture.file_import import Imported
    from pantheon_desktop.knowledge.memory.service import MemoryService
    from pantheon_desktop.knowledge.memory.store_set import StoreSet
    from pantheon_desktop.query.retrieval.service import Retrieval

WAIT_SECONDS = 5


@repair.outlasting_a_damaged_index
class Keeping:
    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        """`home` holds all of Pantheon's own state, as `$PANTHEON_HOME` does."""
        self.locations = Locations.find(home)
        self.locations.create()
        self._settings = SettingsFile(self.locations.settings, self.locations.settings_note)
        self._archive = Archive(self.locations)
        self._originals = SourceBackups(self._archive, self.locations)
        self._watcher: Watcher | None = None
        self._host = self
        """It has what outlasts a guest's call: the models' processes and the servers' connections."""

    def close(self) -> None:
        """End the embedding model's process, if a question started one. It also ends with this process."""
        if "_retrieval" in vars(self):
            self._retrieval.close()
        if "_backing" in vars(self):
            self._backing.close()

    # Capture

    @remembering_failure
    def scan(self, progress: Progress = no_progress) -> ScanReport:
        """Archive, index and commit all that is new."""
        settings = self.settings()
        survey = ChangeDetector(self._archive, settings)
        with self._archive.writing(check=True, progress=progress):
            pass
        sources = survey.discover()
        if changed := survey.changed(sources, retry=True):
            from pantheon_desktop.capture.background_staging import BackgroundStaging
            from pantheon_desktop.capture.parallel_scan import read_in_shares

            with contextlib.closing(
                BackgroundStaging(self._archive, lambda: self._originals.keep(changed, settings))
            ) as ahead:
                read_in_shares(self._archive, survey, changed, settings, self.locations, ahead.following(progress))
        if outdated := self._originals.outdated():
            from pantheon_desktop.capture.backup_import import reread_copies

            reread = reread_copies(self._archive, self.locations, settings, outdated)
            survey.report.turns += reread.turns
            survey.report.sessions += reread.sessions
        turns = survey.report.turns
        self._archive.seal_and_commit(f"Archive {counted(turns, 'turn')}" if turns else "Archive new turns")
        self.clear_residue()
        self._originals.keep(sources, self.settings())
        return survey.report

    @remembering_failure
    def catch_up(self, session: str | None = None, progress: Progress = no_progress) -> ScanReport:
        """Archive what is new in one session, or in all. It is durable and can be read at once, but not committed."""
        from pantheon_desktop.capture.scanner import Scanner

        scanner = Scanner(self._archive, self.settings())
        sources = scanner.sources_of(session) if session else scanner.discover()
        scanner.read(scanner.changed(sources), progress, wait=WAIT_SECONDS)
        return scanner.report

    def commit(self) -> None:
        """Commit what `catch_up` and `handoff` have left waiting."""
        self._archive.seal_and_commit("Archive new turns")

    def clear_residue(self) -> None:
        """Clear the caches of what was withdrawn, and the local history too if no sync is going to."""
        if not self.locations.residue.exists():
            return
        from pantheon_desktop.app.forget import clear_history, clear_residue
        from pantheon_desktop.storage.sync.status import SyncStatus

        archive, ledger = self._host._archive, SyncStatus(self.locations)
        clear_residue(archive, self.locations)
        if self.settings().vaults:
            ledger.ask_for_a_sync()
        else:
            with archive.lock("sync"):
                clear_history(archive, ledger.holdings, {})

    def commit_later(self) -> None:
        """If it is being watched."""
        if self._host._watcher:
            self._host._watcher.commit_later()

    def import_file(
        self, path: str | os.PathLike[str], space: str | None = None, progress: Progress = no_progress
    ) -> "Imported":
        """Archive what is new in an export or a session file. New sessions go to `space`, or else to the inbox."""
        from pantheon_desktop.capture.file_import import import_file

        imported = import_file(self._archive, self.settings(), Path(path).expanduser(), space, progress)
        self._archive.seal_and_commit(f"Import {counted(imported.turns, 'turn')}")
        return imported

    def import_text(self, text: str, space: str | None = None) -> "Imported":
        """Likewise for a conversation whose messages start with labels such as `User:` and `Assistant:`."""
        from pantheon_desktop.capture.file_import import import_text

        imported = import_text(self._archive, self.settings(), text, space)
        self._archive.seal_and_commit(f"Import {counted(imported.turns, 'turn')}")
        return imported

    def watch(self, on_change: Callable[[Status], None]) -> "Watcher":
        """Once started, it archives turns as they are written, and calls `on_change` on its own thread."""
        from pantheon_desktop.app.daemon.watcher import Watcher

        self._watcher = Watcher(self._archive, self._settings, self.locations, on_change)
        return self._watcher

    # Memory and embeddings

    @functools.cached_property
    def memory(self) -> "MemoryService":
        from pantheon_desktop.knowledge.memory.service import MemoryService  # It loads numpy.
        from pantheon_desktop.knowledge.memory.vectors import MODEL_FREE, Embedder

        def maker() -> Embedder:
            settings = self.settings()
            chosen = settings.embeddings
            if not chosen.enabled:
                return MODEL_FREE
            name, retrieval = f"{chosen.url} {chosen.model}", self._host._retrieval
            return Embedder(name, retrieval.for_questions(chosen), lambda: retrieval.kept_from_the_model(settings))

        return MemoryService(self._archive, self.locations, self.settings, maker, self._host._backing)

    def has_memories(self) -> bool:
        """Without loading what reads them."""
        with self._archive.reading() as reader:
            return self.locations.unconsolidated.exists() or bool(
                reader.db.execute("SELECT 1 FROM memories LIMIT 1").get
            )

    def enable_embeddings(self, model: str | None = None, *, url: str = "", key: str | None = None) -> None:
        """Download a local model, or with `url` use an OpenAI-compatible endpoint. Saved only once it has worked."""
        if url and not model:
            raise PantheonError("Name the endpoint's model too, such as text-embedding-3-small.")
        model = str(Path(model).absolute()) if model and not url and Path(model).is_dir() else model
        values: dict[str, Value] = {"enabled": True, "model": model or Embeddings.model, "url": url}
        self._retrieval.prepare(self._settings.with_values("embeddings", values)[1].embeddings, key)
        self._settings.save("embeddings", values)

    def disable_embeddings(self) -> None:
        self._settings.save("embeddings", {"enabled": False})

    def embed(self, progress: Progress = no_progress) -> int:
        """If embeddings are on, embed the spoken turns that have none yet. Returns how many."""
        settings = self.settings()
        return self._retrieval.embed_new(settings, progress) if settings.embeddings.enabled else 0

    # Settings and upkeep

    def settings(self) -> Settings:
        return self._settings.load()

    def save_settings(self, section: str, values: Mapping[str, Value]) -> None:
        """None goes back to the default. The file keeps its comments, and is left alone if a value is wrong."""
        self._settings.save(section, values)

    def set_context_window(self, name: str, size: int | None) -> None:
        """Replace the guess for a model or a client, in the settings file. None goes back to guessing."""
        self._settings.save("context_windows", {name: size})

    def is_writable(self) -> bool:
        return self._archive.is_writable(WAIT_SECONDS)

    def paths(self) -> dict[str, list[Path]]:
        """Where Pantheon keeps its own files, and where it looks for each client's."""
        own = {
            name: [getattr(self.locations, name)]
            for name in ("settings", "profiles", "vault", "index", "originals", "handoffs", "layout", "log")
        }
        return own | {name: client.roots() for name, client in CLIENTS.items() if client.roots()}

    def verify(self, progress: Progress = no_progress, *, restore: bool = True) -> Verification:
        """Check every file against its name, its format and git's history, and restore what git has a good copy of."""
        return repair.check(self._archive, progress, repair=restore)

    def reindex(self, progress: Progress = no_progress) -> None:
        """Build the index anew from the vault."""
        with self._archive.writing(rebuild=True, progress=progress):
            pass

    @functools.cached_property
    def _backing(self) -> "StoreSet":
        from pantheon_desktop.knowledge.memory.store_set import StoreSet

        return StoreSet(self.locations, self.settings().team, lambda: self._archive.machine)

    @functools.cached_property
    def _retrieval(self) -> "Retrieval":
        from pantheon_desktop.query.retrieval.service import Retrieval  # It loads numpy.

        return Retrieval(self._archive, self.locations)

    def _try_to_catch_up(self, session: str | None) -> list[str]:
        """Returns a warning if it could not."""
        try:
            self.catch_up(session and Citation.parse(session).session)
        except (BusyError, OSError) as error:
            return [f"It may lack the latest turns, which could not be archived: {error}"]
        return []
