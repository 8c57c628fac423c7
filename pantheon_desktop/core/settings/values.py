"""Every setting, with its default."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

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
    private: bool = False
    """The user says that it is private, which counts where Pantheon cannot tell."""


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
    budget: int = 6000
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


def host_and_port(listen: str) -> tuple[str, int]:
    host, _, port = listen.rpartition(":")
    return host.strip("[]"), int(port)
