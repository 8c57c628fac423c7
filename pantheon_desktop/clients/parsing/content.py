"""Reads fields from clients' JSON, and turns the content of their messages into plain text.

Clients change their formats without notice. So the functions that read a field accept any value, and return an empty
value if it has the wrong type.
"""

import contextlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeGuard

import msgspec

from pantheon_desktop.clients.parsing.jsonl import MAX_LINE_BYTES, MAX_LINE_MIB, Json, loads
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.records import Turn

BINARY_ATTACHMENT = "an image or other binary attachment"
"""The item of `Entry.skipped` for an attachment that is not text."""

# Counts and times beyond these bounds are taken for mistakes.
_COUNT_LIMIT = 10**9
_FIRST_YEAR = 2000
_LAST_YEAR = 2199

_MAX_DEPTH = 100
_DATA_URL_HEADER_CHARACTERS = 100
_NOT_ARCHIVED = "[Not archived]"

# Signatures, ciphertext and encoded files say nothing to a reader.
_OPAQUE_FIELDS = {"signature", "thinkingSignature", "thoughtSignature", "textSignature", "encrypted_content", "base64"}
_TEXT_BLOCKS = {"text", "input_text", "output_text", "summary_text", "reasoning_text", "Text"}
_BINARY_BLOCKS = {"image", "input_image", "local_image", "document", "audio", "input_audio", "input_file"}
_TYPES_WITH_OPAQUE_DATA = _BINARY_BLOCKS | {"base64", "redacted_thinking"}

_SHAPE_ERRORS = (AttributeError, LookupError, TypeError, ValueError, RecursionError)


# Reading fields


def str_or_empty(value: object) -> str:
    """Return the value if it is a string, and otherwise an empty string."""
    return value if isinstance(value, str) else ""


def is_count(value: object) -> TypeGuard[int]:
    """Return whether a value is a positive whole number of a plausible size."""
    return isinstance(value, int) and 0 < value < _COUNT_LIMIT


def token_count(*values: object) -> int:
    """Return the sum of one or more token figures, ignoring any that is missing or implausible."""
    return sum(value for value in values if is_count(value))


def parse_time(value: object) -> datetime | None:
    """Parse ISO 8601 text, or milliseconds since 1970, as a time in UTC. Return None if it is no plausible time."""
    try:
        if isinstance(value, str):
            time = datetime.fromisoformat(value)
        elif isinstance(value, int | float):
            time = datetime.fromtimestamp(value / 1000, UTC)
        else:
            return None
    except (ValueError, OverflowError, OSError):
        return None

    if not _FIRST_YEAR <= time.year <= _LAST_YEAR:
        return None
    if time.tzinfo:
        return time.astimezone(UTC)
    return time.replace(tzinfo=UTC)


def objects_in(value: object) -> list[Json]:
    """Return the JSON objects in a list, leaving out any other item. A value that is not a list has none."""
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, dict)]


def get_nested(value: Any, *keys: str) -> Any:
    """Return `value[keys[0]][keys[1]]…`, or None if a key is missing or a value on the way is not an object."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def decode_if_json(value: Any) -> Any:
    """Decode an object or a list that a client stored as JSON inside a string. Return any other value as it is."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with contextlib.suppress(ValueError, RecursionError):
            return loads(value.encode())
    return value


def inner_object(record: Json, field: str) -> Json:
    """Return the object that a record wraps in a field, or the record itself if that field holds no object."""
    inner = record.get(field)
    return inner if isinstance(inner, dict) else record


def identifying_content(record: Json, identifying: tuple[str, ...], varying: tuple[str, ...]) -> Json:
    """Return the fields of a record that serve as `Entry.content`.

    These are the `identifying` fields that are not empty. If there are none, they are all fields but the `varying`
    fields, which differ between copies of the record.
    """
    content = {name: record[name] for name in identifying if record.get(name)}
    if content:
        return content
    return {name: value for name, value in record.items() if name not in varying}


# Making text


def blocks_of(content: Any) -> list[Json]:
    """Return a message's content as a list of blocks, whether it is a string, one block or a list of either.

    "Hi" becomes [{"type": "text", "text": "Hi"}].
    """
    if content is None:
        return []
    items = content if isinstance(content, list) else [content]
    return [item if isinstance(item, dict) else {"type": "text", "text": as_text(item)} for item in items]


def text_of(content: Any, entry: Entry) -> str:
    """Return the readable text of a message's content.

    An image or other binary block is replaced by a placeholder, and is reported in `entry.skipped`.
    """
    if isinstance(content, str):
        return content
    texts = [_block_text(block, entry) for block in blocks_of(content)]
    return join_lines(*texts)


