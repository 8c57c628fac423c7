"""Measures throughput and latency for 50 paired agents on loopback, with one worker and with two.

It needs redis-server and chroma on the PATH, and runs in a throw-away home.
"""

import asyncio
import contextlib
import importlib
import itertools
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
from harness import make_parser, milliseconds_since, p95, throw_away_home

from pantheon_desktop import Pantheon

AGENTS = 50
SPACES = 5
WORKER_COUNTS = (1, 2)
LOAD_SECONDS = 30
MEAN_PAUSE_SECONDS = {"A call every 2 s": 2.0, "Flat out": 0.0}
CALL_WEIGHTS = {"search": 70, "add": 15, "add durable": 15}
BACKLOG_JOBS = 1000
BACKLOG_SEED = 9

STEMS = ("cart", "invoice", "webhook", "tile", "queue", "index", "token")
WORDS = [f"{stem}{number}" for stem, number in itertools.product(STEMS, range(300))]
WORDS_PER_QUERY = 2
WORDS_PER_MEMORY = 8

CALL_TIMEOUT_SECONDS = 120
HEALTH_TIMEOUT_SECONDS = 60
WAIT_TIMEOUT_SECONDS = 600
POLL_SECONDS = 0.2

Timings = dict[str, list[float]]
"""The milliseconds that each call took, under "search", "add" or "failed"."""

# The tests' helpers start the servers. They are untyped, so they are imported in a way that mypy does not follow.
sys.path.append(str(Path(__file__).parents[1] / "tests"))
services: Any = importlib.import_module("support.services")


def wait_until(condition: Callable[[], object]) -> None:
    """Wait until the condition holds, and exit if it never does."""
    deadline = time.monotonic() + WAIT_TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("Timed out waiting for the server or the workers.")
        time.sleep(POLL_SECONDS)


def queue_depth(app: Pantheon) -> int:
    """Return how many jobs are waiting for a worker."""
    return app.memory.dashboard().queue_depth


def memory_count(app: Pantheon) -> int:
    """Return how many memories there are, in all tiers."""
    return sum(app.memory.dashboard().sizes.values())


def random_text(rng: random.Random, word_count: int) -> str:
    """Return some distinct words, separated by spaces."""
    return " ".join(rng.sample(WORDS, word_count))


