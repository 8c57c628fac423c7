"""Shortens a quotation at whole sentences and list items, and marks each cut. It goes by shape, not by wording."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from pantheon_desktop.analysis.language.blocks import LIST_ITEM, is_mostly_code, split_blocks
from pantheon_desktop.core.text import CUT_MARK, ELLIPSIS, clip, counted, printable, size_in_bytes
from pantheon_desktop.handoff.sentences import sentences_in_line
from pantheon_desktop.handoff.state.items import CodeHandling, Cut

# A line with no words: a horizontal rule, or a table's border.
_DIVIDER = re.compile(r"[\s|:=_*─━═┌┐└┘├┤┬┴┼-]*")
# Inline code, or bold text as group 1. A pattern such as **/*.md is not bold.
_CODE_OR_BOLD = re.compile(r"`[^`]*`|\*\*(?![\s/])(.+?)\*\*")
# A link that is not to the web, such as [store.py](src/store.py), with its text as group 1.
_LOCAL_LINK = re.compile(r"\[([^\]\n]{1,200})\]\((?!https?://)[^()\s]+\)")

_MAX_READ_CHARACTERS = 100_000
_MAX_UNFOLDED_BLOCK_BYTES = 240
_FOLDED_LINE_BYTES = 100
_MAX_UNSPLIT_LIST_ITEM_BYTES = 280
_MIN_OPENING_BYTES = 40
_CUT_MARK_BYTES = size_in_bytes(CUT_MARK) + 1  # With the space before it.
_MAX_OPENING_OVERRUN = 2  # As a multiple of the limit. Going over is better than cutting in mid-sentence.
_SHARE_FOR_THE_START: dict[Cut, float] = {"start": 1, "ends": 0.6, "end": 0.3}

# An outline takes the pieces with the lowest rank first. A line of prose ranks by its distance from its heading.
_HEADING_RANK = 0
_FIRST_LINE_RANK = 1
_RANK_PER_SENTENCE = 4
_RANK_FOR_NESTING = 20
_CODE_LINE_RANK = 50
_CODE_BLOCK_RANK = 100


@dataclass(frozen=True)
class _Piece:
    """A sentence, a list item or a short block, which is either shown whole or left out."""

    text: str
    line: int
    rank: int
    is_lead_in: bool = False
    """Whether the piece only introduces what follows, as a heading does, or a sentence that ends in a colon."""
    is_code: bool = False

    @property
    def cost(self) -> int:
        """The bytes that the piece takes, with its separator."""
        return size_in_bytes(self.text) + 1


class Excerpts:
    """Makes excerpts of one text, at any size."""

    def __init__(self, text: str, cut: Cut, code: CodeHandling) -> None:
        text = _without_middle_if_huge(text)
        text = printable("\n".join(text.splitlines()))
        self._lines = [line.rstrip() for line in text.split("\n")]
        self._cut = cut
        self._code = code
        self._verbatim = "\n".join(line for line in self._lines if line) if code == "kept" else ""

    def within(self, limit: int) -> str:
        """Return as much of the text as fits in `limit` bytes, or a first sentence that takes somewhat more."""
        if self._verbatim and size_in_bytes(self._verbatim) <= limit:
            return self._verbatim
        if not self._pieces:  # The text has only dividers and blank lines.
            return CUT_MARK

        if sum(piece.cost for piece in self._pieces) <= limit + 1:  # The last piece needs no separator.
            chosen = set(range(len(self._pieces)))
        elif self._cut == "outline":
            chosen = self._choose_outline(limit)
        else:
            chosen = self._choose_ends(limit)
        return self._join(chosen) if chosen else self._clip_first_sentence(limit)

    @cached_property
    def _pieces(self) -> list[_Piece]:
        pieces = list(_split_into_pieces(self._lines))
        if self._code == "dropped" and not all(piece.is_code for piece in pieces):
            return _replace_code_with_marks(pieces)
        return pieces

    def _clip_first_sentence(self, limit: int) -> str:
        """Cut at a word. This is for when not even one sentence fits, as in dictated text with no full stops."""
        first = next((piece for piece in self._pieces if not piece.is_lead_in), self._pieces[0])
        text = clip(first.text, limit - _CUT_MARK_BYTES).removesuffix(ELLIPSIS)
        if first is not self._pieces[0]:
            text = f"{CUT_MARK} {text}"
        return f"{text} {CUT_MARK}"

    def _choose_ends(self, limit: int) -> set[int]:
        """Return the indexes of the pieces to keep from the start and, unless only the start is wanted, the end."""
        indexes = range(len(self._pieces))
        room = limit - _CUT_MARK_BYTES
        start = self._take_while_fitting(indexes, self._room_for_start(limit))

        end = []
        wants_end = self._cut == "end" or (self._cut == "ends" and bool(start))
        if wants_end and self._cost(start) < room:
            rest_from_the_end = indexes[len(start) :][::-1]
            end = self._take_while_fitting(rest_from_the_end, room - self._cost(start))
            # The start gets whatever room the end did not use.
            start = self._take_while_fitting(indexes[: len(indexes) - len(end)], room - self._cost(end))

        while start and self._pieces[start[-1]].is_lead_in:
            start.pop()
        return {*start, *end}

    def _room_for_start(self, limit: int) -> int:
        """Return the bytes to give the start of the text, or 0 if its first sentence is far too long."""
        max_bytes = limit * _MAX_OPENING_OVERRUN
        room = int((limit - _CUT_MARK_BYTES) * _SHARE_FOR_THE_START[self._cut])
        if self._cut != "end":  # A message seldom makes sense without its first sentence.
            room = max(room, self._opening_bytes(max_bytes))
        return room if room <= max_bytes else 0

    def _opening_bytes(self, max_bytes: int) -> int:
        """Return the size of the first pieces that say something. "Done." does not, and nor does a heading."""
        total = 0
        for piece in self._pieces:
            if total > 0 and total + piece.cost > max_bytes:
                break
            total += piece.cost
            if total >= _MIN_OPENING_BYTES and not piece.is_lead_in:
                break
        return total

    def _choose_outline(self, limit: int) -> set[int]:
        """Return the indexes of the headings, then of the first line under each heading, and so on while they fit."""
        chosen: set[int] = set()
        room = limit - _CUT_MARK_BYTES
        for index, piece in sorted(enumerate(self._pieces), key=lambda pair: pair[1].rank):
            # A piece on its own splits a gap in two. A piece between two chosen neighbours closes a gap.
            added_marks = 1 - len(chosen & {index - 1, index + 1})
            cost = piece.cost + added_marks * _CUT_MARK_BYTES
            if cost <= room:
                chosen.add(index)
                room -= cost
            elif piece.rank > _FIRST_LINE_RANK:
                break
        return {index for index in chosen if not self._is_dangling_lead_in(index, chosen)}

    def _is_dangling_lead_in(self, index: int, chosen: set[int]) -> bool:
        """Return whether a piece introduces something that is left out. A heading may stand alone."""
        piece = self._pieces[index]
        return piece.is_lead_in and piece.rank != _HEADING_RANK and index + 1 not in chosen

    def _take_while_fitting(self, indexes: range, room: int) -> list[int]:
        taken = []
        for index in indexes:
            room -= self._pieces[index].cost
            if room < 0:
                break
            taken.append(index)
        return taken

    def _cost(self, indexes: list[int]) -> int:
        return sum(self._pieces[index].cost for index in indexes)

    def _join(self, chosen: set[int]) -> str:
        """Return the chosen pieces on their own lines, with a cut mark for each gap."""
        text = ""
        previous_line = None
        for index, piece in enumerate(self._pieces):
            if index in chosen and piece.text != CUT_MARK:
                separator = " " if piece.line == previous_line else "\n"
                text += separator + piece.text
                previous_line = piece.line
            elif not text.endswith(CUT_MARK):
                text += f" {CUT_MARK}"
        return text.strip()


def _without_middle_if_huge(text: str) -> str:
    """Keep only the ends of a huge text. People put their own words at the ends of a long paste."""
    if len(text) <= _MAX_READ_CHARACTERS:
        return text

    half = _MAX_READ_CHARACTERS // 2
    loses_one_fence = text[half:-half].count("```") % 2 == 1
    fence = "```\n" if loses_one_fence else ""
    return f"{text[:half]}\n{CUT_MARK}\n{fence}{text[-half:]}"


def _split_into_pieces(lines: list[str]) -> Iterator[_Piece]:
    lines_since_heading = 0
    for number, (block, is_prose) in enumerate(split_blocks(lines)):
        if not is_prose:
            yield _Piece(_fold_block(block), number, _CODE_BLOCK_RANK, is_code=True)
            continue

        line = _without_markup(block[0])
        if _DIVIDER.fullmatch(line):
            continue
        if is_mostly_code(line):
            yield _Piece(line, number, _CODE_LINE_RANK, is_code=True)
        elif line.startswith("#"):
            lines_since_heading = 0
            yield _Piece(line, number, _HEADING_RANK, is_lead_in=True)
        else:
            lines_since_heading += 1
            yield from _split_prose_line(line, number, rank=lines_since_heading)


def _split_prose_line(line: str, number: int, rank: int) -> Iterator[_Piece]:
    """Yield a line's sentences. A table row or a short list item stays in one piece."""
    list_item = LIST_ITEM.match(line)
    if list_item and list_item["indent"]:
        rank += _RANK_FOR_NESTING

    is_short_list_item = list_item and size_in_bytes(line) <= _MAX_UNSPLIT_LIST_ITEM_BYTES
    sentences = [line] if _is_table_row(line) or is_short_list_item else sentences_in_line(line)
    for index, sentence in enumerate(sentences):
        yield _Piece(sentence, number, rank + index * _RANK_PER_SENTENCE, is_lead_in=sentence.endswith((":", "：")))


