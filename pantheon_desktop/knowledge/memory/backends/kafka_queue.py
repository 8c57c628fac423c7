"""The consolidation queue as a Kafka topic, whose consumers are one group."""

import contextlib
import functools
import logging
import os
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from pantheon_desktop.knowledge.memory.backends import TIMEOUT_SECONDS
from pantheon_desktop.knowledge.memory.protocols import QueuedJob

_PARTITIONS = 12
_PROPERTIES = "PANTHEON_KAFKA_"
_PATIENCE_SECONDS = 0.2
_log = logging.getLogger(__name__)


class KafkaQueue:
    def __init__(self, url: str, prefix: str) -> None:
        self._topic, self._dead_letters = f"{prefix}.consolidation", f"{prefix}.dead-letters"
        given = (name for name in os.environ if name.startswith(_PROPERTIES))
        self._config: dict[str, Any] = {
            "bootstrap.servers": url.partition("://")[2].rstrip("/"),
            "logger": _log,
            "enable.metrics.push": False,
            **{name.removeprefix(_PROPERTIES).lower().replace("_", "."): os.environ[name] for name in given},
        }
        self._ensured: set[str] = set()
        self._observers: dict[str, Consumer] = {}
        self._consumer: Consumer | None = None
        self._open: dict[int, set[int]] = defaultdict(set)
        """By partition, the offsets that are taken and not acknowledged."""
        self._ends: dict[int, int] = {}
        self._asking = threading.Lock()

    def put(self, jobs: Sequence[bytes]) -> None:
        self._send(self._topic, jobs, {})

    def take(self, limit: int) -> list[QueuedJob]:
        self._consumer = self._consumer or self._join()
        deliveries = []
        for message in self._consumer.consume(limit, _PATIENCE_SECONDS):
            partition, offset, error = message.partition() or 0, message.offset() or 0, message.error()
            if error and error.fatal():
                raise KafkaException(error)
            if not error:
                self._open[partition].add(offset)
                self._ends[partition] = offset + 1
                deliveries.append(QueuedJob((partition, offset), message.value() or b""))
        return deliveries

    def acknowledge(self, deliveries: Sequence[QueuedJob]) -> None:
        """A partition's offset stops at its first job that is still open."""
        for partition, offset in (delivery.receipt for delivery in deliveries):
            self._open[partition].discard(offset)
        partitions = {delivery.receipt[0] for delivery in deliveries} & self._ends.keys()
        offsets = [
            TopicPartition(self._topic, one, min(self._open[one], default=self._ends[one])) for one in partitions
        ]
        if self._consumer and offsets:
            with contextlib.suppress(KafkaException):  # The partition has moved on, and its new worker repeats them.
                self._consumer.commit(offsets=offsets, asynchronous=False)

    def bury(self, delivery: QueuedJob, reason: str) -> None:
        self._send(self._dead_letters, [delivery.job], {"reason": reason})
        self.acknowledge([delivery])

    def depth(self) -> int:
        return sum(count for _, count in self._unread(self._topic))

    def buried(self) -> int:
        return sum(count for _, count in self._unread(self._dead_letters))

    def clear_buried(self) -> None:
        """They stay in the topic, and only stop counting."""
        if ends := [end for end, _ in self._unread(self._dead_letters)]:
            self._observers[self._dead_letters].commit(offsets=ends, asynchronous=False)

    def release(self) -> None:
        consumer, self._consumer = self._consumer, None
        if consumer:
            consumer.close()
        self._open.clear()

    def close(self) -> None:
        self.release()
        while self._observers:
            self._observers.popitem()[1].close()

    @functools.cached_property
    def _producer(self) -> Producer:
        return Producer({"acks": "all", "linger.ms": 0, "message.timeout.ms": TIMEOUT_SECONDS * 1000} | self._config)

    def _send(self, topic: str, jobs: Sequence[bytes], headers: dict[str, Any]) -> None:
        self._ensure(topic)
        outcomes: list[object] = []
        for job in jobs:  # As its own key, so that jobs spread over the partitions.
            self._producer.produce(
                topic, job, job, headers=headers, on_delivery=lambda error, _: outcomes.append(error)
            )
        deadline = time.monotonic() + TIMEOUT_SECONDS + 1
        while len(outcomes) < len(jobs) and time.monotonic() < deadline:
            self._producer.poll(0.005)  # Another thread's poll may be the one that hears.
        if len(outcomes) < len(jobs) or any(outcomes):
            raise TimeoutError(next(filter(None, outcomes), "No broker answered"))

    def _unread(self, topic: str) -> list[tuple[TopicPartition, int]]:
        """Each partition at its end, with how many messages its group has yet to read."""
        with self._asking:
            if topic not in self._observers:  # It reads the group's offsets without joining it.
                self._observers[topic] = Consumer(self._group_of(topic) | self._config)
            observer, found = self._observers[topic], []
            known = observer.list_topics(timeout=TIMEOUT_SECONDS).topics.get(topic)
            partitions = [TopicPartition(topic, number) for number in (known.partitions if known else ())]
            for one in observer.committed(partitions, TIMEOUT_SECONDS) if partitions else ():
                low, high = observer.get_watermark_offsets(one, TIMEOUT_SECONDS)
                found.append((TopicPartition(topic, one.partition, high), high - max(low, one.offset)))
            return found

    def _join(self) -> Consumer:
        def note_an_idle_worker(_: Consumer, partitions: list[TopicPartition]) -> None:
            if not partitions:
                _log.warning("This worker has nothing to do: %s has fewer partitions than workers.", self._topic)

        self._ensure(self._topic)
        usual = {"auto.offset.reset": "earliest", "session.timeout.ms": 10_000, "allow.auto.create.topics": True}
        consumer = Consumer(usual | self._group_of(self._topic) | self._config)
        consumer.subscribe([self._topic], on_assign=note_an_idle_worker, on_revoke=lambda *_: self._open.clear())
        return consumer

    def _ensure(self, topic: str) -> None:
        """Before its first use, or a broker would make it with one partition, for one worker."""
        if topic not in self._ensured:
            admin = AdminClient(self._config)
            if topic not in admin.list_topics(timeout=TIMEOUT_SECONDS).topics:
                new = NewTopic(topic, _PARTITIONS if topic == self._topic else 1)
                with contextlib.suppress(KafkaException):  # Another process was first, or it is not ours to make.
                    admin.create_topics([new], request_timeout=1)[topic].result()
            self._ensured.add(topic)

    def _group_of(self, topic: str) -> dict[str, Any]:
        return {"group.id": topic, "enable.auto.commit": False}
