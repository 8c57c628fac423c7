"""Adapts the MCP SDK's server: tools declare what they do, their schemas are leaner, and errors say what to send."""

import contextlib
import enum
import functools
import inspect
import logging
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

import anyio
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.shared.exceptions import MCPError
from mcp.types import ListRootsRequest, ListRootsResult, Tool, ToolAnnotations
from pydantic import ValidationError

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locks import AGENT_WAIT_SECONDS, limit_lock_waits
from pantheon_desktop.core.text import clip
from pantheon_desktop.server.roots import ROOTS_WAIT_SECONDS

Arguments = Mapping[str, Any]
Schema = dict[str, Any]

CLIENT_ROOTS: ContextVar[Sequence[str]] = ContextVar("client_roots", default=())
"""The roots of the client whose call is being answered, as URIs."""

_ERROR_BYTES = 2000
_ARGUMENT_NAME_BYTES = 40
_MISTAKES_LISTED = 3
_log = logging.getLogger(__name__)


class Access(enum.Enum):
    """What a tool call does. It decides the hints that clients are given, and the queue that a remote call joins."""

    READ = enum.auto()
    WRITE = enum.auto()
    CONSULT = enum.auto()
    """The call waits for another model, and then writes."""


_HINTS = {
    Access.READ: ToolAnnotations(read_only_hint=True),
    Access.WRITE: ToolAnnotations(destructive_hint=False, open_world_hint=False),  # An edit keeps the earlier version.
    Access.CONSULT: ToolAnnotations(destructive_hint=False, open_world_hint=True),
}
_CALLS_AT_ONCE = {Access.READ: 3, Access.WRITE: 2, Access.CONSULT: 16}
_CALLS_AT_ONCE_PER_TOKEN = 2


class DeclaredTool(NamedTuple):
    """A tool and what its calls do. The function's name, docstring and signature are the tool's definition."""

    function: Callable[..., str]
    access: Access
    """The most that a call can do."""
    only_reads: Callable[[Arguments], bool] | None = None
    """Says which calls of a writing tool only read. The arguments have not been validated yet."""

    def access_of(self, arguments: Arguments) -> Access:
        """Return what a call with these arguments does."""
        if self.only_reads and self.only_reads(arguments):
            return Access.READ
        return self.access


