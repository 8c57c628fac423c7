"""Runs `pantheon hook CLIENT EVENT`, which a client starts and waits for.

While the app is running, the hook is passed on to it and nothing heavy is imported. Whatever happens, the process ends
in time, with status 0 and no error message.
"""

import contextlib
import json
import os
import socket
import sys
import threading
from typing import TYPE_CHECKING, Any

from pantheon_desktop.core.locations import Locations
from pantheon_desktop.server.address import HOOK_PATH, LOOPBACK, running_address

if TYPE_CHECKING:
    from pantheon_desktop.app.pantheon import Pantheon

_MAX_PAYLOAD_BYTES = 16 * 2**20
_TIME_LIMIT_SECONDS = 3
_COMPACTION_TIME_LIMIT_SECONDS = 25


def run_hook(client: str, event: str) -> None:
    """Answer the hook whose payload is on standard input. A failure is only logged."""
    try:
        _answer_standard_input(client, event)
    except Exception:
        with contextlib.suppress(Exception):
            import logging

            from pantheon_desktop.app.daemon.log import start_logging

            start_logging(Locations.find().log)
            logging.getLogger(__name__).exception("The %s hook of %s failed", event, client)


def answer_hook(app: "Pantheon", request: bytes) -> bytes:
    """Answer a request, which is `[client, event, payload]` in JSON. The reply is JSON too, or empty."""
    # JSON can spell lone surrogates, which nothing further on accepts. Encoding the text as UTF-8 replaces them.
    clean_request = json.dumps(json.loads(request), ensure_ascii=False).encode(errors="replace")
    client, event, payload = json.loads(clean_request)
    reply = app.hook(client, event, payload)
    return json.dumps(reply).encode() if reply else b""


def _answer_standard_input(client: str, event: str) -> None:
    timer = _exit_after(_TIME_LIMIT_SECONDS)
    payload = json.loads(sys.stdin.buffer.read(_MAX_PAYLOAD_BYTES).decode("utf-8-sig", errors="replace"))
    if _is_about_compaction(event, payload):
        timer.cancel()
        _exit_after(_COMPACTION_TIME_LIMIT_SECONDS)

    request = json.dumps([client, event, payload]).encode()
    reply = _ask_running_app(request)
    if reply is None:
        from pantheon_desktop.app.pantheon import Pantheon

        reply = answer_hook(Pantheon(), request)
    sys.stdout.buffer.write(reply)
    sys.stdout.flush()


def _exit_after(seconds: float) -> threading.Timer:
    """End the process after a time. That is safe at any moment, because the next writer picks up what is left."""
    timer = threading.Timer(seconds, os._exit, [0])
    timer.daemon = True
    timer.start()
    return timer


def _is_about_compaction(event: str, payload: dict[str, Any]) -> bool:
    """Return whether a hook runs just before or after a compaction. Asking the client's adapter would load it."""
    return event in ("fresh", "PreCompress") or "compact" in f"{event} {payload.get('source')}".lower()


def _ask_running_app(request: bytes) -> bytes | None:
    """Return the running app's reply, or None if there is no app or it did not answer.

    The request is written by hand, because importing `http.client` would take a fifth of the time that a hook may take.
    """
    address = running_address(Locations.find().run)
    if not address:
        return None
    head = (
        f"POST {HOOK_PATH} HTTP/1.0\r\nAuthorization: Bearer {address.token}\r\nContent-Length: {len(request)}\r\n\r\n"
    )
    try:
        with socket.socket() as connection:
            connection.connect((LOOPBACK, address.port))
            connection.sendall(head.encode() + request)
            with connection.makefile("rb") as response:
                response_head, _, body = response.read().partition(b"\r\n\r\n")
    except OSError:
        return None
    return body if response_head.startswith(b"HTTP/1.1 200") else None
