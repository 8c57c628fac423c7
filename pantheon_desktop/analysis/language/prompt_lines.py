"""Finds the lines of prose in a prompt, and tells the user's own lines from what they pasted.

`blocks.py` goes by the shape of lines alone, for handoffs, which must not lose a line of prose. This module also goes
by English wording, and leaves out more, since a pasted line that passes for the user's would count as an instruction.
"""

import re
from dataclasses import dataclass
from typing import Literal

from pantheon_desktop.analysis.language import cues
from pantheon_desktop.analysis.language.blocks import FENCE, SIGNS_OF_A_MACHINE

# Of a longer prompt only the ends are read, which is where people put their own words.
_HEAD_CHARACTERS = 40_000
_TAIL_CHARACTERS = 8000

# How much of a line is examined for each sign.
_MACHINE_SIGN_CHARACTERS = 200  # At each end.
_VOICE_CHARACTERS = 1200
_REPORT_OPENING_CHARACTERS = 200
_INTRODUCTION_CHARACTERS = 120  # At the end.

# Text that was wrapped at a fixed width has lines of about these lengths.
_MIN_WRAPPED_CHARACTERS = 56
_MAX_WRAPPED_CHARACTERS = 199

_MIN_LOG_LINES = 3
_MAX_LINES_PER_MACHINE_LINE = 5  # In a log.
_MIN_REPORT_LINES = 4
_MIN_REPORT_REFERENCES = 2

_OPENING_TAG = re.compile(r"\s*<([a-z][\w-]*)(?: [^<>]*)?>")
_BULLET = re.compile(r"\s*(?:[-*•+]|\d{1,2}[.)])\s+(?:\[[ xX]\] )?")
_HEADING = re.compile(r"#{1,6} +(.+)|\*\*([^*]{1,80})\*\*:?")
_HORIZONTAL_RULE = re.compile(r"[-*_=]{3,}")
_MACHINE_LINE = re.compile(
    SIGNS_OF_A_MACHINE
    + r"""
    | ^\s*(?:[|+] | -{3}[ ])                               # a table or a diff
    | ^\W*(?i:error|warn(?:ing)?|fatal|panic|traceback|hint|remote|npm[ ]err|failed|usage)\b\S*[:!]
    | \w[ ]{3,}\S.*[ ]{3,}\S                               # aligned columns
    """,
    re.VERBOSE,
)
# A person speaking: "I", "please", "can you", or a question.
_VOICE = re.compile(r"(?i)\b(?:i|i'm|i'd|i've|we|let'?s|my|our|please|(?:can|could|would) you)\b|\?\s*$")
_INTRODUCES_A_QUOTATION = re.compile(
    # "Here is the review from yesterday:"
    r"(?i)\b(?:logs?|output|errors?|trace|message|e-?mail|review|comments?|feedback|post|draft|text|ticket|readme|docs?"
    r"|page|article|warning|got this|says?|said|wrote|prints?|shows?)(?: this| the following)?(?: \w+){0,3}:\s*$"
    # "The ticket says"
    r"|\b(?:says?|said|wrote|(?:an|this) example)(?: this)?\s*$"
    # "A reviewer left this on the pull request"
    r"|^(?!i |we )(?:\w+ ){1,3}(?:left|wrote|posted|commented|sent|replied) (?:me )?this\b[^.?]{0,40}$"
)
_INTRODUCES_ORDERS = re.compile(r"(?i)\b(?:rules?|requirements?|constraints?|instructions?|plan|steps|want you to)\b")
_REFERENCE_TO_CODE = re.compile(r"\w\.[a-z]{1,4}:\d")  # store.py:12


@dataclass(slots=True, eq=False)
class Line:
    """A line of a prompt, without its bullet. Lines that were wrapped at a fixed width are joined again."""

    text: str
    kind: Literal["blank", "code", "machine", "heading", "prose"]
    is_list_item: bool = False
    is_pasted: bool = False
    """Whether the line is prose that somebody else wrote."""


