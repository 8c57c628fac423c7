"""Works out what a client's file should hold with Pantheon's entries, or without them. Nothing here writes."""

import json
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pantheon_desktop.app.connections import jsonc, toml_editing
from pantheon_desktop.clients.parsing.content import get_nested
from pantheon_desktop.clients.setup import SIGNATURE, Change, HookEntry, ManagedFile, Setting
from pantheon_desktop.core.errors import PantheonError

_MAX_FILE_MEGABYTES = 50
MAX_FILE_BYTES = _MAX_FILE_MEGABYTES * 10**6
_BYTE_ORDER_MARK = "\ufeff"


class ClientFile:
    """A snapshot of one of a client's files, which need not exist.

    The constructor and every method raise PantheonError if the file cannot be understood.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.content = self._read()
        """The file's bytes, or None if there is no file."""

        try:
            text = (self.content or b"").decode()
        except UnicodeDecodeError:
            raise self._error("is not UTF-8 text") from None

        # Edits are made without the byte-order mark and CRLF line endings, which `_encode` puts back.
        self._has_byte_order_mark = text.startswith(_BYTE_ORDER_MARK)
        self._uses_crlf = "\n" in text and text.count("\r\n") == text.count("\n")
        self._text = text.removeprefix(_BYTE_ORDER_MARK)
        if self._uses_crlf:
            self._text = self._text.replace("\r\n", "\n")

    def has(self, change: Change) -> bool:
        """Return whether the file has Pantheon's entry for a change, whichever installation or release wrote it."""
        if isinstance(change, ManagedFile):
            return SIGNATURE in self._text
        value = self._value_at(self._text, change.keys)
        if isinstance(change, HookEntry):
            return bool(_own_handlers(value, change))
        return _runs_pantheon(value)

    def has_exactly(self, change: Change) -> bool:
        """Return whether the file has the very value of a change. The user may have added fields to an object."""
        if isinstance(change, ManagedFile):
            return self._text == change.text
        value = self._value_at(self._text, change.keys)
        if isinstance(change, HookEntry):
            handlers = [handler.value for handler in _own_handlers(value, change)]
            return bool(handlers == change.value["hooks"])
        if isinstance(change.value, dict) and isinstance(value, dict):
            return all(value.get(name) == expected for name, expected in change.value.items())
        return bool(value == change.value)

    def command_text(self, change: Change) -> str:
        """Return the text that says which program Pantheon's entry runs, or an empty string if there is no entry."""
        if not self.has(change):
            return ""
        if isinstance(change, ManagedFile):
            return self._text
        value = self._value_at(self._text, change.keys)
        if isinstance(change, HookEntry):
            return "\n".join(str(handler.value["command"]) for handler in _own_handlers(value, change))
        return json.dumps(get_nested(value, "command"))

    def edited_content(self, add: Sequence[Change], remove: Sequence[Change]) -> bytes | None:
        """Return the file's bytes with some entries added and others removed, or None if there should be no file."""
        additions = [change for change in add if not self.has_exactly(change)]
        removals = [change for change in remove if self.has(change)]
        if not additions and not removals:
            return self.content

        text = self._text
        for change in removals:
            if isinstance(change, ManagedFile):
                return None
            text = self._without_entry(text, change)

        for change in additions:
            if isinstance(change, Setting):
                text = self._with_entry(text, change)
            elif self._text.strip() and not self.has(change):
                raise self._error("is a file of your own, with a name that Pantheon needs", "Rename the file")
            else:
                text = change.text
        return self._encode(text)

    # Pantheon's entries

    def _with_entry(self, text: str, change: Setting) -> str:
        """Return the text with a hook or a server added or brought up to date."""
        self._check_types_above(text, change)

        if isinstance(change, HookEntry):
            text = self._without_entry(text, change)
            groups = self._value_at(text, change.keys) or []
            return self._set(text, (*change.keys, len(groups)), change.value)

        if self._value_at(text, change.keys) is None:
            return self._set(text, change.keys, change.value)
        if not self.has(change):
            raise self._error(f"has another server named `{change.keys[-1]}`", "Rename that server")
        for name, value in change.value.items():  # Field by field, so that fields which the user added stay.
            text = self._set(text, (*change.keys, name), value)
        return text

    def _check_types_above(self, text: str, change: Setting) -> None:
        """Raise PantheonError unless each existing key of a change holds an object, or a list for a hook's event."""
        container = self._parse(text)
        for depth, key in enumerate(change.keys, start=1):
            if key not in container:
                return
            container = container[key]
            if isinstance(change, HookEntry) and depth == len(change.keys):
                if not isinstance(container, list):
                    raise self._error(f"has a `{key}` that is not a list")
            elif not isinstance(container, dict):
                raise self._error(f"has a `{key}` that is not an object")

    def _without_entry(self, text: str, change: Setting) -> str:
        """Return the text without a hook or a server, and without the containers that this leaves empty."""
        if isinstance(change, HookEntry):
            text = self._without_handlers(text, change)
        elif self._value_at(text, change.keys) is not None:
            text = self._remove(text, change.keys)

        for depth in range(len(change.keys), 0, -1):
            keys = change.keys[:depth]
            if self._value_at(text, keys) in ([], {}):
                pruned = self._remove(text, keys)
                if _count_comment_marks(pruned) == _count_comment_marks(text):  # Or it holds a comment, and stays.
                    text = pruned
        return text

    def _without_handlers(self, text: str, hook: HookEntry) -> str:
        """Return the text without Pantheon's handlers for a hook. A group goes with its last handler."""
        handlers = _own_handlers(self._value_at(text, hook.keys), hook)
        for handler in reversed(handlers):  # From the end, so that the other indexes stay valid.
            group = self._value_at(text, hook.keys)[handler.group_index]
            group_keys = (*hook.keys, handler.group_index)
            if len(group["hooks"]) == 1:
                text = jsonc.remove_value(text, group_keys)
            else:
                text = jsonc.remove_value(text, (*group_keys, "hooks", handler.index_in_group))
        return text

    # JSON and TOML

    @property
    def _is_toml(self) -> bool:
        return self.path.suffix == ".toml"

    def _set(self, text: str, keys: Sequence[jsonc.Key], value: Any) -> str:
        if not self._is_toml:
            return jsonc.set_value(text, keys, value)
        edited = toml_editing.set_value(text, keys, value)
        self._check_toml_edit(text, edited, keys)
        return edited

    def _remove(self, text: str, keys: Sequence[str]) -> str:
        if not self._is_toml:
            return jsonc.remove_value(text, keys)
        edited = toml_editing.remove_value(text, keys)
        self._check_toml_edit(text, edited, keys)
        return edited

    def _check_toml_edit(self, before: str, after: str, keys: Sequence[jsonc.Key]) -> None:
        """Raise PantheonError if an edit changed another setting, as adding or removing a TOML header can."""
        if toml_editing.differs_outside(self._parse(before), self._parse(after), keys):
            raise self._error("is laid out so that Pantheon's entry would change another setting")

    def _value_at(self, text: str, keys: Sequence[str]) -> Any:
        return get_nested(self._parse(text), *keys)

    def _parse(self, text: str) -> Any:
        try:
            document = tomllib.loads(text) if self._is_toml else jsonc.loads(text)
        except json.JSONDecodeError as error:
            raise self._error(f"is not valid JSON: {error.msg}, on line {error.lineno}") from None
        except (ValueError, RecursionError) as error:
            raise self._error(f"does not parse: {error}") from None
        if not isinstance(document, dict):
            raise self._error("does not hold an object")
        return document

    # Bytes

    def _read(self) -> bytes | None:
        if not self.path.exists():
            return None
        if not self.path.is_file() or self.path.stat().st_size > MAX_FILE_BYTES:
            raise self._error(f"is not a file of at most {_MAX_FILE_MEGABYTES} MB")
        return self.path.read_bytes()

    def _encode(self, text: str) -> bytes:
        """Encode an edited text with the file's own line endings and byte-order mark."""
        if self._uses_crlf:
            text = text.replace("\n", "\r\n")
        if self._has_byte_order_mark:
            text = _BYTE_ORDER_MARK + text
        return text.encode()

    def _error(self, problem: str, remedy: str = "Fix the file") -> PantheonError:
        """Return an error whose first line is the file's path followed by `problem`."""
        return PantheonError(f"{self.path} {problem}.\nNothing was changed. {remedy}, then try again.")


class _Handler(NamedTuple):
    """A command in an event's list of groups, which looks like `[{"hooks": [{"type": "command", "command": ...}]}]`."""

    group_index: int
    index_in_group: int
    value: Any


def _own_handlers(groups: Any, hook: HookEntry) -> list[_Handler]:
    """Return the handlers among an event's groups that run Pantheon's hook."""
    if not isinstance(groups, list):
        return []

    handlers = []
    for group_index, group in enumerate(groups):
        if not isinstance(get_nested(group, "hooks"), list):
            continue
        for index, handler in enumerate(group["hooks"]):
            command = str(get_nested(handler, "command"))
            if hook.command_marker in command and "pantheon" in command.lower():
                handlers.append(_Handler(group_index, index, handler))
    return handlers


def _runs_pantheon(server: Any) -> bool:
    """Return whether an MCP server's entry runs `pantheon mcp`. Other products are named Pantheon too."""
    command_repr = str([get_nested(server, "command"), get_nested(server, "args")]).lower()
    return "pantheon" in command_repr and "'mcp'" in command_repr


def _count_comment_marks(text: str) -> int:
    return text.count("//") + text.count("/*") + text.count("#")
