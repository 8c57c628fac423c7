"""`pantheon hook CLIENT EVENT`, which a client runs and waits for.

It imports nothing heavy while the app is running. Whatever happens, it ends in time, with status 0 and no complaint.
"""

import contextlib
import json
import os
import socket
import sys
import threading
from typing import TYPE_CHECKING

from pantheon_desktop.core.locations import Locations
from pantheon_desktop.server.address import HOOK_PATH, ServerAddress, running

if TYPE_CHECKING:
    from pantheon_desktop.app.pantheon import Pantheon

MAX_PAYLOAD_BYTES = 2**24
_SECONDS, _SECONDS_AROUND_A_COMPACTION = 3, 25


def run_hook(client: str, event: str) -> None:
    try:
        _run(client, event)
    except Exception:
        with contextlib.suppress(Exception):
            import logging

            from pantheon_desktop.app.daemon.log import start_logging

            start_logging(Locations.find().log)
            logging.getLogger(__name__).exception("The %s hook of %s failed", event, client)


def _run(client: str, event: str) -> None:
    def give_up_after(seconds: float) -> threading.Timer:
        timer = threading.Timer(seconds, os._exit, [0])  # Safe at any moment: the next writer picks up what is left.
        timer.daemon = True
        timer.start()
        return timer

    timer = give_up_after(_SECONDS)
    payload = json.loads(sys.stdin.buffer.read(MAX_PAYLOAD_BYTES).decode("utf-8-sig", errors="replace"))
    if event == "fresh" or "compact" in f"{event} {payload.get('source')}".lower() or event == "PreCompress":
        timer.cancel()
        give_up_after(_SECONDS_AROUND_A_COMPACTION)
    request = json.dumps([client, event, payload]).encode()
    reply = None
    if address := running(Locations.find().run):
        with contextlib.suppress(OSError):
            reply = _relayed(address, request)
    if reply is None:
        from pantheon_desktop.app.pantheon import Pantheon

        reply = answer(Pantheon(), request)
    sys.stdout.buffer.write(reply)
    sys.stdout.flush()


def answer(app: "Pantheon", request: bytes) -> bytes:
    # The round trip mends lone surrogates, which JSON can spell and nothing further on accepts.
    client, event, payload = json.loads(json.dumps(json.loads(request), ensure_ascii=False).encode(errors="replace"))
    reply = app.hook(client, event, payload)
    return json.dumps(reply).encode() if reply else b""


def _relayed(address: ServerAddress, request: bytes) -> bytes | None:
    """By hand, as importing http.client would take a fifth of the time allowed."""
    head = (
        f"POST {HOOK_PATH} HTTP/1.0\r\nAuthorization: Bearer {address.token}\r\nContent-Length: {len(request)}\r\n\r\n"
    )
    with socket.socket() as connection:
        connection.connect(("127.0.0.1", address.port))
        connection.sendall(head.encode() + request)
        with connection.makefile("rb") as response:
            status, _, body = response.read().partition(b"\r\n\r\n")
    return body if status.startswith(b"HTTP/1.1 200") else None
