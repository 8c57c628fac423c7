"""Names the files and folders that Pantheon keeps for itself."""

import os
from pathlib import Path

import platformdirs

_PACKAGE_FOLDER = Path(__file__).parents[1]
_OWNER_ONLY = 0o700


class Locations:
    """The paths of all of Pantheon's own state. A path need not exist.

    This is no dataclass, because importing `dataclasses` would make every hook a fifth slower to start.
    """

    def __init__(self, data: Path, config: Path, home: Path | None = None) -> None:
        self.data = data
        """The folder for what Pantheon writes."""
        self.config = config
        """The folder for what the user edits."""
        self.home = home
        """The one folder that holds everything, if the user chose such a folder."""

    @classmethod
    def find(cls, home: str | os.PathLike[str] | None = None) -> "Locations":
        """Return the locations under `home`, or else under `$PANTHEON_HOME`, or else in the platform's usual places."""
        chosen_home = home or os.environ.get("PANTHEON_HOME")
        if chosen_home:
            folder = Path(chosen_home).expanduser().absolute()
            return cls(data=folder, config=folder, home=folder)
        platform_folders = platformdirs.PlatformDirs("pantheon", appauthor=False)
        return cls(data=platform_folders.user_data_path, config=platform_folders.user_config_path)

    def create(self) -> None:
        """Create the top folders where they are missing, readable only by the user."""
        for folder in (self.data, self.config, self.run):
            folder.mkdir(mode=_OWNER_ONLY, parents=True, exist_ok=True)

    # Settings

    @property
    def settings(self) -> Path:
        """The settings file."""
        return self.config / "settings.toml"

    @property
    def settings_note(self) -> Path:
        """The file that says what kinds of thing the settings held back, so that a loss of the settings is noticed."""
        return self.data / "settings-note"

    @property
    def profiles(self) -> Path:
        """The folder of the user's own handoff templates."""
        return self.config / "profiles"

    @property
    def window_layout(self) -> Path:
        """The file that records how the user left the window."""
        return self.data / "window.ini"

    @property
    def tokens(self) -> Path:
        """The file that lists the tokens of paired callers."""
        return self.data / "tokens.json"

    # The archive

    @property
    def vault(self) -> Path:
        """The git repository that holds the archive's records."""
        return self.data / "vault"

    @property
    def index(self) -> Path:
        """The database that indexes the vault. It is a cache."""
        return self.data / "index.sqlite"

    @property
    def vectors(self) -> Path:
        """The database of passages' embeddings. It is apart from the index, because it is far slower to rebuild."""
        return self.data / "vectors.sqlite"

    @property
    def memory(self) -> Path:
        """The database of short-term memory, the consolidation queue and memories' vectors."""
        return self.data / "memory.sqlite"

    @property
    def models(self) -> Path:
        """The folder of downloaded embedding models."""
        return self.data / "models"

    @property
    def handoffs(self) -> Path:
        """The folder of handoffs that are passed on as files, as when the clipboard cannot be used."""
        return self.data / "handoffs"

    @property
    def private_copies(self) -> Path:
        """The folder of copies of the clients' own session files."""
        return self.data / "originals"

    @property
    def kept_out(self) -> Path:
        """The record of which projects the excluded sessions were in."""
        return self.data / "kept-out"

    @property
    def sync_status(self) -> Path:
        """The folder that records how the last sync with each vault went."""
        return self.data / "sync"

    # Running processes

    @property
    def run(self) -> Path:
        """The folder of locks, and of the files by which Pantheon's processes signal to each other."""
        return self.data / "run"

    @property
    def pending_handoffs(self) -> Path:
        """The folder of handoffs that wait for a client's next session."""
        return self.run / "waiting"

    @property
    def consolidation_flag(self) -> Path:
        """A file that exists while memory consolidation has work waiting."""
        return self.run / "unconsolidated"

    @property
    def deletion_log(self) -> Path:
        """A file that exists while the caches may still hold text that was forgotten or redacted."""
        return self.run / "residue"

    @property
    def log(self) -> Path:
        """The log file."""
        return self.data / "pantheon.log"

    # The installation

    @property
    def portable_link(self) -> Path:
        """A link to the portable copy of Pantheon that was used last."""
        return self.data / "app"

    @property
    def install_records(self) -> Path:
        """The folder of records that tell uninstalling where to look."""
        return self.data / "footprints"


def resource(name: str) -> Path:
    """Return the path of a file in `resources/`, which is inside the package in a wheel and beside it in a checkout."""
    folder = _PACKAGE_FOLDER / "resources"
    if not folder.is_dir():
        folder = _PACKAGE_FOLDER.parent / "resources"
    return folder / name
