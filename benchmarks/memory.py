"""Measures memory at 100,000 memories: the recall and latency of reads, and the latency of writes.

Tiered reads are compared with reads that search every tier. The benchmark runs in a throw-away home.
"""

import contextlib
import json
import random
import re
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import corpora
from harness import make_parser, milliseconds_since, p95, throw_away_home

from pantheon_desktop import Pantheon, PantheonError
from pantheon_desktop.core import records
from pantheon_desktop.core.ids import USER_SPACE, derive_id
from pantheon_desktop.core.records import Memory, Tier

MEMORIES = 100_000
TIER_WEIGHTS: dict[Tier, int] = {"short": 2, "mid": 50, "long": 948}
SHORT_TERM_SECONDS = 3600
MIN_SENTENCE_CHARACTERS = 60
MAX_SENTENCE_CHARACTERS = 300
SEED = 8

QUERIES_PER_TIER = 200
KEYWORDS_PER_QUERY = 4
READ_P95_LIMIT_MS = 50

WRITES = 200
EMBEDDING_SECONDS = 1
EMBEDDING_START_TIMEOUT_SECONDS = 300

_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|\n+")
_LONG_WORD = re.compile(r"[a-z]{5,}")


class Query(NamedTuple):
    """A query, and the texts of the memories that answer it. Finding any one of them counts."""

    text: str
    answers: set[str]


class ReadResult(NamedTuple):
    """The recall and latency of a set of queries."""

    recall: float
    median_ms: float
    p95_ms: float

    def __str__(self) -> str:
        return f"{self.recall:.2f} | {self.median_ms:.1f} ms | {self.p95_ms:.1f} ms"


class SlowEndpoint(BaseHTTPRequestHandler):
    """An embedding endpoint that takes `EMBEDDING_SECONDS` to answer each request."""

    is_accepting = True

    def do_POST(self) -> None:
        """Answer with the same vector for every text, or with an error once the endpoint stops accepting."""
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        time.sleep(EMBEDDING_SECONDS)
        data = [{"index": index, "embedding": [1, 0]} for index in range(len(request["input"]))]
        self.send_response(HTTPStatus.OK if self.is_accepting else HTTPStatus.BAD_REQUEST)
        self.end_headers()
        self.wfile.write(json.dumps({"data": data}).encode())

    def log_message(self, *_: object) -> None:
        """Keep the requests out of the benchmark's output."""


# The data


def read_locomo(path: Path) -> tuple[list[str], list[Query]]:
    """Return the text of every LoCoMo turn, and the questions that those turns answer."""
    texts: list[str] = []
    questions = []
    for sample in json.loads(path.read_bytes()):
        texts_by_id = {}
        for turns in corpora.locomo_sessions(sample["conversation"]).values():
            for turn in turns:
                texts_by_id[turn["dia_id"]] = f"{turn['speaker']}: {turn['text']}"
        texts += texts_by_id.values()

        for item in sample["qa"]:
            if item["category"] >= corpora.LOCOMO_UNANSWERABLE_CATEGORY:
                continue
            answers = {texts_by_id[turn_id] for turn_id in item["evidence"] if turn_id in texts_by_id}
            if answers:
                questions.append(Query(item["question"], answers))
    return texts, questions


def read_filler(paths: list[Path]) -> Iterator[str]:
    """Yield LongMemEval's sentences that are about as long as a memory."""
    for item in corpora.read_longmemeval(paths):
        for turn in corpora.longmemeval_turns(item):
            for sentence in _SENTENCE_BREAK.split(turn["content"]):
                if MIN_SENTENCE_CHARACTERS <= len(sentence) <= MAX_SENTENCE_CHARACTERS:
                    yield sentence


def assign_tiers(texts: list[str], rng: random.Random) -> dict[str, Tier]:
    """Return the first `MEMORIES` distinct texts, each with a random tier."""
    distinct = list(dict.fromkeys(texts))[:MEMORIES]
    tiers = rng.choices(list(TIER_WEIGHTS), list(TIER_WEIGHTS.values()), k=MEMORIES)
    return dict(zip(distinct, tiers, strict=True))


def keyword_queries(tiers: dict[str, Tier], tier: Tier, rng: random.Random, *, typo: bool = False) -> list[Query]:
    """Return queries for random memories of one tier. Each is a few of a memory's longer words, in any order."""
    candidates = [text for text, its_tier in tiers.items() if its_tier == tier]
    queries = []
    for text in rng.choices(candidates, k=QUERIES_PER_TIER):
        words = sorted(set(_LONG_WORD.findall(text.lower())))
        if len(words) < KEYWORDS_PER_QUERY:
            continue
        keywords = rng.sample(words, KEYWORDS_PER_QUERY)
        if typo:
            keywords[0] = keywords[0][:2] + keywords[0][3:]  # The third letter is dropped.
        queries.append(Query(" ".join(keywords), {text}))
    return queries


