"""Finds the sentences in a message, and tells a person's own words from what they pasted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from pantheon_desktop.analysis.language import cues
from pantheon_desktop.core.text import ELLIPSIS

# Of a longer message only the ends are read, which is where people put their own words.
_HEAD_CHARACTERS, _TAIL_CHARACTERS = 40_000, 8000
_LONGEST_SENTENCE = 1200
_FENCE = re.compile(r"\s*(?:```|~~~)")
_WRAPPER = re.compile(r"\s*<([a-z][\w-]*)(?: [^<>]*)?>")
_BULLET = re.compile(r"\s*(?:[-*•+]|\d{1,2}[.)])\s+(?:\[[ xX]\] )?")
_HEADING = re.compile(r"#{1,6} +(.+)|\*\*([^*]{1,80})\*\*:?")
_RULED = re.compile(r"[-*_=]{3,}")
_SENTENCE_END = re.compile(
    r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\betc\.)(?<!\b[A-Z0-9]\.)\s+(?!\()"
    r"|(?<=\w\.\.)(?=\w)|(?<=\w\.\.\.)(?=\w)|(?<=[。！？])"
)
_MACHINE_LINE = re.compile(
    r"^(?:\s{4}|\t|\s*(?:[$>|│├└⎿●⏺❯➜✓✔✗✖×+{}]|@@|//|/\*|={3}|-{3} |\[[^\]]{1,40}\](?![(\w])|\[?\d{2,4}[-:/]\d\d"
    r"""|[\w./\\-]+:\d+:|\d+[:→\t]|"[\w.-]+":|at \S+ \(|File "|E {2}|PS \w:|\S+@\S+.{0,60}[$%#] ))"""
    r"|^\W*(?i:error|warn(?:ing)?|fatal|panic|traceback|hint|remote|npm err|failed|usage)\b\S*[:!]"
    r"|^\s*(?:\w*(?:Error|Exception|Warning):|(?:ERROR|WARN(?:ING)?|INFO|DEBUG|FAIL(?:ED)?|PASS(?:ED)?)\b)"
    r"|[;{}]\s*$|\w {3,}\S.* {3,}\S|:= "
)
_VOICE = re.compile(r"(?i)\b(?:i|i'm|i'd|i've|we|let'?s|my|our|please|(?:can|could|would) you)\b|\?\s*$")
_INTRODUCES_A_QUOTATION = re.compile(
    r"(?i)\b(?:logs?|output|errors?|trace|message|e-?mail|review|comments?|feedback|post|draft|text|ticket|readme|docs?"
    r"|page|article|warning|got this|says?|said|wrote|prints?|shows?)(?: this| the following)?(?: \w+){0,3}:\s*$"
    r"|\b(?:says?|said|wrote|(?:an|this) example)(?: this)?\s*$"
    r"|^(?!i |we )(?:\w+ ){1,3}(?:left|wrote|posted|commented|sent|replied) (?:me )?this\b[^.?]{0,40}$"
)
_INTRODUCES_ORDERS = re.compile(r"(?i)\b(?:rules?|requirements?|constraints?|instructions?|plan|steps|want you to)\b")
_JOINT = re.compile(r"(?<=;) | (?=(?:and|but) )")
_LINE_OF_CODE = re.compile(r"\w\.[a-z]{1,4}:\d")
_LINK_TARGET = re.compile(r"(?<=\])\([^()\s]{12,}\)")


class Sentence(NamedTuple):
    text: str
    pasted: bool = False


@dataclass(slots=True, eq=False)
class _Line:
    text: str
    kind: Literal["blank", "code", "machine", "heading", "prose"]
    listed: bool = False
    pasted: bool = False


def typed_sentences(prompt: str) -> list[Sentence]:
    """A person's prose. What they quote from elsewhere is marked as pasted, and logs and code are left out."""
    lines = _lines(prompt)
    _drop_logs(lines)
    _mark_quotation(lines)
    return [sentence._replace(text=clause) for sentence in _sentences(lines) for clause in _clauses(sentence.text)]


def _plain(text: str) -> str:
    """Without the Markdown that costs room and says nothing."""
    return _LINK_TARGET.sub(f"({ELLIPSIS})", text.replace("**", "")).strip()


def _lines(text: str) -> list[_Line]:
    if len(text) > _HEAD_CHARACTERS + _TAIL_CHARACTERS:
        head, skipped, tail = (
            text[:_HEAD_CHARACTERS],
            text[_HEAD_CHARACTERS:-_TAIL_CHARACTERS],
            text[-_TAIL_CHARACTERS:],
        )
        fence = "```\n" * (skipped.count("```") % 2)
        text = f"{head}\n{fence}\n" + (tail.partition("\n")[2] or tail.partition(". ")[2])
    lines: list[_Line] = []
    closer = ""
    for raw in text.splitlines():
        if closer:
            closer = "" if (_FENCE.match(raw) if closer == "```" else closer in raw) else closer
            lines.append(_Line(raw, "code"))
        elif _FENCE.match(raw):
            closer = "```" if raw.count("```") < 2 else ""
            lines.append(_Line(raw, "code"))
        elif (tag := _WRAPPER.match(raw)) and tag[1] in cues.DOCUMENT_TAGS:
            closer = "" if f"</{tag[1]}>" in raw else f"</{tag[1]}>"
            lines.append(_Line(raw, "code"))
        elif lines and _is_wrapped(lines[-1], raw):
            lines[-1].text += f" {raw.strip()}"
        else:
            lines.append(_classify(raw))
    return lines