class Server(MCPServer[None]):
    """An MCP server whose tools are declared, and whose errors tell an agent how to correct its call."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._declared_tools: dict[str, DeclaredTool] = {}

    def add_declared_tool(self, tool: DeclaredTool) -> None:
        """Offer a tool to clients."""

        @functools.wraps(tool.function)
        def run(**arguments: Any) -> str:
            try:
                with limit_lock_waits(AGENT_WAIT_SECONDS):
                    return tool.function(**arguments)
            except (PantheonError, OSError) as error:  # The SDK withholds the text of any exception but a ToolError.
                raise ToolError(clip(str(error), _ERROR_BYTES)) from None

        self._declared_tools[tool.function.__name__] = tool
        description = " ".join((inspect.getdoc(tool.function) or "").split())
        # Structured output would send each reply twice.
        self.add_tool(run, description=description, annotations=_HINTS[tool.access], structured_output=False)

    def access_of(self, name: str, arguments: Arguments) -> Access:
        """Return what a call does, as its tool declares. A call to no known tool is refused, and so does no more."""
        tool = self._declared_tools.get(name)
        return tool.access_of(arguments) if tool else Access.READ

    async def list_tools(self) -> list[Tool]:
        tools = await super().list_tools()
        for tool in tools:
            tool.input_schema = _simplify_schema(tool.input_schema, tool.input_schema.get("$defs", {}))
        return tools

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        """Call a tool. A mistake in the call gets an error that lists what to send."""
        schemas = {tool.name: tool.input_schema for tool in await self.list_tools()}
        if name not in schemas:
            raise ToolError(f"There is no such tool. The tools are: {', '.join(schemas)}.")
        schema = schemas[name]
        # The SDK ignores an argument that it does not know, so a misspelt filter would silently widen a search.
        unknown = arguments.keys() - schema["properties"].keys()
        if unknown:
            raise ToolError(f"Unknown argument {clip(min(unknown), _ARGUMENT_NAME_BYTES)}. {_usage(schema)}")

        CLIENT_ROOTS.set(await _ask_for_roots(context))
        try:
            return await super().call_tool(name, arguments, context)
        except ToolError as error:
            if not isinstance(error.__cause__, ValidationError):
                raise
            raise ToolError(f"{_describe_mistakes(error.__cause__)} {_usage(schema)}") from None


class SharedServer(Server):
    """The server for paired callers. It runs only a few calls at once, in the order in which they arrive.

    Forty threads would spend their time fighting for the GIL and the writers' lock. Each kind of access has its own
    queue, so a read never waits behind a write or another model. No token can fill the queue of reads by itself.
    """

    def __init__(self, *, private_folders: Sequence[Path], **options: Any) -> None:
        """An error that names one of the `private_folders` is logged, and is not shown to the caller."""
        super().__init__(**options)
        self._private_folders = private_folders
        self._slots = {access: anyio.Semaphore(count) for access, count in _CALLS_AT_ONCE.items()}
        self._token_slots: dict[tuple[str, Access], anyio.Semaphore] = defaultdict(
            lambda: anyio.Semaphore(_CALLS_AT_ONCE_PER_TOKEN)
        )

    async def call_tool(self, name: str, arguments: dict[str, Any], context: Any = None) -> Any:
        """Call a tool once there is a free slot for the call's kind of access."""
        access = self.access_of(name, arguments)
        token = context.headers["authorization"].split()[-1]
        async with self._token_slots[token, access], self._slots[access]:
            try:
                return await super().call_tool(name, arguments, context)
            except ToolError as error:
                if not any(str(folder) in str(error) for folder in self._private_folders):
                    raise
                _log.error("A remote call failed: %s", error)
                raise ToolError("The server has a fault of its own. Its log has the cause.") from None


async def _ask_for_roots(context: Any) -> Sequence[str]:
    """Ask a client on standard input for its roots. Over HTTP a reply is a single message, so the relay asks."""
    is_on_standard_input = context is not None and not context.headers
    if not is_on_standard_input or not context.client_capabilities or not context.client_capabilities.roots:
        return ()
    with anyio.move_on_after(ROOTS_WAIT_SECONDS), contextlib.suppress(MCPError, ValidationError):
        result = await context.session.send_request(ListRootsRequest(), ListRootsResult)
        return [str(root.uri) for root in result.roots]
    return ()


def _describe_mistakes(error: ValidationError) -> str:
    sentences = []
    for mistake in error.errors()[:_MISTAKES_LISTED]:
        argument = ".".join(str(part) for part in mistake["loc"])
        sentences.append(f"{argument}: {mistake['msg']}.")
    return " ".join(sentences)


def _usage(schema: Schema) -> str:
    """Return a sentence such as "Send: query (required, string), role (user|assistant|tool)."."""
    descriptions = []
    for name, field in schema["properties"].items():
        values = "|".join(field["enum"]) if "enum" in field else field["type"]
        is_required = name in schema.get("required", ())
        descriptions.append(f"{name} (required, {values})" if is_required else f"{name} ({values})")
    return f"Send: {', '.join(descriptions)}."


def _simplify_schema(schema: Schema, definitions: Mapping[str, Schema]) -> Schema:
    """Return a schema without titles, references and "or null", which cost tokens and which some model APIs refuse."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if "anyOf" in schema:
        schema = schema | schema["anyOf"][0]  # The other alternative is null.

    dropped_keys = ("title", "anyOf", "$defs")
    simple = {key: value for key, value in schema.items() if key not in dropped_keys and value is not None}
    if "items" in simple:
        simple["items"] = _simplify_schema(simple["items"], definitions)
    if "properties" in simple:
        fields = simple["properties"]
        simple["properties"] = {name: _simplify_schema(field, definitions) for name, field in fields.items()}
    return simple
