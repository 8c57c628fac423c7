"""The SDK's server, with leaner tool definitions and errors that say what to send."""

import contextlib
import functools
import inspect
import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import anyio
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.shared.exceptions import MCPError
from mcp.types import ListRootsRequest, ListRootsResult, Tool, ToolAnnotations
from pydantic import ValidationError

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locks import AGENTS_PATIENCE, waiting_at_most
from pantheon_desktop.core.text import clip
from pantheon_desktop.server import roots

ROOTS: ContextVar[Sequence[str]] = ContextVar("roots", default=())
"""Those of the client whose call is being answered."""
_AT_ONCE, _OF_ONE_TOKEN = {"read": 3, "write": 2, "consult": 16}, 2
_log = logging.getLogger(__name__)


class Server(MCPServer[None]):
    def offer(self, function: Callable[..., str], hints: ToolAnnotations) -> None:
        @functools.wraps(function)
        def tool(**arguments: Any) -> str:
            try:
                with waiting_at_most(AGENTS_PATIENCE):
                    return function(**arguments)
            except (PantheonError, OSError) as error:  # The SDK withholds the text of anything else.
                raise ToolError(clip(str(error), 2000)) from None

        description = " ".join((inspect.getdoc(function) or "").split())
        # Structured output would send each reply twice.
        self.add_tool(tool, description=description, annotations=hints, structured_output=False)

    async def list_tools(self) -> list[Tool]:
        tools = await super().list_tools()
        for tool in tools:
            tool.input_schema = _lean(tool.input_schema, tool.input_schema.get("$defs", {}))
        return tools

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        schemas = {tool.name: tool.input_schema for tool in await self.list_tools()}
        if name not in schemas:
            raise ToolError(f"There is no such tool. The tools are: {', '.join(schemas)}.")
        # The SDK ignores an argument that it does not know, and a misspelt filter would then widen a search unseen.
        if unknown := arguments.keys() - schemas[name]["properties"].keys():
            raise ToolError(f"Unknown argument {clip(min(unknown), 40)}. {_usage(schemas[name])}")
        ROOTS.set(await _roots_of(context))
        try:
            return await super().call_tool(name, arguments, context)
        except ToolError as error:
            if not isinstance(error.__cause__, ValidationError):
                raise
            faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in error.__cause__.errors()[:3]]
            raise ToolError(" ".join([*faults, _usage(schemas[name])])) from None


class SharedServer(Server):
    """Calls take turns, in order. Forty threads would spend their time fighting for the GIL and the writer's lock."""

    def __init__(self, *arguments: Any, private: Sequence[Path], **options: Any) -> None:
        """An error that names one of the `private` folders is for the log alone."""
        super().__init__(*arguments, **options)
        self._private = private
        self._turns = {kind: anyio.Semaphore(count) for kind, count in _AT_ONCE.items()}
        self._own_turns: dict[tuple[str, str], anyio.Semaphore] = defaultdict(lambda: anyio.Semaphore(_OF_ONE_TOKEN))

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        """Reads never queue behind a writer or another model, nor wholly behind one token."""
        is_a_write = name == "pantheon_handoff" or arguments.get("action") in ("add", "update", "delete", "propose")
        is_a_write = is_a_write or bool(arguments.get("monitoring"))
        kind = "consult" if name == "pantheon_consult" else "write" if is_a_write else "read"
        async with self._own_turns[context.headers["authorization"].split()[-1], kind], self._turns[kind]:
            try:
                return await super().call_tool(name, arguments, context)
            except ToolError as error:
                if not any(str(folder) in str(error) for folder in self._private):
                    raise
                _log.error("A remote call failed: %s", error)
                raise ToolError("The server has a fault of its own. Its log has the cause.") from None


async def _roots_of(context: Any) -> Sequence[str]:
    """Ask a client on standard input for its roots. Over HTTP a reply is one message, so the relay asks instead."""
    capabilities = context and not context.headers and context.client_capabilities
    if capabilities and capabilities.roots:
        with anyio.move_on_after(roots.WAIT_SECONDS), contextlib.suppress(MCPError, ValidationError):
            listed = await context.session.send_request(ListRootsRequest(), ListRootsResult)
            return [str(root.uri) for root in listed.roots]
    return ()


def _usage(schema: dict[str, Any]) -> str:
    required = schema.get("required", ())
    described = (
        f"{name} ({'required, ' * (name in required)}{'|'.join(field.get('enum', [field['type']]))})"
        for name, field in schema["properties"].items()
    )
    return f"Send: {', '.join(described)}."


def _lean(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    """Without titles, references and "or null", which cost tokens and which some model APIs refuse."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    schema = {**schema, **next(iter(schema.get("anyOf", ())), {})}
    lean = {
        name: value for name, value in schema.items() if name not in ("title", "anyOf", "$defs") and value is not None
    }
    if "items" in lean:
        lean["items"] = _lean(lean["items"], definitions)
    if "properties" in lean:
        lean["properties"] = {name: _lean(field, definitions) for name, field in lean["properties"].items()}
    return lean
