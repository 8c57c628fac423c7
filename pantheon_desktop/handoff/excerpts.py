"""Shortens a quotation at whole sentences and list items, and marks each cut. It goes by shape, not by wording."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from pantheon_desktop.analysis.language.blocks import LIST_ITEM, is_mostly_code, split_blocks
from pantheon_desktop.core.text import CUT_MARK, clip, counted, printable, size
from pantheon_desktop.handoff.state.items import Code, Cut

_RULE = re.compile(r"[\s|:=_*─━═┌┐└┘├┤┬┴┼-]*")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b\w\.)(?<!\bvs\.)(?<!\betc\.)(?<!\b\d\d\.)\s+|(?<=[。！？])")
_BOLD = re.compile(r"`[^`]*`|\*\*(?![\s/])(.+?)\*\*")  # A pattern such as `**/*.md` is not bold.
_LINK = re.compile(r"\[([^\]\n]{1,200})\]\((?!https?://)[^()\s]+\)")
_LONGEST_READ = 100_000
_LONGEST_BLOCK = 240
"""A block of code or of a log over this size is folded to its first line."""
_LONGEST_LIST_ITEM = 280
_LEAST_TELLING_BYTES = 40
_SHARE_OF_THE_START: dict[Cut, float] = {"start": 1, "ends": 0.6, "end": 0.3, "outline": 1}
_ROOM_FOR_A_FIRST_SENTENCE = 2
"""Times the limit. Going over it is better than cutting in mid-sentence."""
_MARK_BYTES = size(CUT_MARK) + 1


@dataclass(frozen=True)
class _Piece:
    """A sentence, a list item or a short block."""

    text: str
    line: int
    rank: int
    """How early an outline takes it, from 0 for a heading."""
    leads_in: bool = False
    is_code: bool = False


class Excerpts:
    """Gives one text at any size."""

    def __init__(self, text: str, cut: Cut, code: Code) -> None:
        if len(text) > _LONGEST_READ:  # People put their own words at the ends of a long paste.
            half = _LONGEST_READ // 2
            fence = "```\n" if text[half:-half].count("```") % 2 else ""
            text = f"{text[:half]}\n{CUT_MARK}\n{fence}{text[-half:]}"
        self._lines = [line.rstrip() for line in printable("\n".join(text.splitlines())).split("\n")]
        self._cut = cut
        self._whole = "\n".join(filter(None, self._lines)) if code == "kept" else ""
        self._drops_code = code == "dropped"
        self._pieces: list[_Piece] = []

    def within(self, limit: int) -> str:
        """Return as much as fits so many bytes, or a first sentence that takes somewhat more."""
        if self._whole and size(self._whole) <= limit:
            return self._whole
        self._pieces = self._pieces or self._split()
        if not self._pieces:  # It has only rules and blank lines.
            return CUT_MARK
        if sum(size(piece.text) + 1 for piece in self._pieces) <= limit + 1:
            return self._joined(set(range(len(self._pieces))))
        chosen = self._outline(limit) if self._cut == "outline" else self._ends(limit)
        if chosen:
            return self._joined(chosen)
        # Not even one sentence fits, as in dictated text with no full stops.
        first = next((piece for piece in self._pieces if not piece.leads_in), self._pieces[0])
        before = f"{CUT_MARK} " if first is not self._pieces[0] else ""
        return f"{before}{clip(first.text, limit - _MARK_BYTES).removesuffix('…')} {CUT_MARK}"

    def _split(self) -> list[_Piece]:
        pieces = list(_pieces_of(self._lines))
        if not self._drops_code or all(piece.is_code for piece in pieces):
            return pieces
        kept: list[_Piece] = []
        for piece in pieces:
            if not piece.is_code:
                kept.append(piece)
            elif not kept or kept[-1].text != CUT_MARK:
                kept.append(_Piece(CUT_MARK, kept[-1].line if kept else -1, piece.rank, leads_in=True))
        return kept

    def _ends(self, limit: int) -> set[int]:
        positions = range(len(self._pieces))
        room, most = limit - _MARK_BYTES, limit * _ROOM_FOR_A_FIRST_SENTENCE
        share = int(room * _SHARE_OF_THE_START[self._cut])
        if self._cut != "end":  # A message seldom makes sense without its first sentence.
            share = max(share, self._opening_size(most))
        start = self._fitting(positions, share if share <= most else 0)
        end = []
        if self._cut != "start" and self._size_of(start) < room and (start or self._cut == "end"):
            end = self._fitting(positions[len(start) :][::-1], room - self._size_of(start))
            start = self._fitting(positions[: len(positions) - len(end)], room - self._size_of(end))
        while start and self._pieces[start[-1]].leads_in:
            start.pop()
        return {*start, *end}

    def _opening_size(self, most: int) -> int:
        """Return the size of the first pieces that tell something. "Done." does not, and nor does a heading."""
        needed = 0
        for piece in self._pieces:
            if needed and needed + size(piece.text) + 1 > most:
                break
            needed += size(piece.text) + 1
            if needed >= _LEAST_TELLING_BYTES and not piece.leads_in:
                break
        return needed

    def _outline(self, limit: int) -> set[int]:
        """Take the headings, then the first of what stands under each, and so on down."""
        chosen: set[int] = set()
        room = limit - _MARK_BYTES
        for at in sorted(range(len(self._pieces)), key=lambda at: self._pieces[at].rank):
            cost = size(self._pieces[at].text) + 1 + _MARK_BYTES * (1 - (at - 1 in chosen) - (at + 1 in chosen))
            if cost <= room:
                chosen.add(at)
                room -= cost
            elif self._pieces[at].rank > 1:
                break
        return {at for at in chosen if not (self._pieces[at].leads_in and self._pieces[at].rank) or at + 1 in chosen}

    def _fitting(self, positions: range, room: int) -> list[int]:
        taken = []
        for at in positions:
            room -= size(self._pieces[at].text) + 1
            if room < 0:
                break
            taken.append(at)
        return taken

    def _size_of(self, positions: list[int]) -> int:
        return sum(size(self._pieces[at].text) + 1 for at in positions)

    def _joined(self, chosen: set[int]) -> str:
        text, last = "", None
        for at, piece in enumerate(self._pieces):
            if at in chosen and piece.text != CUT_MARK:
                is_on_the_same_line = last is not None and last.line == piece.line
                text += (" " if is_on_the_same_line else "\n") + piece.text
                last = piece
            elif not text.endswith(CUT_MARK):
                text += f" {CUT_MARK}"
        return text.strip()


def _pieces_of(lines: list[str]) -> Iterator[_Piece]:
    since_the_heading = 0
    for number, (block, is_prose) in enumerate(split_blocks(lines)):
        if not is_prose:
            yield _Piece(_folded(block), number, rank=100, is_code=True)
            continue
        line = _LINK.sub(r"\1", _BOLD.sub(_without_bold, block[0]))
        if line.lstrip().startswith("|"):
            line = " ".join(line.split())
        if _RULE.fullmatch(line):
            continue
        if is_mostly_code(line):
            yield _Piece(line, number, rank=50, is_code=True)
            continue
        if line.startswith("#"):
            since_the_heading = 0
            yield _Piece(line, number, rank=0, leads_in=True)
            continue
        since_the_heading += 1
        listed = LIST_ITEM.match(line)
        rank = since_the_heading + 20 if listed and listed["indent"] else since_the_heading
        is_one_piece = line.lstrip().startswith("|") or (listed and size(line) <= _LONGEST_LIST_ITEM)
        for position, sentence in enumerate([line] if is_one_piece else filter(None, _SENTENCE_END.split(line))):
            yield _Piece(sentence, number, rank + 4 * position, leads_in=sentence.endswith((":", "：")))


def _without_bold(found: re.Match[str]) -> str:
    return found[1] or found[0]


def _folded(block: list[str]) -> str:
    text = "\n".join(block)
    if size(text) <= _LONGEST_BLOCK:
        return f"`{text.strip()}`" if len(block) == 1 else f"```\n{text}\n```"
    return f"`{clip(' '.join(block[0].split()), 100)}` [… {counted(len(block), 'line')} of code or output]"
