"""Writes into the local vault the files that a remote has and this machine lacks.

Each file is validated first, and is accepted only if it is about spaces that are in the remote's vault.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pantheon_desktop.core.records import ByteRange, Naming, Record, Session, Tombstone, Turn
from pantheon_desktop.core.settings import DEFAULT_VAULT
from pantheon_desktop.storage.archive import Archive, Progress, Writer, no_progress, redaction
from pantheon_desktop.storage.sync.batching import split_into_batches
from pantheon_desktop.storage.sync.remote_contents import names_withdrawn_by, subject_of_file, subjects_of_tombstones
from pantheon_desktop.storage.sync.validation import MAX_FILE_BYTES, InvalidFileError, validate_file
from pantheon_desktop.storage.sync.vault_scope import VaultScope
from pantheon_desktop.storage.vault.git import Git, Tree
from pantheon_desktop.storage.vault.store import WITHDRAWABLE_PREFIXES, is_sealed, part_path, subject_of

_BATCH_BYTES = 16 * 2**20  # A batch is one transaction, so this bounds memory and how long other writers wait.
_BYTES_PER_MB = 1_000_000


@dataclass
class ReceiveResult:
    """What came of receiving a remote's files."""

    written: int = 0
    """How many files were written."""
    masked_a_secret: bool = False
    """Whether a secret that another machine redacted was masked here too."""
    waiting: int = 0
    """How many files need another file that has not arrived."""
    refused: dict[str, str] = field(default_factory=dict)
    """The reason for each file that was refused, by path. A reason completes the sentence "The file …"."""
    skipped_sessions: dict[str, str] = field(default_factory=dict)
    """The space of each session that was skipped because, on this machine, that space is not in the vault."""


class _IncomingFile(NamedTuple):
    """A file from the remote that has passed validation."""

    path: str
    content: bytes
    records: list[Record]

    @property
    def subject(self) -> str:
        """The session or space that the file belongs to."""
        return subject_of_file(self.path)

    @property
    def space(self) -> str:
        """The space that the file belongs to. A session's chunk names it in its first record."""
        if self.records and isinstance(self.records[0], Session):
            return self.records[0].space
        return self.subject

    @property
    def tombstones(self) -> list[Tombstone]:
        """The tombstones among the file's records."""
        return [record for record in self.records if isinstance(record, Tombstone)]


