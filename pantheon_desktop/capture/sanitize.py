"""Makes an adapter's turns fit to store, by setting Pantheon's own output apart and by masking secrets."""

import re
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from pantheon_desktop.analysis.language.cues import DOCUMENT_TAGS
from pantheon_desktop.clients.parsing.wrappers import unwrap
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.handoff_marker import DELIVERY_NOTICE, split_handoffs
from pantheon_desktop.core.records import Detail, Turn
from pantheon_desktop.core.text import clip, size_in_bytes
from pantheon_desktop.masking import Masker

MARKER_START = "[masked:"
"""How the text that stands in place of a secret begins."""

# Clients put the server's name before a tool's, each in its own way: mcp__pantheon__pantheon_handoff, pantheon-resume.
_OWN_TOOL = re.compile(
    r"(?:.*[_-])?pantheon[_-]{1,2}(?:handoff|resume|retrieve|health|memory|skill|consult|recall(?:_get)?)"
)
_OWN_COMMAND = re.compile(
    r"""
    (?: cd [ ] [^\n&;]+ (?:&&|;) [ ]* )?          # cd shop &&
    (?: \S* [/\\] )? pantheon (?:\.exe)? [ ]      # .venv/bin/pantheon
    (?: [^\n&;|] | \|(?!\|) | >&1 )*              # search cache 2>&1 | head, but no second command
    """,
    re.VERBOSE,
)
# A tool that a script calls: tools.exec_command(
_SCRIPTED_CALL = re.compile(r"\btools\.(\w+)\(")
# A terminal's colour codes would hide a secret from the masking rules, and a phrase from search.
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[mK]")
# A tag that opens or closes a document in a prompt. The group is the slash of a closing tag.
_DOCUMENT_TAG = re.compile(rf"<(/?)(?:{'|'.join(DOCUMENT_TAGS)})(?: [^<>]*)?>")

_MAX_OWN_CALLS = 32
_MAX_TOOL_NAME_BYTES = 300
_MAX_SUBJECT_BYTES = 300
_MAX_PATH_BYTES = 600
_MAX_FILES = 500
_MAX_DETAILS = 300
_MAX_DETAIL_KEY_BYTES = 60
_MAX_DETAILS_BYTES = 48_000  # For all of a turn's details together, so that the turn's line always fits in a chunk.


def split_entry(entry: Entry, own_calls: list[str]) -> Iterator[tuple[str, Turn]]:
    """Yield an entry's turns that are worth keeping, each after a label that tells it from the entry's other turns.

    Asides, quoted handoffs and the wrappers around a prompt become turns of their own. A label is part of its turn's
    id, so labels must never change. `own_calls` has the ids of the latest calls to Pantheon, and is updated in place.
    """
    for number, text in enumerate(entry.asides):
        yield from _split_turn(f"aside {number}", Turn(kind="injected", text=text))

    for number, turn in enumerate(entry.turns):
        if turn.kind == "tool_call" and _calls_pantheon(turn):
            own_calls.append(turn.call)
            del own_calls[:-_MAX_OWN_CALLS]
            turn.echo = True
        elif turn.kind == "tool_result" and turn.call in own_calls:
            turn.echo = True
        yield from _split_turn(str(number), turn)


def mask_turn(turn: Turn, masker: Masker) -> None:
    """Mask a turn's secrets in place, and shorten the fields that have a limit.

    Each field is masked whole and then shortened, as half a secret would not be recognised.
    """
    turn.text = masker.mask(plain_text(turn.text))
    if turn.details:
        turn.details = tuple(_mask_details(turn.details, masker))
    if turn.kind == "tool_call":
        turn.tool = clip(masker.mask(turn.tool), _MAX_TOOL_NAME_BYTES)
        turn.subject = clip(masker.mask(turn.subject.replace("\0", "\ufffd")), _MAX_SUBJECT_BYTES)
        turn.files = tuple(clip(masker.mask(path), _MAX_PATH_BYTES) for path in turn.files[:_MAX_FILES])


