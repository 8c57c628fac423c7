"""Works out how to start a client on a session's work. No shell is involved."""

import re
from dataclasses import dataclass
from pathlib import Path

from pantheon_desktop.clients.protocol import Client
from pantheon_desktop.clients.registry import CLIENTS, client_named, label_of
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.projects.checkouts import checkout_of_session
from pantheon_desktop.projects.detection import checkout_of
from pantheon_desktop.storage.archive import Reader
from pantheon_desktop.storage.index.catalog import SessionRow


@dataclass(frozen=True)
class Launch:
    client: str
    folder: Path
    arguments: list[str]
    """The program first."""
    prompt: str = ""
    """The one among them that holds transcript text."""


def startable(name: str) -> Client:
    if not (client := client_named(name)).program:
        raise PantheonError(f"{client.label} cannot be started from here.\nCopy a handoff, and paste it there.")
    return client


def with_a_handoff(client: Client, folder: Path, text: str) -> Launch:
    prompt = f"\n{text}"  # A handoff starts with dashes, as an option does.
    return Launch(client.name, folder, [client.program, *client.start_arguments(prompt)], prompt)


def resuming(row: SessionRow, folder: Path) -> Launch:
    header = row.header
    client = CLIENTS.get(header.client)
    is_resumable = not (row.partial or header.parent) and re.fullmatch(r"\w[\w.-]*", header.native_id)
    if not (client and client.program and is_resumable and (arguments := client.resume_arguments(header.native_id))):
        raise PantheonError(
            f"{label_of(header.client)} cannot resume this session. Continue it with a handoff instead."
        )
    return Launch(client.name, folder, [client.program, *arguments])


def folder_of(reader: Reader, row: SessionRow, *, resuming: bool) -> Path:
    """Return where it ran; else where its project is on this machine; else, for a chat, the home folder.

    A handoff follows a session that moved into another checkout. A client looks for its own session where it began.
    """
    checkout = checkout_of_session(row)
    if checkout and not resuming and checkout != checkout_of(row.header.cwd):
        return checkout
    known = sorted((place.folder for place in reader.spaces.places_of_members(row.header.space)), key=len)
    folders = [Path(folder) for folder in (row.header.cwd, *known) if Path(folder).is_absolute()]
    if found := next((folder for folder in folders if folder.is_dir()), None):
        return found
    if not row.header.cwd:
        return Path.home()
    raise PantheonError(f"The project's folder is not on this machine: {row.header.cwd}\nGive another with --folder.")