def load_memories(app: Pantheon, tiers: dict[str, Tier]) -> None:
    """Store and embed the memories in bulk. All are in one namespace, so that no filter narrows a search."""
    now = datetime.now(UTC)
    for_the_vault = []
    for text, tier in tiers.items():
        memory_id = derive_id(text)
        memory = Memory(
            id=memory_id, space=USER_SPACE, version=memory_id, time=now, text=text, tier=tier, author="user"
        )
        if tier == "short":
            app.memory._stores.short_term.put(memory_id, records.encode(memory), SHORT_TERM_SECONDS)
        else:
            for_the_vault.append(memory)

    with app._archive.writing() as writer:
        writer.add_knowledge(for_the_vault)
    app.memory.consolidate()


# The measurements


def time_ms(work: Callable[[], object]) -> float:
    """Return how many milliseconds a call takes."""
    start = time.perf_counter()
    work()
    return milliseconds_since(start)


def measure_reads(app: Pantheon, queries: list[Query], *, all_tiers: bool) -> ReadResult:
    """Search for each query, and return the recall and latency."""
    hits = 0
    times_ms = []
    for query in queries:
        start = time.perf_counter()
        memories = app.memory.search(query.text, all_tiers=all_tiers).memories
        times_ms.append(milliseconds_since(start))
        if any(memory.text in query.answers for memory in memories):
            hits += 1
    return ReadResult(hits / len(queries), statistics.median(times_ms), p95(times_ms))


def print_reads(app: Pantheon, query_sets: dict[str, list[Query]]) -> float:
    """Print a table row for each set of queries, and return the highest p95 of the tiered reads."""
    print("| Queries | Tiered: recall | median | p95 | All tiers: recall | median | p95 |")
    slowest_ms = 0.0
    for label, queries in query_sets.items():
        tiered = measure_reads(app, queries, all_tiers=False)
        all_tiers = measure_reads(app, queries, all_tiers=True)
        print(f"| {label}, {len(queries)} | {tiered} | {all_tiers} |")
        slowest_ms = max(slowest_ms, tiered.p95_ms)
    return slowest_ms


def print_writes(app: Pantheon, label: str) -> None:
    """Add durable memories, and print a table row with the latency."""

    def add() -> None:
        app.memory.add(f"Job {derive_id(str(time.time()))} needs a review", durable=True)

    times_ms = [time_ms(add) for _ in range(WRITES)]
    print(f"| {label} | {statistics.median(times_ms):.1f} ms | {p95(times_ms):.1f} ms |")


def print_writes_while_embedding(app: Pantheon) -> None:
    """Switch to a slow model, and time writes while another thread embeds every memory again."""
    has_begun = threading.Event()

    def on_progress(_done: int, total: int) -> None:
        if total > MEMORIES / 2:  # A smaller total counts the queue's jobs, not the embedding.
            has_begun.set()

    def consolidate() -> None:
        with contextlib.suppress(PantheonError):  # The endpoint stops accepting long before the work is done.
            Pantheon().memory.consolidate(on_progress)

    with ThreadingHTTPServer(("127.0.0.1", 0), SlowEndpoint) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        app.enable_embeddings("slow", url=f"http://127.0.0.1:{server.server_port}")
        worker = threading.Thread(target=consolidate)
        worker.start()
        if not has_begun.wait(EMBEDDING_START_TIMEOUT_SECONDS):
            sys.exit("Embedding never began.")

        print_writes(app, f"While all are embedded again, at {EMBEDDING_SECONDS} s a request")
        SlowEndpoint.is_accepting = False
        worker.join()
        server.shutdown()


def main() -> int:
    """Run the benchmark, and return 1 if tiered reads are slower than the limit."""
    parser = make_parser(__doc__)
    parser.add_argument("locomo", type=Path, help="LoCoMo's JSON file, which gives memories and questions")
    parser.add_argument("longmemeval", type=Path, nargs="+", help="LongMemEval's .jsonl.gz files, which give the rest")
    arguments = parser.parse_args()

    rng = random.Random(SEED)
    locomo_texts, questions = read_locomo(arguments.locomo)
    tiers = assign_tiers([*locomo_texts, *read_filler(arguments.longmemeval)], rng)
    query_sets = {f"Keywords of a {tier}-term memory": keyword_queries(tiers, tier, rng) for tier in TIER_WEIGHTS}
    query_sets["The same, with a typo"] = keyword_queries(tiers, "long", rng, typo=True)
    query_sets["LoCoMo's questions"] = questions

    with throw_away_home(), contextlib.closing(Pantheon()) as app:
        load_seconds = time_ms(lambda: load_memories(app, tiers)) / 1000
        print(f"Loaded and embedded in {load_seconds:.0f} s: {app.memory.dashboard().sizes}")
        first_read_ms = time_ms(lambda: app.memory.search("first", all_tiers=True))
        print(f"A process's first read: {first_read_ms:.0f} ms\n")

        slowest_ms = print_reads(app, query_sets)

        print("\n| A durable write | Median | p95 |")
        print_writes(app, "With no model")
        print_writes_while_embedding(app)
    return 0 if slowest_ms < READ_P95_LIMIT_MS else 1


if __name__ == "__main__":
    sys.exit(main())
