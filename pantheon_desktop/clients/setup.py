"""Describes the changes that connect a client to Pantheon. `app/connections/` makes the changes, and undoes them.

A typical `Client.setup` registers the MCP server, the hooks and the slash commands, each with a function from here.
"""

import json
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pantheon_desktop.clients import slash_commands
from pantheon_desktop.clients.hooks import Hooks
from pantheon_desktop.clients.slash_commands import SlashCommand
from pantheon_desktop.core.locations import resource

SIGNATURE = "Written by `pantheon connect`"
"""The words that mark a file as Pantheon's."""

PantheonCommand = Sequence[str]
"""The program and arguments that run `pantheon` on this machine."""


@dataclass(frozen=True)
class Setting:
    """A value in one of the client's JSON or TOML files."""

    path: Path
    keys: tuple[str, ...]
    """The keys that lead to the value, such as `("mcpServers", "pantheon")`."""
    value: Any


@dataclass(frozen=True)
class HookEntry(Setting):
    """A hook, which is one item of the list at `keys`. The user's own hooks are in the same list."""

    command_marker: str
    """Text that the hook's command contains wherever Pantheon is installed, by which the item is found again."""


@dataclass(frozen=True)
class ManagedFile:
    """A whole file that Pantheon adds to the client's folder.

    Its text must contain `SIGNATURE`, so that a user's file of the same name is never touched.
    """

    path: Path
    text: str


Change = Setting | ManagedFile


@dataclass(frozen=True)
class Setup:
    """Everything that connects one client."""

    changes: Sequence[Change] = ()
    continuation: Sequence[Change] = ()
    """The changes that replace the client's compaction with a handoff. The user opts into these separately."""
    advice: str = ""
    """What is left for the user to do after connecting."""
    off_switches: Sequence[Setting] = ()
    """Settings with which the user can switch the client's hooks off. Pantheon reports any that is set."""


def mcp_entry(path: Path, pantheon: PantheonCommand, table: str = "mcpServers", **extra_fields: Any) -> Setting:
    """Return the setting that registers Pantheon's MCP server, under the key `table` of a settings file."""
    server = {"command": pantheon[0], "args": [*pantheon[1:], "mcp"], **extra_fields}
    return Setting(path, (table, "pantheon"), server)


def hook_entries(path: Path, pantheon: PantheonCommand, client: str, hooks: Hooks | None) -> list[HookEntry]:
    """Return the settings that register a hook for each of a client's events, in Claude Code's format."""
    if not hooks:
        return []

    entries = []
    for event in hooks.events:
        handler = {"type": "command", "command": hook_command(pantheon, client, event), "timeout": hooks.timeout}
        entries.append(HookEntry(path, ("hooks", event), {"hooks": [handler]}, f" hook {client} {event}"))
    return entries


def hook_command(pantheon: PantheonCommand, client: str, event: str) -> str:
    """Return the shell command that a client runs at an event."""
    words = [*pantheon, "hook", client, event]
    if sys.platform == "win32":
        return " ".join(_quote_for_windows(word) for word in words)
    return f"{shlex.join(words)} || true"  # Even with Pantheon gone, the client sees no failure.


def _quote_for_windows(word: str) -> str:
    word = word.replace("\\", "/")  # Forward slashes mean the same to Git Bash, PowerShell and cmd.
    return f'"{word}"' if " " in word else word


def extension_file(path: Path, name: str, pantheon: PantheonCommand) -> ManagedFile:
    """Return a JavaScript extension for a client: the code that all extensions share, and then the resource `name`."""
    extensions = resource("extensions")
    shared_code = (extensions / "ask.js").read_text(encoding="utf-8")
    client_code = (extensions / name).read_text(encoding="utf-8")
    heading = f"// {SIGNATURE}, which replaces any change.\nconst PANTHEON = {json.dumps(list(pantheon))};"
    return ManagedFile(path, f"{heading}\n\n{shared_code}\n{client_code}")


def slash_command_files(folder: Path, argument: str, suffix: str = ".md") -> list[ManagedFile]:
    """Return a file for each slash command, in Markdown or, if `suffix` is ".toml", in TOML.

    `argument` is the client's placeholder for what the user types after a command, such as "$ARGUMENTS".
    """
    render = _toml_command if suffix == ".toml" else _markdown_command
    return [
        ManagedFile(folder / f"{command.name}{suffix}", render(command, argument))
        for command in slash_commands.INSTALLED
    ]


def skill_files(folder: Path) -> list[ManagedFile]:
    """Return the slash commands as skills, for a client that has skills in the place of commands."""
    return [ManagedFile(folder / command.name / "SKILL.md", _skill(command)) for command in slash_commands.INSTALLED]


def _toml_command(command: SlashCommand, argument: str) -> str:
    description = json.dumps(command.description)
    prompt = json.dumps(command.text(argument))
    return f"# {SIGNATURE}.\ndescription = {description}\nprompt = {prompt}\n"


def _markdown_command(command: SlashCommand, argument: str) -> str:
    return f"---\n# {SIGNATURE}.\ndescription: {command.description}\n---\n{command.text(argument)}\n"


def _skill(command: SlashCommand) -> str:
    front_matter = f"# {SIGNATURE}.\nname: {command.name}\ndescription: {command.description}"
    return f"---\n{front_matter}\n---\n{command.text('see my message')}\n"
