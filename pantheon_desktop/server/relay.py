"""Passes MCP messages between a client's standard input and output and the running app's HTTP server.

The relay imports nothing heavy. It outlasts a restart of the app by repeating the client's handshake.
"""

import contextlib
import http.client
import json
import os
import sys
import threading
from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from pantheon_desktop.server.address import CWD_HEADER, LOOPBACK, MCP_PATH, ServerAddress, running_address
from pantheon_desktop.server.roots import ROOTS_WAIT_SECONDS, choose_folder

Message = dict[str, Any]
Headers = dict[str, str]

# JSON-RPC's error codes.
_PARSE_ERROR = -32700
_INVALID_REQUEST = -32600
_INTERNAL_ERROR = -32603

_CALL_SECONDS = 300
_SHUTDOWN_SECONDS = 2
_ATTEMPTS_WITH_THE_APP = 2
"""The first attempt may fail only because the relay's session with the app has expired."""
_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_SESSION_HEADER = "mcp-session-id"
_INITIALIZED = {"jsonrpc": "2.0", "method": "notifications/initialized"}
_ROOTS_REQUEST = {"jsonrpc": "2.0", "id": "pantheon-roots", "method": "roots/list"}
_GONE_STATUSES = (HTTPStatus.UNAUTHORIZED, HTTPStatus.INTERNAL_SERVER_ERROR, HTTPStatus.SERVICE_UNAVAILABLE)


class _ServerGoneError(Exception):
    """A server has stopped, or no longer knows its session with this client."""


class _Response(NamedTuple):
    """A server's response to one HTTP request."""

    session_id: str | None
    reply: Any
    """The decoded body, or an empty dict if the body is not JSON."""