def _classify(raw: str) -> _Line:
    bare = raw.strip()
    if not bare or _RULED.fullmatch(bare):
        return _Line("", "blank")
    if heading := _HEADING.fullmatch(bare):
        return _Line(heading[1] or heading[2], "heading")
    bullet = _BULLET.match(raw)
    rest = raw[bullet.end() :] if bullet else raw
    is_a_list_of_clauses = bullet and rest.endswith(";")
    is_machine = _MACHINE_LINE.search(rest[:400] if len(rest) <= 400 else f"{rest[:200]} {rest[-200:]}")
    return _Line(rest.strip(), "machine" if is_machine and not is_a_list_of_clauses else "prose", listed=bool(bullet))


def _is_wrapped(above: _Line, raw: str) -> bool:
    """Whether a line only carries on the one above, as in text that was wrapped at a fixed width."""
    carries_on = above.kind == "prose" and len(above.text) > 55 and above.text[-1] not in ".!?:"
    return carries_on and raw.lstrip()[:1].islower() and len(raw) < 200 and _classify(raw).kind == "prose"


def _drop_logs(lines: list[_Line]) -> None:
    """A log has lines of plain English too. They give themselves away by standing among the others."""
    machine = [at for at, line in enumerate(lines) if line.kind == "machine"]
    written = [at for at, line in enumerate(lines) if line.kind != "blank"]
    if not machine:
        return
    between = [at for at in written if machine[0] <= at <= machine[-1]]
    is_one_log = len(machine) >= max(3, len(between) / 5)
    for paragraph in _paragraphs(lines):
        holds_output = any(lines[at].kind == "machine" for at in paragraph)
        for at in paragraph:
            line = lines[at]
            speaks = bool(_VOICE.search(line.text[:_LONGEST_SENTENCE]))
            if at in (written[0], written[-1]):
                is_output = (holds_output or (is_one_log and at > machine[0])) and not (
                    speaks or line.text.endswith(":") or cues.is_order(line.text)
                )
            elif holds_output:
                is_output = at > machine[0] or not speaks
            else:
                is_output = is_one_log and machine[0] < at and not (speaks or cues.is_order(line.text))
            if is_output and line.kind == "prose":
                line.kind = "machine"


def _mark_quotation(lines: list[_Line]) -> None:
    """What follows "the review says:" is somebody else's, and so is a report that cites one line after another."""
    prose = [line for line in lines if line.kind == "prose"]
    is_a_report = sum(bool(_LINE_OF_CODE.search(line.text)) for line in prose) >= 2 and len(prose) >= 4
    if is_a_report and not _INTRODUCES_ORDERS.search(prose[0].text[:200]):
        for line in prose:
            line.pasted = line not in (prose[0], prose[-1]) or line.listed or not _VOICE.search(line.text[:200])
        return
    for at, line in enumerate(lines):
        ending = line.text[-120:]
        if line.kind == "prose" and _INTRODUCES_A_QUOTATION.search(ending) and not _INTRODUCES_ORDERS.search(ending):
            rest = [line for line in lines[at + 1 :] if line.kind != "blank"]
            if not rest or rest[0].kind == "code":
                continue
            last = _paragraphs(lines)[-1]
            set_apart = lines[last[0]] is not rest[0] and last[0] > at
            closing = [lines[at] for at in last] if set_apart else rest[1:][-1:]
            opening = closing[0].text[:_LONGEST_SENTENCE] if closing else ""
            speaks_again = _VOICE.search(opening) or (set_apart and cues.is_order(opening))
            for quoted in rest[: len(rest) - len(closing)] if speaks_again else rest:
                quoted.pasted = True
            return


def _paragraphs(lines: list[_Line]) -> list[list[int]]:
    paragraphs: list[list[int]] = [[]]
    for at, line in enumerate(lines):
        if line.kind in ("blank", "code"):
            paragraphs.append([])
        else:
            paragraphs[-1].append(at)
    return [paragraph for paragraph in paragraphs if paragraph]


def _sentences(lines: list[_Line]) -> Iterator[Sentence]:
    for line in lines:
        if line.kind == "prose":
            yield from (Sentence(part, line.pasted) for part in _split(_plain(line.text)))


def _clauses(sentence: str) -> list[str]:
    """In "use SQLite, but never touch the schema", the rule has to outlive the choice."""
    for joint in _JOINT.finditer(sentence):
        first, second = sentence[: joint.start()], sentence[joint.end() :]
        is_whole = not any(first.count(mark) % 2 for mark in '`"') and first.count("(") == first.count(")")
        if is_whole and cues.chooses(first) and not cues.rule_in(first) and cues.rule_in(second):
            return [first, second]
    return [sentence]


def _split(text: str) -> list[str]:
    parts: list[str] = []
    start = 0
    for end in (*_SENTENCE_END.finditer(text), None):
        part = text[start : end.start() if end else None]
        is_inside_a_quotation = len(part) < 300 and (
            any(part.count(mark) % 2 for mark in '`"') or part.count("(") > part.count(")")
        )
        if not (end and is_inside_a_quotation):
            parts.append(part.strip()[:_LONGEST_SENTENCE])
            start = end.end() if end else len(text)
    return [part for part in parts if any(character.isalnum() for character in part)]
