"""Recall and latency of tiered reads beside a search of all tiers, and how long a write takes, at 100,000 memories.

usage: python benchmarks/memory.py LOCOMO.json LONGMEMEVAL.jsonl.gz...
"""

import contextlib
import gzip
import json
import random
import re
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness import throw_away_home

from pantheon_desktop import Pantheon, PantheonError
from pantheon_desktop.core import records
from pantheon_desktop.core.ids import USER_SPACE, derive_id
from pantheon_desktop.core.records import Memory, Tier

MEMORIES, QUERIES_A_TIER, WRITES, LIMIT_MS = 100_000, 200, 200, 50
SHARES: dict[Tier, int] = {"short": 2, "mid": 50, "long": 948}
EMBEDDING_SECONDS = 1
Queries = list[tuple[str, set[str]]]
"""Each with the texts of which any one answers it."""


def conversations(path: Path) -> tuple[list[str], Queries]:
    texts: list[str] = []
    questions: Queries = []
    for sample in json.loads(path.read_bytes()):
        days = (turns for name, turns in sample["conversation"].items() if re.fullmatch(r"session_\d+", name))
        said = {turn["dia_id"]: f"{turn['speaker']}: {turn['text']}" for turns in days for turn in turns}
        texts += said.values()
        for item in sample["qa"]:
            if item["category"] < 5 and (cited := {said[key] for key in item["evidence"] if key in said}):
                questions.append((item["question"], cited))
    return texts, questions


def sentences(paths: list[Path]) -> Iterator[str]:
    for line in (line for path in paths for line in gzip.decompress(path.read_bytes()).splitlines()):
        for turn in (turn for turns in json.loads(line)["haystack_sessions"] for turn in turns):
            yield from (one for one in re.split(r"(?<=[.!?])\s+|\n+", turn["content"]) if 60 <= len(one) <= 300)


def load(app: Pantheon, tiers: dict[str, Tier]) -> None:
    """In bulk, and all in one namespace, so that no filter narrows a search."""
    now, lasting = datetime.now(UTC), []
    for text, tier in tiers.items():
        name = derive_id(text)
        memory = Memory(id=name, space=USER_SPACE, version=name, time=now, text=text, tier=tier, author="user")
        if tier == "short":
            app.memory._stores.short.put(name, records.encode(memory), 3600)
        else:
            lasting.append(memory)
    with app._archive.writing() as writer:
        writer.add_knowledge(lasting)
    app.memory.consolidate()


def keywords(tiers: dict[str, Tier], tier: Tier, chance: random.Random, *, typo: bool = False) -> Queries:
    """Four of a memory's longer words, in any order."""
    queries = []
    for text in chance.choices([text for text in tiers if tiers[text] == tier], k=QUERIES_A_TIER):
        if len(words := sorted(set(re.findall(r"[a-z]{5,}", text.lower())))) >= 4:
            first, *rest = chance.sample(words, 4)
            queries.append((" ".join([first[:2] + first[3:] if typo else first, *rest]), {text}))
    return queries


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def spread(times: list[float]) -> tuple[float, float]:
    return statistics.median(times), statistics.quantiles(times, n=20)[-1]


def read(app: Pantheon, queries: Queries, *, all_tiers: bool) -> tuple[float, float, float]:
    hits, times = 0, []
    for query, answers in queries:
        started = time.perf_counter()
        found = app.memory.search(query, all_tiers=all_tiers).memories
        times.append((time.perf_counter() - started) * 1000)
        hits += any(view.text in answers for view in found)
    return hits / len(queries), *spread(times)


class SlowEndpoint(BaseHTTPRequestHandler):
    is_open = True

    def do_POST(self) -> None:
        texts = json.loads(self.rfile.read(int(self.headers["content-length"])))["input"]
        time.sleep(EMBEDDING_SECONDS)
        self.send_response(200 if self.is_open else 400)
        self.end_headers()
        self.wfile.write(
            json.dumps({"data": [{"index": at, "embedding": [1, 0]} for at in range(len(texts))]}).encode()
        )

    def log_message(self, *_: object) -> None:
        pass


def write(app: Pantheon, label: str) -> None:
    def add() -> None:
        app.memory.add(f"Job {derive_id(str(time.time()))} needs a review", durable=True)

    print("| {} | {:.1f} ms | {:.1f} ms |".format(label, *spread([timed(add) for _ in range(WRITES)])))


def write_while_embedding(app: Pantheon) -> None:
    def consolidate() -> None:
        with contextlib.suppress(PantheonError):  # The endpoint is closed long before it is done.
            Pantheon().memory.consolidate(lambda _, total: has_begun.set() if total > MEMORIES / 2 else None)

    has_begun = threading.Event()
    with ThreadingHTTPServer(("127.0.0.1", 0), SlowEndpoint) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        app.enable_embeddings("slow", url=f"http://127.0.0.1:{server.server_port}")
        (worker := threading.Thread(target=consolidate)).start()
        if not has_begun.wait(300):
            sys.exit("Embedding never began.")
        write(app, f"While all are embedded again, at {EMBEDDING_SECONDS} s a request")
        SlowEndpoint.is_open = False
        worker.join()
        server.shutdown()


def main(locomo: Path, filler: list[Path]) -> bool:
    chance, (texts, questions) = random.Random(8), conversations(locomo)
    texts = list(dict.fromkeys([*texts, *sentences(filler)]))[:MEMORIES]
    tiers = dict(zip(texts, chance.choices([*SHARES], [*SHARES.values()], k=MEMORIES), strict=True))
    sets = {f"Keywords of a {tier}-term memory": keywords(tiers, tier, chance) for tier in SHARES}
    sets |= {"The same, with a typo": keywords(tiers, "long", chance, typo=True), "LoCoMo's questions": questions}
    with throw_away_home(), contextlib.closing(Pantheon()) as app:
        print(f"Loaded and embedded in {timed(lambda: load(app, tiers)) / 1000:.0f} s: {app.memory.dashboard().sizes}")
        print(f"A process's first read: {timed(lambda: app.memory.search('first', all_tiers=True)):.0f} ms\n")
        print("| Queries | Tiered: recall | median | p95 | All tiers: recall | median | p95 |")
        slowest = 0.0
        for label, queries in sets.items():
            tiered, flat = (read(app, queries, all_tiers=choice) for choice in (False, True))
            print(
                f"| {label}, {len(queries)} |", *("{:.2f} | {:.1f} ms | {:.1f} ms |".format(*r) for r in (tiered, flat))
            )
            slowest = max(slowest, tiered[2])
        print("\n| A durable write | Median | p95 |")
        write(app, "With no model")
        write_while_embedding(app)
    return slowest < LIMIT_MS


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    sys.exit(not main(Path(sys.argv[1]), [*map(Path, sys.argv[2:])]))