class Relay:
    """Relays one client's messages."""

    def __init__(self, run_folder: Path, fallback_server: Callable[[], ServerAddress]) -> None:
        """`run_folder` has the app's address. `fallback_server` provides another server for when the app has quit."""
        self._run_folder = run_folder
        self._fallback_server = fallback_server
        self._caller_folder = str(Path.cwd())
        self._roots_known = threading.Event()
        """Clear while the client has yet to say which folders it works in."""
        self._roots_known.set()
        self._handshake: Message | None = None
        self._session_headers: dict[ServerAddress, Headers] = {}
        self._tool_calls: list[threading.Thread] = []
        self._handshake_lock = threading.Lock()
        self._output_lock = threading.Lock()

    def run(self) -> None:
        """Relay messages until the client closes standard input."""
        for line in sys.stdin.buffer:
            if line.strip():
                self._handle_line(line)
        for call in self._tool_calls:
            call.join(_SHUTDOWN_SECONDS)
        self._end_sessions()

    # The client's side

    def _handle_line(self, line: bytes) -> None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            self._write_error(None, _PARSE_ERROR, "That line is not JSON.")
            return
        if not isinstance(message, dict):
            self._write_error(None, _INVALID_REQUEST, "Send one JSON-RPC object per line.")
            return

        method = message.get("method")
        if message.get("id") == _ROOTS_REQUEST["id"]:
            self._receive_roots(message)
        elif method == "subscriptions/listen":  # It lasts as long as the client does.
            _start_thread(self._relay_subscription, message)
        elif method == "tools/call":  # It may be slow, and a ping must not wait for it.
            self._tool_calls = [call for call in self._tool_calls if call.is_alive()]
            self._tool_calls.append(_start_thread(self._relay_tool_call, message))
        else:
            self._relay(message)
            if method in (_INITIALIZED["method"], "notifications/roots/list_changed"):
                self._ask_for_roots()

    def _ask_for_roots(self) -> None:
        with contextlib.suppress(LookupError, TypeError):
            if self._handshake and "roots" in self._handshake["params"]["capabilities"]:
                self._roots_known.clear()
                self._write(_ROOTS_REQUEST)

    def _receive_roots(self, answer: Message) -> None:
        with contextlib.suppress(LookupError, TypeError, ValueError, AttributeError):  # The client may have refused.
            uris = [root["uri"] for root in answer["result"]["roots"]]
            self._caller_folder = choose_folder(uris, str(Path.cwd()))
        self._roots_known.set()

    def _relay_tool_call(self, message: Message) -> None:
        self._roots_known.wait(ROOTS_WAIT_SECONDS)
        self._relay(message)

    def _relay(self, message: Message) -> None:
        """Send a message to a server and, if the message is a request, give the client the reply."""
        reply = self._send_to_any_server(message)
        is_request = "id" in message and "method" in message
        if not is_request:
            return
        if isinstance(reply, dict) and "jsonrpc" in reply:
            self._write(reply | {"id": message["id"]})
        else:
            self._write_error(message["id"], _INTERNAL_ERROR, "Pantheon refused that request. It may be over 4 MiB.")

    def _relay_subscription(self, message: Message) -> None:
        """Relay a subscription. It is not renewed after a restart, as the lists of tools and prompts never change."""
        with contextlib.suppress(_ServerGoneError):
            address = running_address(self._run_folder) or self._fallback_server()
            reply = self._request(address, "POST", message, _stateless_headers(message), timeout=None).reply
            if reply:
                self._write(reply)

    def _write_error(self, request_id: object, code: int, text: str) -> None:
        self._write({"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": text}})

    def _write(self, message: Message) -> None:
        with self._output_lock:
            sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")
            sys.stdout.buffer.flush()

    # The server's side

    def _send_to_any_server(self, message: Message) -> Any:
        """Send a message to the app, or else to the fallback server. Returns the reply, or None if neither answered."""
        for _ in range(_ATTEMPTS_WITH_THE_APP):
            if address := running_address(self._run_folder):
                with contextlib.suppress(_ServerGoneError):
                    return self._send(address, message)
        with contextlib.suppress(_ServerGoneError):
            return self._send(self._fallback_server(), message)
        return None

    def _send(self, address: ServerAddress, message: Message) -> Any:
        """Send a message to one server and return its reply. If the server has gone, its session is forgotten."""
        try:
            if message.get("method") == "initialize":
                self._handshake = message
                return self._start_session(address, message)
            headers = _stateless_headers(message) or self._headers_of_session(address)
            return self._request(address, "POST", message, headers).reply
        except _ServerGoneError:
            self._session_headers.pop(address, None)
            raise

    def _headers_of_session(self, address: ServerAddress) -> Headers:
        """Return the headers of the session with a server, first repeating the client's handshake if there is none."""
        with self._handshake_lock:
            if self._handshake and address not in self._session_headers:
                self._start_session(address, self._handshake)
                self._request(address, "POST", _INITIALIZED, self._session_headers.get(address, {}))
        return self._session_headers.get(address, {})

    def _start_session(self, address: ServerAddress, handshake: Message) -> Any:
        """Send the handshake to a server, remember the session that it opens, and return the server's reply."""
        session_id, reply = self._request(address, "POST", handshake, {})
        if session_id and "result" in reply:
            self._session_headers[address] = {
                _SESSION_HEADER: session_id,
                "mcp-protocol-version": reply["result"]["protocolVersion"],
            }
        return reply

    def _end_sessions(self) -> None:
        for address, headers in self._session_headers.items():
            if address == running_address(self._run_folder):
                with contextlib.suppress(_ServerGoneError):
                    self._request(address, "DELETE", None, headers, timeout=_SHUTDOWN_SECONDS)

    def _request(
        self,
        address: ServerAddress,
        method: str,
        message: Message | None,
        headers: Headers,
        timeout: float | None = _CALL_SECONDS,
    ) -> _Response:
        """Make one HTTP request. If the response is a stream of events, each event goes straight to the client."""
        headers = headers | {
            "authorization": f"Bearer {address.token}",
            "content-type": "application/json",
            "accept": "application/json, text/event-stream",
            CWD_HEADER: quote(os.fsencode(self._caller_folder)),
        }
        try:
            with contextlib.closing(http.client.HTTPConnection(LOOPBACK, address.port, timeout=timeout)) as connection:
                connection.request(method, MCP_PATH, json.dumps(message) if message else None, headers)
                response = connection.getresponse()
                content_type = response.getheader("content-type", "")
                if "event-stream" in content_type:
                    self._write_events(response)
                body = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise _ServerGoneError from error

        has_lost_session = response.status == HTTPStatus.NOT_FOUND and _SESSION_HEADER in headers
        if has_lost_session or response.status in _GONE_STATUSES:
            raise _ServerGoneError
        reply = json.loads(body) if body and "json" in content_type else {}
        return _Response(response.getheader(_SESSION_HEADER), reply)

    def _write_events(self, stream: http.client.HTTPResponse) -> None:
        for line in stream:
            field, _, data = line.partition(b":")
            if field == b"data" and data.strip():
                self._write(json.loads(data))


def _start_thread(work: Callable[[Message], None], message: Message) -> threading.Thread:
    thread = threading.Thread(target=work, args=(message,), daemon=True)
    thread.start()
    return thread


def _stateless_headers(message: Message) -> Headers:
    """Return the headers for a message of protocol 2026-07-28 or later, and no headers for an older message.

    Those protocols have no handshake. Instead, each request repeats parts of its body as headers.
    """
    try:
        params = message["params"]
        headers = {"mcp-protocol-version": params["_meta"][_VERSION_KEY], "mcp-method": message["method"]}
        if "name" in params:
            headers["mcp-name"] = params["name"]
        return {name: quote(value) for name, value in headers.items()}
    except (LookupError, TypeError, AttributeError):
        return {}
