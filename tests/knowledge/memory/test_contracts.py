"""What every short-term store, queue and vector store must do, embedded or on a server.

To try another vector store, install its package and set PANTHEON_TEST_VECTORS to its URL.
"""

import contextlib
import os
import secrets
import time

import numpy as np
import pytest
from support import eventually

from pantheon_desktop.core.locations import Locations
from pantheon_desktop.core.settings import TeamSettings
from pantheon_desktop.knowledge.memory.store_set import StoreSet
from pantheon_desktop.query.embeddings.provider import unit_rows

OTHERS = [url] if (url := os.environ.get("PANTHEON_TEST_VECTORS")) else []


def on(setting, *back_ends):
    return pytest.mark.parametrize("connect", [(setting, name) for name in ("", *back_ends)], indirect=True, ids=str)


short_term_stores = on("short_term", "redis")
queues = on("queue", "kafka")
vector_stores = on("vectors", "chroma", "qdrant", "example_store", *OTHERS)


@pytest.fixture
def connect(request):
    """Each call stands for another process, with the same stores behind it."""
    setting, name = request.param
    url = name if not name or "://" in name else request.getfixturevalue(name).url
    team, locations = TeamSettings(**{setting: url}, prefix=f"test-{secrets.token_hex(4)}"), Locations.find()
    locations.create()
    with contextlib.ExitStack() as stack:

        def connect():
            stores = stack.enter_context(contextlib.closing(StoreSet(locations, team, str)))
            stack.callback(check_it_was_the_server, stores)
            return stores

        yield connect


def check_it_was_the_server(stores):
    """Check that the calls reached the server, and not the local store that stands in during an outage."""
    breakers = [stores._short_term_breaker, stores._queue_breaker, stores._vectors_breaker]
    assert not any(breaker.failure for breaker in breakers if breaker)


def taken(queue, count):
    found = []
    eventually(lambda: found.extend(queue.take(count - len(found))) or len(found) == count)
    return found


@short_term_stores
def test_a_short_term_value_is_shared_replaced_and_deleted(connect):
    one, other = connect().short_term, connect().short_term
    one.put("a", b"1", 60)
    one.put("b", b"\0\xff", 60)
    one.put("a", b"2", 60)
    assert other.get("a") == b"2"
    assert other.get("c") is None
    assert sorted(other.values()) == [b"\0\xff", b"2"]
    other.delete("a")
    other.delete("c")
    assert one.values() == [b"\0\xff"]
    other.clear()
    assert one.values() == []


@short_term_stores
def test_a_short_term_value_expires_unless_it_is_put_again(connect):
    short = connect().short_term
    short.put("a", b"1", 0.05)
    short.put("b", b"2", 0.05)
    short.put("b", b"2", 60)
    time.sleep(0.1)
    assert short.get("a") is None
    assert short.values() == [b"2"]


@queues
def test_each_job_is_done_once_or_handed_on_or_rejected(connect):
    jobs, first, second = [b"%d" % number for number in range(9)], connect().queue, connect().queue
    second.put(jobs)
    assert first.depth() == 9
    assert first.count_dead_letters() == 0
    deliveries = taken(first, 9)
    assert sorted(job.payload for job in deliveries) == jobs
    assert first.take(9) == []
    first.acknowledge(deliveries[:5])
    first.reject(deliveries[5], "poison")
    assert second.depth() == 3
    assert second.count_dead_letters() == 1
    first.clear_dead_letters()
    first.release()
    assert second.count_dead_letters() == 0
    again = taken(second, 3)
    second.acknowledge(again)
    assert {job.payload for job in again} == {job.payload for job in deliveries[6:]}
    assert first.depth() == 0


@vector_stores
def test_vectors_are_found_by_cosine_within_their_scopes(connect):
    writer, reader = connect().vectors, connect().vectors
    writer.reset("a model")
    vectors = unit_rows(np.array([[1, 0, 0], [1, 1, 0], [0, 0, 1]], np.float32))
    assert reader.nearest(vectors[0], None, 5) == []
    writer.put(["a", "b", "c"], ["shop", "shop", "maps"], vectors)
    assert reader.nearest(vectors[0], None, 2) == [("a", pytest.approx(1)), ("b", pytest.approx(0.707, abs=0.01))]
    assert [key for key, _ in reader.nearest(vectors[0], ["maps", "none"], 5)] == ["c"]
    writer.put(["c"], ["maps"], vectors[:1])
    writer.remove(["a", "absent"])
    assert [key for key, _ in reader.nearest(vectors[0], None, 5)] == ["c", "b"]
    assert reader.keys() == {"b", "c"}


@vector_stores
def test_another_maker_starts_the_vectors_anew(connect):
    writer, reader = connect().vectors, connect().vectors
    assert reader.maker() == ""
    for maker, width in (("one", 3), ("other", 5)):
        writer.reset(maker)
        writer.put([maker], ["shop"], vectors := np.eye(1, width, dtype=np.float32))
        assert reader.maker() == maker
        assert [key for key, _ in reader.nearest(vectors[0], None, 5)] == [maker]
