"""Tells prose from code and pasted output by the shape of the lines, which works in any language."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pantheon_desktop.analysis.language.terms import UNSPACED_CHARACTERS

LIST_ITEM = re.compile(r"(?P<indent>\s*)(?:[-*•+]|\d{1,3}[.)]|\[(?:[ x]|in progress)\]) ")
"""The start of a list item: a bullet, a number or a checkbox."""
FENCE = re.compile(r"\s*(?:```|~~~)")
"""The start of a line that opens or closes a block of code."""

SIGNS_OF_A_MACHINE = r"""
      ^(?:\s{4}|\t)
    | ^\s*(?:
          [$>│├└⎿●⏺❯➜✓✔✗✖×{}] | @@ | // | /\* | ={3}       # a prompt, a tree, a tick, a diff or a comment
        | \[[^\]]{1,40}\](?![(\w]) | \[?\d{2,4}[-:/]\d\d   # [main], 2026-03, 10:00
        | [\w./\\-]+:\d+: | \d+[:→\t]                      # app.py:12:, a line number
        | "[\w.-]+":                                       # a key in JSON
        | at[ ]\S+[ ]\( | File[ ]" | E[ ]{2}               # a stack trace, or pytest's report
        | PS[ ]\w: | \S+@\S+.{0,60}[$%#][ ]                # a shell's prompt
        | \w*(?:Error|Exception|Warning):
        | (?:ERROR|WARN(?:ING)?|INFO|DEBUG|FAIL(?:ED)?|PASS(?:ED)?)\b
      )
    | [;{}]\s*$ | :=[ ]                                    # code
"""
"""Alternatives for a verbose pattern, each of which marks a line as code or a program's output."""

_MACHINE_LINE = re.compile(
    SIGNS_OF_A_MACHINE
    + r"""
    | ^\s*(?:┃ | [\w.-]+=\S | npm\b)
    | ^(?:error|fatal|warning|hint|remote|panic):[ ]
    | \S[ ]{3,}\S                                          # aligned columns
    """,
    re.VERBOSE,
)
# A word as prose has it, with any emphasis, quotes and punctuation around it.
_PROSE_WORD = re.compile(r"""[*_("'¿¡]*[^\W\d_]+(?:['’-][^\W\d_]+)*[*_)"'.,:;!?]*""")
# Words cannot be counted in unspaced scripts, nor in those of South and Southeast Asia, whose vowels are marks.
# The class is slow to compile, so that is left until its first use.
_UNCOUNTABLE_SCRIPT = f"[{UNSPACED_CHARACTERS}\u0900-\u0eff\u1000-\u17ff]"

_MIN_SENTENCE_WORDS = 3
_MIN_CODE_LINE_CHARACTERS = 30
_MIN_LOG_LINES = 3
_MAX_PLAIN_LINES_IN_A_LOG = 2  # In a row.
_MAX_LOG_LINE_CHARACTERS = 900  # A longer line of output is a log by itself.
_EXAMINED_LINE_CHARACTERS = 200
_MAX_OUTPUT_ONLY_CHARACTERS = 5000


class TextBlock(NamedTuple):
    """One line of prose, or all the lines of a fenced block or of a log."""

    lines: list[str]
    is_prose: bool


def split_blocks(lines: list[str]) -> Iterator[TextBlock]:
    """Split a message's lines into blocks, leaving out blank lines and fences."""
    start = 0
    while start < len(lines):
        end = _end_of_fence(lines, start) or _end_of_log(lines, start)
        if end:
            content = [line for line in lines[start:end] if line and not FENCE.match(line)]
            yield TextBlock(content, is_prose=False)
            start = end
        else:
            if lines[start]:
                yield TextBlock([lines[start]], is_prose=True)
            start += 1


def is_mostly_code(line: str) -> bool:
    """Return whether a line is a command, markup or output, with too few words to be a sentence."""
    if _is_a_list_item_or_table_row(line):
        return False
    pieces = line.split()
    word_count = sum(1 for piece in pieces if _PROSE_WORD.fullmatch(piece))
    if word_count >= _MIN_SENTENCE_WORDS or re.search(_UNCOUNTABLE_SCRIPT, line):
        return False

    is_mostly_symbols = word_count < len(pieces) / 2 and len(line) >= _MIN_CODE_LINE_CHARACTERS
    quotes_a_name = "`" in line or "@" in line  # As in "Never touch `a/b.py`".
    return (is_mostly_symbols and not quotes_a_name) or _is_from_a_machine(line)


def is_only_output(text: str) -> bool:
    """Return whether a message is all code or pasted output. A single line or a very long message never counts."""
    if "\n" not in text or len(text) > _MAX_OUTPUT_ONLY_CHARACTERS:
        return False
    lines = [line.rstrip() for line in text.splitlines()]
    return not any(block.is_prose for block in split_blocks(lines))


def _end_of_fence(lines: list[str], start: int) -> int | None:
    """Return the index after the fenced block that starts here. A fence that is never closed starts no block."""
    if not FENCE.match(lines[start]) or lines[start].count("```") > 1:
        return None
    for index in range(start + 1, len(lines)):
        if FENCE.match(lines[index]):
            return index + 1
    return None


def _end_of_log(lines: list[str], start: int) -> int | None:
    """Return the index after the log that starts here. A log may have plain lines, but only between its other lines."""
    if not _is_from_a_machine(lines[start]):
        return None

    end = start
    machine_lines = 0
    plain_lines_in_a_row = 0
    for index in range(start, len(lines)):
        line = lines[index]
        if _is_from_a_machine(line):
            machine_lines += _MIN_LOG_LINES if len(line) > _MAX_LOG_LINE_CHARACTERS else 1
            plain_lines_in_a_row = 0
            end = index + 1
        elif line.startswith("  "):  # A terminal program indents its prose, and a person seldom does.
            if not plain_lines_in_a_row:
                end = index + 1
        elif line:
            plain_lines_in_a_row += 1
            follows_a_blank_line = not lines[index - 1]  # People leave a blank line after what they paste.
            if plain_lines_in_a_row > _MAX_PLAIN_LINES_IN_A_LOG or follows_a_blank_line or FENCE.match(line):
                break
    return end if machine_lines >= _MIN_LOG_LINES else None


def _is_from_a_machine(line: str) -> bool:
    if not line or _is_a_list_item_or_table_row(line):
        return False
    return bool(_MACHINE_LINE.search(line[:_EXAMINED_LINE_CHARACTERS]))


def _is_a_list_item_or_table_row(line: str) -> bool:
    return bool(LIST_ITEM.match(line)) or line.lstrip().startswith("|")
