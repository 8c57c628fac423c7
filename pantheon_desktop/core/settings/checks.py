"""What each key may be, and what to tell the user who wrote something else."""

import re
from collections.abc import Callable
from dataclasses import fields
from typing import Any

from pantheon_desktop.core.settings.values import (
    MAX_BUDGET,
    MIN_BUDGET,
    Connection,
    Copies,
    Embeddings,
    Limits,
    MemorySettings,
    ModelProvider,
    Stages,
    Sync,
    Team,
    Threads,
)


class InvalidSettingError(Exception):
    """What is wrong with one value. `quoted` is the part of a list to point at."""

    def __init__(self, advice: str, quoted: str = "") -> None:
        self.advice, self.quoted = advice, quoted


def _whole_number(low: int, high: int) -> Callable[[Any], None]:
    def check(value: Any) -> None:
        if type(value) is not int or not low <= value <= high:
            raise InvalidSettingError(f"must be a whole number from {low:_} to {high:_}, without quotes")

    return check


def _switch(value: Any) -> None:
    if not isinstance(value, bool):
        raise InvalidSettingError("must be true or false, without quotes")


def _text(value: Any) -> None:
    if not isinstance(value, str) or not value.strip():
        raise InvalidSettingError("must be some text in quotes")


def _address(value: Any) -> None:
    if not isinstance(value, str) or not re.fullmatch(
        r"|https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?(?:/[^\s@?#]*)?", value
    ):
        raise InvalidSettingError(
            "must be an address such as 'https://api.openai.com/v1', with no key or password in it"
        )


def _remote(value: Any) -> None:
    _text(value)
    if re.search(r"[\x00-\x1f]", value):
        raise InvalidSettingError("has a backslash inside double quotes. Use 'single quotes'")
    if re.match(r"\s*(?:https?://[^/]*|\w+://[^/]*:[^/]*)@", value, re.IGNORECASE):
        raise InvalidSettingError("must have no token or password in it. Give that to `pantheon vault connect --token`")


def _like(pattern: str, example: str) -> Callable[[Any], None]:
    def check(value: Any) -> None:
        if not isinstance(value, str) or (value and not re.fullmatch(pattern, value)):
            raise InvalidSettingError(f"must be like '{example}'")

    return check


def _server(pattern: str, example: str) -> Callable[[Any], None]:
    def check(value: Any) -> None:
        _like(pattern, example)(value)
        if re.search(r"://[^/]*:[^/]*@|[?&]password=", value):
            raise InvalidSettingError(
                "must have no password in it. Give that in a variable, such as PANTHEON_REDIS_PASSWORD"
            )

    return check


def _one_of(*choices: str) -> Callable[[Any], None]:
    def check(value: Any) -> None:
        if value not in choices:
            raise InvalidSettingError(f"must be one of {', '.join(map(repr, choices))}")

    return check


def _strings(value: Any) -> None:
    if not isinstance(value, list) or not all(isinstance(entry, str) and entry.strip() for entry in value):
        raise InvalidSettingError("must be a list of texts that are not empty, such as ['one', 'two']")
    for entry in value:
        # "C:\new" and "\bword" are valid TOML, but mean a line break and a backspace.
        if re.search(r"[\x00-\x1f]", entry):
            raise InvalidSettingError("has a backslash inside double quotes. Use 'single quotes'")


def _patterns(value: Any) -> None:
    _strings(value)
    for pattern in value:
        from pantheon_desktop.masking import Masker  # Most people have no patterns, and need not load RE2 to read.

        try:
            Masker([pattern])
        except ValueError as error:
            raise InvalidSettingError(f"has a pattern to correct or remove: {error}", pattern) from None


CHECKS: dict[str, dict[str, Callable[[Any], None]]] = {
    "capture": {"exclude": _strings, "mask": _patterns},
    "handoff": {"budget": _whole_number(MIN_BUDGET, MAX_BUDGET)},
    "health": {
        "monitoring": _switch,
        "load_percent": _whole_number(1, 100),
        "load_tokens": _whole_number(1000, 100_000_000),
    },
    "tray": {"sessions": _whole_number(1, 30)},
    "mcp": {"port": _whole_number(0, 65_535)},
    "retrieval": {stage.name: _switch for stage in fields(Stages)},
    "embeddings": {"enabled": _switch, "model": _text, "url": _address},
    "sync": {"minutes": _whole_number(0, 10_080)},
    "copies": {"enabled": _switch, "megabytes": _whole_number(1, 1_000_000)},
    "memory": {
        **{f"{name}_weight": _whole_number(0, 1000) for name in ("recency", "relevance", "use", "durable")},
        **dict.fromkeys(("mid_from", "long_from"), _whole_number(0, 1000)),
        **dict.fromkeys(("half_life_hours", "short_minutes", "prune_days"), _whole_number(1, 100_000)),
        "sufficient_percent": _whole_number(1, 100),
    },
    "threads": {
        "max_turns": _whole_number(2, 10_000),
        "timeout_hours": _whole_number(1, 100_000),
        "wait_seconds": _whole_number(1, 3600),
    },
    "team": {
        "listen": _like(r"(?:[\w.-]+|\[[\da-f:]+\]):[1-9]\d{0,4}", "0.0.0.0:8765"),
        "short_term": _server(r"rediss?://\S+", "redis://localhost:6379"),
        "queue": _server(r"kafka://\S+", "kafka://localhost:9092"),
        "vectors": _server(r"(?!redis|kafka|http)[a-z][a-z\d+.-]*://\S+", "chroma://localhost:8000"),
        "prefix": _like(r"[a-z][a-z\d-]{0,39}", "pantheon"),
        "requests_per_minute": _whole_number(1, 10_000_000),
        "request_kilobytes": _whole_number(10, 100_000),
    },
}
# These hold a section for each name: what it makes, the keys that it must have, and all of its keys.
NAMED: dict[str, tuple[Callable[..., object], tuple[str, ...], dict[str, Callable[[Any], None]]]] = {
    "vaults": (
        Connection,
        ("remote",),
        {
            "remote": _remote,
            "login": _one_of("token", "git", "gh"),
            "user": _text,
            "public": _switch,
            "private": _switch,
        },
    ),
    "providers": (
        ModelProvider,
        ("url", "model"),
        {
            "url": _address,
            "model": _text,
            "kind": _one_of("openai", "anthropic"),
            "window": _whole_number(1000, 100_000_000),
            "also": _strings,
        },
    ),
}
WINDOWS = "context_windows"
# These sections are one field of `Settings` each. The others' keys are fields themselves.
GROUPS: dict[str, Callable[..., object]] = {
    WINDOWS: dict,
    "health": Limits,
    "retrieval": Stages,
    "embeddings": Embeddings,
    "sync": Sync,
    "copies": Copies,
    "memory": MemorySettings,
    "threads": Threads,
    "team": Team,
}
check_window = _whole_number(1000, 100_000_000)
