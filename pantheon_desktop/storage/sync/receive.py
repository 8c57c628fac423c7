"""Takes from a remote the files that this machine lacks. A vault speaks only for the spaces that are in it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime

from pantheon_desktop.core.ids import USER_SPACE
from pantheon_desktop.core.records import Naming, Placement, Record, Session, Spot, Tombstone, Turn
from pantheon_desktop.core.settings import DEFAULT_VAULT
from pantheon_desktop.storage.archive import Archive, Progress, Writer, no_progress, redaction
from pantheon_desktop.storage.sync.remote import batches
from pantheon_desktop.storage.sync.remote_contents import subjects_of
from pantheon_desktop.storage.sync.validation import LARGEST_FILE, RefusedError, inspect
from pantheon_desktop.storage.vault.git import Git, Tree
from pantheon_desktop.storage.vault.store import WITHDRAWABLE, is_sealed, part_path, stream_of, subject_of

_BATCH_BYTES = 16 * 2**20  # It bounds memory, and how long other writers wait.


@dataclass
class Taken:
    files: int = 0
    has_masked: bool = False
    """It has masked a secret here, which another machine redacted."""
    waiting: int = 0
    """Files that need another, which has not arrived."""
    refused: dict[str, str] = field(default_factory=dict)
    passed_over: dict[str, str] = field(default_factory=dict)
    """Its sessions whose space is not in it on this machine, with that space, so that they are read only once."""


class _Borders:
    """Which spaces and sessions a vault may speak for, as the index stands."""

    def __init__(self, writer: Writer, vault: str, machine: str) -> None:
        self._writer, self._vault, self._machine = writer, vault, machine
        self._placements = writer.placements.seen_from(machine)
        known = "SELECT id FROM spaces UNION SELECT space FROM sessions UNION SELECT name FROM withdrawn"
        self._known = {space for (space,) in writer.db.execute(known)} | {USER_SPACE}
        self._claimed: set[str] = set()

    def has_space(self, space: str) -> bool:
        return self._is_new(space) or space in self._claimed or self._placements.vault_of(space) == self._vault

    def has(self, subject: str) -> bool:
        """A session or a space, as tombstones name either by its id alone."""
        space = self._writer.catalog.space_of(subject)
        return self._writer.loader.is_withdrawn(subject) or self.has_space(space or subject)

    def claim(self, space: str) -> None:
        """Before its first file is written, or a crash could leave it to be sent to the default vault."""
        if self._is_new(space) and self._vault != DEFAULT_VAULT:
            now = datetime.now(UTC)
            self._writer.add_placement(
                Placement(space=space, time=now, vault=self._vault, machine=self._machine, arrived=True)
            )
            self._claimed.add(space)

    def _is_new(self, space: str) -> bool:
        return not (space in self._known or space in self._claimed or self._placements.is_placed(space))


class Receiver:
    def __init__(self, archive: Archive, git: Git, vault: str, passed_over: dict[str, str], held: set[str]) -> None:
        """`held` are the sessions and spaces that the vault has ever had from or for this machine."""
        self._archive = archive
        self._held = held
        self._git = git
        self._vault = vault
        self._passed_over = passed_over
        self._taken = Taken()
        self._doomed: set[str] = set()
        self._parts: Tree = {}

    def take(self, missing: Tree, progress: Progress) -> Taken:
        """In an order that leaves the vault whole wherever it is cut short."""
        kinds: dict[str, Tree] = defaultdict(dict)
        missing = {path: blob for path, blob in sorted(missing.items()) if is_sealed(path)}
        sizes = self._git.sizes(missing.values())
        for path, blob in missing.items():
            if sizes[blob] > LARGEST_FILE:
                self._taken.refused[path] = f"is over {LARGEST_FILE // 1_000_000} MB"
            else:
                kinds["parts" if path.endswith(".txt") else path.partition("/")[0]][path] = blob
        self._parts = kinds["parts"]
        if self._vault == DEFAULT_VAULT:  # Only a user's own machines say where spaces go.
            self._take(kinds["placements"])
        self._foresee(kinds["tombstones"])
        self._take(kinds["spaces"])
        self._take(self._worth_reading(kinds["sessions"]), progress)
        self._take_lost_parts()
        self._take(kinds["memories"] | kinds["skills"])
        self._take(kinds["tombstones"])
        return self._taken

    def _foresee(self, tombstones: Tree) -> None:
        """Note what they withdraw, which need not be written first, and mask the secrets that they point at."""
        spots: list[Spot] = []
        for batch in self._read(tombstones):
            with self._archive.writing() as writer:
                borders = _Borders(writer, self._vault, self._archive.machine)
                for path, _, found in batch:
                    if self._may_take(path, found, borders):
                        self._doomed.update(name for record in found for name in withdrawn_by(record))
                        spots += [spot for one in found if isinstance(one, Tombstone) for spot in one.secrets]
        for secret in sorted(redaction.secrets_at(spots, self._archive.vault)):
            self._mask_here(secret)
            self._taken.has_masked = True

    def _mask_here(self, secret: str) -> None:
        """Mask a secret in what the redacting machine never had. Another's vault speaks only for what it has held."""
        from pantheon_desktop.masking import literal_masker  # Few syncs need the rules.

        with self._archive.reading() as reader:
            placements = reader.placements.seen_from(self._archive.machine)

        def is_its_business(stream: str, space: str) -> bool:
            return self._vault in (DEFAULT_VAULT, placements.vault_of(space)) or subject_of(stream) in self._held

        redaction.redact(self._archive, literal_masker(secret), no_progress, only=is_its_business, drops_copies=True)

    def _worth_reading(self, chunks: Tree) -> Tree:
        if self._passed_over:
            with self._archive.writing() as writer:
                borders = _Borders(writer, self._vault, self._archive.machine)
                for session in {subject_of(stream_of(path)) for path in chunks} & self._passed_over.keys():
                    if not borders.has_space(space := self._passed_over[session]):
                        self._taken.passed_over[session] = space
        return {
            path: blob for path, blob in chunks.items() if subject_of(stream_of(path)) not in self._taken.passed_over
        }

    def _take(self, files: Tree, progress: Progress = lambda *_: None) -> None:
        wanted = {path: blob for path, blob in files.items() if not self._is_doomed(path)}
        done = 0
        for batch in self._read(wanted):
            with self._archive.writing() as writer:
                borders = _Borders(writer, self._vault, self._archive.machine)
                for path, content, found in batch:
                    if self._may_take(path, found, borders) and self._has_all_it_needs(path, found, writer):
                        if not path.startswith("placements/"):
                            borders.claim(_space_of(path, found))
                        self._write(path, content)
                self._archive.take_in(writer)
            progress(done := done + len(batch), len(wanted))

    def _take_lost_parts(self) -> None:
        """Parts come with the chunks that list them. These are for chunks that are here already."""
        with self._archive.reading() as reader:
            sessions = {subject_of(stream_of(path)) for path in self._parts} - self._taken.passed_over.keys()
            long_turns = reader.turns.with_parts(list(sessions)) if sessions else []
            needed = {part_path(p.session, name) for p in long_turns for name in reader.turns.stored(p).parts}
        if lost := [path for path in needed if path in self._parts and not self._is_doomed(path)]:
            with self._archive.writing():
                for path in lost:
                    self._take_part(path)

    def _read(self, files: Tree) -> Iterator[list[tuple[str, bytes, list[Record]]]]:
        for batch in batches(self._git, files, _BATCH_BYTES) if files else ():
            sound = []
            for path, content in self._git.contents(batch).items():
                try:
                    sound.append((path, content, inspect(path, content)))
                except RefusedError as reason:
                    self._taken.refused[path] = str(reason)
            yield sound

    def _may_take(self, path: str, found: list[Record], borders: _Borders) -> bool:
        if path.startswith("placements/"):
            return True
        if path.startswith("tombstones/") and self._is_of_what_it_held(path, found):
            return True
        space, subject = _space_of(path, found), subject_of(stream_of(path))
        if not borders.has_space(space):
            if path.startswith("sessions/"):
                self._taken.passed_over[subject] = space
            return False
        subjects = {subject, *(name for record in found for name in _subjects_of(record))}
        subjects |= subjects_of(path, [record for record in found if isinstance(record, Tombstone)])
        if not all(map(borders.has, subjects)):
            self._taken.refused[path] = "is about a session or a space that is in another vault here"
            return False
        return True

    def _is_of_what_it_held(self, path: str, found: list[Record]) -> bool:
        """Say whether a tombstone counts even though its space has left the vault here."""
        tombstones = [record for record in found if isinstance(record, Tombstone)]
        needs_files = any(tombstone.replacements for tombstone in tombstones)
        reaches_further = self._vault != DEFAULT_VAULT and any(tombstone.spaces for tombstone in tombstones)
        return subjects_of(path, tombstones) <= self._held and not (needs_files or reaches_further)

    def _has_all_it_needs(self, path: str, found: list[Record], writer: Writer) -> bool:
        def is_there(needed: str) -> bool:
            is_gone = self._is_doomed(needed) or writer.loader.covers(needed)
            return is_gone or self._take_part(needed) or self._archive.vault.size(needed) is not None

        session = subject_of(stream_of(path))
        needs = [part_path(session, name) for record in found if isinstance(record, Turn) for name in record.parts]
        needs += [name for record in found if isinstance(record, Tombstone) for name in record.replacements]
        is_complete = all(is_sealed(needed) and is_there(needed) for needed in needs)
        self._taken.waiting += not is_complete
        return is_complete

    def _take_part(self, path: str) -> bool:
        for batch in self._read({path: self._parts.pop(path)} if path in self._parts else {}):
            for _, content, _ in batch:
                self._write(path, content)
                return True
        return False

    def _write(self, path: str, content: bytes) -> None:
        self._archive.vault.write(path, content)
        self._taken.files += 1

    def _is_doomed(self, path: str) -> bool:
        is_withdrawable = path.startswith(WITHDRAWABLE)
        return is_withdrawable and not self._doomed.isdisjoint((path, subject_of(stream_of(path))))


def _space_of(path: str, found: list[Record]) -> str:
    return found[0].space if found and isinstance(found[0], Session) else subject_of(stream_of(path))


def withdrawn_by(record: Record) -> tuple[str, ...]:
    return (*record.sessions, *record.spaces, *record.files) if isinstance(record, Tombstone) else ()


def _subjects_of(record: Record) -> list[str]:
    """Return the other session or space that a record joins its own to."""
    if isinstance(record, Naming):
        return [record.part_of] if record.part_of else []
    if isinstance(record, Session):
        return [record.parent] if record.parent else []
    return []
