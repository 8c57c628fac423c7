"""The settings file: one commented TOML document, with errors that name the line and the fix."""

import difflib
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from pantheon_desktop.durable import write_whole
from pantheon_desktop.errors import PantheonError
from pantheon_desktop.locations import resource

MAX_FILE_BYTES = 1_000_000
MIN_BUDGET = 300
MAX_BUDGET = 100_000

DEFAULT_VAULT = "default"
LOCAL = "local"
"""In place of a vault's name: on this machine only."""
SHORT_NAME = re.compile(r"[a-z][a-z0-9-]{0,29}")
VAULT_NAME = re.compile(rf"(?!{LOCAL}$){SHORT_NAME.pattern}")

Value = str | int | list[str] | Mapping[str, object] | None


@dataclass(frozen=True)
class Stages:
    """The steps of retrieval that can be switched off. `docs/retrieval.md` measures each."""

    typos: bool = True
    exact: bool = True
    neighbours: bool = True
    sessions: bool = True
    dates: bool = True
    speakers: bool = True
    vectors: bool = True
    propagation: bool = False
    redundancy: bool = True


@dataclass(frozen=True)
class Embeddings:
    enabled: bool = False
    model: str = "Xenova/all-MiniLM-L6-v2"
    url: str = ""
    """An OpenAI-compatible endpoint. Without one, the model runs on this machine."""


@dataclass(frozen=True)
class Limits:
    """The `[health]` section."""

    monitoring: bool = False
    load_percent: int = 60
    load_tokens: int = 128_000


@dataclass(frozen=True)
class Connection:
    """A `[vaults.NAME]` section."""

    remote: str
    login: str = "git"
    user: str = ""
    public: bool = False
    """The user insisted on it, although anyone can read it."""


@dataclass(frozen=True)
class Sync:
    minutes: int = 5


@dataclass(frozen=True)
class Copies:
    enabled: bool = True
    megabytes: int = 2000


@dataclass(frozen=True)
class MemorySettings:
    """A memory's score is the sum of four values from 0 to 1, each times its weight."""

    recency_weight: int = 25
    relevance_weight: int = 35
    use_weight: int = 30
    durable_weight: int = 70
    mid_from: int = 32
    long_from: int = 70
    half_life_hours: int = 168
    short_minutes: int = 60
    sufficient_percent: int = 85
    prune_days: int = 90


@dataclass(frozen=True)
class Threads:
    max_turns: int = 20
    timeout_hours: int = 3
    wait_seconds: int = 120


@dataclass(frozen=True)
class Team:
    """Empty means none, or the embedded store. `PANTHEON_TEAM_<KEY>` overrides each, for a container."""

    listen: str = ""
    short_term: str = ""
    queue: str = ""
    vectors: str = ""
    prefix: str = ""
    requests_per_minute: int = 600
    request_kilobytes: int = 4000


@dataclass(frozen=True)
class ModelProvider:
    """A `[providers.NAME]` section."""

    url: str
    model: str
    kind: str = "openai"
    window: int = 128_000
    also: list[str] = field(default_factory=list)
    """Its other models that may be asked for."""


PROVIDER_PRESETS = {
    "openai": ModelProvider("https://api.openai.com/v1", ""),
    "anthropic": ModelProvider("https://api.anthropic.com", "", "anthropic", 200_000),
    "openrouter": ModelProvider("https://openrouter.ai/api/v1", ""),
    "gemini": ModelProvider("https://generativelanguage.googleapis.com/v1beta/openai", "", window=1_000_000),
    "ollama": ModelProvider("http://localhost:11434/v1", "", window=4096),
}


@dataclass(frozen=True)
class Settings:
    exclude: list[str] = field(default_factory=list)
    mask: list[str] = field(default_factory=list)
    budget: int = 2000
    sessions: int = 8
    context_windows: dict[str, int] = field(default_factory=dict)
    port: int = 0
    health: Limits = Limits()
    retrieval: Stages = Stages()
    embeddings: Embeddings = Embeddings()
    sync: Sync = Sync()
    memory: MemorySettings = MemorySettings()
    threads: Threads = Threads()
    team: Team = Team()
    providers: dict[str, ModelProvider] = field(default_factory=dict)
    copies: Copies = Copies()
    vaults: dict[str, Connection] = field(default_factory=dict)

    @property
    def models(self) -> list[str]:
        """All that may be consulted, as PROVIDER/MODEL."""
        return [f"{name}/{model}" for name, one in self.providers.items() for model in (one.model, *one.also)]


class SettingsError(PantheonError):
    def __init__(self, path: Path, line: int, advice: str, key: str = "") -> None:
        super().__init__(f"{path}, line {line}: {f'`{key}` ' * bool(key)}{advice}.")
        self.about_the_value = f"This {advice}." if key else str(self)
        """For a form, which shows no file."""


class _MistakeError(Exception):
    """What is wrong with one value. `quoted` is the part of a list to point at."""

    def __init__(self, advice: str, quoted: str = "") -> None:
        self.advice, self.quoted = advice, quoted


