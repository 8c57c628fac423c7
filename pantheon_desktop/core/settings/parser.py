"""Turns the text of a settings file into `Settings`, with errors that name the line and the fix."""

import difflib
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.settings.checks import InvalidSettingError, check_value
from pantheon_desktop.core.settings.declaration import Declaration, declarations
from pantheon_desktop.core.settings.sections import (
    CONTEXT_WINDOWS,
    LOCAL,
    NAMED_SECTIONS,
    SECTIONS,
    SHORT_NAME,
    Settings,
    TeamSettings,
    WindowSettings,
)

_ALL_SECTIONS = [*SECTIONS, CONTEXT_WINDOWS, *NAMED_SECTIONS]


class SettingsError(PantheonError):
    """A mistake in the settings file. With a `key`, the advice is about that key's value."""

    def __init__(self, path: Path, line: int, advice: str, key: str = "") -> None:
        subject = f"`{key}` " if key else ""
        super().__init__(f"{path}, line {line}: {subject}{advice}.")
        self.about_the_value = f"This {advice}." if key else str(self)
        """The message for a form, which shows no file."""


def parse(path: Path, text: str) -> Settings:
    """Return the settings in a file's text, with the `PANTHEON_TEAM_*` variables applied. `path` is for errors."""
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise _syntax_error(path, text, str(error)) from None

    checker = _Checker(path, text)
    for section, table in document.items():
        checker.check_section(section, table)
    document["team"] = document.get("team", {}) | _team_variables()
    return msgspec.convert(document, Settings)


class _Checker:
    """Checks each key by itself, so that an error can name the key's line."""

    def __init__(self, path: Path, text: str) -> None:
        self._path = path
        self._lines = text.split("\n")

    def check_section(self, section: str, table: Any) -> None:
        if section not in _ALL_SECTIONS or not isinstance(table, dict):
            raise SettingsError(self._path, self._line_of(section), _advice_on_unknown(section, _ALL_SECTIONS))
        if section in NAMED_SECTIONS:
            for name, inner_table in table.items():
                self._check_named_section(section, name, inner_table)
        elif section == CONTEXT_WINDOWS:
            self._check_windows(table)
        else:
            self._check_keys([section], table, declarations(SECTIONS[section]))

    def _check_named_section(self, section: str, name: str, table: Any) -> None:
        line = self._line_of(section, name)
        if not isinstance(table, dict):
            raise SettingsError(self._path, line, f"each has a section of its own, such as [{section}.work]")
        if not SHORT_NAME.fullmatch(name):
            raise SettingsError(self._path, line, "this name must be a short word in lower case")
        if section == "vaults" and name == LOCAL:
            raise SettingsError(self._path, line, f"a vault cannot be called `{LOCAL}`")

        declared = declarations(NAMED_SECTIONS[section])
        self._check_keys([section, name], table, declared)
        for key, declaration in declared.items():
            if declaration.default is msgspec.NODEFAULT and not table.get(key):
                raise SettingsError(self._path, line, f"this section has no `{key}`. Add one, or remove the section")

    def _check_windows(self, table: dict[str, Any]) -> None:
        for name, value in table.items():
            if isinstance(value, dict):  # TOML reads `gpt-5.5 = 1` as a table called `gpt-5`.
                advice = "starts a name with a dot in it. Put the name in quotes"
                raise SettingsError(self._path, self._line_of(CONTEXT_WINDOWS, name), advice, name)
        self._check_keys([CONTEXT_WINDOWS], table, dict.fromkeys(table, declarations(WindowSettings)["size"]))

    def _check_keys(self, section: list[str], table: dict[str, Any], declared: Mapping[str, Declaration]) -> None:
        for key, value in table.items():
            if key not in declared:
                raise SettingsError(self._path, self._line_of(*section, key), _advice_on_unknown(key, list(declared)))
            try:
                check_value(declared[key], value)
            except InvalidSettingError as error:
                raise SettingsError(self._path, self._line_of(*section, key, error.entry), error.advice, key) from None

    def _line_of(self, *names: str) -> int:
        """Return the line reached by finding each name in turn, outside comments. tomllib keeps no positions."""
        index = 0
        for name in filter(None, names):
            word = re.compile(rf"^[^#]*(?<![\w-]){re.escape(name)}(?![\w-])")
            later = range(index, len(self._lines))
            index = next((number for number in later if word.search(self._lines[number])), index)
        return index + 1


def _team_variables() -> dict[str, Any]:
    values = {}
    for key, declaration in declarations(TeamSettings).items():
        variable = f"PANTHEON_TEAM_{key.upper()}"
        text = os.environ.get(variable, "").strip()
        if not text:
            continue
        values[key] = int(text) if declaration.limits and text.isdecimal() else text
        try:
            check_value(declaration, values[key])
        except InvalidSettingError as error:
            raise PantheonError(f"{variable} {error.advice}.") from None
    return values


def _syntax_error(path: Path, text: str, message: str) -> SettingsError:
    lines = text.rstrip().split("\n")
    position = re.search(r"at line (\d+)", message)
    number = min(int(position[1]), len(lines)) if position else len(lines)
    line = lines[number - 1]

    if re.search("[“”‘’]", line):
        advice = "Replace the curly quotes with straight ones"
    elif "\xa0" in line:
        advice = "The line has a non-breaking space, as pasted from a web page. Type the space again"
    elif "\\" in line:
        advice = "Put text with backslashes in 'single quotes'"
    elif "Cannot" in message:  # "Cannot overwrite a value" and "Cannot declare ... twice"
        advice = "Keep only one entry with this name"
    else:
        advice = "Write `name = value`, with text in quotes, numbers like 200_000, and lists like ['a', 'b']"
    cause = message.partition(" (at ")[0]
    return SettingsError(path, number, f"{cause}. {advice}")


def _advice_on_unknown(name: str, known: list[str]) -> str:
    if name in known:
        return f"`{name}` is a section. Write it as [{name}]"
    for section_name, section in SECTIONS.items():
        if name in declarations(section):
            return f"`{name}` belongs under [{section_name}]. Move it there"
    if close := difflib.get_close_matches(name.lower(), known, n=1):
        return f"`{name}` is not a setting. Write `{close[0]}`"
    return f"`{name}` is not a setting. Remove it, or use one of: {', '.join(known)}"
