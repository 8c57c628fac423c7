"""Short-term memory in Redis or Valkey, which expires it."""

import os
import time
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from pantheon_desktop.knowledge.memory.backends import TIMEOUT_SECONDS


class RedisShortTerm:
    """A key for each memory, and a sorted set of them by expiry, so that a read never scans a shared server."""

    def __init__(self, url: str, prefix: str) -> None:
        self._redis: Any = redis.Redis.from_url(
            url,
            password=os.environ.get("PANTHEON_REDIS_PASSWORD") or None,
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 1, (redis.ConnectionError,)),  # For a connection that a restart has closed.
        )
        self._index = f"{{{prefix}}}:short"

    def put(self, key: str, value: bytes, seconds: float) -> None:
        with self._redis.pipeline() as both:
            both.set(self._name(key), value, px=max(1, round(seconds * 1000)))
            both.zadd(self._index, {self._name(key): time.time() + seconds})
            both.zremrangebyscore(self._index, "-inf", time.time())
            both.execute()

    def get(self, key: str) -> bytes | None:
        return self._redis.get(self._name(key)) or None

    def values(self) -> list[bytes]:
        names = self._redis.zrangebyscore(self._index, time.time(), "+inf")
        return list(filter(None, self._redis.mget(names))) if names else []

    def delete(self, key: str) -> None:
        self._redis.pipeline().delete(self._name(key)).zrem(self._index, self._name(key)).execute()

    def clear(self) -> None:
        self._redis.delete(self._index, *self._redis.zrange(self._index, 0, -1))

    def close(self) -> None:
        self._redis.close()

    def _name(self, key: str) -> str:
        return f"{self._index}:{key}"
