"""What every short-term store, queue and vector store must do. A back end joins by adding itself to `BACK_ENDS`."""

import contextlib
import time

import numpy as np
import pytest
from support import eventually

from pantheon_desktop.embeddings.provider import unit_rows
from pantheon_desktop.memory.embedded import LocalFile, local_stores


@contextlib.contextmanager
def embedded(folder):
    with contextlib.closing(LocalFile(folder / "memory.sqlite")) as file:
        stores = local_stores(file)
        with contextlib.closing(stores.queue):
            yield stores


BACK_ENDS = [embedded]


@pytest.fixture(params=BACK_ENDS)
def connect(request, tmp_path):
    """Each call stands for another process, with the same stores behind it."""
    with contextlib.ExitStack() as stack:
        yield lambda: stack.enter_context(request.param(tmp_path))


def taken(queue, count):
    found = []
    eventually(lambda: found.extend(queue.take(count - len(found))) or len(found) == count)
    return found


def test_a_short_term_value_is_shared_replaced_and_deleted(connect):
    one, other = connect().short, connect().short
    one.put("a", b"1", 60), one.put("b", b"\0\xff", 60), one.put("a", b"2", 60)
    assert (other.get("a"), other.get("c"), sorted(other.values())) == (b"2", None, [b"\0\xff", b"2"])
    other.delete("a"), other.delete("c")
    assert one.values() == [b"\0\xff"]
    other.clear()
    assert one.values() == []


def test_a_short_term_value_expires_unless_it_is_put_again(connect):
    short = connect().short
    short.put("a", b"1", 0.05), short.put("b", b"2", 0.05), short.put("b", b"2", 60)
    time.sleep(0.1)
    assert (short.get("a"), short.values()) == (None, [b"2"])


def test_jobs_come_in_order_and_once_each(connect):
    connect().queue.put([b"1", b"2", b"3"])
    queue = connect().queue
    assert queue.depth() == 3
    deliveries = [*taken(queue, 2), *taken(queue, 1)]
    queue.acknowledge(deliveries)
    assert ([one.job for one in deliveries], queue.take(9), queue.depth()) == ([b"1", b"2", b"3"], [], 0)


def test_a_job_that_is_not_acknowledged_goes_to_the_next_consumer(connect):
    first, second = connect().queue, connect().queue
    first.put([b"done", b"dropped"])
    first.acknowledge(taken(first, 2)[:1])
    assert second.take(9) == []
    first.close()
    assert [one.job for one in taken(second, 1)] == [b"dropped"]


def test_vectors_are_found_by_cosine_within_their_scopes(connect):
    writer, reader = connect().vectors, connect().vectors
    writer.reset("a model")
    vectors = unit_rows(np.array([[1, 0, 0], [1, 1, 0], [0, 0, 1]], np.float32))
    assert reader.nearest(vectors[0], None, 5) == []
    writer.put(["a", "b", "c"], ["shop", "shop", "maps"], vectors)
    assert reader.nearest(vectors[0], None, 2) == [("a", pytest.approx(1)), ("b", pytest.approx(0.707, abs=0.01))]
    assert [key for key, _ in reader.nearest(vectors[0], ["maps", "none"], 5)] == ["c"]
    writer.put(["c"], ["maps"], vectors[:1]), writer.remove(["a", "absent"])
    assert ([key for key, _ in reader.nearest(vectors[0], None, 5)], reader.keys()) == (["c", "b"], {"b", "c"})


def test_another_maker_starts_the_vectors_anew(connect):
    writer, reader = connect().vectors, connect().vectors
    assert reader.maker() == ""
    for maker, width in (("one", 3), ("other", 5)):
        writer.reset(maker)
        writer.put([maker], ["shop"], vectors := np.eye(1, width, dtype=np.float32))
        assert (reader.maker(), [key for key, _ in reader.nearest(vectors[0], None, 5)]) == (maker, [maker])
