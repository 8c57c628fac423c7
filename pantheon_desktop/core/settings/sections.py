"""Declares every setting, once.

To add a setting, add a field to its section. Its check, its line in a new settings file and its row in
`docs/settings-reference.md` follow from the field, and `Form.control(section, key)` gives its control in the window.
"""

import re
from collections.abc import Mapping
from typing import Annotated, Literal

import msgspec

from pantheon_desktop.core.settings import checks
from pantheon_desktop.core.settings.declaration import Section, setting

MIN_BUDGET = 300
MAX_BUDGET = 100_000
DEFAULT_EMBEDDING_MODEL = "Xenova/all-MiniLM-L6-v2"

DEFAULT_VAULT = "default"
LOCAL = "local"
"""Stands in the place of a vault's name for a space that stays on this machine."""
SHORT_NAME = re.compile(r"[a-z][a-z0-9-]{0,29}")
VAULT_NAME = re.compile(rf"(?!{LOCAL}$){SHORT_NAME.pattern}")

Value = str | int | list[str] | Mapping[str, object] | None
"""What can be saved under a key. None removes the key."""

_TOKENS = (1000, 100_000_000)
_POINTS = (0, 1000)
_DURATION = (1, 100_000)
_PERCENT = (1, 100)


class CaptureSettings(Section, frozen=True):
    """What is archived, and what is masked first."""

    exclude: Annotated[
        list[str],
        setting(
            "Projects never to archive",
            "Each is a folder, a project's name or a git remote, and * is a wildcard. What is archived already stays.",
            example="~/clients/acme",
            check=checks.entries,
        ),
    ] = []
    mask: Annotated[
        list[str],
        setting(
            "More text to mask",
            "Each is an RE2 regular expression. Keys, tokens and passwords are masked already.",
            example="ACME-[0-9]{6}",
            check=checks.mask_patterns,
        ),
    ] = []


class CopySettings(Section, frozen=True):
    """The private copies of session files, from which `pantheon restore` puts back a deleted session."""

    enabled: Annotated[
        bool,
        setting(
            "Keep a copy of each session file, to restore one that an agent deletes",
            "Copies are not masked, and never leave this machine. Switching this off deletes them.",
        ),
    ] = True
    megabytes: Annotated[
        int,
        setting("Room for copies", "The oldest copies are deleted first.", limits=(1, 1_000_000), step=500, unit="MB"),
    ] = 2000


class HandoffSettings(Section, frozen=True):
    """How large a handoff may be."""

    budget: Annotated[
        int,
        setting(
            "Size of a handoff",
            "This is the most that a handoff may take. ChatGPT and Claude.ai get 50% more.",
            limits=(MIN_BUDGET, MAX_BUDGET),
            step=250,
            unit="tokens",
        ),
    ] = 6000


class HealthSettings(Section, frozen=True):
    """When Pantheon warns about a session's context."""

    monitoring: Annotated[
        bool,
        setting("Notify me when any session needs a handoff", "Otherwise only sessions where you turn it on notify."),
    ] = False
    load_percent: Annotated[
        int,
        setting("Start warning at", "This is a share of the context window.", limits=_PERCENT, step=5, unit="%"),
    ] = 60
    load_tokens: Annotated[
        int,
        setting(
            "Or start warning at", "The lower of the two limits applies.", limits=_TOKENS, step=8000, unit="tokens"
        ),
    ] = 128_000


class TraySettings(Section, frozen=True):
    """The tray's menu."""

    sessions: Annotated[int, setting("Sessions in the tray's menu", limits=(1, 30))] = 8


class McpSettings(Section, frozen=True):
    """The MCP server of the running app."""

    port: Annotated[
        int,
        setting(
            "MCP port",
            "Only this machine can reach it. 0 picks a free port. A change takes effect after a restart.",
            limits=(0, 65_535),
        ),
    ] = 0


class RetrievalSettings(Section, frozen=True):
    """The stages by which a question is answered. Each can be switched off."""

    typos: Annotated[bool, setting("Tolerate typos")] = True
    exact: Annotated[bool, setting("Favour exact names and phrases")] = True
    neighbours: Annotated[bool, setting("Count neighbouring turns")] = True
    sessions: Annotated[bool, setting("Count the rest of a session")] = True
    dates: Annotated[bool, setting("Understand dates in a question")] = True
    speakers: Annotated[bool, setting("Understand who is asked about")] = True
    vectors: Annotated[bool, setting("Use embeddings, where they are on")] = True
    propagation: Annotated[bool, setting("Spread scores between similar turns")] = False
    redundancy: Annotated[bool, setting("Leave out repeats")] = True