def prose_lines(prompt: str) -> list[Line]:
    """Return a prompt's prose, without code, logs and headings. Prose from elsewhere is marked as pasted."""
    lines = _read_lines(_without_the_middle(prompt))
    _mark_logs(lines)
    if _is_a_report(lines):
        _mark_report(lines)
    else:
        _mark_quotation(lines)
    return _prose(lines)


def _prose(lines: list[Line]) -> list[Line]:
    return [line for line in lines if line.kind == "prose"]


def _without_the_middle(text: str) -> str:
    """Return the text, or only its two ends if it is very long."""
    if len(text) <= _HEAD_CHARACTERS + _TAIL_CHARACTERS:
        return text
    head = text[:_HEAD_CHARACTERS]
    middle = text[_HEAD_CHARACTERS:-_TAIL_CHARACTERS]
    tail = text[-_TAIL_CHARACTERS:]

    unpaired_fence = "```\n" if middle.count("```") % 2 else ""
    # The tail starts with its first whole line, or else with its first whole sentence.
    tail = tail.partition("\n")[2] or tail.partition(". ")[2]
    return f"{head}\n{unpaired_fence}\n{tail}"


def _read_lines(text: str) -> list[Line]:
    """Classify each line by its own shape. Fenced blocks and attached files are code throughout."""
    lines: list[Line] = []
    is_in_a_fence = False
    closing_tag = ""  # Of the attached file that is being read.
    for raw in text.splitlines():
        if is_in_a_fence:
            is_in_a_fence = not FENCE.match(raw)
            lines.append(Line(raw, "code"))
        elif closing_tag:
            if closing_tag in raw:
                closing_tag = ""
            lines.append(Line(raw, "code"))
        elif FENCE.match(raw):
            is_in_a_fence = raw.count("```") < 2
            lines.append(Line(raw, "code"))
        elif (tag := _OPENING_TAG.match(raw)) and tag[1] in cues.DOCUMENT_TAGS:
            if f"</{tag[1]}>" not in raw:
                closing_tag = f"</{tag[1]}>"
            lines.append(Line(raw, "code"))
        elif lines and _continues(lines[-1], raw):
            lines[-1].text += f" {raw.strip()}"
        else:
            lines.append(_classify(raw))
    return lines


def _classify(raw: str) -> Line:
    stripped = raw.strip()
    if not stripped or _HORIZONTAL_RULE.fullmatch(stripped):
        return Line("", "blank")
    if heading := _HEADING.fullmatch(stripped):
        return Line(heading[1] or heading[2], "heading")

    bullet = _BULLET.match(raw)
    text = raw[bullet.end() :] if bullet else raw
    is_a_listed_clause = bool(bullet) and text.endswith(";")  # Its semicolon is no sign of code.
    is_machine = not is_a_listed_clause and _has_a_sign_of_a_machine(text)
    return Line(text.strip(), "machine" if is_machine else "prose", is_list_item=bool(bullet))


def _has_a_sign_of_a_machine(text: str) -> bool:
    if len(text) > 2 * _MACHINE_SIGN_CHARACTERS:
        text = f"{text[:_MACHINE_SIGN_CHARACTERS]} {text[-_MACHINE_SIGN_CHARACTERS:]}"
    return bool(_MACHINE_LINE.search(text))


def _continues(above: Line, raw: str) -> bool:
    """Return whether a line only carries on the line above, as in text that was wrapped at a fixed width."""
    if above.kind != "prose" or len(above.text) < _MIN_WRAPPED_CHARACTERS or above.text[-1] in ".!?:":
        return False
    starts_in_lower_case = raw.lstrip()[:1].islower()
    return starts_in_lower_case and len(raw) <= _MAX_WRAPPED_CHARACTERS and _classify(raw).kind == "prose"


def _paragraphs(lines: list[Line]) -> list[list[int]]:
    """Return the indexes of the lines in each paragraph. Blank lines and code separate paragraphs."""
    paragraphs: list[list[int]] = [[]]
    for index, line in enumerate(lines):
        if line.kind in ("blank", "code"):
            paragraphs.append([])
        else:
            paragraphs[-1].append(index)
    return [paragraph for paragraph in paragraphs if paragraph]