def _whole_number(low: int, high: int) -> Callable[[Any], None]:
    def check(value: Any) -> None:
        if type(value) is not int or not low <= value <= high:
            raise _MistakeError(f"must be a whole number from {low:_} to {high:_}, without quotes")

    return check


def _switch(value: Any) -> None:
    if not isinstance(value, bool):
        raise _MistakeError("must be true or false, without quotes")


def _text(value: Any) -> None:
    if not isinstance(value, str) or not value.strip():
        raise _MistakeError("must be some text in quotes")


def _address(value: Any) -> None:
    if not isinstance(value, str) or not re.fullmatch(
        r"|https?://(?:[\w.-]+|\[[\da-fA-F:]+\])(?::\d{1,5})?(?:/[^\s@?#]*)?", value
    ):
        raise _MistakeError("must be an address such as 'https://api.openai.com/v1', with no key or password in it")


def _remote(value: Any) -> None:
    _text(value)
    if re.search(r"[\x00-\x1f]", value):
        raise _MistakeError("has a backslash inside double quotes. Use 'single quotes'")
    if re.match(r"\s*(?:https?://[^/]*|\w+://[^/]*:[^/]*)@", value, re.IGNORECASE):
        raise _MistakeError("must have no token or password in it. Give that to `pantheon vault connect --token`")


def _like(pattern: str, example: str) -> Callable[[Any], None]:
    def check(value: Any) -> None:
        if not isinstance(value, str) or (value and not re.fullmatch(pattern, value)):
            raise _MistakeError(f"must be like '{example}'")

    return check


def _server(pattern: str, example: str) -> Callable[[Any], None]:
    def check(value: Any) -> None:
        _like(pattern, example)(value)
        if re.search(r"://[^/]*:[^/]*@|[?&]password=", value):
            raise _MistakeError("must have no password in it. Give that in a variable, such as PANTHEON_REDIS_PASSWORD")

    return check


def host_and_port(listen: str) -> tuple[str, int]:
    host, _, port = listen.rpartition(":")
    return host.strip("[]"), int(port)


def _one_of(*choices: str) -> Callable[[Any], None]:
    def check(value: Any) -> None:
        if value not in choices:
            raise _MistakeError(f"must be one of {', '.join(map(repr, choices))}")

    return check


def _strings(value: Any) -> None:
    if not isinstance(value, list) or not all(isinstance(entry, str) and entry.strip() for entry in value):
        raise _MistakeError("must be a list of texts that are not empty, such as ['one', 'two']")
    for entry in value:
        # "C:\new" and "\bword" are valid TOML, but mean a line break and a backspace.
        if re.search(r"[\x00-\x1f]", entry):
            raise _MistakeError("has a backslash inside double quotes. Use 'single quotes'")


def _patterns(value: Any) -> None:
    _strings(value)
    for pattern in value:
        from pantheon_desktop.masking import Masker  # Most people have no patterns, and need not load RE2 to read.

        try:
            Masker([pattern])
        except ValueError as error:
            raise _MistakeError(f"has a pattern to correct or remove: {error}", pattern) from None


