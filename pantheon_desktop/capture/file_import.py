"""Archives what the user brings: an export, a client's session file, or a pasted conversation."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from pantheon_desktop.capture.discovery import Source, source_at
from pantheon_desktop.capture.report import ScanReport, Skip
from pantheon_desktop.capture.scanner import Scanner
from pantheon_desktop.capture.source_import import Destination, session_id_of
from pantheon_desktop.clients.chats.exports import conversation_files
from pantheon_desktop.clients.chats.pasted import Pasted, read_conversation, split_messages
from pantheon_desktop.clients.parsing.documents import Document, document_part
from pantheon_desktop.clients.protocol import Client, Part
from pantheon_desktop.clients.registry import CHAT_IMPORTERS, CLIENTS, label_of
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.core.text import counted, one_line
from pantheon_desktop.masking import Masker
from pantheon_desktop.projects.detection import Project
from pantheon_desktop.storage.archive import Archive, Progress, Reader, no_progress
from pantheon_desktop.storage.index.database import Flag

MAX_PASTED_CHARACTERS = 20_000_000
_HEAD_BYTES = 2**18  # How much of a file the adapters see when they decide whose file it is.
_MAX_SPACE_NAME_BYTES = 60
_MIN_IDENTIFYING_MESSAGES = 2
_ZIP_SIGNATURE = b"PK"
_UTF16_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff")
_LABEL_ADVICE = "Start each message with “User:” or “Assistant:”."


@dataclass(frozen=True)
class ImportResult:
    """The result of an import."""

    client: str
    turns: int
    """How many turns were new."""
    sessions: list[str]
    """The ids of all sessions in the import, including the sessions that were archived already."""
    spaces: list[str]
    """The names of the spaces that those sessions are in."""
    skipped: list[Skip] = field(default_factory=list)

    @property
    def summary(self) -> str:
        """A sentence that tells the user what was imported."""
        sessions = f"{counted(len(self.sessions), 'session')} from {label_of(self.client)}, in {', '.join(self.spaces)}"
        if not self.turns:
            return f"Nothing is new in {sessions}."
        return f"Imported {counted(self.turns, 'new turn')} of {sessions}."


class _PastedDocument(Pasted):
    """The adapter for a pasted conversation that is already in memory."""

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document

    def parts(self, path: Path) -> Iterator[Part]:
        yield document_part(lambda: self._document)


def destination_named(reader: Reader, name: str | None, masker: Masker) -> Destination:
    """Return the space with this name, or the inbox if there is no name. A new space comes with its place to store."""
    name = one_line(name or "", _MAX_SPACE_NAME_BYTES) or "inbox"
    if reader.spaces.matching_name(name):
        return Destination(reader.spaces.resolve_name(name), None)

    project = Project(name=name, folder=name.lower(), remote="", repository=False, missing=False)
    while reader.loader.is_withdrawn(project.space_id):
        project = replace(project, folder=f"{project.folder}+")  # A forgotten space's name can be used again.
    return Destination(project.space_id, project.place(masker.mask))


def import_file(
    archive: Archive, settings: Settings, path: Path, space: str | None, progress: Progress
) -> ImportResult:
    """Archive what is new in an export, a session file or a conversation saved as text. New sessions go to `space`."""
    if path.is_dir():
        return _import_folder(archive, settings, path, space, progress)
    if not path.is_file():
        raise PantheonError(f"There is no file {path}.")

    client = _adapter_for(path)
    if isinstance(client, Pasted):
        return import_text(archive, settings, _read_text(path), space)
    source = source_at(client, path)
    assert source
    return _import_source(archive, settings, source, space, progress)


def import_text(archive: Archive, settings: Settings, text: str, space: str | None) -> ImportResult:
    """Archive what is new in a pasted conversation. A new session goes to `space`."""
    if len(text) > MAX_PASTED_CHARACTERS:
        raise PantheonError(f"A pasted conversation can have at most {MAX_PASTED_CHARACTERS:,} characters.")
    text = text.removeprefix("\ufeff")
    if text.lstrip().startswith(("{", "[{")):
        raise PantheonError("The text looks like an export or a session file.\nImport the file itself.")

    with archive.reading() as reader:
        document = _identify_conversation(reader, text, Masker(settings.capture.mask))
    source = Source(_PastedDocument(document), Path("the pasted text"))
    return _import_source(archive, settings, source, space, no_progress)


def _import_folder(
    archive: Archive, settings: Settings, folder: Path, space: str | None, progress: Progress
) -> ImportResult:
    """Import an export that a browser has unpacked."""
    files = sorted(folder.glob("conversations*.json"))
    if not files:
        raise PantheonError(f"{folder} is a folder with no conversations.json in it. Give a file.")

    results = [import_file(archive, settings, file, space, progress) for file in files]
    return ImportResult(
        client=results[0].client,
        turns=sum(result.turns for result in results),
        sessions=[session for result in results for session in result.sessions],
        spaces=sorted({name for result in results for name in result.spaces}),
        skipped=[skip for result in results for skip in result.skipped],
    )


def _import_source(
    archive: Archive, settings: Settings, source: Source, space: str | None, progress: Progress
) -> ImportResult:
    with archive.reading() as reader:
        scanner = Scanner(archive, settings, destination_named(reader, space, Masker(settings.capture.mask)))
    scanner.read([source], progress)
    report = scanner.report

    with archive.reading() as reader:
        space_names = reader.catalog.space_names_by_session()
    sessions = [session for session in scanner.sessions_read if session in space_names]
    if not sessions:
        raise PantheonError(f"Nothing in {source.path.name} could be imported: {_why_nothing_was_imported(report)}.")

    spaces = sorted({space_names[session] for session in sessions})
    return ImportResult(source.client.name, report.turns, sessions, spaces, report.skipped)


def _why_nothing_was_imported(report: ScanReport) -> str:
    if report.skipped:
        return report.skipped[0].reason.rpartition("cannot be read: ")[2]
    if report.excluded:
        return "its project is excluded, or was forgotten"
    return "it has no turns"


def _identify_conversation(reader: Reader, text: str, masker: Masker) -> Document:
    """Parse a pasted conversation, with an id that no different conversation has.

    The id is made from the opening messages, and two conversations can open alike. So more messages go into the id
    until it is either unused, or belongs to a session that is the start of this conversation or the other way round.
    """
    pasted = _comparable_text((kind, masker.mask(message)) for kind, message in split_messages(text))

    identifying_messages = _MIN_IDENTIFYING_MESSAGES
    while document := read_conversation(text, identifying_messages):
        pointers = reader.turns.of_session(session_id_of(Pasted.name, document.identity.native_id))
        live_turns = [turn for pointer, turn in reader.turns.read(pointers) if not pointer.abandoned]
        archived = _comparable_text((turn.kind, turn.text) for turn in live_turns)

        was_redacted = any(pointer.flags & Flag.REDACTED for pointer in pointers)  # Then the texts cannot be compared.
        if pasted.startswith(archived) or archived.startswith(pasted) or was_redacted:
            return document
        identifying_messages += 1
    raise PantheonError(f"The text does not say who is speaking.\n{_LABEL_ADVICE}")


def _comparable_text(turns: Iterable[tuple[str, str]]) -> str:
    """Join a conversation's messages, given as kind and text, so that differences in white space do not count."""
    return "\0".join(" ".join(text.split()) for kind, text in turns if kind != "other")