def _has_a_voice(line: Line, characters: int = _VOICE_CHARACTERS) -> bool:
    return bool(_VOICE.search(line.text[:characters]))


def _addresses_the_agent(line: Line) -> bool:
    return _has_a_voice(line) or cues.is_order(line.text)


def _mark_logs(lines: list[Line]) -> None:
    """Mark the plain English lines of a log as a machine's too. They are known by standing among its other lines."""
    machine = [index for index, line in enumerate(lines) if line.kind == "machine"]
    if not machine:
        return
    written = [index for index, line in enumerate(lines) if line.kind != "blank"]
    lines_spanned = sum(1 for index in written if machine[0] <= index <= machine[-1])
    is_one_log = len(machine) >= max(_MIN_LOG_LINES, lines_spanned / _MAX_LINES_PER_MACHINE_LINE)

    for paragraph in _paragraphs(lines):
        has_output = any(lines[index].kind == "machine" for index in paragraph)
        for index in paragraph:
            line = lines[index]
            if line.kind != "prose":
                continue
            follows_output = index > machine[0]
            is_inside_the_log = is_one_log and follows_output

            if index in (written[0], written[-1]):  # People put their own words first or last.
                is_beside_output = has_output or is_inside_the_log
                is_output = is_beside_output and not line.text.endswith(":") and not _addresses_the_agent(line)
            elif has_output:
                is_output = follows_output or not _has_a_voice(line)
            else:
                is_output = is_inside_the_log and not _addresses_the_agent(line)
            if is_output:
                line.kind = "machine"


def _is_a_report(lines: list[Line]) -> bool:
    """Return whether the prose refers to one line of code after another, as a pasted review does."""
    prose = _prose(lines)
    references = sum(1 for line in prose if _REFERENCE_TO_CODE.search(line.text))
    if references < _MIN_REPORT_REFERENCES or len(prose) < _MIN_REPORT_LINES:
        return False
    return not _INTRODUCES_ORDERS.search(prose[0].text[:_REPORT_OPENING_CHARACTERS])


def _mark_report(lines: list[Line]) -> None:
    """Mark all the prose as pasted, but for a first or last line in which a person speaks."""
    prose = _prose(lines)
    for line in prose:
        is_at_an_end = line is prose[0] or line is prose[-1]
        is_own = is_at_an_end and not line.is_list_item and _has_a_voice(line, _REPORT_OPENING_CHARACTERS)
        line.is_pasted = not is_own


def _mark_quotation(lines: list[Line]) -> None:
    """Mark what follows the first introduction such as "the review says:" as pasted, up to the user's closing words."""
    for index, line in enumerate(lines):
        if not _introduces_a_quotation(line):
            continue
        following = [later for later in lines[index + 1 :] if later.kind != "blank"]
        if not following or following[0].kind == "code":  # A fence shows by itself where the quotation ends.
            continue

        quoted_count = len(following) - _count_closing_lines(lines, index, following)
        for quoted in following[:quoted_count]:
            quoted.is_pasted = True
        return


def _introduces_a_quotation(line: Line) -> bool:
    if line.kind != "prose":
        return False
    ending = line.text[-_INTRODUCTION_CHARACTERS:]
    return bool(_INTRODUCES_A_QUOTATION.search(ending)) and not _INTRODUCES_ORDERS.search(ending)


def _count_closing_lines(lines: list[Line], introduction: int, following: list[Line]) -> int:
    """Return how many lines at the end of the prompt are the user's own again.

    `following` has the written lines after the quotation's introduction, which is at the index `introduction`.
    """
    last_paragraph = _paragraphs(lines)[-1]
    opening = lines[last_paragraph[0]]
    is_set_apart = last_paragraph[0] > introduction and opening is not following[0]
    if is_set_apart:
        return len(last_paragraph) if _addresses_the_agent(opening) else 0
    return 1 if len(following) > 1 and _has_a_voice(following[-1]) else 0
