"""A minimal MCP client, which times a server's start and its searches."""

import itertools
import json
import statistics
import subprocess
import time
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import processes
from homes import Home

_PROTOCOL_VERSION = "2025-06-18"
_WARM_UP_QUERIES = ("return", "value error", "class", "open a file", "string")


class SearchResult(NamedTuple):
    """How fast a tool searched for the planted sentences, and how many of them it did not find."""

    p95_ms: float
    missed: int


class McpClient:
    """Starts an MCP server, and talks to it on standard input and output."""

    def __init__(self, command: list[str], home: Home) -> None:
        self._request_ids = itertools.count()
        client_info = {"name": "benchmark", "version": "1"}

        start = time.perf_counter()
        self.process = processes.start(command, home, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._request(
            "initialize", {"protocolVersion": _PROTOCOL_VERSION, "capabilities": {}, "clientInfo": client_info}
        )
        self.first_reply_ms = (time.perf_counter() - start) * 1000
        self._send({"method": "notifications/initialized"})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()  # This closes the server's input, which ends it.

    def call(self, tool: str, arguments: dict[str, object]) -> str:
        """Call a tool, and return its result as JSON text."""
        return json.dumps(self._request("tools/call", {"name": tool, "arguments": arguments}))

    def search_for_needles(
        self, needles: list[Any], tool: str, query_argument: str, other_arguments: Mapping[str, object]
    ) -> SearchResult:
        """Warm a search tool up, and then ask it once for each planted sentence."""
        for query in _WARM_UP_QUERIES:
            self.call(tool, {query_argument: query, **other_arguments})

        times_ms = []
        missed = 0
        for needle in needles:
            start = time.perf_counter()
            reply = self.call(tool, {query_argument: needle["query"], **other_arguments})
            times_ms.append((time.perf_counter() - start) * 1000)
            if f"{needle['query']} was set to" not in reply:
                missed += 1
        return SearchResult(p95_ms=statistics.quantiles(times_ms, n=20)[-1], missed=missed)

    def _request(self, method: str, params: dict[str, object]) -> Any:
        """Send a request and return its result. Exit if the server reports an error."""
        self._send({"id": next(self._request_ids), "method": method, "params": params})
        reply = json.loads(self.process.stdout.readline())
        if "error" in reply or reply["result"].get("isError"):
            raise SystemExit(f"{method} failed: {reply}")
        return reply["result"]

    def _send(self, message: dict[str, object]) -> None:
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()
