"""What one slot of a transcript shows. This is worked out off the interface's thread."""

import difflib
import itertools
import posixpath
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pantheon_desktop.core.records import Turn
from pantheon_desktop.core.text import ELLIPSIS, one_line, printable
from pantheon_desktop.query.browse.matches import TextMatch, is_markdown, pattern_of
from pantheon_desktop.query.browse.transcript import TurnBlock, name_of
from pantheon_desktop.ui.window.session import markup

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
    current_match: int | None
    """Among the matches that it shows."""


def card_of(
    block: TurnBlock, *, is_open: bool, seek: str = "", match: TextMatch | None = None, folder: str = ""
) -> Card:
    """Of a long text, the part around the `match` of `seek`, or around its first, is shown.

    Paths are given from the session's `folder`.
    """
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
    html, current = _body(block, seek, match, is_brief=is_long and not is_open) if shows_its_text else ("", None)
    return Card(
        look=look,
        name=name_of(turn),
        summary=one_line((turn.subject or turn.text)[:2000].removeprefix(f"cd {folder} && ").replace(inside, ""), 300),
        status=" · ".join(filter(None, notes)),
        is_trouble=has_failed or turn.gap,
        is_rewound=block.abandoned,
        time=turn.time,
        html=html,
        current_match=current,
        is_open=is_open,
        is_code=turn.kind in ("tool_call", "tool_result"),
        can_fold=is_long or (look in ("folded", "divider") and bool(turn.text or block.results)),
    )


def whole_text(block: TurnBlock) -> str:
    return printable("\n\n".join(turn.text for turn in (block.turn, *block.results)))


def _body(block: TurnBlock, seek: str, match: TextMatch | None, *, is_brief: bool) -> tuple[str, int | None]:
    """The markup, and which of the matches in it is the current one."""
    turn = block.turn
    if is_brief:
        brief = "\n".join(printable(turn.text[:1500]).split("\n")[:_PROMPT_LINES])
        return markup.plain(f"{brief} {ELLIPSIS}"), None
    parts, current, passed = [], None, 0
    is_part = len(block.results) > 3
    for source in (turn, *block.results[:3]):
        pattern, is_current = pattern_of(seek, source), match and match.turn == source.id
        whole = _as_a_diff(source) if source.action == "edit" else source.text
        text, skipped = _excerpt(whole, pattern, match.number if match and is_current else 0)
        is_part |= len(text) < len(whole.rstrip())
        found = len(pattern.findall(text))
        if match and is_current and found:
            current = passed + min(match.number - skipped, found - 1)
        passed += found
        if source is turn:
            parts.append(_markup_of(turn, printable(text)))
        elif text.strip() and (source.failed or turn.action != "edit" or found):
            language = posixpath.splitext(turn.subject)[1][1:] if turn.action == "read" and not source.failed else ""
            parts.append(markup.code(printable(text), language))
    if is_part:
        parts.append(f'<p><a href="{WHOLE}">This is only a part. Open all of it…</a></p>')
    return "".join(parts), current


def _markup_of(turn: Turn, text: str) -> str:
    if is_markdown(turn):
        return markup.markdown(text)
    if turn.kind == "prompt":
        return markup.plain(text.strip("\n"))
    return markup.diff(text) if turn.action == "edit" else markup.code(text, "bash" if turn.action == "shell" else "")


def _excerpt(text: str, pattern: re.Pattern[str], number: int) -> tuple[str, int]:
    """The start, or the part around a match that lies beyond it. And how many matches come before that part."""
    shown = "\n".join(text[:_MOST_CHARACTERS].split("\n")[:_MOST_LINES])
    spans = [found.span() for found in itertools.islice(pattern.finditer(text), number + 1)]
    if not spans or spans[-1][1] <= len(shown):
        return shown, 0
    at = spans[-1][0]
    before = "\n".join(text[max(0, at - 600) : at].split("\n")[-6:])
    after = "\n".join(text[at : at + _MOST_CHARACTERS // 2].split("\n")[: _MOST_LINES // 2])
    return ELLIPSIS + before + after, sum(start < at - len(before) for start, _ in spans)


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
