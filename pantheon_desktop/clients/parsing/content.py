"""Turns the JSON that clients have in common into plain text."""

import contextlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from pantheon_desktop.clients.parsing.jsonl import MAX_LINE_BYTES, Json, loads
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.records import Turn

# Signatures, ciphertext and encoded files say nothing to a reader.
_OPAQUE_FIELDS = {"signature", "thinkingSignature", "thoughtSignature", "textSignature", "encrypted_content", "base64"}
_TEXT_BLOCKS = {"text", "input_text", "output_text", "summary_text", "reasoning_text", "Text"}
_BINARY_BLOCKS = {"image", "input_image", "local_image", "document", "audio", "input_audio", "input_file"}
BINARY_ATTACHMENT = "an image or other binary attachment"


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def count(*values: object) -> int:
    """The sum of the token figures that are there."""
    return sum(value for value in values if isinstance(value, int) and 0 < value < 10**9)


def moment(value: object) -> datetime | None:
    """A time from ISO 8601 text or from milliseconds, in UTC. None if it is absurd."""
    try:
        if isinstance(value, str):
            time = datetime.fromisoformat(value)
        elif isinstance(value, int | float):
            time = datetime.fromtimestamp(value / 1000, UTC)
        else:
            return None
    except (ValueError, OverflowError, OSError):
        return None
    if not 2000 <= time.year < 2200:
        return None
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def blocks_of(content: Any) -> list[Json]:
    """A message's content as a list of blocks, however it was written."""
    if content is None:
        return []
    items = content if isinstance(content, list) else [content]
    return [item if isinstance(item, dict) else {"type": "text", "text": as_text(item)} for item in items]


def text_of(content: Any, entry: Entry) -> str:
    """The readable text of a message's content. Whatever has none is named in its place, and reported on `entry`."""
    if isinstance(content, str):
        return content
    return "\n".join(filter(None, (_block_text(block, entry) for block in blocks_of(content))))


def _block_text(block: Json, entry: Entry) -> str:
    kind = string(block.get("type"))
    if kind in _TEXT_BLOCKS:
        return as_text(block.get("text") or "")
    if kind == "encrypted_content":
        return "[Encrypted by the client]"
    source = block.get("source")
    if isinstance(source, dict) and source.get("type") == "text":
        return f"<document>\n{string(source.get('data'))}\n</document>"
    if kind in _BINARY_BLOCKS:
        return binary(kind.rpartition("_")[2], entry)
    return as_text(block)


def binary(what: str, entry: Entry) -> str:
    """What stands in an attachment's place."""
    entry.skipped.append(BINARY_ATTACHMENT)
    return f"[Not archived: {what}]"


def as_text(value: Any) -> str:
    """A string as it is; anything else as JSON without its opaque fields."""
    return value if isinstance(value, str) else msgspec.json.encode(_readable(value)).decode()


def fields_text(fields: Json, *without: str) -> str:
    """An object as `name: value` lines, with strings unescaped so that they can be searched and read."""
    kept = _readable({name: value for name, value in fields.items() if name not in without})
    return "\n".join(f"{name}: {as_text(value)}" for name, value in kept.items() if value not in (None, "", [], {}))


def _readable(value: Any, depth: int = 0) -> Any:
    if depth > 100:
        return "[Not archived: nested too deeply]"
    if isinstance(value, list):
        return [_readable(item, depth + 1) for item in value]
    if isinstance(value, dict):
        is_binary = "mimeType" in value or string(value.get("type")) in (*_BINARY_BLOCKS, "base64", "redacted_thinking")
        return {
            name: "[Not archived]"
            if name in _OPAQUE_FIELDS or (is_binary and name == "data")
            else _readable(item, depth + 1)
            for name, item in value.items()
        }
    if isinstance(value, str) and value.startswith("data:") and ";base64," in value[:100]:
        return "[Not archived]"
    return value


def unknown_record(record: Json) -> Turn:
    """Keep a record that the adapter cannot interpret."""
    return Turn(kind="other", text=as_text(record))


class keeping_the_misshapen:  # noqa: N801 - used as a function. A generator would cost too much for each record.
    """A field that does not have its usual shape costs the record its meaning, and nothing more."""

    def __init__(self, record: Json, entry: Entry) -> None:
        self._record, self._entry = record, entry

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if not (error and isinstance(error, AttributeError | LookupError | TypeError | ValueError | RecursionError)):
            return False
        self._entry.turns, self._entry.asides = [unknown_record(self._record)], []
        self._entry.skipped.append("the meaning of a record with an unexpected shape (its text is kept)")
        return True


def objects(value: object) -> list[Json]:
    """Those of a list that should hold nothing else."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def at(value: Any, *keys: str) -> Any:
    """A nested field, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def parsed(value: Any) -> Any:
    """What a client stored as JSON inside a string, or else the value itself."""
    with contextlib.suppress(ValueError, RecursionError):
        return loads(value.encode()) if isinstance(value, str) and value.startswith(("{", "[")) else value
    return value


def object_in(record: Json, field: str) -> Json:
    """The object that a record wraps, or the record itself if it wraps none."""
    inner = record.get(field)
    return inner if isinstance(inner, dict) else record


def content_of(record: Json, telling: tuple[str, ...], varying: tuple[str, ...]) -> Json:
    """For `Entry.content`: the `telling` fields, or if it has none of them, all but those that vary between copies."""
    found = {name: record[name] for name in telling if record.get(name)}
    return found or {name: value for name, value in record.items() if name not in varying}


def side_file(path: Path, entry: Entry) -> str | None:
    """The tool output that a client kept beside its transcript, or None if it can no longer be had."""
    with contextlib.suppress(OSError, ValueError):
        if path.is_file() and not path.is_symlink():
            if path.stat().st_size <= MAX_LINE_BYTES:
                return path.read_bytes().decode(errors="replace")
            entry.skipped.append(f"a tool's full output, over the limit of {MAX_LINE_BYTES >> 20} MiB")
            return None
    entry.skipped.append("a tool's full output, which the client has already deleted")
    entry.awaited.append(path)
    return None
