"""Reads and writes the settings file, and never falls back to the defaults in place of a file that is lost."""

import contextlib
import tomllib
from collections.abc import Mapping
from pathlib import Path

from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.settings.parser import SettingsError, parse
from pantheon_desktop.core.settings.sections import NAMED_SECTIONS, Settings, Value
from pantheon_desktop.core.settings.upgrades import upgraded

MAX_FILE_BYTES = 1_000_000
_MEANWHILE = "Nothing is archived or synced until it is back."


class SettingsFile:
    """The user's settings, as one commented TOML file.

    `note` is a second file that records what the settings hold back, so that their loss is noticed.
    """

    def __init__(self, path: Path, note: Path | None = None) -> None:
        self.path = path
        self._note = note
        self._loaded: tuple[str, Settings] | None = None

    def load(self) -> Settings:
        """Read the file, which is created with its comments on first use.

        Raises:
            PantheonError: the file has a mistake, cannot be read, or was lost while it held something back. Carrying
                on with the defaults could archive a project that it excludes.
        """
        text = self._read()
        if not self._loaded or self._loaded[0] != text:
            settings = parse(self.path, text)
            if not tomllib.loads(text):
                self._refuse_a_loss("is empty")
            self._note_restrictions(settings)
            self._loaded = text, settings
        return self._loaded[1]

    def save(self, section: str, values: Mapping[str, Value]) -> None:
        """Set values, or with None clear them, keeping the user's comments and layout."""
        text, _ = self.with_values(section, values)
        write_atomic(self.path.resolve(), text.encode())  # Resolved, so that a link into a dotfiles folder stays one.
        self.load()

    def with_values(self, section: str, values: Mapping[str, Value]) -> tuple[str, Settings]:
        """Return the text and the settings that saving these values would give."""
        import tomlkit

        self.load()
        document = tomlkit.parse(self._read())
        table = document.setdefault(section, tomlkit.table(is_super_table=section in NAMED_SECTIONS))
        for name, value in values.items():
            if value is None:
                table.pop(name, None)
            else:
                table[name] = value
        text = tomlkit.dumps(document)
        return text, parse(self.path, text)

    def _read(self) -> str:
        try:
            if not self.path.exists():
                self._create()
            if self.path.stat().st_size > MAX_FILE_BYTES:
                raise PantheonError(f"{self.path} is over 1 MB, too large for a settings file. Shorten it.")
            return upgraded(self.path.read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            advice = "this is not UTF-8 text. Use Save As, and choose the encoding UTF-8"
            raise SettingsError(self.path, line, advice) from None
        except OSError as error:
            raise PantheonError(f"{self.path} cannot be read: {error.strerror}.\n{_MEANWHILE}") from None

    def _create(self) -> None:
        """Write the defaults, unless they would stand in for a file that is only away."""
        from pantheon_desktop.core.settings.template import first_file

        if self.path.is_symlink():
            raise PantheonError(f"{self.path} is a link to {self.path.readlink()}, which is missing.\n{_MEANWHILE}")
        self._refuse_a_loss("is missing")
        write_atomic(self.path, first_file().encode())

    def _refuse_a_loss(self, what_happened: str) -> None:
        if noted := self._noted_restrictions():
            raise PantheonError(
                f"{self.path} {what_happened}, but it {noted}. {_MEANWHILE}\n"
                "To go on with the defaults instead, put the one line [capture] in it."
            )

    def _noted_restrictions(self) -> str:
        if not self._note or not self._note.exists():
            return ""
        return self._note.read_text(encoding="utf-8", errors="replace")

    def _note_restrictions(self, settings: Settings) -> None:
        restrictions = _restrictions_in(settings)
        with contextlib.suppress(OSError):  # Reading must work on a full or read-only disk.
            if self._note and restrictions != self._noted_restrictions():
                write_atomic(self._note, restrictions.encode())


def _restrictions_in(settings: Settings) -> str:
    """Describe what the settings hold back, unlike the defaults. The patterns may be secret, and are left out."""
    restrictions = []
    if settings.capture.exclude:
        restrictions.append("excluded projects")
    if settings.capture.mask:
        restrictions.append("masked patterns of your own")
    if not settings.copies.enabled:
        restrictions.append("turned copies off")
    return " and ".join(restrictions)
