"""Works out who is making an MCP call, and so which `AgentApi` answers it."""

import os
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from mcp.server.mcpserver import Context

from pantheon_desktop.app.agent_api import AgentApi, AgentScope
from pantheon_desktop.app.pantheon import Pantheon
from pantheon_desktop.capture.callers import Caller
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.text import replace_surrogates
from pantheon_desktop.server.address import CWD_HEADER
from pantheon_desktop.server.roots import choose_folder
from pantheon_desktop.server.sdk import CLIENT_ROOTS


class CallContext(NamedTuple):
    """One call's caller, and the API that is a tool's only way to the archive."""

    api: AgentApi
    caller: Caller

    @property
    def author(self) -> str:
        """The name under which the caller's memories, skills and prompts are stored."""
        return self.api.author_of(self.caller)

    def scope(self, space: str | None) -> AgentScope:
        """Return where to read, given a tool's `space` argument."""
        everywhere = means_all_spaces(space)
        named_space = None if everywhere else space or None
        return self.api.scope_for_agent(self.caller, named_space, everywhere=everywhere)


IdentifyCall = Callable[[Context], CallContext]
"""Turns the SDK's context of a request into the context that the tools use."""


def identify_local_call(app: Pantheon, server_folder: str, request: Context) -> CallContext:
    """Return the context of a call from the user's own machine, which is believed about its program and its folder."""
    relayed_folder = os.fsdecode(unquote_to_bytes(_header(request, CWD_HEADER)))
    folder = relayed_folder or choose_folder(CLIENT_ROOTS.get(), server_folder)
    handshake = request.session.client_params
    caller = Caller(
        program=handshake.client_info.name if handshake else "",
        cwd=replace_surrogates(folder),  # A path that is not UTF-8 has lone surrogates.
        meta=dict(request.request_context.meta or {}),
    )
    return CallContext(app, caller)


def identify_remote_call(app: Pantheon, request: Context) -> CallContext:
    """Return the context of a paired caller's call. Only its token counts, so the caller is left blank."""
    grant = app.tokens.find_grant(_header(request, "authorization"))
    if not grant:
        raise PantheonError("This token has been revoked.")
    return CallContext(app.remote_access(grant), Caller())


def means_all_spaces(space: str | None) -> bool:
    """Return whether a tool's `space` argument asks for every space."""
    return space is not None and space.lower() in ("all", "*")


def _header(request: Context, name: str) -> str:
    """Return a header of the request, or an empty string. A request on standard input has no headers."""
    return (request.headers or {}).get(name, "")