def _replace_code_with_marks(pieces: list[_Piece]) -> list[_Piece]:
    """Put one cut mark in the place of each run of code."""
    kept: list[_Piece] = []
    for piece in pieces:
        if not piece.is_code:
            kept.append(piece)
        elif not kept or kept[-1].text != CUT_MARK:
            kept.append(_Piece(CUT_MARK, piece.line, piece.rank, is_lead_in=True))
    return kept


def _without_markup(line: str) -> str:
    """Remove what takes room and says little: bold marks, the targets of local links, and a table's padding."""
    line = _CODE_OR_BOLD.sub(lambda match: match[1] or match[0], line)
    line = _LOCAL_LINK.sub(r"\1", line)
    return " ".join(line.split()) if _is_table_row(line) else line


def _is_table_row(line: str) -> bool:
    return line.lstrip().startswith("|")


def _fold_block(block: list[str]) -> str:
    """Format a block of code or of a log. A long block is folded to its first line."""
    text = "\n".join(block)
    if size_in_bytes(text) > _MAX_UNFOLDED_BLOCK_BYTES:
        first_line = clip(" ".join(block[0].split()), _FOLDED_LINE_BYTES)
        return f"`{first_line}` [… {counted(len(block), 'line')} of code or output]"
    if len(block) == 1:
        return f"`{text.strip()}`"
    return f"```\n{text}\n```"