def _adapter_for(path: Path) -> Client:
    """Return the adapter that recognises a file, or raise PantheonError."""
    head_bytes = _read_head(path)
    if head_bytes.startswith(_UTF16_BYTE_ORDER_MARKS):
        raise _not_utf8_error(path)

    head = head_bytes.decode("utf-8-sig", errors="replace").lstrip()
    for client in (*CLIENTS.values(), *CHAT_IMPORTERS.values()):
        if adapter := client.importer_for(path, head):
            return adapter

    is_empty = head.rstrip() in ("", "[]")
    advice = "It has no conversations." if is_empty else f"If it is a conversation as text: {_LABEL_ADVICE}"
    raise PantheonError(f"{path.name} is not a ChatGPT or Claude.ai export, nor a client's session file.\n{advice}")


def _read_text(path: Path) -> str:
    """Return a file's text, of which at most one character more than the limit is read."""
    try:
        with path.open(encoding="utf-8") as file:
            return file.read(MAX_PASTED_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise _not_utf8_error(path) from None


def _not_utf8_error(path: Path) -> PantheonError:
    return PantheonError(f"{path.name} is not UTF-8 text. Use Save As, and choose the encoding UTF-8.")


def _read_head(path: Path) -> bytes:
    """Return the start of a file, or for a zipped export the start of its first file of conversations."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    if not head.startswith(_ZIP_SIGNATURE):
        return head

    try:
        with zipfile.ZipFile(path) as export:
            members = conversation_files(export)
            if not members:
                raise PantheonError(
                    f"{path.name} has no conversations.json, so it is not a ChatGPT or Claude.ai export."
                )
            with export.open(members[0]) as member:
                return member.read(_HEAD_BYTES)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise PantheonError(f"{path.name} is damaged, or its download did not finish.") from None
    except (ValueError, RuntimeError) as error:  # The export is too large, or has a password.
        raise PantheonError(f"{path.name} cannot be read: {error}.") from None