class EmbeddingSettings(Section, frozen=True):
    """Learned embeddings, which help with paraphrases. `pantheon embeddings on` fills this section in."""

    enabled: Annotated[bool, setting("Use learned embeddings")] = False
    model: Annotated[str, setting("Embedding model", check=checks.not_blank)] = DEFAULT_EMBEDDING_MODEL
    url: Annotated[
        str,
        setting(
            "Embedding endpoint",
            "This is an OpenAI-compatible address. Without one, the model runs on this machine.",
            check=checks.http_address,
        ),
    ] = ""


class SyncSettings(Section, frozen=True):
    """When the running app syncs. It also does so when it starts, and after a handoff."""

    minutes: Annotated[
        int, setting("Sync every", "With 0, Pantheon syncs only when you ask.", limits=(0, 10_080), unit="minutes")
    ] = 5


class MemorySettings(Section, frozen=True):
    """A memory's score decides its tier. The score is the sum of four values from 0 to 1, each times its weight."""

    recency_weight: Annotated[int, setting("Weight of recency", limits=_POINTS, step=5)] = 25
    relevance_weight: Annotated[int, setting("Weight of similarity to the task", limits=_POINTS, step=5)] = 35
    use_weight: Annotated[int, setting("Weight of use", limits=_POINTS, step=5)] = 30
    durable_weight: Annotated[int, setting("Weight of being marked durable", limits=_POINTS, step=5)] = 70
    mid_from: Annotated[int, setting("Mid-term starts at", limits=_POINTS, step=5)] = 32
    long_from: Annotated[int, setting("Long-term starts at", limits=_POINTS, step=5)] = 70
    half_life_hours: Annotated[int, setting("Recency halves every", limits=_DURATION, step=24, unit="hours")] = 168
    short_minutes: Annotated[int, setting("Short-term memory lasts", limits=_DURATION, step=15, unit="minutes")] = 60
    prune_days: Annotated[
        int,
        setting(
            "Prune what is unused for", "Durable memories are never pruned.", limits=_DURATION, step=30, unit="days"
        ),
    ] = 90
    sufficient_percent: Annotated[int, setting("A search stops at a match of", limits=_PERCENT, step=5, unit="%")] = 85


class ThreadSettings(Section, frozen=True):
    """The limits of a thread with another model."""

    max_turns: Annotated[
        int, setting("Most turns in a thread", "Questions and answers both count.", limits=(2, 10_000), step=2)
    ] = 20
    timeout_hours: Annotated[int, setting("An idle thread expires after", limits=_DURATION, unit="hours")] = 3
    wait_seconds: Annotated[int, setting("Longest wait for an answer", limits=(1, 3600), step=30, unit="seconds")] = 120


class TeamSettings(Section, frozen=True):
    """Sharing this Pantheon. A change needs a restart, and the variable `PANTHEON_TEAM_<KEY>` overrides a key."""

    listen: Annotated[
        str,
        setting(
            "Address to serve paired devices on",
            "Without one, nothing is shared.",
            example="127.0.0.1:8765",
            check=checks.shaped(r"(?:[\w.-]+|\[[\da-f:]+\]):[1-9]\d{0,4}", "0.0.0.0:8765"),
        ),
    ] = ""
    short_term: Annotated[
        str,
        setting(
            "Server for short-term memory",
            example="redis://localhost:6379",
            check=checks.shaped(r"rediss?://\S+", "redis://localhost:6379"),
        ),
    ] = ""
    queue: Annotated[
        str,
        setting(
            "Server for the consolidation queue",
            example="kafka://localhost:9092",
            check=checks.shaped(r"kafka://\S+", "kafka://localhost:9092"),
        ),
    ] = ""
    vectors: Annotated[
        str,
        setting(
            "Server for memories' vectors",
            example="chroma://localhost:8000",
            check=checks.shaped(r"(?!redis|kafka|http)[a-z][a-z\d+.-]*://\S+", "chroma://localhost:8000"),
        ),
    ] = ""
    prefix: Annotated[
        str,
        setting(
            "Prefix of keys, topics and collections",
            example="pantheon",
            check=checks.shaped(r"[a-z][a-z\d-]{0,39}", "pantheon"),
        ),
    ] = ""
    requests_per_minute: Annotated[
        int, setting("Requests that a token may make in a minute", limits=(1, 10_000_000))
    ] = 600
    request_kilobytes: Annotated[int, setting("Largest request", limits=(10, 100_000), unit="kB")] = 4000


