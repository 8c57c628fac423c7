"""Where a call comes from, and so which space it is about."""

import os
from collections.abc import Callable
from typing import Annotated
from urllib.parse import unquote_to_bytes

from mcp.server.mcpserver import Context
from pydantic import Field

from pantheon_desktop.capture.callers import Caller
from pantheon_desktop.facade import Pantheon
from pantheon_desktop.server.address import CWD_HEADER
from pantheon_desktop.server.freshness import Freshness

_STILL_ARCHIVING = "Pantheon is still archiving the user's history, so this may be incomplete.\n"
_NO_PROJECT = "No sessions are archived for this folder, so what follows is from all projects and may be unrelated.\n"

Space = Annotated[str | None, Field(description='A project\'s name, or "all". Default: this project.')]


class Calls:
    def __init__(self, app: Pantheon, *, watched: bool, cwd: str) -> None:
        self._app, self._cwd, self.watched = app, cwd, watched
        self._freshness = None if watched else Freshness(app)

    def caller(self, ctx: Context) -> Caller:
        params = ctx.session.client_params
        relayed = os.fsdecode(unquote_to_bytes((ctx.headers or {}).get(CWD_HEADER, "")))
        cwd = (relayed or self._cwd).encode(errors="replace").decode()
        return Caller(params.client_info.name if params else "", cwd, dict(ctx.request_context.meta or {}))

    def reading(self, ctx: Context, space: str | None, read: Callable[[str | None], str]) -> str:
        complete = not self._freshness or self._freshness.catch_up()
        note = "" if complete else _STILL_ARCHIVING
        if space:
            scope = None if means_all(space) else space
        else:
            cwd = self.caller(ctx).cwd
            scope = self._app.space_at(cwd) if cwd else None
            note += "" if scope else _NO_PROJECT
        return note + read(scope)

    def tidy_up(self) -> None:
        """After a write, which does not wait for it."""
        if self._freshness:
            self._freshness.consolidate()


def means_all(space: str) -> bool:
    return space.lower() in ("all", "*")
