"""Stores short-term memories in Redis or Valkey, which expires them."""

import os
import time
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from pantheon_desktop.knowledge.memory.backends.network import TIMEOUT_SECONDS


class RedisShortTerm:
    """A `ShortTermStore` with a Redis key for each value.

    A sorted set indexes the keys by their expiry, so that a read never scans a shared server.
    """

    def __init__(self, url: str, prefix: str) -> None:
        self._redis: Any = redis.Redis.from_url(
            url,
            password=os.environ.get("PANTHEON_REDIS_PASSWORD") or None,
            socket_timeout=TIMEOUT_SECONDS,
            socket_connect_timeout=TIMEOUT_SECONDS,
            retry=Retry(NoBackoff(), 1, (redis.ConnectionError,)),  # A restart may have closed the connection.
        )
        self._index_key = f"{{{prefix}}}:short"

    def put(self, key: str, value: bytes, seconds: float) -> None:
        redis_key = self._redis_key(key)
        with self._redis.pipeline() as pipeline:
            pipeline.set(redis_key, value, px=max(1, round(seconds * 1000)))
            pipeline.zadd(self._index_key, {redis_key: time.time() + seconds})
            pipeline.zremrangebyscore(self._index_key, "-inf", time.time())
            pipeline.execute()

    def get(self, key: str) -> bytes | None:
        return self._redis.get(self._redis_key(key)) or None

    def values(self) -> list[bytes]:
        redis_keys = self._redis.zrangebyscore(self._index_key, time.time(), "+inf")
        if not redis_keys:
            return []
        return [value for value in self._redis.mget(redis_keys) if value]

    def delete(self, key: str) -> None:
        redis_key = self._redis_key(key)
        with self._redis.pipeline() as pipeline:
            pipeline.delete(redis_key)
            pipeline.zrem(self._index_key, redis_key)
            pipeline.execute()

    def clear(self) -> None:
        redis_keys = self._redis.zrange(self._index_key, 0, -1)
        self._redis.delete(self._index_key, *redis_keys)

    def close(self) -> None:
        self._redis.close()

    def _redis_key(self, key: str) -> str:
        return f"{self._index_key}:{key}"
