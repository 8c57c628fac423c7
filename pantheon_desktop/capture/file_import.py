"""Archives what the user brings: an export, a client's session file, or a pasted conversation."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from pantheon_desktop.capture.discovery import Source, source_at
from pantheon_desktop.capture.report import Skip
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
from pantheon_desktop.storage.archive import Archive, Progress, Reader
from pantheon_desktop.storage.index.database import Flag

MAX_PASTED_CHARACTERS = 20_000_000
_HEAD_BYTES = 2**18
_LABELS = "Start each message with “User:” or “Assistant:”."


@dataclass(frozen=True)
class Imported:
    client: str
    turns: int
    """Those that were new."""
    sessions: list[str]
    """All that it holds, also those that were archived already."""
    spaces: list[str]
    skipped: list[Skip] = field(default_factory=list)

    @property
    def summary(self) -> str:
        what = f"{counted(len(self.sessions), 'session')} from {label_of(self.client)}, in {', '.join(self.spaces)}"
        return f"Imported {counted(self.turns, 'new turn')} of {what}." if self.turns else f"Nothing is new in {what}."


def destination(reader: Reader, name: str | None, masker: Masker) -> Destination:
    """The space of that name, which is made if need be, or else the inbox."""
    name = one_line(name or "", 60) or "inbox"
    if reader.spaces.matching_name(name):
        return Destination(reader.spaces.resolve_name(name), None)
    project = Project(name=name, folder=name.lower(), remote="", repository=False, missing=False)
    while reader.loader.is_withdrawn(project.space_id):
        project = replace(project, folder=f"{project.folder}+")  # A forgotten space's name can be used again.
    return Destination(project.space_id, project.place(masker.mask))


def import_file(archive: Archive, settings: Settings, path: Path, space: str | None, progress: Progress) -> Imported:
    if path.is_dir():  # A browser may have unpacked the export.
        files = sorted(path.glob("conversations*.json"))
        if not (results := [import_file(archive, settings, file, space, progress) for file in files]):
            raise PantheonError(f"{path} is a folder with no conversations.json in it. Give a file.")
        return Imported(
            results[0].client,
            sum(result.turns for result in results),
            [session for result in results for session in result.sessions],
            sorted({name for result in results for name in result.spaces}),
            [skip for result in results for skip in result.skipped],
        )
    if not path.is_file():
        raise PantheonError(f"There is no file {path}.")
    if isinstance(client := _reader_of(path), Pasted):
        return import_text(archive, settings, _text_of(path), space)
    source = source_at(client, path)
    assert source
    return _import(archive, settings, source, space, progress)


def import_text(archive: Archive, settings: Settings, text: str, space: str | None) -> Imported:
    if len(text) > MAX_PASTED_CHARACTERS:
        raise PantheonError(f"A pasted conversation has at most {MAX_PASTED_CHARACTERS:,} characters.")
    text = text.removeprefix("\ufeff")
    if text.lstrip().startswith(("{", "[{")):
        raise PantheonError("That looks like an export or a session file.\nImport the file itself.")
    with archive.reading() as reader:
        document = _told_apart(reader, text, Masker(settings.capture.mask))

    class InMemory(Pasted):
        def parts(self, path: Path) -> Iterator[Part]:
            yield document_part(lambda: document)

    return _import(archive, settings, Source(InMemory(), Path("the pasted text"), 0, 0, 0), space, lambda *_: None)


def _told_apart(reader: Reader, text: str, masker: Masker) -> Document:
    """Two conversations can open alike. It is an archived one only if either is the start of the other."""

    def spelled(turns: Iterable[tuple[str, str]]) -> str:
        return "\0".join(" ".join(words.split()) for kind, words in turns if kind != "other")

    new, known_by = spelled((kind, masker.mask(words)) for kind, words in split_messages(text)), 2
    while document := read_conversation(text, known_by):
        pointers = reader.turns.of_session(session_id_of(Pasted.name, document.identity.native_id))
        old = spelled((turn.kind, turn.text) for pointer, turn in reader.turns.read(pointers) if not pointer.abandoned)
        if new.startswith(old) or old.startswith(new) or any(p.flags & Flag.REDACTED for p in pointers):
            return document
        known_by += 1
    raise PantheonError(f"That does not say who is speaking.\n{_LABELS}")


def _import(archive: Archive, settings: Settings, source: Source, space: str | None, progress: Progress) -> Imported:
    with archive.reading() as reader:
        scanner = Scanner(archive, settings, destination(reader, space, Masker(settings.capture.mask)))
    scanner.read([source], progress)
    with archive.reading() as reader:
        names = reader.catalog.space_names_by_session()
    report, sessions = scanner.report, [session for session in scanner.seen if session in names]
    if not sessions:
        reasons = [skip.reason.rpartition("cannot be read: ")[2] for skip in report.skipped]
        reasons += ["its project is excluded, or was forgotten"] * report.excluded
        raise PantheonError(
            f"Nothing in {source.path.name} could be imported: {next(iter(reasons), 'it has no turns')}."
        )
    return Imported(source.client.name, report.turns, sessions, sorted({names[s] for s in sessions}), report.skipped)


def _reader_of(path: Path) -> Client:
    start = _start_of(path)
    if start.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise PantheonError(f"{path.name} is not UTF-8 text. Use Save As, and choose the encoding UTF-8.")
    head = start.decode("utf-8-sig", errors="replace").lstrip()
    candidates = (client.importer_for(path, head) for client in (*CLIENTS.values(), *CHAT_IMPORTERS.values()))
    if not (client := next(filter(None, candidates), None)):
        advice = (
            "It has no conversations." if head.rstrip() in ("", "[]") else f"If it is a conversation as text: {_LABELS}"
        )
        raise PantheonError(f"{path.name} is not a ChatGPT or Claude.ai export, nor a client's session file.\n{advice}")
    return client


def _text_of(path: Path) -> str:
    try:
        with path.open(encoding="utf-8") as file:
            return file.read(MAX_PASTED_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise PantheonError(f"{path.name} is not UTF-8 text. Use Save As, and choose the encoding UTF-8.") from None


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        if not (start := file.read(_HEAD_BYTES)).startswith(b"PK"):
            return start
    try:
        with zipfile.ZipFile(path) as archive:
            if not (members := conversation_files(archive)):
                raise PantheonError(
                    f"{path.name} has no conversations.json, so it is not a ChatGPT or Claude.ai export."
                )
            with archive.open(members[0]) as member:
                return member.read(_HEAD_BYTES)
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise PantheonError(f"{path.name} is damaged, or its download did not finish.") from None
    except (ValueError, RuntimeError) as error:  # Too large, or with a password.
        raise PantheonError(f"{path.name} cannot be read: {error}.") from None
