"""What connecting a client consists of. These only describe it: `connections/` makes the changes."""

import json
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pantheon_desktop.clients import slash_commands
from pantheon_desktop.clients.hooks import Hooks
from pantheon_desktop.core.locations import resource

SIGNATURE = "Written by `pantheon connect`"
Launcher = Sequence[str]
"""The words that run `pantheon`."""


@dataclass(frozen=True)
class Setting:
    """A value in a JSON or TOML file of the client's."""

    path: Path
    keys: tuple[str, ...]
    value: Any


@dataclass(frozen=True)
class HookEntry(Setting):
    """One item of the list at `keys`, among the user's own."""

    sign: str
    """What its command has, wherever Pantheon is installed."""


@dataclass(frozen=True)
class OwnFile:
    """It has the signature, so that a file of the user's with the same name is never touched."""

    path: Path
    text: str


Change = Setting | OwnFile


@dataclass(frozen=True)
class Setup:
    changes: Sequence[Change] = ()
    continuation: Sequence[Change] = ()
    """What replaces the client's compaction, which the user opts into separately."""
    advice: str = ""
    """What is left for the user to do."""
    off_switches: Sequence[Setting] = ()
    """Settings of the user's with which part of it does not work."""


def mcp_entry(path: Path, pantheon: Launcher, table: str = "mcpServers", **more: Any) -> Setting:
    return Setting(path, (table, "pantheon"), {"command": pantheon[0], "args": [*pantheon[1:], "mcp"], **more})


def hook_entries(path: Path, pantheon: Launcher, client: str, hooks: Hooks | None) -> list[HookEntry]:
    def entry(event: str, timeout: int) -> HookEntry:
        handler = {"type": "command", "command": hook_command(pantheon, client, event), "timeout": timeout}
        return HookEntry(path, ("hooks", event), {"hooks": [handler]}, f" hook {client} {event}")

    return [entry(event, hooks.timeout) for event in hooks.events] if hooks else []


def hook_command(pantheon: Launcher, client: str, event: str) -> str:
    words = [*pantheon, "hook", client, event]
    if sys.platform == "win32":  # Forward slashes mean the same to Git Bash, PowerShell and cmd.
        return " ".join(f'"{word}"' if " " in word else word for word in (word.replace("\\", "/") for word in words))
    return f"{shlex.join(words)} || true"  # Even with Pantheon gone, the client sees no failure.


def script(path: Path, name: str, pantheon: Launcher) -> OwnFile:
    """An extension of the client's, after the part that all of them share."""
    shared, own = (resource("extensions").joinpath(file).read_text(encoding="utf-8") for file in ("ask.js", name))
    heading = f"// {SIGNATURE}, which replaces any change.\nconst PANTHEON = {json.dumps(list(pantheon))};"
    return OwnFile(path, f"{heading}\n\n{shared}\n{own}")


def commands(folder: Path, argument: str, suffix: str = ".md") -> list[OwnFile]:
    """Slash commands. The client puts what was typed after one in the place of `argument`."""

    def text(shortcut: slash_commands.Shortcut) -> str:
        body = shortcut.text(argument)
        if suffix == ".toml":
            return f"# {SIGNATURE}.\ndescription = {json.dumps(shortcut.about)}\nprompt = {json.dumps(body)}\n"
        return f"---\n# {SIGNATURE}.\ndescription: {shortcut.about}\n---\n{body}\n"

    return [OwnFile(folder / f"{shortcut.name}{suffix}", text(shortcut)) for shortcut in slash_commands.ALL]


def skills(folder: Path) -> list[OwnFile]:
    """The same, for a client that has skills in the place of commands."""
    return [
        OwnFile(
            folder / shortcut.name / "SKILL.md",
            f"---\n# {SIGNATURE}.\nname: {shortcut.name}\ndescription: {shortcut.about}\n---\n"
            f"{shortcut.text('see my message')}\n",
        )
        for shortcut in slash_commands.ALL
    ]
