"""The settings file: one commented TOML document, with errors that name the line and the fix."""

import contextlib
import difflib
import os
import re
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.locations import resource
from pantheon_desktop.core.settings.checks import CHECKS, GROUPS, NAMED, WINDOWS, InvalidSettingError, check_window
from pantheon_desktop.core.settings.upgrades import upgraded
from pantheon_desktop.core.settings.values import LOCAL, SHORT_NAME, Settings, Team, Value

MAX_FILE_BYTES = 1_000_000
_MEANWHILE = "Nothing is archived or synced until it is back."


class SettingsError(PantheonError):
    def __init__(self, path: Path, line: int, advice: str, key: str = "") -> None:
        super().__init__(f"{path}, line {line}: {f'`{key}` ' * bool(key)}{advice}.")
        self.about_the_value = f"This {advice}." if key else str(self)
        """For a form, which shows no file."""


def _team_variables() -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, check in CHECKS["team"].items():
        if text := os.environ.get(variable := f"PANTHEON_TEAM_{key.upper()}", "").strip():
            found[key] = int(text) if text.isdecimal() else text
            try:
                check(found[key])
            except InvalidSettingError as mistake:
                raise PantheonError(f"{variable} {mistake.args[0]}.") from None
    return found


class SettingsFile:
    def __init__(self, path: Path, note: Path | None = None) -> None:
        """`note` is the file that records what the settings hold back, so that their loss is noticed."""
        self.path = path
        self._note = note
        self._loaded: tuple[str, Settings] | None = None

    def load(self) -> Settings:
        """Read the file, which is created with its comments on first use.

        Raises:
            PantheonError: it has a mistake, cannot be read, or was lost while it held something back. Carrying on
                with defaults could archive a project that it excludes.
        """
        text = self._read()
        if not self._loaded or self._loaded[0] != text:
            settings = self._parse(text)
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
        """The text and the settings that saving would give."""
        import tomlkit

        self.load()
        document = tomlkit.parse(self._read())
        table = document.setdefault(section, tomlkit.table(is_super_table=section in NAMED))
        for name, value in values.items():
            if value is None:
                table.pop(name, None)
            else:
                table[name] = value
        text = tomlkit.dumps(document)
        return text, self._parse(text)

    def _read(self) -> str:
        try:
            if not self.path.exists():
                self._create()
            if self.path.stat().st_size > MAX_FILE_BYTES:
                raise PantheonError(f"{self.path} is over 1 MB, too large for a settings file. Shorten it.")
            return upgraded(self.path.read_text(encoding="utf-8-sig"))
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise self._error(line, "this is not UTF-8 text. Use Save As, and choose the encoding UTF-8") from None
        except OSError as error:
            raise PantheonError(f"{self.path} cannot be read: {error.strerror}.\n{_MEANWHILE}") from None

    def _create(self) -> None:
        """Write the defaults, unless they would stand in for a file that is only away."""
        if self.path.is_symlink():
            raise PantheonError(f"{self.path} is a link to {self.path.readlink()}, which is missing.\n{_MEANWHILE}")
        self._refuse_a_loss("is missing")
        write_atomic(self.path, resource("settings.toml").read_bytes())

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

    def _parse(self, text: str) -> Settings:
        try:
            document = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise self._syntax_error(text, str(error)) from None
        values: dict[str, Any] = {}
        for section, table in document.items():
            if section not in (*CHECKS, WINDOWS, *NAMED) or not isinstance(table, dict):
                raise self._error(_line_of(text, section), _unknown(section, [*CHECKS, WINDOWS, *NAMED]))
            if section in NAMED:
                values[section] = {name: self._named(text, section, name, table[name]) for name in table}
            else:
                self._check(text, [section], table, CHECKS.get(section) or dict.fromkeys(table, check_window))
                values |= {section: GROUPS[section](**table)} if section in GROUPS else table
        return Settings(**values | {"team": replace(values.get("team", Team()), **_team_variables())})

    def _named(self, text: str, section: str, name: str, table: Any) -> object:
        line, (make, required, checks) = _line_of(text, section, name), NAMED[section]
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
            except InvalidSettingError as mistake:
                dotted = section == [WINDOWS] and isinstance(value, dict)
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


def _restrictions_in(settings: Settings) -> str:
    """Say what the settings hold back that the defaults would not. The patterns may be secret, and are left out."""
    kinds = {
        "excluded projects": bool(settings.exclude),
        "masked patterns of your own": bool(settings.mask),
        "turned copies off": not settings.copies.enabled,
    }
    return " and ".join(kind for kind, is_set in kinds.items() if is_set)


def _unknown(name: str, known: list[str]) -> str:
    if name in known:
        return f"`{name}` is a section. Write it as [{name}]"
    if section := next((section for section, keys in CHECKS.items() if name in keys), None):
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
