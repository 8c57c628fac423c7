"""The agent's transcripts and the CLI's store. Neither has times, token counts or ids for its messages."""

import contextlib
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from pantheon_desktop.clients.adapters.cursor.turns import ACTIONS, add_plan, from_the_user
from pantheon_desktop.clients.folders import stem_of
from pantheon_desktop.clients.parsing.content import at, blocks_of, keeping_the_misshapen, parsed, string
from pantheon_desktop.clients.parsing.documents import Document, content_of_file, database, records_in
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import block_turn
from pantheon_desktop.clients.protocol import Entry, Identity

_TYPED = re.compile(r"<user_query>\s*(.*?)\s*</user_query>", re.DOTALL)
_SPEAKER = re.compile(r"^(user|assistant):[ \t]*$\n?", re.MULTILINE)
_SUB_BLOCK = re.compile(r"^\[(Thinking|Tool call|Tool result)\] ?(.*(?:\n[ \t].*|\n(?=\n[ \t]))*)", re.MULTILINE)
_MESSAGE_ID = re.compile(rb"\x0a\x20(.{32})", re.DOTALL)  # Field 1 of the root's protobuf, with a SHA-256.


def from_a_transcript(path: Path) -> Document:
    last = Entry()
    if path.suffix == ".txt":
        messages = list(_text_form(content_of_file(path).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")))
    else:
        lines = records_in(path, lambda line: "role" in line, last)
        messages = [
            {"role": line["role"], "content": at(line, "message", "content")} for line in lines if "role" in line
        ]
    project = next((folder.parent for folder in path.parents if folder.name == "agent-transcripts"), None)
    parent = stem_of(path.parent.parent) if path.parent.name == "subagents" else None
    identity = Identity(stem_of(path), _folder_of(project.name) if project else "", parent)
    return Document(identity, [*_entries(identity, messages, path), last])


def version_of(store: Path) -> str:
    with database(store) as db:
        return str(db.execute("SELECT value FROM meta WHERE key = '0'").get)


def from_the_store(path: Path) -> Document:
    about = parsed(bytes.fromhex(version_of(path)).decode())
    messages = []
    with database(path) as db:
        blob = "SELECT data FROM blobs WHERE id = ?"
        root, position = db.execute(blob, (about["latestRootBlobId"],)).get or b"", 0
        while listed := _MESSAGE_ID.match(root, position):
            position, data = listed.end(), db.execute(blob, (listed[1].hex(),)).get or b""
            messages.append(parsed(data.decode(errors="replace")))
    messages = [message for message in messages if isinstance(message, dict) and message.get("role") != "system"]
    told = (re.search(r"Workspace Path: (.+)", string(message.get("content"))) for message in messages[:3])
    identity = Identity(stem_of(path.parent), next((found[1].strip() for found in told if found), ""))
    return Document(identity, [*_entries(identity, messages, path), Entry(facts={"title": string(about.get("name"))})])


def _entries(identity: Identity, messages: list[Json], path: Path) -> Iterator[Entry]:
    time = datetime.fromtimestamp(path.stat().st_mtime, UTC)  # A turn keeps the time at which it was first seen.
    for number, message in enumerate(messages):
        entry = Entry(key=f"{identity.native_id}/{number}", content=message.get("content"), time=time)
        with keeping_the_misshapen(message, entry):
            for block in map(_as_anthropic, blocks_of(message["content"])):
                turn = block_turn(block, "reply" if message["role"] == "assistant" else "injected", ACTIONS, entry)
                add_plan(turn, block.get("input"))
                if turn.kind == "injected" and not identity.parent and (typed := _TYPED.search(turn.text)):
                    entry.asides += filter(None, [_TYPED.sub("", turn.text).strip()])
                    turn = from_the_user(typed[1])
                entry.turns.append(turn)
        yield entry


def _as_anthropic(block: Json) -> Json:
    match block.get("type"):
        case "tool-call":
            return {
                "type": "tool_use",
                "id": block.get("toolCallId"),
                "name": block.get("toolName"),
                "input": block.get("args"),
            }
        case "tool-result":
            return {"type": "tool_result", "tool_use_id": block.get("toolCallId"), "content": block.get("result")}
        case "reasoning":
            return {"type": "thinking", "thinking": block.get("text")}
        case _:
            return block


def _text_form(text: str) -> Iterator[Json]:
    _, *pieces = _SPEAKER.split(text)
    for role, body in zip(pieces[::2], pieces[1::2], strict=True):
        blocks: list[Json] = []
        words, *rest = _SUB_BLOCK.split(body) if role == "assistant" else [body]
        for kind, inner, after in [("", "", words), *zip(rest[::3], rest[1::3], rest[2::3], strict=True)]:
            name, _, arguments = inner.partition("\n")
            if kind == "Tool call":
                fields = dict(re.findall(r"^  (\w+): (.*(?:\n(?!  \w+: ).*)*)", arguments, re.MULTILINE))
                blocks.append({"type": "tool_use", "name": name.strip(), "input": fields or arguments})
            elif kind:
                is_thought = kind == "Thinking"
                blocks.append(
                    {"type": "thinking", "thinking": inner} if is_thought else {"type": "tool_result", "content": inner}
                )
            blocks.append({"type": "text", "text": after.strip()})
        yield {"role": role, "content": blocks}


def _folder_of(slug: str) -> str:
    """The slug has a dash for each separator, and for some other characters too. Only the disk can say which."""
    drive = re.match(r"([a-zA-Z])-+", slug) if os.name == "nt" else None
    pending = [(Path(f"{drive[1]}:/" if drive else "/"), slug[drive.end() if drive else 0 :].lower())]
    while pending:
        folder, rest = pending.pop()
        if not rest:
            return str(folder)
        with contextlib.suppress(OSError):
            for child in folder.iterdir():
                name = re.sub(r"[^a-z0-9]+", "-", child.name.lower()).strip("-")
                if name and f"{rest}-".startswith(f"{name}-") and child.is_dir():
                    pending.append((child, rest[len(name) :].lstrip("-")))
    return f"/{slug}"
