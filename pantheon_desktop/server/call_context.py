"""Who is calling, and so which Pantheon and which space a call is about."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated
from urllib.parse import unquote_to_bytes

from mcp.server.mcpserver import Context
from pydantic import Field

from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.app.remote_access import Guest
from pantheon_desktop.capture.callers import Caller
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.text import one_line
from pantheon_desktop.server.address import CWD_HEADER
from pantheon_desktop.server.catch_up import CatchUp
from pantheon_desktop.server.roots import folder_among
from pantheon_desktop.server.sdk import ROOTS

_STILL_ARCHIVING = "Pantheon is still archiving the user's history, so this may be incomplete.\n"
_NO_PROJECT = "No sessions are archived for this folder, so what follows is from all projects and may be unrelated.\n"

Space = Annotated[str | None, Field(description='A project\'s name, or "all". Default: this project.')]


class CallContext:
    """From the user's own machine. A tool has no way to the archive but its call's `app`."""

    has_a_desktop = True

    def __init__(self, app: Pantheon, caller: Caller, freshness: CatchUp | None) -> None:
        self.app, self.caller, self._freshness = app, caller, freshness
        self.is_watched = not freshness

    @property
    def author(self) -> str:
        name = known[0] if (known := self.caller.recognised()) else one_line(self.caller.program, 40).lstrip("@")
        return "agent" if name.lower() in ("", "user") else name

    def reading(self, space: str | None, read: Callable[[str | None], str]) -> str:
        note = "" if not self._freshness or self._freshness.catch_up() else _STILL_ARCHIVING
        if space:
            return note + read(None if means_all(space) else space)
        if not (self.caller.cwd and (scope := self.app.scope_at(self.caller.cwd))):
            return note + _NO_PROJECT + read(None)
        if reason := self.app.why_nothing_is_at(self.caller.cwd):
            note += f"{reason} Other projects are left out. Name a space only if the user asks for it.\n"
        return note + read(scope)

    def space_to_write(self, space: str | None) -> str | None:
        """None leaves it to the caller's folder."""
        return space

    def folder_of_files(self, space: str | None) -> str:
        return self.caller.cwd

    def require(self, allowance: str) -> None:
        pass

    def tidy_up(self) -> None:
        """After a write, which does not wait for it."""
        self._freshness.consolidate() if self._freshness else self.app.commit_later()


class RemoteCallContext(CallContext):
    """Nothing that it says about itself is believed: it is its token's name, and has no folder."""

    has_a_desktop = False

    def __init__(self, guest: Guest) -> None:
        super().__init__(guest, Caller(f"@{guest.grant.name}"), None)
        self._guest = guest

    @property
    def author(self) -> str:
        return self.caller.program

    def reading(self, space: str | None, read: Callable[[str | None], str]) -> str:
        return read(self._guest.only_space if not space or means_all(space) else space)

    def space_to_write(self, space: str | None) -> str:
        return self._guest.space_to_write(space)

    def folder_of_files(self, space: str | None) -> str:
        self.require("files")
        folders = (view.cwd for view in self.app.recent_sessions(space, limit=50))
        return next((folder for folder in folders if folder and Path(folder).is_dir()), "")

    def require(self, allowance: str) -> None:
        self._guest.require(allowance)


Calls = Callable[[Context], CallContext]


def local_calls(app: Pantheon, *, watched: bool, cwd: str) -> Calls:
    freshness = None if watched else CatchUp(app)

    def call_of(ctx: Context) -> CallContext:
        params = ctx.session.client_params
        relayed = os.fsdecode(unquote_to_bytes((ctx.headers or {}).get(CWD_HEADER, "")))
        folder = (relayed or folder_among(ROOTS.get(), cwd)).encode(errors="replace").decode()
        caller = Caller(params.client_info.name if params else "", folder, dict(ctx.request_context.meta or {}))
        return CallContext(app, caller, freshness)

    return call_of


def remote_calls(app: Pantheon) -> Calls:
    def call_of(ctx: Context) -> CallContext:
        if not (grant := app.tokens.grant_of((ctx.headers or {}).get("authorization", ""))):
            raise PantheonError("This token has been revoked.")
        return RemoteCallContext(Guest(app, grant))

    return call_of


def means_all(space: str) -> bool:
    return space.lower() in ("all", "*")
