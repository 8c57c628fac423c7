"""Adapts a client that another package provides under the entry point `pantheon.clients`.

A plug-in deals in plain values, so that none of Pantheon's own types has to be public. `docs/clients.md` specifies it.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from pantheon_desktop.clients.parsing.content import parse_time, str_or_empty, token_count
from pantheon_desktop.clients.parsing.documents import Document, document_part
from pantheon_desktop.clients.protocol import Client, Entry, Identity, Part
from pantheon_desktop.core.records import Kind, Turn


class Plugin(Client):
    """The adapter around a plug-in's reader, which has `label`, `roots`, `pattern`, `read` and perhaps `revision`."""

    def __init__(self, name: str, reader: Any) -> None:
        self.name = name
        self.label = str(reader.label)
        self.revision = int(getattr(reader, "revision", 1))
        self._roots = [Path(root).expanduser() for root in reader.roots]
        self._pattern = str(reader.pattern)
        self._read = reader.read

    def roots(self) -> list[Path]:
        return self._roots

    def is_source(self, path: Path) -> bool:
        return path.match(self._pattern)

    def parts(self, path: Path) -> Iterator[Part]:
        yield document_part(lambda: _document_of(self._read(path)))


def _document_of(session: Mapping[str, Any]) -> Document:
    """Convert what a plug-in's `read` returned.

    {"id": "s1", "cwd": "/work/shop", "title": "Retries", "turns": [{"kind": "prompt", "text": "Add retries."}]}
    """
    session_id = str(session["id"])
    entries = [_entry_of(session_id, index, fields) for index, fields in enumerate(session["turns"])]
    entries.append(Entry(facts={"title": str_or_empty(session.get("title"))}))

    identity = Identity(
        session_id, cwd=str_or_empty(session.get("cwd")), parent=str_or_empty(session.get("parent")) or None
    )
    return Document(identity, entries)


def _entry_of(session_id: str, index: int, fields: Mapping[str, Any]) -> Entry:
    """Convert one of a plug-in's turns. A turn with no id of its own is known by its index."""
    kind = fields["kind"]
    if kind not in get_args(Kind):
        raise ValueError(f"{kind!r} is not a kind of turn")

    turn = Turn(
        kind=kind,
        text=str(fields["text"]),
        failed=bool(fields.get("failed")),
        tool=str_or_empty(fields.get("tool")),
        call=str_or_empty(fields.get("call")),
        compaction=kind == "summary",
    )
    return Entry(
        key=f"{session_id}/{fields.get('id', index)}",
        content=turn.text,
        turns=[turn],
        time=parse_time(str(fields.get("time"))),
        facts={"tokens": token_count(fields.get("context_tokens"))},
    )
