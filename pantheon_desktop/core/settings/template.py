"""Writes the commented settings file that a new user gets."""

import textwrap
from typing import Any

from pantheon_desktop.core.settings.declaration import Declaration, Section, declarations
from pantheon_desktop.core.settings.sections import CONTEXT_WINDOWS, SECTIONS, WindowSettings

_WIDTH = 110
_INTRODUCTION = """\
# Pantheon's settings. A running tray picks up changes when you save.
# A line such as `# budget = 6000` shows a default or an example. Remove the `#` to set it.
# Write paths and patterns in 'single quotes', where a backslash is only a backslash.
"""


def first_file() -> str:
    """Return the text of a new settings file. Defaults are commented out, so that a release can improve them."""
    parts = [_INTRODUCTION]
    for name, section in SECTIONS.items():
        parts.append(_heading(name, section))
        parts += map(_entry, declarations(section).values())

    example = declarations(WindowSettings)["size"].example
    parts.append(_heading(CONTEXT_WINDOWS, WindowSettings) + f"# '{example}' = 1_000_000\n")
    return "\n".join(parts)


def as_toml(value: Any) -> str:
    """Spell a default as the settings file does."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) and value >= 10_000:
        return f"{value:_}"
    return repr(value)


def meaning_of(declaration: Declaration) -> str:
    """Return a setting's title and help as running text."""
    unit = f" ({declaration.unit})" if declaration.unit else ""
    return f"{declaration.title}{unit}. {declaration.help}".strip()


def _heading(name: str, section: type[Section]) -> str:
    return f"[{name}]\n{_comment(section.__doc__ or '')}"


def _entry(declaration: Declaration) -> str:
    if declaration.default == []:
        # An empty list is there to be filled in, and will never get another default.
        meaning = f"{meaning_of(declaration)} For example: {[declaration.example]}"
        return f"{_comment(meaning)}{declaration.key} = []\n"
    shown = declaration.example or declaration.default
    return f"{_comment(meaning_of(declaration))}# {declaration.key} = {as_toml(shown)}\n"


def _comment(text: str) -> str:
    return textwrap.fill(text, _WIDTH, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False) + "\n"
