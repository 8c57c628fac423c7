"""Writes the reference pages that follow from the code: `.venv/bin/python scripts/generate_docs.py`.

`tests/test_docs.py` fails while either page is out of date.
"""

import inspect
from collections.abc import Iterator
from pathlib import Path

import click
import msgspec

from pantheon_desktop.cli.group import pantheon
from pantheon_desktop.core.settings.checks import allowed_values
from pantheon_desktop.core.settings.declaration import Declaration, Section, declarations
from pantheon_desktop.core.settings.sections import CONTEXT_WINDOWS, NAMED_SECTIONS, SECTIONS, WindowSettings
from pantheon_desktop.core.settings.template import as_toml, meaning_of

DOCS = Path(__file__).resolve().parents[1] / "docs"
_NOTICE = "<!-- Written by scripts/generate_docs.py from the code. Change the code, and run that script. -->"


def command_reference() -> str:
    """Return the page that lists every command with its options."""
    root = click.Context(pantheon, info_name="pantheon")
    overview = ["| Command | What it does |", "|---|---|"]
    for context in _subcommands(root):
        summary = context.command.get_short_help_str(limit=200)
        overview.append(f"| [`{context.info_name}`](#pantheon-{context.info_name}) | {_cell(summary)} |")

    introduction = (
        "This page has what `pantheon COMMAND --help` prints, for every command. "
        "[Scripting](scripting.md) describes the JSON output and the exit status."
    )
    blocks = ["# Command reference", _NOTICE, introduction, "\n".join(overview), *_describe_command(root)]
    return "\n\n".join(blocks) + "\n"


def settings_reference() -> str:
    """Return the page that lists every setting with its default and its limits."""
    introduction = "This page lists every key of the settings file. [Settings](settings.md) says how to change them."
    blocks = ["# Settings reference", _NOTICE, introduction]
    for name, section in SECTIONS.items():
        blocks += _describe_section(name, section)
    for name, section in NAMED_SECTIONS.items():
        blocks += _describe_section(f"{name}.NAME", section)

    size = declarations(WindowSettings)["size"]
    blocks.append(f"## `[{CONTEXT_WINDOWS}]`")
    blocks.append(
        f"{WindowSettings.__doc__} Each key is a model's or a client's name, in which `*` is a wildcard, and each "
        f"value is {allowed_values(size)}. For example: `'{size.example}' = 1_000_000`."
    )
    return "\n\n".join(blocks) + "\n"


PAGES = {"commands.md": command_reference, "settings-reference.md": settings_reference}


def _subcommands(parent: click.Context) -> Iterator[click.Context]:
    group = parent.command
    if not isinstance(group, click.Group):
        return
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        if command and not command.hidden:
            yield click.Context(command, parent, info_name=name)


def _describe_command(context: click.Context) -> Iterator[str]:
    """Yield the Markdown blocks for a command and for its subcommands."""
    command = context.command
    path = _path_of(context)
    level = "##" if path.count(" ") < 2 else "###"
    yield f"{level} {path}"
    yield f"```text\n{' '.join([path, *command.collect_usage_pieces(context)])}\n```"

    for paragraph in inspect.cleandoc(command.help or "").split("\n\n"):
        if paragraph.startswith("\b"):  # click's mark for lines that must stay as they are.
            yield f"```text{paragraph[1:]}\n```"
        else:
            yield " ".join(paragraph.split())

    records = [option.get_help_record(context) for option in command.params if isinstance(option, click.Option)]
    rows = [f"| `{_cell(record[0])}` | {_cell(record[1])} |" for record in records if record]
    if rows:
        yield "\n".join(["| Option | Meaning |", "|---|---|", *rows])
    for subcommand in _subcommands(context):
        yield from _describe_command(subcommand)


def _path_of(context: click.Context) -> str:
    name = context.info_name or ""
    return f"{_path_of(context.parent)} {name}" if context.parent else name


def _describe_section(name: str, section: type[Section]) -> list[str]:
    rows = ["| Key | Default | Meaning |", "|---|---|---|"]
    rows += map(_setting_row, declarations(section).values())
    return [f"## `[{name}]`", str(section.__doc__), "\n".join(rows)]


def _setting_row(declaration: Declaration) -> str:
    is_required = declaration.default is msgspec.NODEFAULT
    default = "Required" if is_required else f"`{as_toml(declaration.default)}`"
    meaning = meaning_of(declaration)
    allowed = allowed_values(declaration)
    if declaration.limits:
        low, high = declaration.limits
        meaning += f" From {low:,} to {high:,}."
    elif allowed.startswith("one of"):
        meaning += f" It is {allowed}."
    if declaration.example:
        meaning += f" For example: `{declaration.example}`."
    return f"| `{declaration.key}` | {default} | {_cell(meaning)} |"


def _cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


if __name__ == "__main__":
    for file_name, write_page in PAGES.items():
        (DOCS / file_name).write_text(write_page(), encoding="utf-8", newline="\n")