class Receiver:
    """Receives the files of one remote, once.

    `skipped_sessions` is the field of that name from the last result, which saves reading those sessions again.
    `held_subjects` are the sessions and spaces of which the remote has ever had a file that this machine had too.
    """

    def __init__(
        self, archive: Archive, git: Git, vault: str, skipped_sessions: dict[str, str], held_subjects: set[str]
    ) -> None:
        self._archive = archive
        self._git = git
        self._vault = vault
        self._skipped_last_time = skipped_sessions
        self._held_subjects = held_subjects
        self._result = ReceiveResult()
        self._about_to_be_withdrawn: set[str] = set()  # The ids and paths that the incoming tombstones name.
        self._unread_parts: Tree = {}

    def receive(self, missing: Tree, progress: Progress) -> ReceiveResult:
        """Write the acceptable files among `missing`, in an order that keeps the vault consistent at every step."""
        files = self._group_by_kind(missing)
        self._unread_parts = files["parts"]

        if self._vault == DEFAULT_VAULT:  # Only the user's own machines say where spaces go.
            self._receive_chunks(files["placements"])
        self._preview_tombstones(files["tombstones"])
        self._receive_chunks(files["spaces"])
        self._receive_chunks(self._without_skipped_sessions(files["sessions"]), progress)
        self._receive_lost_parts()
        self._receive_chunks(files["memories"] | files["skills"])
        self._receive_chunks(files["tombstones"])
        return self._result

    def _group_by_kind(self, missing: Tree) -> dict[str, Tree]:
        """Group chunks by their top folder, and put all parts under "parts". Files that are too large are refused."""
        sealed = {path: blob for path, blob in sorted(missing.items()) if is_sealed(path)}
        sizes = self._git.sizes(sealed.values())

        groups: dict[str, Tree] = defaultdict(dict)
        for path, blob in sealed.items():
            if sizes[blob] > MAX_FILE_BYTES:
                self._result.refused[path] = f"is over {MAX_FILE_BYTES // _BYTES_PER_MB} MB"
            elif path.endswith(".txt"):
                groups["parts"][path] = blob
            else:
                top_folder = path.partition("/")[0]
                groups[top_folder][path] = blob
        return groups

    # Tombstones

    def _preview_tombstones(self, tombstone_files: Tree) -> None:
        """Note what the tombstones withdraw, so that it is never written, and mask the secrets that they point at."""
        spots: list[ByteRange] = []
        for batch in self._read_in_batches(tombstone_files):
            with self._archive.writing() as writer:
                scope = self._scope(writer)
                for file in batch:
                    if self._admit(file, scope):
                        self._about_to_be_withdrawn |= names_withdrawn_by(file.tombstones)
                        spots += [spot for tombstone in file.tombstones for spot in tombstone.secrets]

        for secret in sorted(redaction.secrets_at(spots, self._archive.vault)):
            self._mask_secret(secret)
            self._result.masked_a_secret = True

    def _mask_secret(self, secret: str) -> None:
        """Mask a secret in the files that the machine which redacted it never had.

        The default vault reaches every file. Any other vault reaches only its own spaces, and what it once held.
        """
        from pantheon_desktop.masking import literal_masker  # Few syncs need the masking rules.

        with self._archive.reading() as reader:
            placements = reader.placements.seen_from(self._archive.machine)

        def is_in_reach(stream: str, space: str) -> bool:
            if self._vault == DEFAULT_VAULT:
                return True
            return placements.vault_of(space) == self._vault or subject_of(stream) in self._held_subjects

        redaction.redact(self._archive, literal_masker(secret), no_progress, only=is_in_reach, drops_copies=True)

    def _will_be_withdrawn(self, path: str) -> bool:
        if not path.startswith(WITHDRAWABLE_PREFIXES):
            return False
        return path in self._about_to_be_withdrawn or subject_of_file(path) in self._about_to_be_withdrawn

    # Chunks

    def _without_skipped_sessions(self, chunks: Tree) -> Tree:
        """Leave out the chunks of sessions that were skipped last time, if their space is still not in the vault."""
        skipped = self._result.skipped_sessions
        if self._skipped_last_time:
            sessions = {subject_of_file(path) for path in chunks}
            with self._archive.writing() as writer:
                scope = self._scope(writer)
                for session in sessions & self._skipped_last_time.keys():
                    space = self._skipped_last_time[session]
                    if not scope.includes_space(space):
                        skipped[session] = space
        return {path: blob for path, blob in chunks.items() if subject_of_file(path) not in skipped}

    def _receive_chunks(self, chunks: Tree, progress: Progress = no_progress) -> None:
        """Write and index the chunks that are acceptable and complete, each after the parts that it lists."""
        wanted = {path: blob for path, blob in chunks.items() if not self._will_be_withdrawn(path)}
        done = 0
        for batch in self._read_in_batches(wanted):
            with self._archive.writing() as writer:
                scope = self._scope(writer)
                for file in batch:
                    self._receive_chunk(file, scope, writer)
                self._archive.reconcile(writer)
            done += len(batch)
            progress(done, len(wanted))

    def _receive_chunk(self, file: _IncomingFile, scope: VaultScope, writer: Writer) -> None:
        if not self._admit(file, scope):
            return
        if not all(self._satisfy_dependency(path, writer) for path in _dependencies_of(file)):
            self._result.waiting += 1
            return

        if not file.path.startswith("placements/"):
            scope.claim(file.space)
        self._write(file)

    def _admit(self, file: _IncomingFile, scope: VaultScope) -> bool:
        """Return whether the vault may send a file. A skipped session or a refused file is noted in the result."""
        if file.path.startswith("placements/"):
            return True
        if file.path.startswith("tombstones/") and self._withdraws_only_what_remote_held(file):
            return True

        if not scope.includes_space(file.space):
            if file.path.startswith("sessions/"):
                self._result.skipped_sessions[file.subject] = file.space
            return False
        if not all(scope.includes(subject) for subject in _subjects_referred_to(file)):
            self._result.refused[file.path] = "is about a session or a space that is in another vault here"
            return False
        return True

    def _withdraws_only_what_remote_held(self, file: _IncomingFile) -> bool:
        """Return whether a file of tombstones counts even if, on this machine, its space has left the vault."""
        tombstones = file.tombstones
        if any(tombstone.replacements for tombstone in tombstones):
            return False  # It needs masked copies, which are files of that space.
        if self._vault != DEFAULT_VAULT and any(tombstone.spaces for tombstone in tombstones):
            return False  # Forgetting a whole space would reach sessions that the remote never had.
        return subjects_of_tombstones(file.path, tombstones) <= self._held_subjects

    # Parts

    def _satisfy_dependency(self, path: str, writer: Writer) -> bool:
        """Receive a file that a chunk needs, if it is a part. Returns whether the file is now here, or is withdrawn."""
        if not is_sealed(path):
            return False
        if self._will_be_withdrawn(path) or writer.loader.is_file_withdrawn(path):
            return True
        return self._receive_part(path) or self._archive.vault.size(path) is not None

    def _receive_lost_parts(self) -> None:
        """Receive the parts of chunks that are already here. Any other part comes with the chunk that lists it."""
        sessions = {subject_of_file(path) for path in self._unread_parts} - self._result.skipped_sessions.keys()
        needed: set[str] = set()
        with self._archive.reading() as reader:
            long_turns = reader.turns.with_parts(list(sessions)) if sessions else []
            for pointer in long_turns:
                needed.update(part_path(pointer.session, name) for name in reader.turns.read_stored(pointer).parts)

        lost = [path for path in needed if path in self._unread_parts and not self._will_be_withdrawn(path)]
        if lost:
            with self._archive.writing():
                for path in lost:
                    self._receive_part(path)

    def _receive_part(self, path: str) -> bool:
        """Write a part, if the remote has a valid one that has not been read yet. Returns whether it was written."""
        if path not in self._unread_parts:
            return False
        blob = self._unread_parts.pop(path)
        valid_files = self._read_valid_files({path: blob})
        if not valid_files:
            return False
        self._write(valid_files[0])
        return True

    # Reading and writing

    def _scope(self, writer: Writer) -> VaultScope:
        return VaultScope(writer, self._vault, self._archive.machine)

    def _read_in_batches(self, files: Tree) -> Iterator[list[_IncomingFile]]:
        for batch in split_into_batches(self._git, files, _BATCH_BYTES):
            yield self._read_valid_files(batch)

    def _read_valid_files(self, files: Tree) -> list[_IncomingFile]:
        """Read files from the local repository. Any that fails validation is left out, and noted as refused."""
        valid_files = []
        for path, content in self._git.contents(files).items():
            try:
                valid_files.append(_IncomingFile(path, content, validate_file(path, content)))
            except InvalidFileError as error:
                self._result.refused[path] = str(error)
        return valid_files

    def _write(self, file: _IncomingFile) -> None:
        self._archive.vault.write(file.path, file.content)
        self._result.written += 1


def _dependencies_of(file: _IncomingFile) -> list[str]:
    """Return the paths that must be written before a chunk: its turns' parts, and its tombstones' masked copies."""
    session = file.subject
    paths: list[str] = []
    for record in file.records:
        if isinstance(record, Turn):
            paths += [part_path(session, name) for name in record.parts]
        elif isinstance(record, Tombstone):
            paths += record.replacements
    return paths


def _subjects_referred_to(file: _IncomingFile) -> set[str]:
    """Return a file's own session or space, with any that its records join it to or withdraw."""
    subjects = {file.subject} | subjects_of_tombstones(file.path, file.tombstones)
    for record in file.records:
        if isinstance(record, Naming) and record.part_of:
            subjects.add(record.part_of)
        elif isinstance(record, Session) and record.parent:
            subjects.add(record.parent)
    return subjects
