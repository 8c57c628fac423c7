"""Keeps the consolidation queue in a Kafka topic, whose consumers form one group."""

import contextlib
import functools
import logging
import os
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from pantheon_desktop.knowledge.memory.backends.network import TIMEOUT_SECONDS
from pantheon_desktop.knowledge.memory.protocols import QueuedJob

_JOB_PARTITIONS = 12
_PROPERTY_VARIABLE_PREFIX = "PANTHEON_KAFKA_"
_CONSUME_WAIT_SECONDS = 0.2
_DELIVERY_POLL_SECONDS = 0.005
_DELIVERY_WAIT_SECONDS = TIMEOUT_SECONDS + 1
"""Longer than the producer's own time-out, so that the producer's error arrives first."""
_CREATE_TOPIC_TIMEOUT_SECONDS = 1
_SESSION_TIMEOUT_MILLISECONDS = 10_000
"""How long a dead worker keeps its partitions."""

_log = logging.getLogger(__name__)


class _Receipt(NamedTuple):
    """The place of a job in the topic."""

    partition: int
    offset: int


class _Backlog(NamedTuple):
    """The messages of one partition that its group has yet to acknowledge."""

    end: TopicPartition
    message_count: int


class KafkaQueue:
    """A `JobQueue` in two Kafka topics, one for jobs and one for dead letters."""

    def __init__(self, url: str, prefix: str) -> None:
        self._job_topic = f"{prefix}.consolidation"
        self._dead_letter_topic = f"{prefix}.dead-letters"
        self._config: dict[str, Any] = {
            "bootstrap.servers": url.partition("://")[2].rstrip("/"),
            "logger": _log,
            "enable.metrics.push": False,
            **_properties_from_environment(),
        }
        self._existing_topics: set[str] = set()

        self._consumer: Consumer | None = None
        self._unacknowledged: dict[int, set[int]] = defaultdict(set)
        """The offsets that are taken and not acknowledged, by partition."""
        self._next_offsets: dict[int, int] = {}
        """The offset after the last job that was taken, by partition."""

        self._observers: dict[str, Consumer] = {}
        """Consumers that read a group's offsets without joining the group, by topic."""
        self._observers_lock = threading.Lock()

    def put(self, payloads: Sequence[bytes]) -> None:
        self._send(self._job_topic, payloads, headers={})

    def take(self, limit: int) -> list[QueuedJob]:
        if self._consumer is None:
            self._consumer = self._join_group()

        jobs = []
        for message in self._consumer.consume(limit, _CONSUME_WAIT_SECONDS):
            error = message.error()
            if error and error.fatal():
                raise KafkaException(error)
            if error:
                continue
            receipt = _Receipt(message.partition() or 0, message.offset() or 0)
            self._unacknowledged[receipt.partition].add(receipt.offset)
            self._next_offsets[receipt.partition] = receipt.offset + 1
            jobs.append(QueuedJob(receipt, message.value() or b""))
        return jobs

    def acknowledge(self, jobs: Sequence[QueuedJob]) -> None:
        """Commit each partition's offset, up to the partition's first job that is still not acknowledged."""
        receipts: list[_Receipt] = [job.receipt for job in jobs]
        for receipt in receipts:
            self._unacknowledged[receipt.partition].discard(receipt.offset)

        offsets = []
        for partition in {receipt.partition for receipt in receipts} & self._next_offsets.keys():
            offset = min(self._unacknowledged[partition], default=self._next_offsets[partition])
            offsets.append(TopicPartition(self._job_topic, partition, offset))

        if self._consumer is not None and offsets:
            # The commit fails if the partition has moved to another worker, which then repeats the jobs.
            with contextlib.suppress(KafkaException):
                self._consumer.commit(offsets=offsets, asynchronous=False)

    def reject(self, job: QueuedJob, reason: str) -> None:
        self._send(self._dead_letter_topic, [job.payload], headers={"reason": reason})
        self.acknowledge([job])

    def depth(self) -> int:
        return sum(backlog.message_count for backlog in self._read_backlogs(self._job_topic))

    def count_dead_letters(self) -> int:
        return sum(backlog.message_count for backlog in self._read_backlogs(self._dead_letter_topic))

    def clear_dead_letters(self) -> None:
        """Mark the dead letters as read. They stay in their topic, but are no longer counted."""
        ends = [backlog.end for backlog in self._read_backlogs(self._dead_letter_topic)]
        if ends:
            self._observers[self._dead_letter_topic].commit(offsets=ends, asynchronous=False)

    def release(self) -> None:
        consumer = self._consumer
        self._consumer = None
        if consumer is not None:
            consumer.close()
        self._unacknowledged.clear()

    def close(self) -> None:
        self.release()
        while self._observers:
            _, observer = self._observers.popitem()
            observer.close()

    @functools.cached_property
    def _producer(self) -> Producer:
        defaults = {"acks": "all", "linger.ms": 0, "message.timeout.ms": TIMEOUT_SECONDS * 1000}
        return Producer(defaults | self._config)

    def _send(self, topic: str, payloads: Sequence[bytes], headers: dict[str, Any]) -> None:
        """Send messages to a topic, and raise TimeoutError unless a broker confirms them all."""
        self._ensure_topic(topic)
        reports: list[object] = []  # For each message, its error or None.
        for payload in payloads:
            # The payload is also the key, so that jobs spread over the partitions.
            self._producer.produce(
                topic, value=payload, key=payload, headers=headers, on_delivery=lambda error, _: reports.append(error)
            )

        # The polls are short, because another thread's poll may be the one that receives these reports.
        deadline = time.monotonic() + _DELIVERY_WAIT_SECONDS
        while len(reports) < len(payloads) and time.monotonic() < deadline:
            self._producer.poll(_DELIVERY_POLL_SECONDS)

        for error in reports:
            if error:
                raise TimeoutError(error)
        if len(reports) < len(payloads):
            raise TimeoutError("No broker answered")

    def _read_backlogs(self, topic: str) -> list[_Backlog]:
        """Return the backlog of each of a topic's partitions. A topic that does not exist has no partitions."""
        with self._observers_lock:
            if topic not in self._observers:
                self._observers[topic] = Consumer(_group_config(topic) | self._config)
            observer = self._observers[topic]

            metadata = observer.list_topics(timeout=TIMEOUT_SECONDS).topics.get(topic)
            if not metadata or not metadata.partitions:
                return []

            partitions = [TopicPartition(topic, number) for number in metadata.partitions]
            backlogs = []
            for committed in observer.committed(partitions, TIMEOUT_SECONDS):
                start, end = observer.get_watermark_offsets(committed, TIMEOUT_SECONDS)
                message_count = end - max(start, committed.offset)
                backlogs.append(_Backlog(TopicPartition(topic, committed.partition, end), message_count))
            return backlogs

    def _join_group(self) -> Consumer:
        """Return a new consumer that has subscribed to the job topic."""
        self._ensure_topic(self._job_topic)
        defaults = {
            "auto.offset.reset": "earliest",
            "session.timeout.ms": _SESSION_TIMEOUT_MILLISECONDS,
            "allow.auto.create.topics": True,
        }
        consumer = Consumer(defaults | _group_config(self._job_topic) | self._config)
        consumer.subscribe([self._job_topic], on_assign=self._on_assign, on_revoke=self._on_revoke)
        return consumer

    def _on_assign(self, _consumer: Consumer, partitions: list[TopicPartition]) -> None:
        if not partitions:
            _log.warning("This worker has nothing to do: %s has fewer partitions than workers.", self._job_topic)

    def _on_revoke(self, _consumer: Consumer, _partitions: list[TopicPartition]) -> None:
        self._unacknowledged.clear()

    def _ensure_topic(self, topic: str) -> None:
        """Create a topic before its first use. Left to a broker, it would get one partition, and so one worker."""
        if topic in self._existing_topics:
            return

        admin = AdminClient(self._config)
        if topic not in admin.list_topics(timeout=TIMEOUT_SECONDS).topics:
            new_topic = NewTopic(topic, _JOB_PARTITIONS if topic == self._job_topic else 1)
            # Another process may have been first, or this client may not be allowed to create topics.
            with contextlib.suppress(KafkaException):
                admin.create_topics([new_topic], request_timeout=_CREATE_TOPIC_TIMEOUT_SECONDS)[topic].result()
        self._existing_topics.add(topic)


def _group_config(topic: str) -> dict[str, Any]:
    """Return the properties of a topic's consumer group, which has the topic's name and commits explicitly."""
    return {"group.id": topic, "enable.auto.commit": False}


def _properties_from_environment() -> dict[str, str]:
    """Return the user's client properties. For example, PANTHEON_KAFKA_SASL_USERNAME sets `sasl.username`."""
    properties = {}
    for variable, value in os.environ.items():
        if variable.startswith(_PROPERTY_VARIABLE_PREFIX):
            name = variable.removeprefix(_PROPERTY_VARIABLE_PREFIX).lower().replace("_", ".")
            properties[name] = value
    return properties