@contextlib.contextmanager
def pantheon_running(command: str) -> Iterator[None]:
    """Keep a `pantheon` command running."""
    with subprocess.Popen([sys.executable, "-m", "pantheon_desktop", command], stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


@contextlib.contextmanager
def backends_running(home: Path) -> Iterator[None]:
    """Keep Redis, Chroma and a mock of Kafka running, and point Pantheon's settings at them."""
    with (
        contextlib.closing(services.redis_in(home / "redis")) as redis,
        contextlib.closing(services.chroma_in(home / "chroma")) as chroma,
        services.mock_kafka() as kafka,
    ):
        os.environ["PANTHEON_TEAM_SHORT_TERM"] = redis.url
        os.environ["PANTHEON_TEAM_VECTORS"] = chroma.url
        os.environ["PANTHEON_TEAM_QUEUE"] = kafka.url
        yield


def random_arguments(rng: random.Random) -> dict[str, Any]:
    """Return the arguments of a random call of the memory tool."""
    [kind] = rng.choices(list(CALL_WEIGHTS), list(CALL_WEIGHTS.values()))
    if kind == "search":
        return {"action": "search", "text": random_text(rng, WORDS_PER_QUERY), "durable": False}
    return {"action": "add", "text": random_text(rng, WORDS_PER_MEMORY), "durable": kind == "add durable"}


async def run_agent(url: str, token: str, rng: random.Random, mean_pause: float, timings: Timings) -> None:
    """Call the memory tool as one agent for `LOAD_SECONDS`, and add each call's time to `timings`."""
    headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
    # The server is plain HTTP, so there is no certificate to verify.
    async with httpx2.AsyncClient(headers=headers, timeout=CALL_TIMEOUT_SECONDS, verify=False) as client:
        end = time.monotonic() + LOAD_SECONDS
        while True:
            await asyncio.sleep(rng.uniform(0, 2 * mean_pause))
            if time.monotonic() >= end:
                return

            arguments = random_arguments(rng)
            call = {"name": "pantheon_memory", "arguments": arguments}
            start = time.perf_counter()
            reply = await client.post(url, json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
            has_failed = reply.is_error or reply.json()["result"].get("isError")
            outcome = "failed" if has_failed else arguments["action"]
            timings[outcome].append(milliseconds_since(start))


async def run_agents(url: str, tokens: list[str], mean_pause: float) -> Timings:
    """Run an agent for each token, all at once, and return the times of their calls."""
    timings: Timings = defaultdict(list)
    agents = [
        run_agent(url, token, random.Random(f"{number} {mean_pause}"), mean_pause, timings)
        for number, token in enumerate(tokens)
    ]
    await asyncio.gather(*agents)
    return timings


def measure_load(app: Pantheon, tokens: list[str], mean_pause: float) -> str:
    """Put the server under load, and return the table's cells for throughput, latency and losses."""
    url = f"http://{app.settings().team.listen}/mcp"
    memories_before = memory_count(app)
    start = time.monotonic()
    timings = asyncio.run(run_agents(url, tokens, mean_pause))
    searches = timings["search"]
    writes = timings["add"]
    calls_per_second = (len(searches) + len(writes)) / (time.monotonic() - start)

    wait_until(lambda: queue_depth(app) == 0)
    lost = memories_before + len(writes) - memory_count(app)
    return f"{calls_per_second:.0f} | {latency(searches)} | {latency(writes)} | {len(timings['failed'])}, {lost}"


def latency(times_ms: list[float]) -> str:
    """Return the table's cell with the median and the 95th percentile."""
    return f"{statistics.median(times_ms):.0f}, {p95(times_ms):.0f} ms"


def pair_agents(app: Pantheon) -> list[str]:
    """Return a token for each agent, with the agents spread evenly over the spaces."""
    return [
        app.tokens.pair(f"agent-{number}", [f"space{number % SPACES}"], write=True, create=True)
        for number in range(AGENTS)
    ]


def queue_backlog(app: Pantheon) -> None:
    """Empty the queue, and then fill it with `BACKLOG_JOBS` jobs."""
    app.memory.consolidate()
    rng = random.Random(BACKLOG_SEED)
    for number in range(BACKLOG_JOBS):
        app.memory.add(random_text(rng, WORDS_PER_MEMORY), f"space{number % SPACES}", durable=True)


def measure_draining(app: Pantheon) -> float:
    """Return how many jobs a second the workers finish, counted from when they have joined the consumer group."""
    wait_until(lambda: queue_depth(app) < BACKLOG_JOBS)
    jobs_left = queue_depth(app)
    start = time.monotonic()
    wait_until(lambda: queue_depth(app) == 0)
    return jobs_left / (time.monotonic() - start)


def print_rows(workers: int) -> None:
    """Start a new server with so many workers, and print its rows of the table."""
    with contextlib.ExitStack() as stack:
        home = stack.enter_context(throw_away_home())
        port = services.free_port()
        stack.enter_context(backends_running(home))
        os.environ["PANTHEON_TEAM_LISTEN"] = f"127.0.0.1:{port}"
        os.environ["PANTHEON_TEAM_REQUESTS_PER_MINUTE"] = "100000"
        app = stack.enter_context(contextlib.closing(Pantheon()))
        tokens = pair_agents(app)

        queue_backlog(app)
        for _ in range(workers):
            stack.enter_context(pantheon_running("worker"))
        jobs_per_second = measure_draining(app)

        stack.enter_context(pantheon_running("serve"))
        wait_until(lambda: services.is_listening(port))
        httpx2.get(f"http://127.0.0.1:{port}/health", timeout=HEALTH_TIMEOUT_SECONDS)
        for label, mean_pause in MEAN_PAUSE_SECONDS.items():
            print(f"| {workers} | {label} | {measure_load(app, tokens, mean_pause)} |", flush=True)
        print(f"With no other load, {workers} worker(s) finish {jobs_per_second:.0f} jobs a second.", flush=True)


def main() -> None:
    """Print the table."""
    make_parser(__doc__).parse_args()
    print("| Workers | Each agent | Calls a second | Search: median, p95 | Write: median, p95 | Failed, lost |")
    for workers in WORKER_COUNTS:
        print_rows(workers)


if __name__ == "__main__":
    main()
