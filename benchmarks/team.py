"""Throughput and latency for 50 paired agents on loopback, with one worker and with two.

usage: python benchmarks/team.py        (with redis-server and chroma on the PATH)
"""

import argparse
import asyncio
import contextlib
import importlib
import os
import random
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import httpx2
from harness import throw_away_home

from pantheon_desktop import Pantheon

AGENTS, SPACES, SECONDS, BACKLOG = 50, 5, 30, 1000
PAUSES = {"A call every 2 s": 2.0, "Flat out": 0.0}
MIX = {"search": 70, "add": 15, "add durable": 15}
WORDS = [f"{stem}{ending}" for stem in "cart invoice webhook tile queue index token".split() for ending in range(300)]

sys.path.append(str(Path(__file__).parents[1] / "tests"))
services: Any = importlib.import_module("support.services")


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 600
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("It never got there.")
        time.sleep(0.2)


@contextlib.contextmanager
def running(command: str) -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-m", "pantheon_desktop", command], stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


async def agent(url: str, token: str, chance: random.Random, pause: float, times: dict[str, list[float]]) -> None:
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    async with httpx2.AsyncClient(headers=headers, timeout=120, verify=False) as web:  # There is no TLS to verify.
        end = time.monotonic() + SECONDS
        while await asyncio.sleep(chance.uniform(0, 2 * pause), True) and time.monotonic() < end:
            [kind] = chance.choices([*MIX], [*MIX.values()])
            text = " ".join(chance.sample(WORDS, 2 if kind == "search" else 8))
            arguments = {"action": kind.split()[0], "text": text, "durable": "durable" in kind}
            call = {"name": "pantheon_memory", "arguments": arguments}
            started = time.perf_counter()
            reply = await web.post(url, json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
            has_failed = reply.is_error or reply.json()["result"].get("isError")
            times["failed" if has_failed else kind.split()[0]].append((time.perf_counter() - started) * 1000)


def load(app: Pantheon, tokens: list[str], pause: float) -> str:
    async def everyone() -> None:
        url = f"http://{app.settings().team.listen}/mcp"
        await asyncio.gather(
            *(agent(url, token, random.Random(f"{n} {pause}"), pause, times) for n, token in enumerate(tokens))
        )

    times: dict[str, list[float]] = defaultdict(list)
    before, started = sum(app.memory.dashboard().sizes.values()), time.monotonic()
    asyncio.run(everyone())
    rate = (len(times["search"]) + len(times["add"])) / (time.monotonic() - started)
    wait_until(lambda: not app.memory.dashboard().queue_depth)
    board = app.memory.dashboard()
    lost = before + len(times["add"]) - sum(board.sizes.values())
    spreads = (
        f"{statistics.median(times[kind]):.0f}, {statistics.quantiles(times[kind], n=20)[-1]:.0f} ms"
        for kind in ("search", "add")
    )
    return f"{rate:.0f} | {' | '.join(spreads)} | {len(times['failed'])}, {lost}"


def measure(workers: int) -> None:
    with contextlib.ExitStack() as stack:
        home, port = stack.enter_context(throw_away_home()), services.free_port()
        servers = {
            "SHORT_TERM": stack.enter_context(contextlib.closing(services.redis_in(home / "redis"))),
            "VECTORS": stack.enter_context(contextlib.closing(services.chroma_in(home / "chroma"))),
            "QUEUE": stack.enter_context(services.mock_kafka()),
        }
        os.environ |= {f"PANTHEON_TEAM_{role}": server.url for role, server in servers.items()}
        os.environ |= {"PANTHEON_TEAM_LISTEN": f"127.0.0.1:{port}", "PANTHEON_TEAM_REQUESTS_PER_MINUTE": "100000"}
        app, chance = stack.enter_context(contextlib.closing(Pantheon())), random.Random(9)
        tokens = [app.tokens.pair(f"agent-{n}", [f"space{n % SPACES}"], write=True, create=True) for n in range(AGENTS)]
        app.memory.consolidate()
        for number in range(BACKLOG):
            app.memory.add(" ".join(chance.sample(WORDS, 8)), f"space{number % SPACES}", durable=True)
        for _ in range(workers):
            stack.enter_context(running("worker"))
        wait_until(lambda: app.memory.dashboard().queue_depth < BACKLOG)  # They have joined the group.
        left, started = app.memory.dashboard().queue_depth, time.monotonic()
        wait_until(lambda: not app.memory.dashboard().queue_depth)
        drained = left / (time.monotonic() - started)
        stack.enter_context(running("serve"))
        wait_until(lambda: services.is_listening(port))
        httpx2.get(f"http://127.0.0.1:{port}/health", timeout=60)
        for label, pause in PAUSES.items():
            print(f"| {workers} | {label} | {load(app, tokens, pause)} |", flush=True)
        print(f"{workers} alone work off {drained:.0f} jobs a second.", flush=True)


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("| Workers | Each agent | Calls a second | Search: median, p95 | Write: median, p95 | Failed, lost |")
    for count in (1, 2):
        measure(count)