_CHECKS: dict[str, dict[str, Callable[[Any], None]]] = {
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
_NAMED: dict[str, tuple[Callable[..., object], tuple[str, ...], dict[str, Callable[[Any], None]]]] = {
    "vaults": (
        Connection,
        ("remote",),
        {"remote": _remote, "login": _one_of("token", "git", "gh"), "user": _text, "public": _switch},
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
_WINDOWS = "context_windows"
# These sections are one field of `Settings` each. The others' keys are fields themselves.
_GROUPS: dict[str, Callable[..., object]] = {
    _WINDOWS: dict,
    "health": Limits,
    "retrieval": Stages,
    "embeddings": Embeddings,
    "sync": Sync,
    "copies": Copies,
    "memory": MemorySettings,
    "threads": Threads,
    "team": Team,
}
_check_window = _whole_number(1000, 100_000_000)


def _team_variables() -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, check in _CHECKS["team"].items():
        if text := os.environ.get(variable := f"PANTHEON_TEAM_{key.upper()}", "").strip():
            found[key] = int(text) if text.isdecimal() else text
            try:
                check(found[key])
            except _MistakeError as mistake:
                raise PantheonError(f"{variable} {mistake.args[0]}.") from None
    return found


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._loaded: tuple[str, Settings] | None = None

    def load(self) -> Settings:
        """Read the file, which is created with its comments on first use.

        Raises:
            PantheonError: it has a mistake. Carrying on with defaults could archive a project that it excludes.
        """
        text = self._read()
        if not self._loaded or self._loaded[0] != text:
            self._loaded = text, self._parse(text)
        return self._loaded[1]

    def save(self, section: str, values: Mapping[str, Value]) -> None:
        """Set values, or with None clear them, keeping the user's comments and layout."""
        text, _ = self.with_values(section, values)
        write_whole(self.path.resolve(), text.encode())  # Resolved, so that a link into a dotfiles folder stays one.

    def with_values(self, section: str, values: Mapping[str, Value]) -> tuple[str, Settings]:
        """The text and the settings that saving would give."""
        import tomlkit

        self.load()
        document = tomlkit.parse(self._read())
        table = document.setdefault(section, tomlkit.table(is_super_table=section in _NAMED))
        for name, value in values.items():
            if value is None:
                table.pop(name, None)
            else:
                table[name] = value
        text = tomlkit.dumps(document)
        return text, self._parse(text)

    def _read(self) -> str:
        if not self.path.exists():
            write_whole(self.path, resource("settings.toml").read_bytes())
        if self.path.stat().st_size > MAX_FILE_BYTES:
            raise PantheonError(f"{self.path} is over 1 MB, too large for a settings file. Move it away to start anew.")
        try:
            return self.path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise self._error(line, "this is not UTF-8 text. Use Save As, and choose the encoding UTF-8") from None

    def _parse(self, text: str) -> Settings:
        try:
            document = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise self._syntax_error(text, str(error)) from None
        values: dict[str, Any] = {}
        for section, table in document.items():
            if section not in (*_CHECKS, _WINDOWS, *_NAMED) or not isinstance(table, dict):
                raise self._error(_line_of(text, section), _unknown(section, [*_CHECKS, _WINDOWS, *_NAMED]))
            if section in _NAMED:
                values[section] = {name: self._named(text, section, name, table[name]) for name in table}
            else:
                self._check(text, [section], table, _CHECKS.get(section) or dict.fromkeys(table, _check_window))
                values |= {section: _GROUPS[section](**table)} if section in _GROUPS else table
        return Settings(**values | {"team": replace(values.get("team", Team()), **_team_variables())})

    def _named(self, text: str, section: str, name: str, table: Any) -> object:
        line, (make, required, checks) = _line_of(text, section, name), _NAMED[section]
        if not isinstance(table, dict):
            raise self._error(line, f"each has a section of its own, such as [{section}.work]")
        if not SHORT_NAME.fullmatch(name):
            raise self._error(line, "this name must be a short word in lower case")
        if (section, name) == ("vaults", LOCAL):
            raise self._error(line, f"a vault cannot be called `{LOCAL}`")
        self._check(text, [section, name], table, checks)
        if missing := [key for key in required if not table.get(key)]:
            raise self._error(line, f"this section has no `{missing[0]}`. Add one, or remove the section")
        return make(**table)

    def _check(
        self, text: str, section: list[str], table: dict[str, Any], checks: Mapping[str, Callable[[Any], None]]
    ) -> None:
        for key, value in table.items():
            if key not in checks:
                raise self._error(_line_of(text, *section, key), _unknown(key, [*checks]))
            try:
                checks[key](value)
            except _MistakeError as mistake:
                dotted = section == [_WINDOWS] and isinstance(value, dict)
                advice = "starts a name with a dot in it. Put the name in quotes" if dotted else mistake.advice
                raise SettingsError(self.path, _line_of(text, *section, key, mistake.quoted), advice, key) from None

    def _syntax_error(self, text: str, message: str) -> PantheonError:
        lines = text.rstrip().split("\n")
        where = re.search(r"at line (\d+)", message)
        line = min(int(where[1]), len(lines)) if where else len(lines)
        if re.search("[“”‘’]", lines[line - 1]):
            advice = "Replace the curly quotes with straight ones"
        elif "\xa0" in lines[line - 1]:
            advice = "The line has a non-breaking space, as pasted from a web page. Type the space again"
        elif "\\" in lines[line - 1]:
            advice = "Put text with backslashes in 'single quotes'"
        elif "Cannot" in message:
            advice = "Keep only one entry with this name"
        else:
            advice = "Write `name = value`, with text in quotes, numbers like 200_000, and lists like ['a', 'b']"
        return self._error(line, f"{message.split(' (at ')[0]}. {advice}")

    def _error(self, line: int, advice: str) -> PantheonError:
        return SettingsError(self.path, line, advice)


def _unknown(name: str, known: list[str]) -> str:
    if name in known:
        return f"`{name}` is a section. Write it as [{name}]"
    if section := next((section for section, keys in _CHECKS.items() if name in keys), None):
        return f"`{name}` belongs under [{section}]. Move it there"
    if close := difflib.get_close_matches(name.lower(), known, n=1):
        return f"`{name}` is not a setting. Write `{close[0]}`"
    return f"`{name}` is not a setting. Remove it, or use one of: {', '.join(known)}"


def _line_of(text: str, *trail: str) -> int:
    """The line reached by finding each name in turn, outside comments. tomllib keeps no positions."""
    lines = text.split("\n")
    at = 0
    for name in filter(None, trail):
        word = re.compile(rf"^[^#]*(?<![\w-]){re.escape(name)}(?![\w-])")
        at = next((n for n in range(at, len(lines)) if word.search(lines[n])), at)
    return at + 1