class VaultSettings(Section, frozen=True):
    """A vault's remote. `pantheon vault connect` writes this section, and never puts a token in it."""

    remote: Annotated[str, setting("Repository or folder", check=checks.vault_remote)]
    login: Annotated[Literal["token", "git", "gh"], setting("Where the login comes from")] = "git"
    user: Annotated[str, setting("User name that goes with a token", check=checks.not_blank)] = ""
    public: Annotated[bool, setting("Use the repository although anyone can read it")] = False
    private: Annotated[bool, setting("Take the repository to be private where Pantheon cannot tell")] = False


class ProviderSettings(Section, frozen=True):
    """A model to consult. `pantheon providers add` writes this section, and never puts a key in it."""

    url: Annotated[str, setting("Address of the API", check=checks.http_address)]
    model: Annotated[str, setting("Model to ask", check=checks.not_blank)]
    kind: Annotated[Literal["openai", "anthropic"], setting("Kind of API")] = "openai"
    window: Annotated[int, setting("Context window", limits=_TOKENS, unit="tokens")] = 128_000
    also: Annotated[list[str], setting("Other models that may be asked", check=checks.entries)] = []


class WindowSettings(Section, frozen=True):
    """Window sizes by model or client, for clients that record none. Without an entry, Pantheon guesses."""

    size: Annotated[int, setting("Context windows", limits=_TOKENS, unit="tokens", example="claude-sonnet-*")]
    """Stands for every key of `[context_windows]`, since the user chooses those keys."""


class Settings(msgspec.Struct, frozen=True):
    """The whole settings file, with one field for each of its sections."""

    capture: CaptureSettings = msgspec.field(default_factory=CaptureSettings)
    copies: CopySettings = CopySettings()
    handoff: HandoffSettings = HandoffSettings()
    health: HealthSettings = HealthSettings()
    tray: TraySettings = TraySettings()
    mcp: McpSettings = McpSettings()
    retrieval: RetrievalSettings = RetrievalSettings()
    embeddings: EmbeddingSettings = EmbeddingSettings()
    sync: SyncSettings = SyncSettings()
    memory: MemorySettings = MemorySettings()
    threads: ThreadSettings = ThreadSettings()
    team: TeamSettings = TeamSettings()
    context_windows: dict[str, int] = {}
    vaults: dict[str, VaultSettings] = {}
    providers: dict[str, ProviderSettings] = {}

    @property
    def models(self) -> list[str]:
        """Every model that may be consulted, as PROVIDER/MODEL."""
        return [
            f"{name}/{model}" for name, provider in self.providers.items() for model in (provider.model, *provider.also)
        ]


SECTIONS: dict[str, type[Section]] = {
    field.name: field.type for field in msgspec.structs.fields(Settings) if field.type in Section.__subclasses__()
}
"""The sections that a file has once, by name."""
NAMED_SECTIONS: dict[str, type[Section]] = {"vaults": VaultSettings, "providers": ProviderSettings}
"""The sections that a file has once for each name, such as `[vaults.work]`."""
CONTEXT_WINDOWS = "context_windows"

PROVIDER_PRESETS = {
    "openai": ProviderSettings(url="https://api.openai.com/v1", model=""),
    "anthropic": ProviderSettings(url="https://api.anthropic.com", model="", kind="anthropic", window=200_000),
    "openrouter": ProviderSettings(url="https://openrouter.ai/api/v1", model=""),
    "gemini": ProviderSettings(
        url="https://generativelanguage.googleapis.com/v1beta/openai", model="", window=1_000_000
    ),
    "ollama": ProviderSettings(url="http://localhost:11434/v1", model="", window=4096),
}


def host_and_port(listen: str) -> tuple[str, int]:
    """Split the value of `team.listen`."""
    host, _, port = listen.rpartition(":")
    return host.strip("[]"), int(port)
