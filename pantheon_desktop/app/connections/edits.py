"""Works out a client's file with Pantheon's entries, or without them. Nothing here writes."""

import json
import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomlkit
import tomlkit.items

from pantheon_desktop.app.connections import jsonc
from pantheon_desktop.clients.parsing.content import at
from pantheon_desktop.clients.setup import SIGNATURE, Change, HookEntry, OwnFile, Setting
from pantheon_desktop.core.errors import PantheonError

MAX_FILE_BYTES = 50_000_000
_BYTE_ORDER_MARK = "\ufeff"


class ClientFile:
    """As it is now. Raises PantheonError if it cannot be understood."""

    def __init__(self, path: Path) -> None:
        self.path = path
        if path.exists() and (not path.is_file() or path.stat().st_size > MAX_FILE_BYTES):
            raise self._refusal(f"is not a file of at most {MAX_FILE_BYTES // 10**6} MB")
        self.content = path.read_bytes() if path.exists() else None
        try:
            self._raw = (self.content or b"").decode()
        except UnicodeDecodeError:
            raise self._refusal("is not UTF-8 text") from None
        self._text = self._raw.removeprefix(_BYTE_ORDER_MARK)
        self._uses_crlf = self._text.count("\r\n") == self._text.count("\n") > 0
        self._text = self._text.replace("\r\n", "\n") if self._uses_crlf else self._text

    def has(self, change: Change, *, exactly: bool = False) -> bool:
        """`exactly`: with this very value. Otherwise also as another installation wrote it."""
        if isinstance(change, OwnFile):
            return self._text == change.text if exactly else SIGNATURE in self._text
        found = at(self._parsed(self._text), *change.keys)
        if isinstance(change, HookEntry):
            ours = _handlers(found, change)
            return [handler for _, _, handler in ours] == change.value["hooks"] if exactly else bool(ours)
        if exactly and isinstance(change.value, dict):  # The user may have added to it.
            return isinstance(found, dict) and all(found.get(name) == value for name, value in change.value.items())
        return found == change.value if exactly else _runs_pantheon(found)

    def commands_of(self, change: Change) -> str:
        """The text that says what Pantheon's entry runs, whichever installation wrote it."""
        if not self.has(change):
            return ""
        if isinstance(change, OwnFile):
            return self._text
        found = at(self._parsed(self._text), *change.keys)
        if isinstance(change, HookEntry):
            return "\n".join(str(handler["command"]) for _, _, handler in _handlers(found, change))
        return json.dumps(at(found, "command"))

    def changed(self, add: Sequence[Change], drop: Sequence[Change]) -> bytes | None:
        """None if there should be no file."""
        add = [change for change in add if not self.has(change, exactly=True)]
        if not (add or (drop := [change for change in drop if self.has(change)])):
            return self.content
        text = self._text
        for change in drop:
            if isinstance(change, OwnFile):
                return None
            text = self._without(text, change)
        for change in add:
            if isinstance(change, OwnFile) and self._text.strip() and not self.has(change):
                raise self._refusal("is a file of your own")
            text = change.text if isinstance(change, OwnFile) else self._with(text, change)
        mark = _BYTE_ORDER_MARK * self._raw.startswith(_BYTE_ORDER_MARK)
        return (mark + (text.replace("\n", "\r\n") if self._uses_crlf else text)).encode()

    def _with(self, text: str, change: Setting) -> str:
        document = self._parsed(text)
        for depth in range(1, len(change.keys) + 1):
            is_list = isinstance(change, HookEntry) and depth == len(change.keys)
            owner, key = at(document, *change.keys[: depth - 1]) or {}, change.keys[depth - 1]
            if key in owner and not isinstance(owner[key], list if is_list else dict):
                raise self._refusal(f"has a `{key}` that is not {'a list' if is_list else 'an object'}")
        if isinstance(change, HookEntry):
            text = self._without(text, change)
            return self._put(text, (*change.keys, len(at(self._parsed(text), *change.keys) or ())), change.value)
        if at(document, *change.keys) is None:
            return self._put(text, change.keys, change.value)
        if not self.has(change):
            raise self._refusal(f"has another server named `{change.keys[-1]}`")
        for name, value in change.value.items():
            text = self._put(text, (*change.keys, name), value)
        return text

    def _without(self, text: str, change: Setting) -> str:
        if isinstance(change, HookEntry):
            groups = at(self._parsed(text), *change.keys)
            for group, handler, _ in reversed(_handlers(groups, change)):
                is_alone = len(at(self._parsed(text), *change.keys)[group]["hooks"]) == 1
                text = jsonc.remove(text, (*change.keys, group, *(() if is_alone else ("hooks", handler))))
        elif at(self._parsed(text), *change.keys) is not None:
            text = self._remove(text, change.keys)
        for depth in range(len(change.keys), 0, -1):
            if at(self._parsed(text), *change.keys[:depth]) in ([], {}):
                pruned = self._remove(text, change.keys[:depth])
                text = pruned if _comment_marks(pruned) == _comment_marks(text) else text
        return text

    def _put(self, text: str, keys: Sequence[jsonc.Key], value: Any) -> str:
        if self.path.suffix != ".toml":
            return jsonc.put(text, keys, value)
        table: Any = (document := tomlkit.parse(text))
        for key in keys[:-1]:
            table = table.setdefault(key, tomlkit.table(is_super_table=True))
        # A header among dotted keys would take the settings that follow it.
        is_dotted = re.search(rf"""^[ \t]*["']?{re.escape(str(keys[0]))}["']?[ \t]*\.""", text, re.MULTILINE)
        if isinstance(value, dict) and (is_dotted or isinstance(table, tomlkit.items.InlineTable)):
            (inline := tomlkit.inline_table()).update(value)
            value = inline
        table[keys[-1]] = value
        return self._checked(text, tomlkit.dumps(document), keys)

    def _remove(self, text: str, keys: Sequence[str]) -> str:
        if self.path.suffix != ".toml":
            return jsonc.remove(text, keys)
        table: Any = (document := tomlkit.parse(text))
        for key in keys[:-1]:
            table = table[key]
        # TOML gives a table the comments that follow it, though they are about what comes next.
        following = re.search(r"(?:^[ \t]*(?:#.*)?\n)*\Z", tomlkit.item(table[keys[-1]]).as_string(), re.MULTILINE)
        del table[keys[-1]]
        result = tomlkit.dumps(document)
        if following and "#" in following[0] and following[0] not in result:
            rest = text[text.rindex(following[0]) + len(following[0]) :]
            result = result.removesuffix(rest).rstrip("\n") + "\n" + following[0] + rest * result.endswith(rest)
        return self._checked(text, result, keys)

    def _checked(self, before: str, after: str, keys: Sequence[jsonc.Key]) -> str:
        if _apart_from(self._parsed(before), keys) != _apart_from(self._parsed(after), keys):
            raise self._refusal("is laid out so that Pantheon's entry would change another setting")
        return after

    def _parsed(self, text: str) -> Any:
        try:
            document = tomllib.loads(text) if self.path.suffix == ".toml" else jsonc.loads(text)
        except json.JSONDecodeError as error:
            raise self._refusal(f"is not valid JSON: {error.msg}, on line {error.lineno}") from None
        except (ValueError, RecursionError) as error:
            raise self._refusal(f"does not parse: {error}") from None
        if not isinstance(document, dict):
            raise self._refusal("does not hold an object")
        return document

    def _refusal(self, reason: str) -> PantheonError:
        return PantheonError(f"{self.path} {reason}.\nNothing was changed. Put that right, then try again.")


def _handlers(groups: Any, entry: HookEntry) -> list[tuple[int, int, Any]]:
    """Pantheon's own, each with its group's place and its own."""
    return [
        (group, place, handler)
        for group, listed in enumerate(groups if isinstance(groups, list) else ())
        if isinstance(at(listed, "hooks"), list)
        for place, handler in enumerate(listed["hooks"])
        if entry.sign in (command := str(at(handler, "command"))) and "pantheon" in command.lower()
    ]


def _runs_pantheon(server: Any) -> bool:
    """Other products have the name too."""
    words = str([at(server, "command"), at(server, "args")]).lower()
    return "pantheon" in words and "'mcp'" in words


def _apart_from(document: dict[Any, Any], keys: Sequence[jsonc.Key]) -> dict[Any, Any]:
    rest = {key: value for key, value in document.items() if key != keys[0]}
    inner = _apart_from(document.get(keys[0], {}), keys[1:]) if keys[1:] else None
    return rest | {keys[0]: inner} if inner else rest


def _comment_marks(text: str) -> int:
    return sum(map(text.count, ("//", "/*", "#")))
