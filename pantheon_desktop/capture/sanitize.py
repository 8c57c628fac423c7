"""Makes an adapter's turns fit to store: Pantheon's own output set apart, and secrets masked."""

import re
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from pantheon_desktop.analysis.language.cues import DOCUMENT_TAGS
from pantheon_desktop.clients.parsing.wrappers import unwrap
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.handoff_marker import DELIVERED, split_handoffs
from pantheon_desktop.core.records import Detail, Turn
from pantheon_desktop.core.text import clip, size
from pantheon_desktop.masking import Masker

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
_MAX_DETAILS = 300
_KEY_BYTES = 60
_DETAILS_BYTES = 48_000  # For all of a turn's details, so that its line always fits in a chunk.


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
        if handoffs:
            turn = replace(turn, text=words)
        if turn.kind == "prompt":
            yield from _unwrapped(str(number), turn)
        elif words.strip() or turn.call or turn.compaction or turn.details:
            yield str(number), turn


def _unwrapped(label: str, prompt: Turn) -> Iterator[tuple[str, Turn]]:
    """Yield a launcher's or an editor's blocks as turns of their own, and then the words that the person typed."""
    words, blocks = unwrap(prompt.text)
    if words.strip():
        for number, block in enumerate(blocks):
            yield f"{label} wrapper {number}", Turn(kind="injected", text=block)
        yield label, replace(prompt, text=words)
    elif blocks:
        yield label, replace(prompt, kind="injected")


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
    turn.text = _masked(turn.text, masker)
    if turn.details:
        turn.details = tuple(_masked_details(turn.details, masker))
    if turn.kind == "tool_call":
        turn.tool = clip(masker.mask(turn.tool), _SUBJECT_BYTES)
        # Masked whole and then shortened, as half a secret would not be recognised.
        turn.subject = clip(masker.mask(turn.subject.replace("\0", "\ufffd")), _SUBJECT_BYTES)
        turn.files = tuple(clip(masker.mask(path), _SUBJECT_BYTES * 2) for path in turn.files[:_MAX_FILES])


def texts_of(turn: Turn) -> tuple[str, ...]:
    """Return the parts of a turn that can quote a secret."""
    return turn.text, turn.subject, *turn.files, *(detail.text for detail in turn.details)


def mask_more(turn: Turn, mask: Callable[[str], str]) -> None:
    """Apply another mask to the `texts_of` a turn that has been masked already."""
    turn.text, turn.subject, turn.files = mask(turn.text), mask(turn.subject), tuple(map(mask, turn.files))
    turn.details = tuple(replace(detail, text=mask(detail.text)) for detail in turn.details)


def plain(text: str) -> str:
    """Return a text as it is masked and stored: without colours or NULs."""
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    return text.replace("\0", "\ufffd")


def _masked(text: str, masker: Masker) -> str:
    return masker.mask(plain(text))


def _masked_details(details: tuple[Detail, ...], masker: Masker) -> Iterator[Detail]:
    room = _DETAILS_BYTES
    for detail in details[:_MAX_DETAILS]:
        text = clip(_masked(detail.text, masker), max(room, 0))
        room -= size(text)
        yield replace(detail, key=clip(_masked(detail.key, masker), _KEY_BYTES), text=text)
