"""Where Pantheon keeps its own files."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

_PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Locations:
    data: Path
    config: Path
    home: Path | None = None
    """The one folder that holds everything, if the user chose one."""

    @classmethod
    def find(cls, home: str | os.PathLike[str] | None = None) -> "Locations":
        """Everything under `home` or `$PANTHEON_HOME` if there is one, else in the platform's usual places."""
        if home := home or os.environ.get("PANTHEON_HOME"):
            folder = Path(home).expanduser().absolute()
            return cls(data=folder, config=folder, home=folder)
        folders = platformdirs.PlatformDirs("pantheon", appauthor=False)
        return cls(data=folders.user_data_path, config=folders.user_config_path)

    @property
    def settings(self) -> Path:
        return self.config / "settings.toml"

    @property
    def settings_note(self) -> Path:
        """What kinds of thing the settings held back when they were last read."""
        return self.data / "settings-note"

    @property
    def profiles(self) -> Path:
        """The user's own handoff templates."""
        return self.config / "profiles"

    @property
    def vault(self) -> Path:
        return self.data / "vault"

    @property
    def index(self) -> Path:
        return self.data / "index.sqlite"

    @property
    def vectors(self) -> Path:
        """Apart from the index, as they are far slower to make again."""
        return self.data / "vectors.sqlite"

    @property
    def models(self) -> Path:
        return self.data / "models"

    @property
    def handoffs(self) -> Path:
        """Handoffs that could not be copied."""
        return self.data / "handoffs"

    @property
    def run(self) -> Path:
        """Locks and markers."""
        return self.data / "run"

    @property
    def waiting(self) -> Path:
        """Handoffs for a client's next session."""
        return self.run / "waiting"

    @property
    def originals(self) -> Path:
        """Copies of the clients' own files."""
        return self.data / "originals"

    @property
    def kept_out(self) -> Path:
        """Which projects the excluded sessions were in."""
        return self.data / "kept-out"

    @property
    def memory(self) -> Path:
        """Short-term memory, the consolidation queue and memories' vectors."""
        return self.data / "memory.sqlite"

    @property
    def tokens(self) -> Path:
        return self.data / "tokens.json"

    @property
    def unconsolidated(self) -> Path:
        """It exists while consolidation has work waiting."""
        return self.run / "unconsolidated"

    @property
    def residue(self) -> Path:
        """It exists while the caches may hold text that has been withdrawn."""
        return self.run / "residue"

    @property
    def sync(self) -> Path:
        """How the last exchange with each vault went."""
        return self.data / "sync"

    @property
    def layout(self) -> Path:
        """How the window was left."""
        return self.data / "window.ini"

    @property
    def portable(self) -> Path:
        """A link to the portable copy of Pantheon that was used last."""
        return self.data / "app"

    @property
    def footprints(self) -> Path:
        """Where uninstalling has to look."""
        return self.data / "footprints"

    @property
    def log(self) -> Path:
        return self.data / "pantheon.log"

    def create(self) -> None:
        for folder in (self.data, self.config, self.run):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def resource(name: str) -> Path:
    """A file from `resources/`, which is inside the package in a wheel and beside it in a checkout."""
    installed = _PACKAGE / "resources"
    return (installed if installed.is_dir() else _PACKAGE.parent / "resources") / name
