"""Tells prose from code and pasted output by the shape of the lines, which works in any language."""

import re
from collections.abc import Iterator
from typing import NamedTuple

LIST_ITEM = re.compile(r"(?P<indent>\s*)(?:[-*•+]|\d{1,3}[.)]|\[(?:[ x]|in progress)\]) ")
_FENCE = re.compile(r"\s*(?:```|~~~)")
_MACHINE_LINE = re.compile(
    r"^(?:\s{4}|\t|\s*(?:[$>│┃├└⎿●⏺❯➜✓✔✗✖×{}]|@@|//|/\*|={3}|\[[^\]]{1,40}\](?![(\w])|\[?\d{2,4}[-:/]\d\d"
    r"""|[\w./\\-]+:\d+:|\d+[:→\t]|"[\w.-]+":|at \S+ \(|File "|E {2}|PS \w:|\S+@\S+.{0,60}[$%#] |[\w.-]+=\S))"""
    r"|^\s*(?:\w*(?:Error|Exception|Warning):|(?:ERROR|WARN(?:ING)?|INFO|DEBUG|FAIL(?:ED)?|PASS(?:ED)?|npm)\b)"
    r"|^(?:error|fatal|warning|hint|remote|panic): |[;{}]\s*$|\S {3,}\S|:= "
)
_WORD = re.compile(r"""[*_("'¿¡]*[^\W\d_]+(?:['’-][^\W\d_]+)*[*_)"'.,:;!?]*""")
_UNSPACED_SCRIPT = re.compile("[\\u0900-\\u0eff\\u1000-\\u17ff\\u3040-\\u9fff]")  # Or one whose vowels are marks.
_WORDS_OF_A_SENTENCE = 3
_LEAST_CODE_LINE = 30
_LEAST_LOG_LINES = 3
_GAP_IN_A_LOG = 2
_LONG_LINE = 900
_CHARACTERS_LOOKED_AT = 5000


class TextBlock(NamedTuple):
    """One line of prose, or all the lines of a fenced block or of a log."""

    lines: list[str]
    is_prose: bool


def blocks_of(lines: list[str]) -> Iterator[TextBlock]:
    """Split a message's lines into blocks, leaving out blank lines and fences."""
    at = 0
    while at < len(lines):
        end = _end_of_fence(lines, at) or _end_of_log(lines, at)
        if end:
            yield TextBlock([line for line in lines[at:end] if line and not _FENCE.match(line)], is_prose=False)
        elif lines[at]:
            yield TextBlock([lines[at]], is_prose=True)
        at = end or at + 1


def is_mostly_code(line: str) -> bool:
    """Say whether a line of its own is a command, markup or output, with too few words to be a sentence."""
    if LIST_ITEM.match(line) or line.lstrip().startswith("|"):
        return False
    pieces = line.split()
    words = sum(bool(_WORD.fullmatch(piece)) for piece in pieces)
    if _UNSPACED_SCRIPT.search(line) or words >= _WORDS_OF_A_SENTENCE:
        return False
    is_named_in_a_sentence = "`" in line or "@" in line  # As in "Never touch `a/b.py`".
    is_wordless = words < len(pieces) / 2 and len(line) >= _LEAST_CODE_LINE and not is_named_in_a_sentence
    return is_wordless or _is_from_a_machine(line)


def is_only_output(text: str) -> bool:
    """Say whether a message is all code or pasted output, with no words of the writer's own."""
    if "\n" not in text or len(text) > _CHARACTERS_LOOKED_AT:
        return False
    return not any(block.is_prose for block in blocks_of([line.rstrip() for line in text.splitlines()]))


def _end_of_fence(lines: list[str], start: int) -> int:
    """Return where the fenced block that starts here ends, or 0. A fence that is never closed holds nothing."""
    if not _FENCE.match(lines[start]) or lines[start].count("```") > 1:
        return 0
    return next((at + 1 for at in range(start + 1, len(lines)) if _FENCE.match(lines[at])), 0)


def _end_of_log(lines: list[str], start: int) -> int:
    """Return where the log that starts here ends, or 0. A log has plain lines too, but only among the others."""
    if not _is_from_a_machine(lines[start]):
        return 0
    machine_lines, end, plain_lines = 0, start, 0
    for at in range(start, len(lines)):
        line = lines[at]
        if _is_from_a_machine(line):
            machine_lines += _LEAST_LOG_LINES if len(line) > _LONG_LINE else 1
            end, plain_lines = at + 1, 0
        elif line.startswith("  "):  # A terminal program indents its prose, and a person seldom does.
            end = at + 1 if not plain_lines else end
        elif line:
            plain_lines += 1
            follows_a_blank_line = not lines[at - 1]  # That is how people speak after a paste.
            if plain_lines > _GAP_IN_A_LOG or follows_a_blank_line or _FENCE.match(line):
                break
    return end if machine_lines >= _LEAST_LOG_LINES else 0


def _is_from_a_machine(line: str) -> bool:
    if not line or LIST_ITEM.match(line) or line.lstrip().startswith("|"):
        return False
    return bool(_MACHINE_LINE.search(line[:200]))
