"""What one slot of a transcript shows. This is worked out off the interface's thread."""

import difflib
import posixpath
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pantheon_desktop.browsing.export import name_of
from pantheon_desktop.browsing.transcript import Block
from pantheon_desktop.records import Turn
from pantheon_desktop.text import ELLIPSIS, one_line, printable
from pantheon_desktop.ui.window import markup

# Qt lays a card out in one go, so these keep each well under a tenth of a second. The rest opens in a viewer.
_MOST_CHARACTERS, _MOST_LINES = 9000, 160
_PROMPT_LINES = 14
WHOLE = "whole:"
"""The link that opens all of a turn."""

Look = Literal["prompt", "reply", "folded", "divider"]


@dataclass(frozen=True)
class Card:
    look: Look
    name: str
    summary: str
    status: str
    is_trouble: bool
    is_rewound: bool
    time: datetime | None
    html: str
    """Empty while it is folded."""
    can_fold: bool
    is_open: bool
    is_code: bool


def card_of(block: Block, *, is_open: bool, seek: str = "", folder: str = "") -> Card:
    """Of a long text, the part around `seek` is shown. Paths are given from the session's `folder`."""
    turn = block.turn
    look: Look = "divider" if turn.compaction or turn.gap else "folded"
    if turn.kind in ("prompt", "reply") and not turn.gap:
        look = "prompt" if turn.kind == "prompt" else "reply"
    has_failed = turn.failed or any(result.failed for result in block.results)
    is_cut = turn.cut or any(result.cut for result in block.results)
    notes = ["failed" * has_failed, "cut short by the client" * (is_cut and not turn.compaction)]
    if turn.action == "edit" and not has_failed:
        signs = [line[:1] for line in _as_a_diff(turn).split("\n")]
        notes.append(f"+{signs.count('+')} −{signs.count('-')}")
    is_long = look == "prompt" and (turn.text.count("\n") >= _PROMPT_LINES + 4 or len(turn.text) > 2500)
    shows_its_text = is_open or look in ("prompt", "reply")
    inside = folder + ("\\" if "\\" in folder else "/") if len(folder) > 1 and turn.kind == "tool_call" else "\0"
    return Card(
        look=look,
        name=name_of(turn),
        summary=one_line((turn.subject or turn.text)[:2000].removeprefix(f"cd {folder} && ").replace(inside, ""), 300),
        status=" · ".join(filter(None, notes)),
        is_trouble=has_failed or turn.gap,
        is_rewound=block.abandoned,
        time=turn.time,
        html=_body(block, seek, is_brief=is_long and not is_open) if shows_its_text else "",
        is_open=is_open,
        is_code=turn.kind in ("tool_call", "tool_result"),
        can_fold=is_long or (look in ("folded", "divider") and bool(turn.text or block.results)),
    )


def whole_text(block: Block) -> str:
    return printable("\n\n".join(turn.text for turn in (block.turn, *block.results)))


def _body(block: Block, seek: str, *, is_brief: bool) -> str:
    turn = block.turn
    if is_brief:
        return markup.plain("\n".join(printable(turn.text[:1500]).split("\n")[:_PROMPT_LINES]) + f" {ELLIPSIS}")
    text, is_part = _excerpt(_as_a_diff(turn) if turn.action == "edit" else turn.text, seek)
    if turn.kind in ("reply", "thinking", "summary") or turn.pasted:
        parts = [markup.markdown(text)]
    elif turn.kind == "prompt":
        parts = [markup.plain(text.strip("\n"))]
    elif turn.action == "edit":
        parts = [markup.diff(text)]
    else:
        parts = [markup.code(text, "bash" if turn.action == "shell" else "")]
    for result in block.results[:3]:
        output, is_some = _excerpt(result.text, seek)
        is_part |= is_some
        language = posixpath.splitext(turn.subject)[1][1:] if turn.action == "read" and not result.failed else ""
        if output.strip() and (result.failed or turn.action != "edit" or (seek and seek in output.lower())):
            parts.append(markup.code(output, language))
    if is_part or len(block.results) > 3:
        parts.append(f'<p><a href="{WHOLE}">This is only a part. Open all of it…</a></p>')
    return "".join(parts)


def _excerpt(text: str, seek: str) -> tuple[str, bool]:
    """And whether that leaves something out."""
    shown = "\n".join(text[:_MOST_CHARACTERS].split("\n")[:_MOST_LINES])
    found = text.lower().find(seek) if seek else -1
    if found >= 0 and found + len(seek) > len(shown):
        before = "\n".join(text[max(0, found - 600) : found].split("\n")[-6:])
        shown = (
            ELLIPSIS + before + "\n".join(text[found : found + _MOST_CHARACTERS // 2].split("\n")[: _MOST_LINES // 2])
        )
    return printable(shown), len(shown) < len(text.rstrip())


def _as_a_diff(edit: Turn) -> str:
    """A replacement is stored as all the old lines and then all the new ones. Most of them are usually the same."""
    if "*** Begin Patch" in edit.text[:200]:
        return "\n".join(line for line in edit.text.split("\n") if line not in ("*** Begin Patch", "*** End Patch"))
    _, *hunks = edit.text.split("\n@@\n")
    if not hunks:  # A whole new file.
        return "\n".join(f"+{line}" for line in edit.text.rstrip("\n").split("\n")[1:])
    lines: list[str] = []
    for hunk in hunks:
        old, new = ([line[1:] for line in hunk.split("\n") if line[:1] == sign] for sign in "-+")
        lines += ["@@"] * bool(lines)
        matcher = difflib.SequenceMatcher(None, old, new, autojunk=len(new) > 400)
        for change, old_start, old_end, new_start, new_end in matcher.get_opcodes():
            lines += [f"{' ' if change == 'equal' else '-'}{line}" for line in old[old_start:old_end]]
            lines += [f"+{line}" for line in new[new_start:new_end] if change != "equal"]
    return "\n".join(lines)