def texts_of(turn: Turn) -> tuple[str, ...]:
    """Return the parts of a turn that can quote a secret."""
    return turn.text, turn.subject, *turn.files, *(detail.text for detail in turn.details)


def mask_turn_further(turn: Turn, mask: Callable[[str], str]) -> None:
    """Apply another mask to the `texts_of` a turn that `mask_turn` has masked already."""
    turn.text = mask(turn.text)
    turn.subject = mask(turn.subject)
    turn.files = tuple(map(mask, turn.files))
    turn.details = tuple(replace(detail, text=mask(detail.text)) for detail in turn.details)


def plain_text(text: str) -> str:
    """Return a text in the form in which it is masked and stored, which has no colour codes and no NULs."""
    if "\x1b" in text:
        text = _COLOUR_CODE.sub("", text)
    return text.replace("\0", "\ufffd")


def _split_turn(label: str, turn: Turn) -> Iterator[tuple[str, Turn]]:
    """Yield the handoffs that a turn quotes as turns of their own, and then the rest of the turn unless it is empty."""
    if not turn.echo:
        remainder, handoffs = split_handoffs(turn.text)
        for number, handoff in enumerate(handoffs):
            yield f"{label}.{number}", Turn(kind="injected", text=handoff, echo=True, pasted=_is_pasted(handoff, turn))
        if handoffs:
            turn = replace(turn, text=remainder)

    if turn.kind == "prompt":
        yield from _unwrap_prompt(label, turn)
    elif turn.text.strip() or turn.call or turn.compaction or turn.details:
        yield label, turn


def _is_pasted(handoff: str, turn: Turn) -> bool:
    """Return whether a handoff in a turn was given to the agent by a person or a hook, and is not merely quoted."""
    text_before = turn.text.partition(handoff)[0]
    if turn.kind == "injected":
        return text_before.rstrip().endswith(DELIVERY_NOTICE)
    return turn.kind == "prompt" and not _ends_inside_a_document(text_before)


def _ends_inside_a_document(text: str) -> bool:
    slashes = _DOCUMENT_TAG.findall(text)
    return bool(slashes) and slashes[-1] != "/"


def _unwrap_prompt(label: str, prompt: Turn) -> Iterator[tuple[str, Turn]]:
    """Yield a launcher's or an editor's blocks as turns of their own, and then the words that the person typed."""
    words, blocks = unwrap(prompt.text)
    if words.strip():
        for number, block in enumerate(blocks):
            yield f"{label} wrapper {number}", Turn(kind="injected", text=block)
        yield label, replace(prompt, text=words)
    elif blocks:
        yield label, replace(prompt, kind="injected")


def _calls_pantheon(call: Turn) -> bool:
    """Return whether a tool call goes to Pantheon: by MCP, in a shell, or in a script that calls nothing else."""
    if "pantheon" not in f"{call.tool} {call.subject} {call.text}":
        return False

    tools = [call.tool]
    may_be_a_script = not call.action and "pantheon" in call.text
    if may_be_a_script and (scripted_tools := _SCRIPTED_CALL.findall(call.text)):
        tools = scripted_tools
    return all(map(_OWN_TOOL.fullmatch, tools)) or bool(_OWN_COMMAND.fullmatch(call.subject))


def _mask_details(details: tuple[Detail, ...], masker: Masker) -> Iterator[Detail]:
    """Yield a turn's details, masked and shortened so that together they stay within their limit."""
    bytes_left = _MAX_DETAILS_BYTES
    for detail in details[:_MAX_DETAILS]:
        text = clip(masker.mask(plain_text(detail.text)), max(bytes_left, 0))
        key = clip(masker.mask(plain_text(detail.key)), _MAX_DETAIL_KEY_BYTES)
        bytes_left -= size_in_bytes(text)
        yield replace(detail, key=key, text=text)
