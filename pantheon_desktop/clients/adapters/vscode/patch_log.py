"""Rebuilds a chat from the log of patches in which newer versions of VS Code save it.

`k` is the path to a value in the chat, and `v` is the new value:

    {"kind": 0, "v": {"sessionId": "s1", "requests": []}}    The whole chat.
    {"kind": 1, "k": ["customTitle"], "v": "Orders"}         Set a value.
    {"kind": 2, "k": ["requests"], "i": 3, "v": [{...}]}     Extend a list, after cutting it to `i` items if given.
    {"kind": 3, "k": ["inputState"]}                         Delete a value.
"""

import contextlib
from pathlib import Path
from typing import Any

from pantheon_desktop.clients.parsing.documents import read_json_lines
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.protocol import Entry

_INITIAL = 0
_SET = 1
_EXTEND = 2
_DELETE = 3


def replay_patch_log(path: Path, damage: Entry) -> Any:
    """Return the chat that a log builds. Lines that cannot be read are reported on `damage`."""
    chat = None
    for patch in read_json_lines(path, _is_patch, damage):
        if patch.get("kind") == _INITIAL:
            chat = patch["v"]
            continue
        # A patch that builds on a damaged line cannot be applied.
        with contextlib.suppress(LookupError, TypeError, AttributeError, ValueError):
            _apply_patch(chat, patch)
    return chat


def _is_patch(record: Json) -> bool:
    return type(record.get("kind")) is int


def _apply_patch(chat: Any, patch: Json) -> None:
    *parent_keys, key = patch["k"]
    container = chat
    for parent_key in parent_keys:
        container = container[parent_key]

    if patch["kind"] == _SET:
        container[key] = patch.get("v")
    elif patch["kind"] == _EXTEND:
        items = container[key] if isinstance(container, list) else container.get(key) or []
        new_items = patch.get("v") or []
        container[key] = items[: patch.get("i")] + new_items
    elif patch["kind"] == _DELETE:
        container[key] = None
