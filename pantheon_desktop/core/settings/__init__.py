"""What the user can set, and the file that holds it. `sections.py` declares every setting."""

from pantheon_desktop.core.settings.file import SettingsFile
from pantheon_desktop.core.settings.parser import SettingsError
from pantheon_desktop.core.settings.sections import (
    DEFAULT_EMBEDDING_MODEL,
    DEFAULT_VAULT,
    LOCAL,
    MAX_BUDGET,
    MIN_BUDGET,
    PROVIDER_PRESETS,
    SHORT_NAME,
    VAULT_NAME,
    EmbeddingSettings,
    HealthSettings,
    MemorySettings,
    ProviderSettings,
    RetrievalSettings,
    Settings,
    SyncSettings,
    TeamSettings,
    Value,
    VaultSettings,
    host_and_port,
)

__all__ = [
    "DEFAULT_EMBEDDING_MODEL",
    "DEFAULT_VAULT",
    "LOCAL",
    "MAX_BUDGET",
    "MIN_BUDGET",
    "PROVIDER_PRESETS",
    "SHORT_NAME",
    "VAULT_NAME",
    "EmbeddingSettings",
    "HealthSettings",
    "MemorySettings",
    "ProviderSettings",
    "RetrievalSettings",
    "Settings",
    "SettingsError",
    "SettingsFile",
    "SyncSettings",
    "TeamSettings",
    "Value",
    "VaultSettings",
    "host_and_port",
]
