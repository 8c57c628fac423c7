"""Makes an adapter's turns fit to store: Pantheon's own output set apart, and secrets masked."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.language.cues import DOCUMENT_TAGS
from pantheon_desktop.marker import DELIVERED, split_handoffs
from pantheon_desktop.masking import Masker
from pantheon_desktop.records import Turn
from pantheon_desktop.text import clip

# Clients put the server's name before a tool's, each in its own way.
_OWN_TOOL = re.compile(
    r"(?:.*[_-])?pantheon[_-]{1,2}(?:handoff|resume|retrieve|health|memory|skill|consult|recall(?:_get)?)"
)
_OWN_COMMAND = re.compile(r"(?:cd [^\n&;]+(?:&&|;) *)?(?:\S*[/\\])?pantheon(?:\.exe)? (?:[^\n&;|]|\|(?!\|)|>&1)*")
_SCRIPTED_CALL = re.compile(r"\btools\.(\w+)\(")
# Colours in a tool's output would hide a secret from the masks, and a phrase from search.
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_DOCUMENT_TAG = re.compile(rf"<(/?)(?:{'|'.join(DOCUMENT_TAGS)})(?: [^<>]*)?>")
_OWN_CALLS_KEPT = 32
_SUBJECT_BYTES = 300
_MAX_FILES = 500


def pieces(entry: Entry, own_calls: list[str]) -> Iterator[tuple[str, Turn]]:
    """The turns worth keeping, each with a label that tells it from the others of its record."""
    asides = [(f"aside {number}", Turn(kind="injected", text=text)) for number, text in enumerate(entry.asides)]
    for number, turn in (*asides, *enumerate(entry.turns)):
        if turn.kind == "tool_call" and _calls_pantheon(turn):
            own_calls[:] = [*own_calls[1 - _OWN_CALLS_KEPT :], turn.call]
            turn.echo = True
        elif turn.kind == "tool_result" and turn.call in own_calls:
            turn.echo = True
        words, handoffs = (turn.text, []) if turn.echo else split_handoffs(turn.text)
        for at, handoff in enumerate(handoffs):
            before = turn.text.partition(handoff)[0]
            by_hook = turn.kind == "injected" and before.rstrip().endswith(DELIVERED)
            pasted = by_hook or (turn.kind == "prompt" and not _is_in_a_document(before))
            yield f"{number}.{at}", Turn(kind="injected", text=handoff, echo=True, pasted=pasted)
        if words.strip() or turn.call or turn.compaction:
            yield str(number), replace(turn, text=words) if handoffs else turn


def _is_in_a_document(before: str) -> bool:
    tags = _DOCUMENT_TAG.findall(before)
    return bool(tags) and tags[-1] != "/"


def _calls_pantheon(call: Turn) -> bool:
    """By MCP, in a shell, or in a script that calls nothing else."""
    if "pantheon" not in f"{call.tool} {call.subject} {call.text}":
        return False
    scripted = not call.action and "pantheon" in call.text and _SCRIPTED_CALL.findall(call.text)
    return all(map(_OWN_TOOL.fullmatch, scripted or [call.tool])) or bool(_OWN_COMMAND.fullmatch(call.subject))


def mask(turn: Turn, masker: Masker) -> None:
    turn.text = masker.mask((_COLOUR.sub("", turn.text) if "\x1b" in turn.text else turn.text).replace("\0", "\ufffd"))
    if turn.kind == "tool_call":
        turn.tool = clip(masker.mask(turn.tool), _SUBJECT_BYTES)
        # Masked whole and then shortened, as half a secret would not be recognised.
        turn.subject = clip(masker.mask(turn.subject.replace("\0", "\ufffd")), _SUBJECT_BYTES)
        turn.files = tuple(clip(masker.mask(path), _SUBJECT_BYTES * 2) for path in turn.files[:_MAX_FILES])
