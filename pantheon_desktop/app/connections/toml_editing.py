"""Changes one value in a TOML text, and keeps the user's comments and layout."""

import re
from collections.abc import Sequence
from typing import Any

import tomlkit
import tomlkit.items

# The blank lines and comment lines at the end of a text.
_TRAILING_COMMENTS = re.compile(r"(?:^[ \t]*(?:#.*)?\n)*\Z", re.MULTILINE)


def set_value(text: str, keys: Sequence[str | int], value: Any) -> str:
    """Return the text with a value set, and with any tables above the value created."""
    document = tomlkit.parse(text)
    table: Any = document
    for key in keys[:-1]:
        table = table.setdefault(key, tomlkit.table(is_super_table=True))

    # A `[header]` among dotted keys would take the settings that follow it, and an inline table cannot hold one.
    needs_inline_table = _has_dotted_key(text, str(keys[0])) or isinstance(table, tomlkit.items.InlineTable)
    if isinstance(value, dict) and needs_inline_table:
        inline_table = tomlkit.inline_table()
        inline_table.update(value)
        value = inline_table

    table[keys[-1]] = value
    return tomlkit.dumps(document)


def remove_value(text: str, keys: Sequence[str]) -> str:
    """Return the text without a value. Raises KeyError if there is no such value."""
    document = tomlkit.parse(text)
    table: Any = document
    for key in keys[:-1]:
        table = table[key]

    removed_text = tomlkit.item(table[keys[-1]]).as_string()
    del table[keys[-1]]
    edited = tomlkit.dumps(document)

    # tomlkit gives a table the comments that follow it, though they are about what comes next.
    comments = _TRAILING_COMMENTS.search(removed_text)
    if comments and "#" in comments[0] and comments[0] not in edited:
        return _restore_comments(comments[0], text, edited)
    return edited


def differs_outside(before: dict[Any, Any], after: dict[Any, Any], keys: Sequence[str | int]) -> bool:
    """Return whether two parsed documents differ anywhere except in the value at `keys`."""
    return _excluding(before, keys) != _excluding(after, keys)


def _has_dotted_key(text: str, name: str) -> bool:
    """Return whether a line starts with `name.`, as in `mcp_servers.other.command = "x"`."""
    return bool(re.search(rf"""^[ \t]*["']?{re.escape(name)}["']?[ \t]*\.""", text, re.MULTILINE))


def _restore_comments(comments: str, original: str, edited: str) -> str:
    """Put comments back before the text that followed them in the original, or else at the end."""
    following_text = original[original.rindex(comments) + len(comments) :]
    if not edited.endswith(following_text):
        following_text = ""
    return edited.removesuffix(following_text).rstrip("\n") + "\n" + comments + following_text


def _excluding(table: dict[Any, Any], keys: Sequence[str | int]) -> dict[Any, Any]:
    """Return a copy of a table without the value at `keys`, and without any table that held only that value."""
    first_key, *inner_keys = keys
    others = {key: value for key, value in table.items() if key != first_key}
    if inner_keys and (inner_table := _excluding(table.get(first_key, {}), inner_keys)):
        others[first_key] = inner_table
    return others
