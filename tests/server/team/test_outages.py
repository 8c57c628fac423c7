"""Memory outlasts workers and servers that die."""

import itertools
import re
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import PANTHEON, eventually, run
from support.services import free_port

from pantheon_desktop import Pantheon

# It dies when it has written five notes of a batch that it has not acknowledged.
DYING = """
import itertools, os, signal, sys
from pantheon_desktop.storage.archive import Writer
from pantheon_desktop.cli import main
add, calls = Writer.add_knowledge, itertools.count(1)
def fatal(*arguments):
    add(*arguments)
    if next(calls) == 5:
        os.kill(os.getpid(), signal.SIGKILL)
Writer.add_knowledge = fatal
sys.argv[1:] = ["worker"]
main()
"""


@pytest.fixture
def using(stack):
    """Return a function that puts servers, or their URLs, in the settings, and opens a Pantheon that uses them."""

    def open_app(**servers):
        urls = {setting: getattr(server, "url", server) for setting, server in servers.items()}
        Pantheon().save_settings("team", urls)
        app = Pantheon()
        stack.callback(app.close)
        return app

    return open_app


def stores_of(app):
    return app._services.memory_stores


def live(app):
    return sorted(view.text for view in app.memory.all(limit=10_000))


def is_settled(app):
    long = app.memory.all(tier="long", limit=10_000)
    board = app.memory.dashboard()
    return not (board.queue_depth or any(board.servers.values())) and len(stores_of(app).vectors.keys()) >= len(long)


def test_a_worker_killed_in_mid_batch_is_relieved_and_a_bad_job_is_rejected(kafka, spawn, using):
    app = using(queue=kafka)
    for number, port in itertools.product(range(20), (1, 1, 2)):
        app.memory.add(f"Service s{number} runs on port {port}", "shop", durable=True)
    stores_of(app).queue.put([b"not a job"])
    assert spawn(sys.executable, "-c", DYING).wait(60) == -signal.SIGKILL
    assert app.memory.dashboard().queue_depth > 0
    assert 0 < len(app.memory.all(past=True)) < 40
    workers = [spawn(*PANTHEON, "worker") for _ in range(2)]
    eventually(lambda: is_settled(app))
    assert live(app) == sorted(f"Service s{number} runs on port 2" for number in range(20))
    assert len(app.memory.all(past=True)) == 40
    assert app.memory.dashboard().dead_letters > 0
    # Both take a share of what follows.
    counter = itertools.count()
    eventually(
        lambda: (
            app.memory.add(f"Job j{next(counter)}", durable=True) and all("Consolidated" in w.log() for w in workers)
        )
    )
    for worker in workers:
        worker.terminate()
    assert [worker.wait(60) for worker in workers] == [0, 0]
    assert app.verify().faults == []
    assert "could not be done" in run("doctor").stdout


def test_redis_and_chroma_restart_under_load(redis, chroma, kafka, spawn, using, pair, monkeypatch):
    monkeypatch.setenv("PANTHEON_TEAM_REQUESTS_PER_MINUTE", "1000000")
    app = using(short_term=redis, vectors=chroma, queue=kafka)
    app.save_settings("memory", {"long_from": 100})
    spawn(*PANTHEON, "worker")
    acknowledged, notes, stop = [], [], threading.Event()

    def work(agent, name):
        for number in itertools.takewhile(lambda _: not stop.wait(0.05), itertools.count()):
            text = f"Fact {name}x{number} is about {name}y{number}"
            durability = [{"durable": True}, {"durable": False}, {}][number % 3]
            reply = agent.call("pantheon_memory", action="add", text=text, **durability)
            acknowledged.append((text, re.search(r"(\w+)-term", reply)[1]))
            for _ in range(2 if "short-term" in reply else 1):  # Which moves it up.
                notes.append(agent.call("pantheon_memory", action="search", text=f"{name}x{number} {name}y{number}"))
            assert "short-term" in reply or any(text in note for note in notes)

    def after(count):
        wanted = len(acknowledged) + count
        eventually(lambda: len(acknowledged) >= wanted or any(job.done() for job in jobs))

    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(work, pair(name, "shop", write=True), name) for name in ("ann", "bob", "cy")]
        try:
            after(20)
            redis.close()
            chroma.close()
            after(20)
            redis.start()
            chroma.start()
            after(20)
            redis.lose_everything()
            chroma.lose_everything()
            after(20)
        finally:
            stop.set()
        assert [job.result() for job in jobs] == [None] * 3
    assert {tier for _, tier in acknowledged} == {"short", "mid", "long"}
    assert all(any(f"{name} cannot be reached" in note for note in notes) for name in ("Redis", "Chroma"))
    eventually(lambda: is_settled(app))
    kept = live(app)
    lasting = {text for text, tier in acknowledged if tier != "short"}
    assert len(kept) == len(set(kept))
    assert lasting <= set(kept) <= dict(acknowledged).keys()
    assert {view.text for view in app.memory.all(tier="mid", limit=10_000)} - lasting  # Some came through Redis.
    assert len(stores_of(app).vectors.keys()) == sum(tier == "long" for _, tier in acknowledged)


