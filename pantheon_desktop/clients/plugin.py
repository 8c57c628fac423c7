"""Clients from other packages. They deal in plain values, so that none of Pantheon's own types has to be public."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, get_args

from pantheon_desktop.clients.parsing.content import count, moment, string
from pantheon_desktop.clients.parsing.documents import Document, part
from pantheon_desktop.clients.protocol import Client, Entry, Identity, Part
from pantheon_desktop.core.records import Kind, Turn


class Plugin(Client):
    def __init__(self, name: str, reader: Any) -> None:
        self.name, self.label = name, str(reader.label)
        self.revision = int(getattr(reader, "revision", 1))
        self._roots, self._pattern = [Path(root).expanduser() for root in reader.roots], str(reader.pattern)
        self._read = reader.read

    def roots(self) -> list[Path]:
        return self._roots

    def is_source(self, path: Path) -> bool:
        return path.match(self._pattern)

    def parts(self, path: Path) -> Iterator[Part]:
        yield part(lambda: _document(self._read(path)))


def _document(session: Mapping[str, Any]) -> Document:
    name, entries = str(session["id"]), []
    for number, said in enumerate(session["turns"]):
        if said["kind"] not in get_args(Kind):
            raise ValueError(f"{said['kind']!r} is not a kind of turn")
        turn = Turn(kind=said["kind"], text=str(said["text"]), failed=bool(said.get("failed")))
        turn.tool, turn.call, turn.compaction = (
            string(said.get("tool")),
            string(said.get("call")),
            turn.kind == "summary",
        )
        entry = Entry(f"{name}/{said.get('id', number)}", turn.text, [turn], time=moment(str(said.get("time"))))
        entry.facts["tokens"] = count(said.get("context_tokens"))
        entries.append(entry)
    identity = Identity(name, string(session.get("cwd")), string(session.get("parent")) or None)
    return Document(identity, [*entries, Entry(facts={"title": string(session.get("title"))})])
