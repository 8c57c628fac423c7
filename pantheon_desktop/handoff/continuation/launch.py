"""Works out the command that starts a client on a session's work. No shell is involved."""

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

_SAFE_NATIVE_ID = re.compile(r"\w[\w.-]*")  # Such an id cannot be taken for an option.


@dataclass(frozen=True)
class Launch:
    """A command that starts a client, and the folder to run it in."""

    client: str
    folder: Path
    arguments: list[str]
    """The program, and then its arguments."""
    prompt: str = ""
    """The argument that holds text from a transcript, if there is one."""


def startable_client(name: str) -> Client:
    """Return the client with this name. Raise if Pantheon cannot start it."""
    client = client_named(name)
    if not client.program:
        raise PantheonError(f"{client.label} cannot be started from here.\nCopy a handoff, and paste it there.")
    return client


def handoff_command(client: Client, folder: Path, handoff: str) -> Launch:
    """Return the command that starts a new session with a handoff as its first prompt."""
    prompt = f"\n{handoff}"  # A handoff starts with dashes, and would otherwise be taken for an option.
    return Launch(client.name, folder, [client.program, *client.start_arguments(prompt)], prompt)


def resume_command(row: SessionRow, folder: Path) -> Launch:
    """Return the command with which a session's own client resumes it. Raise if the client cannot do that."""
    header = row.header
    client = CLIENTS.get(header.client)
    is_resumable = not row.partial and not header.parent and _SAFE_NATIVE_ID.fullmatch(header.native_id)
    if client and client.program and is_resumable:
        arguments = client.resume_arguments(header.native_id)
        if arguments:
            return Launch(client.name, folder, [client.program, *arguments])

    raise PantheonError(f"{label_of(header.client)} cannot resume this session. Continue it with a handoff instead.")


def folder_of(reader: Reader, row: SessionRow, *, resuming: bool) -> Path:
    """Return the folder in which to continue a session.

    That is where the session began, or else where its project is on this machine, or for a chat the home folder. If the
    session moved into another checkout, a handoff follows it there. Resuming does not, because a client looks for its
    own session in the folder where the session began.
    """
    cwd = row.header.cwd
    last_checkout = checkout_of_session(row)
    if last_checkout and not resuming and last_checkout != checkout_of(cwd):
        return last_checkout

    project_folders = sorted((place.folder for place in reader.spaces.places_of_members(row.header.space)), key=len)
    for folder in map(Path, [cwd, *project_folders]):
        if folder.is_absolute() and folder.is_dir():
            return folder

    if not cwd:
        return Path.home()
    raise PantheonError(f"The project's folder is not on this machine: {cwd}\nGive another with --folder.")