def test_short_term_writes_and_deletions_wait_for_redis(redis, using):
    app = using(short_term=redis)
    app.save_settings("memory", {"mid_from": 60})
    app.memory.add("Before")
    moved = app.memory.add("Moved up")
    stale = stores_of(app).short_term.get(moved.id)
    app.memory.update(moved.id, durable=True)
    stores_of(app).short_term.put(moved.id, stale, 60)  # As a restart from an old snapshot would.
    assert live(app) == ["Before", "Moved up"]
    redis.close()
    app.memory.add("During")
    app.memory.delete(app.memory.add("Deleted").id)
    assert live(app) == ["During", "Moved up"]
    assert "Redis cannot be reached" in app.memory.search("before").note
    assert "team.short_term" in run("doctor").stdout
    redis.start()
    eventually(lambda: live(app) == ["Before", "During", "Moved up"])
    assert stores_of(app).short_term._local.entries() == []
    assert app.memory.search("before").note == ""

    redis.close()
    app.redact("Before")
    redis.start()
    eventually(lambda: app.scan() and not app.locations.deletion_log.exists())
    assert b"Before" not in b"".join(stores_of(app).short_term.values())


def test_a_value_deleted_during_an_outage_stays_deleted_when_redis_is_back(redis, using):
    stores = stores_of(using(short_term=redis))
    stores.short_term.put("key", b"value", 600)
    redis.close()
    stores.short_term.delete("key")
    redis.start()
    eventually(lambda: not stores.probe_servers()["short_term"])
    assert stores.short_term.get("key") is None


def test_jobs_wait_on_this_machine_for_kafka(spawn, using, kafka):
    app = using(queue=f"kafka://127.0.0.1:{free_port()}")
    app.memory.add("The port is 1", durable=True)
    app.memory.add("The port is 2", durable=True)
    board = app.memory.dashboard()
    assert board.queue_depth == 2
    assert "Kafka" in board.servers["queue"]
    app = using(queue=kafka)
    spawn(*PANTHEON, "worker")
    eventually(lambda: live(app) == ["The port is 2"] and is_settled(app))


def test_a_vector_store_is_rebuilt_from_the_vault(qdrant, using):
    Pantheon().memory.add("Deploy to the Kubernetes namespace", durable=True)
    app = using(vectors=qdrant)
    assert [app.memory.consolidate(rebuild=again).embedded for again in (False, False, True)] == [1, 0, 1]
    assert len(app.memory.search("kubernets namspace").memories) == 1


def test_a_health_check_and_a_read_outlast_servers_that_hang_or_are_emptied(redis, chroma, using, pair):
    app = using(short_term=redis, vectors=chroma)
    agent = pair("agent", "shop", write=True)
    agent.call("pantheon_memory", action="add", text="Carts expire", durable=True)
    eventually(stores_of(app).vectors.keys)
    chroma.lose_everything()
    eventually(lambda: "no vectors" in agent.call("pantheon_memory", action="search", text="carts"))
    eventually(lambda: "Only words" not in agent.call("pantheon_memory", action="search", text="carts"))
    for service in (redis, chroma):
        service.process.send_signal(signal.SIGSTOP)
    assert "Carts expire" in agent.call("pantheon_memory", action="search", text="carts")
    eventually(lambda: agent.web.get("/health").json() == {"status": "degraded"})


@pytest.mark.parametrize(
    ("setting", "url", "library", "extra"),
    [
        ("short_term", "redis://127.0.0.1:{port}", "redis", "redis"),
        ("queue", "kafka://127.0.0.1:{port}", "confluent_kafka", "kafka"),
        ("vectors", "qdrant://127.0.0.1:{port}", "qdrant_client", "qdrant"),
    ],
)
def test_a_missing_library_is_reported_with_its_extra(using, monkeypatch, setting, url, library, extra):
    monkeypatch.setitem(sys.modules, library, None)
    app = using(**{setting: url.format(port=free_port())})
    assert f"needs Pantheon's `{extra}` extra" in app.memory.dashboard().servers[setting]


def test_a_store_that_nothing_provides_is_reported(using):
    app = using(vectors="pinecone://index")
    app.memory.add("Still stored", durable=True)
    assert "Only words" in app.memory.search("stored").note
    assert "No installed package provides pinecone://" in run("doctor").stdout
