"""Turns the messages in Cursor's transcripts and in its command line's databases into entries.

These messages have no ids, times or token counts:

    {"role": "user", "content": "<rules>Be brief</rules> <user_query>Build it</user_query>"}
    {"role": "assistant", "content": [{"type": "tool_use", "name": "Shell", "input": {"command": "make"}}]}
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from pantheon_desktop.clients.adapters.cursor.turns import TOOL_ACTIONS, add_plan_details, user_turn
from pantheon_desktop.clients.parsing.content import blocks_of, keep_if_malformed
from pantheon_desktop.clients.parsing.jsonl import Json
from pantheon_desktop.clients.parsing.tool_calls import block_turn
from pantheon_desktop.clients.protocol import Entry, Identity
from pantheon_desktop.core.records import Kind, Turn

_TYPED_TEXT = re.compile(r"<user_query>\s*(.*?)\s*</user_query>", re.DOTALL)


def message_entries(identity: Identity, messages: list[Json], source: Path) -> Iterator[Entry]:
    """Yield an entry for each message, dated by when its source file last changed.

    A turn keeps the time with which it was first archived, so later changes to the file do not move it.
    """
    time = datetime.fromtimestamp(source.stat().st_mtime, UTC)
    for number, message in enumerate(messages):
        entry = Entry(key=f"{identity.native_id}/{number}", content=message.get("content"), time=time)
        with keep_if_malformed(message, entry):
            for block in map(_as_anthropic_block, blocks_of(message["content"])):
                text_kind: Kind = "reply" if message["role"] == "assistant" else "injected"
                turn = block_turn(block, text_kind, TOOL_ACTIONS, entry)
                add_plan_details(turn, block.get("input"))
                if turn.kind == "injected" and not identity.parent:
                    turn = _extract_prompt(turn, entry)
                entry.turns.append(turn)
        yield entry


def _extract_prompt(turn: Turn, entry: Entry) -> Turn:
    """Return the turn for the user's own text within `turn`, if it has any. The text around that becomes an aside."""
    typed = _TYPED_TEXT.search(turn.text)
    if not typed:
        return turn
    if context := _TYPED_TEXT.sub("", turn.text).strip():
        entry.asides.append(context)
    return user_turn(typed[1])


def _as_anthropic_block(block: Json) -> Json:
    """Rewrite a block from the command line's database in the shape of Anthropic's API, which transcripts use."""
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
