"""`pantheon mcp` while the app is running: passes messages between standard input and output and its HTTP server.

It imports nothing heavy, and outlasts the app's restarts by repeating the client's handshake.
"""

import contextlib
import http.client
import json
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pantheon_desktop.server import roots
from pantheon_desktop.server.address import CWD_HEADER, PATH, ServerAddress, running

Message = dict[str, Any]

_VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
_CALL_SECONDS = 300
_FAREWELL_SECONDS = 2
_INITIALIZED = {"jsonrpc": "2.0", "method": "notifications/initialized"}
_ROOTS_REQUEST = {"jsonrpc": "2.0", "id": "pantheon-roots", "method": "roots/list"}


class _GoneError(Exception):
    """That server, or its session with this client, is no more."""


class Relay:
    def __init__(self, folder: Path, stand_in: Callable[[], ServerAddress]) -> None:
        """`stand_in` starts a server in this process, for when the app has quit."""
        self._folder = folder
        self._stand_in = stand_in
        self._cwd = str(Path.cwd())
        self._has_roots = threading.Event()
        """Clear while the client has yet to answer which folders it works in."""
        self._has_roots.set()
        self._handshake: Message | None = None
        self._sessions: dict[ServerAddress, dict[str, str]] = {}
        self._connecting, self._writing = threading.Lock(), threading.Lock()

    def run(self) -> None:
        """Until the client closes standard input."""
        calls: list[threading.Thread] = []
        for line in filter(bytes.strip, sys.stdin.buffer):
            try:
                message = json.loads(line)
            except (ValueError, RecursionError):
                self._fail(None, -32700, "That line is not JSON.")
                continue
            if not isinstance(message, dict):
                self._fail(None, -32600, "Send one JSON-RPC object a line.")
            elif message.get("id") == _ROOTS_REQUEST["id"]:
                self._take_roots(message)
            elif message.get("method") == "subscriptions/listen":  # It lasts as long as the client does.
                _in_a_thread(self._listen, message)
            elif message.get("method") == "tools/call":  # It may be slow, and a ping must not wait for it.
                calls = [*filter(threading.Thread.is_alive, calls), _in_a_thread(self._pass_on, message)]
            else:
                self._pass_on(message)
                if message.get("method") in (_INITIALIZED["method"], "notifications/roots/list_changed"):
                    self._ask_for_roots()
        for call in calls:
            call.join(_FAREWELL_SECONDS)
        for address, headers in self._sessions.items():
            with contextlib.suppress(_GoneError):
                if address == running(self._folder):
                    self._request(address, "DELETE", None, headers, _FAREWELL_SECONDS)

    def _ask_for_roots(self) -> None:
        with contextlib.suppress(LookupError, TypeError):
            if self._handshake and "roots" in self._handshake["params"]["capabilities"]:
                self._has_roots.clear()
                self._write(_ROOTS_REQUEST)

    def _take_roots(self, answer: Message) -> None:
        with contextlib.suppress(LookupError, TypeError, ValueError, AttributeError):  # The client may have refused.
            self._cwd = roots.folder_among([root["uri"] for root in answer["result"]["roots"]], str(Path.cwd()))
        self._has_roots.set()

    def _pass_on(self, message: Message) -> None:
        if message.get("method") == "tools/call":
            self._has_roots.wait(roots.WAIT_SECONDS)
        reply = self._deliver(message)
        if "id" in message and "method" in message:
            if isinstance(reply, dict) and "jsonrpc" in reply:
                self._write(reply | {"id": message["id"]})
            else:
                self._fail(message["id"], -32603, "Pantheon did not take that request. It may be over 4 MiB.")

    def _listen(self, message: Message) -> None:
        """Not taken up again after a restart, since the lists of tools and prompts never change."""
        with contextlib.suppress(_GoneError):
            address = running(self._folder) or self._stand_in()
            if reply := self._request(address, "POST", message, _per_request_headers(message), wait=None)[1]:
                self._write(reply)

    def _deliver(self, message: Message) -> Any:
        # Twice to the app, as the first failure may be only a session that has expired.
        for to_the_app in (True, True, False):
            if address := running(self._folder) if to_the_app else self._stand_in():
                try:
                    return self._exchange(address, message)
                except _GoneError:
                    self._sessions.pop(address, None)
        return None

    def _exchange(self, address: ServerAddress, message: Message) -> Any:
        if message.get("method") == "initialize":
            self._handshake = message
            return self._shake_hands(address, message)
        if headers := _per_request_headers(message):
            return self._request(address, "POST", message, headers)[1]
        with self._connecting:
            if self._handshake and address not in self._sessions:
                self._shake_hands(address, self._handshake)
                self._request(address, "POST", _INITIALIZED, self._sessions.get(address, {}))
        return self._request(address, "POST", message, self._sessions.get(address, {}))[1]

    def _shake_hands(self, address: ServerAddress, handshake: Message) -> Any:
        session, reply = self._request(address, "POST", handshake, {})
        if session and "result" in reply:
            self._sessions[address] = {
                "mcp-session-id": session,
                "mcp-protocol-version": reply["result"]["protocolVersion"],
            }
        return reply

    def _request(
        self,
        address: ServerAddress,
        method: str,
        message: Message | None,
        headers: dict[str, str],
        wait: float | None = _CALL_SECONDS,
    ) -> tuple[str | None, Any]:
        headers = headers | {
            "authorization": f"Bearer {address.token}",
            "content-type": "application/json",
            "accept": "application/json, text/event-stream",
            CWD_HEADER: quote(os.fsencode(self._cwd)),
        }
        try:
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", address.port, timeout=wait)) as connection:
                connection.request(method, PATH, json.dumps(message) if message else None, headers)
                response = connection.getresponse()
                if "event-stream" in response.getheader("content-type", ""):
                    for line in response:
                        if line.startswith(b"data:") and line[5:].strip():
                            self._write(json.loads(line[5:]))
                body = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise _GoneError from error
        if response.status in (401, 500, 503) or (response.status == 404 and "mcp-session-id" in headers):
            raise _GoneError
        is_json = body and "json" in response.getheader("content-type", "")
        return response.getheader("mcp-session-id"), json.loads(body) if is_json else {}

    def _fail(self, request: object, code: int, text: str) -> None:
        self._write({"jsonrpc": "2.0", "id": request, "error": {"code": code, "message": text}})

    def _write(self, message: Message) -> None:
        with self._writing:
            sys.stdout.buffer.write(json.dumps(message).encode() + b"\n")
            sys.stdout.buffer.flush()


def _in_a_thread(work: Callable[[Message], None], message: Message) -> threading.Thread:
    thread = threading.Thread(target=work, args=(message,), daemon=True)
    thread.start()
    return thread


def _per_request_headers(message: Message) -> dict[str, str]:
    """From protocol 2026-07-28 there is no handshake, and each request repeats parts of its body as headers."""
    with contextlib.suppress(LookupError, TypeError, AttributeError):
        params = message["params"]
        headers = {"mcp-protocol-version": params["_meta"][_VERSION_KEY], "mcp-method": message["method"]}
        headers |= {"mcp-name": params["name"]} if "name" in params else {}
        return {name: quote(value) for name, value in headers.items()}
    return {}
