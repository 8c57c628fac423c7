"""Works out what each row of a transcript shows. It uses no widgets, so it can run in the background."""

import itertools
import posixpath
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from pantheon_desktop.core.records import Turn
from pantheon_desktop.core.text import ELLIPSIS, one_line, printable
from pantheon_desktop.query.browse.matches import TextMatch, is_markdown, search_pattern
from pantheon_desktop.query.browse.transcript import TurnBlock, turn_label
from pantheon_desktop.ui.window.session import markup
from pantheon_desktop.ui.window.session.diffs import count_changes, diff_of

WHOLE_TURN_LINK = "whole:"
"""The address of the link that opens the whole of a shortened turn in a viewer."""

# Qt lays a card out in one go on the interface thread. These limits keep that well under a tenth of a second.
_MAX_TEXT_CHARS = 9000
_MAX_TEXT_LINES = 160
_MAX_TOOL_RESULTS = 3

# A match beyond those limits is shown with this much text around it.
_CHARS_BEFORE_MATCH = 600
_LINES_BEFORE_MATCH = 6
_CHARS_FROM_MATCH = _MAX_TEXT_CHARS // 2
_LINES_FROM_MATCH = _MAX_TEXT_LINES // 2

# A long prompt is folded to a preview. The preview is well below the limit, so that unfolding is worth a click.
_LONG_PROMPT_CHARS = 2500
_LONG_PROMPT_LINE_BREAKS = 18
_PROMPT_PREVIEW_CHARS = 1500
_PROMPT_PREVIEW_LINES = 14

_SUMMARY_SOURCE_CHARS = 2000
_MAX_SUMMARY_BYTES = 300

CardStyle = Literal["prompt", "reply", "compact", "divider"]
"""How a card is drawn.

A compact card, such as a tool call, is one line until it is unfolded. A divider marks a compaction or a gap in the
capture with a rule across the transcript.
"""


@dataclass(frozen=True, kw_only=True)
class Card:
    """The content of one row of a transcript: a turn, or a tool call with its results."""

    style: CardStyle
    name: str
    """The speaker or the tool, such as "You" or "Bash"."""
    summary: str
    """The single line that a compact card shows beside its name."""
    status: str
    """A note at the right of the heading, such as "failed" or "+3 −1"."""
    time: datetime | None
    html: str
    """The text under the heading. It is empty while a compact card or a divider is folded."""
    current_match: int | None
    """Which of the matches in `html` the find bar is at, counted from 0, or None if the find bar is elsewhere."""
    can_fold: bool
    is_unfolded: bool
    is_code: bool
    is_error: bool
    is_rewound: bool


class _Body(NamedTuple):
    """The values of a card's `html` and `current_match`."""

    html: str
    current_match: int | None = None


class _Excerpt(NamedTuple):
    """The part of a text that a card shows."""

    text: str
    skipped_matches: int
    """The number of matches that come before this part."""


def build_card(
    block: TurnBlock, *, is_unfolded: bool, highlight: str = "", match: TextMatch | None = None, folder: str = ""
) -> Card:
    """Return the card for a turn and its tool results.

    A long text is cut to its start. If `match`, or else the first occurrence of `highlight`, lies beyond the start,
    the text is cut to the part around that match. Paths in the summary are relative to the session's `folder`.
    """
    turn = block.turn
    style = _style_of(turn)
    has_failed = turn.failed or any(result.failed for result in block.results)
    is_long_prompt = style == "prompt" and _is_long_prompt(turn.text)
    is_message = style in ("prompt", "reply")
    has_text = bool(turn.text or block.results)

    if is_long_prompt and not is_unfolded:
        body = _Body(_render_prompt_preview(turn.text))
    elif is_message or is_unfolded:
        body = _render_body(block, highlight, match)
    else:
        body = _Body("")

    return Card(
        style=style,
        name=turn_label(turn),
        summary=_summary(turn, folder),
        status=_status(block, has_failed=has_failed),
        time=turn.time,
        html=body.html,
        current_match=body.current_match,
        can_fold=is_long_prompt if is_message else has_text,
        is_unfolded=is_unfolded,
        is_code=turn.kind in ("tool_call", "tool_result"),
        is_error=has_failed or turn.gap,
        is_rewound=block.abandoned,
    )


def whole_text(block: TurnBlock) -> str:
    """Return the full text of a turn and its tool results, without control characters."""
    return printable("\n\n".join(turn.text for turn in (block.turn, *block.results)))


# The heading


def _style_of(turn: Turn) -> CardStyle:
    if turn.gap:
        return "divider"
    if turn.kind == "prompt":
        return "prompt"
    if turn.kind == "reply":
        return "reply"
    return "divider" if turn.compaction else "compact"