def _block_text(block: Json, entry: Entry) -> str:
    block_type = str_or_empty(block.get("type"))
    if block_type in _TEXT_BLOCKS:
        return as_text(block.get("text") or "")
    if block_type == "encrypted_content":
        return "[Encrypted by the client]"

    # {"type": "document", "source": {"type": "text", "data": "The minutes…"}}
    source = block.get("source")
    if isinstance(source, dict) and source.get("type") == "text":
        return f"<document>\n{str_or_empty(source.get('data'))}\n</document>"

    if block_type in _BINARY_BLOCKS:
        noun = block_type.rpartition("_")[2]  # "input_image" is an "image".
        return skip_binary(noun, entry)
    return as_text(block)


def skip_binary(name: str, entry: Entry) -> str:
    """Report a binary attachment in `entry.skipped`, and return the placeholder that names it in the turn's text."""
    entry.skipped.append(BINARY_ATTACHMENT)
    return f"[Not archived: {name}]"


def join_lines(*texts: str) -> str:
    """Join the texts that are not empty, with a line break between them."""
    return "\n".join([text for text in texts if text])


def as_text(value: Any) -> str:
    """Return a string as it is, and any other value as JSON without its opaque fields."""
    if isinstance(value, str):
        return value
    return msgspec.json.encode(_without_opaque_data(value)).decode()


def fields_text(fields: Json, *without: str) -> str:
    """Return an object as `name: value` lines, leaving out empty fields and the fields named in `without`.

    Strings are not escaped, so that they can be searched and read.
    """
    wanted = {name: value for name, value in fields.items() if name not in without}
    readable = _without_opaque_data(wanted)
    lines = [f"{name}: {as_text(value)}" for name, value in readable.items() if value not in (None, "", [], {})]
    return "\n".join(lines)


def _without_opaque_data(value: Any, depth: int = 0) -> Any:
    """Return a copy of a JSON value, with placeholders for its signatures, ciphertext and encoded files."""
    if depth > _MAX_DEPTH:
        return "[Not archived: nested too deeply]"

    if isinstance(value, list):
        return [_without_opaque_data(item, depth + 1) for item in value]

    if isinstance(value, dict):
        has_opaque_data = "mimeType" in value or str_or_empty(value.get("type")) in _TYPES_WITH_OPAQUE_DATA
        copy = {}
        for name, item in value.items():
            is_opaque = name in _OPAQUE_FIELDS or (has_opaque_data and name == "data")
            copy[name] = _NOT_ARCHIVED if is_opaque else _without_opaque_data(item, depth + 1)
        return copy

    # data:image/png;base64,iVBORw0K…
    if isinstance(value, str) and value.startswith("data:") and ";base64," in value[:_DATA_URL_HEADER_CHARACTERS]:
        return _NOT_ARCHIVED
    return value


def read_side_file(path: Path, entry: Entry) -> str | None:
    """Read the full output of a tool, which a client kept in a file of its own.

    If the file is too large or cannot be read, report that on `entry` and return None. A link is not followed.
    """
    with contextlib.suppress(OSError, ValueError):
        if path.is_file() and not path.is_symlink():
            if path.stat().st_size > MAX_LINE_BYTES:
                entry.skipped.append(f"a tool's full output, over the limit of {MAX_LINE_MIB} MiB")
                return None
            return path.read_bytes().decode(errors="replace")

    entry.skipped.append("a tool's full output, which the client has already deleted")
    entry.missing_files.append(path)
    return None


# Keeping records that are not understood


def unknown_record_turn(record: Json) -> Turn:
    """Return a turn that keeps, as JSON, a record that the adapter cannot interpret."""
    return Turn(kind="other", text=as_text(record))


class keep_if_malformed:  # noqa: N801 - it is used like a function.
    """A context manager that keeps a record as plain text, if interpreting it fails on a field of unexpected shape.

    The error is suppressed, so that reading goes on. This is a class because `contextlib.contextmanager` would cost
    too much for each record.
    """

    def __init__(self, record: Json, entry: Entry) -> None:
        self._record = record
        self._entry = entry

    def __enter__(self) -> None:
        pass

    def __exit__(self, error_type: object, error: BaseException | None, traceback: object) -> bool:
        if error is None or not isinstance(error, _SHAPE_ERRORS):
            return False

        self._entry.turns = [unknown_record_turn(self._record)]
        self._entry.asides = []
        self._entry.skipped.append("the meaning of a record with an unexpected shape (its text is kept)")
        return True