def _summary(turn: Turn, folder: str) -> str:
    """Return a turn's subject or opening as one line, without mentions of the session's folder."""
    text = (turn.subject or turn.text)[:_SUMMARY_SOURCE_CHARS]
    text = text.removeprefix(f"cd {folder} && ")
    if turn.kind == "tool_call" and len(folder) > 1:  # The root folder's "/" is part of every path.
        separator = "\\" if "\\" in folder else "/"
        text = text.replace(folder + separator, "")
    return one_line(text, _MAX_SUMMARY_BYTES)


def _status(block: TurnBlock, *, has_failed: bool) -> str:
    turn = block.turn
    is_cut = turn.cut or any(result.cut for result in block.results)

    notes = []
    if has_failed:
        notes.append("failed")
    if is_cut and not turn.compaction:
        notes.append("cut short by the client")
    if turn.action == "edit" and not has_failed:
        added, removed = count_changes(diff_of(turn))
        notes.append(f"+{added} −{removed}")
    return " · ".join(notes)


# The body


def _is_long_prompt(text: str) -> bool:
    return text.count("\n") >= _LONG_PROMPT_LINE_BREAKS or len(text) > _LONG_PROMPT_CHARS


def _render_prompt_preview(text: str) -> str:
    preview = _first_lines(printable(text[:_PROMPT_PREVIEW_CHARS]), _PROMPT_PREVIEW_LINES)
    return markup.render_plain(f"{preview} {ELLIPSIS}")


def _render_body(block: TurnBlock, highlight: str, match: TextMatch | None) -> _Body:
    """Render a turn and its first tool results, with a link to the whole turn if anything is left out."""
    parts = []
    current_match = None
    matches_above = 0
    is_shortened = len(block.results) > _MAX_TOOL_RESULTS

    for turn in (block.turn, *block.results[:_MAX_TOOL_RESULTS]):
        text = diff_of(turn) if turn.action == "edit" else turn.text
        pattern = search_pattern(highlight, turn)
        match_number = match.number if match and match.turn == turn.id else None
        excerpt = _choose_excerpt(text, pattern, match_number or 0)
        if len(excerpt.text) < len(text.rstrip()):
            is_shortened = True

        match_count = len(pattern.findall(excerpt.text))
        if match_number is not None and match_count:
            current_match = matches_above + min(match_number - excerpt.skipped_matches, match_count - 1)
        matches_above += match_count

        if turn is block.turn:
            parts.append(_render_turn(turn, excerpt.text))
        else:
            parts.append(_render_result(block.turn, turn, excerpt.text, has_matches=match_count > 0))

    if is_shortened:
        parts.append(f'<p><a href="{WHOLE_TURN_LINK}">This turn is shortened. Open the whole turn…</a></p>')
    return _Body("".join(parts), current_match)


def _render_turn(turn: Turn, excerpt: str) -> str:
    text = printable(excerpt)
    if is_markdown(turn):
        return markup.render_markdown(text)
    if turn.kind == "prompt":
        return markup.render_plain(text.strip("\n"))
    if turn.action == "edit":
        return markup.render_diff(text)
    return markup.render_code(text, language="bash" if turn.action == "shell" else "")


def _render_result(call: Turn, result: Turn, excerpt: str, *, has_matches: bool) -> str:
    """Return the HTML for an excerpt of a tool's result, or "" if the result is not worth showing."""
    only_confirms_edit = call.action == "edit" and not result.failed
    if not excerpt.strip() or (only_confirms_edit and not has_matches):
        return ""

    language = ""
    if call.action == "read" and not result.failed:
        _, extension = posixpath.splitext(call.subject)
        language = extension.removeprefix(".")
    return markup.render_code(printable(excerpt), language)


def _choose_excerpt(text: str, pattern: re.Pattern[str], match_number: int) -> _Excerpt:
    """Return the start of a text, or the part around the numbered match if that match lies beyond the start.

    If the text has too few matches, its last match is used.
    """
    opening = _first_lines(text[:_MAX_TEXT_CHARS], _MAX_TEXT_LINES)
    matches = list(itertools.islice(pattern.finditer(text), match_number + 1))
    if not matches or matches[-1].end() <= len(opening):
        return _Excerpt(opening, skipped_matches=0)

    position = matches[-1].start()
    before = _last_lines(text[max(0, position - _CHARS_BEFORE_MATCH) : position], _LINES_BEFORE_MATCH)
    after = _first_lines(text[position : position + _CHARS_FROM_MATCH], _LINES_FROM_MATCH)
    excerpt_start = position - len(before)
    skipped_matches = sum(1 for match in matches if match.start() < excerpt_start)
    return _Excerpt(ELLIPSIS + before + after, skipped_matches)


def _first_lines(text: str, count: int) -> str:
    return "\n".join(text.split("\n")[:count])


def _last_lines(text: str, count: int) -> str:
    return "\n".join(text.split("\n")[-count:])
