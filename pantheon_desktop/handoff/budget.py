"""Shares a handoff's room among the items of a working state."""

from pantheon_desktop.core.text import size_in_bytes
from pantheon_desktop.handoff.excerpts import Excerpts
from pantheon_desktop.handoff.layout import format_bullet, format_heading, unindent_bullet
from pantheon_desktop.handoff.profiles import Profile
from pantheon_desktop.handoff.state.claims import ESSENTIAL_WEIGHT, Claim
from pantheon_desktop.handoff.state.items import RankedItem

_MIN_USEFUL_ROOM_BYTES = 40
_MIN_EXCERPT_BYTES = 60
_INDEX_LINE_BYTES = 100  # What a profile that wants only an index of the requests shows of each request.
_SECTION_GAP_BYTES = len("\n\n")


class Budget:
    """Decides which items a handoff shows, and how much of each item's text.

    The private methods name an item by its index in the list of items.
    """

    def __init__(self, items: list[RankedItem], room_bytes: int, *, is_terse: bool) -> None:
        self._items = items
        self._room_bytes = room_bytes
        self._is_terse = is_terse
        self._index_by_id: dict[str, int] = {}
        """The index of each item that the profile allows."""
        self._excerpts: dict[int, Excerpts] = {}
        self._shown_texts: dict[int, str] = {}
        self._shown_sections: set[str] = set()
        self.is_short_of_room = False
        """Whether something that was worth showing did not fit."""

    def fill(self, profile: Profile, min_weight: float) -> None:
        """Grant the items' claims, the heaviest first. Room that only claims below `min_weight` want stays empty."""
        candidates = []
        for index, item in enumerate(self._items):
            claims = _weighted_claims(item, profile)
            if claims:
                self._index_by_id[item.id] = index
            candidates += [(index, claim) for claim in claims if claim.weight >= min_weight]

        for index, claim in sorted(candidates, key=_precedence):
            if self._room_bytes < _MIN_USEFUL_ROOM_BYTES:
                self.is_short_of_room = True
                break
            self._grant(index, claim)

    def section_texts(self) -> dict[str, str]:
        """Return the text of each section that shows any item."""
        left_out = [item for index, item in enumerate(self._items) if index not in self._shown_texts]
        texts: dict[str, str] = {}
        for index, excerpt in sorted(self._shown_texts.items()):
            item = self._items[index]
            bullet = format_bullet(item, excerpt)
            if item.section in texts:
                texts[item.section] += bullet
            else:
                texts[item.section] = self._heading(item.section, left_out) + unindent_bullet(bullet)
        return texts

    def shown_texts(self) -> dict[str, str]:
        """Return the excerpt of each item that is shown, by the item's id."""
        return {self._items[index].id: excerpt for index, excerpt in self._shown_texts.items()}

    def _grant(self, index: int, claim: Claim) -> None:
        """Show as much of an item as a claim asks for, with the items that it needs, if there is room."""
        texts = self._needed_texts(index)
        texts[index] = self._excerpt(index, claim.size)

        excess_bytes = self._cost(texts) - self._room_bytes
        if excess_bytes > 0:
            self.is_short_of_room = True
            reduced_bytes = min(claim.size, size_in_bytes(texts[index])) - excess_bytes
            if not _may_take_remaining_room(self._items[index], claim) or reduced_bytes < _MIN_EXCERPT_BYTES:
                return
            texts[index] = self._excerpt(index, reduced_bytes)
            if self._cost(texts) > self._room_bytes:  # A long first sentence can overrun the limit.
                texts[index] = self._excerpt(index, reduced_bytes // 2)

        cost = self._cost(texts)
        if 0 < cost <= self._room_bytes:
            self._room_bytes -= cost
            self._shown_texts |= texts
            self._shown_sections |= self._sections_of(texts)

    def _needed_texts(self, index: int) -> dict[int, str]:
        """Return the shortest excerpt of each item in the chain that an item needs, up to one that is shown already."""
        texts: dict[int, str] = {}
        needed = self._index_by_id.get(self._items[index].needs)
        while needed is not None and needed not in self._shown_texts and needed not in texts:
            item = self._items[needed]
            texts[needed] = self._excerpt(needed, item.claims[0].size)
            if item.speaker == "user":  # A run of questions and answers is not followed back for ever.
                break
            needed = self._index_by_id.get(item.needs)
        return texts

    def _excerpt(self, index: int, limit: int) -> str:
        item = self._items[index]
        if not item.text or item.is_code:
            return item.text
        if index not in self._excerpts:
            self._excerpts[index] = Excerpts(item.text, item.cut, item.code)
        return self._excerpts[index].within(limit)

    def _cost(self, texts: dict[int, str]) -> int:
        """Return the extra bytes that it takes to show these texts, in the place of what is shown of their items."""
        cost = 0
        for index, text in texts.items():
            item = self._items[index]
            cost += size_in_bytes(format_bullet(item, text))
            if index in self._shown_texts:
                cost -= size_in_bytes(format_bullet(item, self._shown_texts[index]))

        for section in self._sections_of(texts) - self._shown_sections:
            longest_heading = self._heading(section, left_out=self._items)
            cost += size_in_bytes(longest_heading) + _SECTION_GAP_BYTES
        return cost

    def _sections_of(self, texts: dict[int, str]) -> set[str]:
        return {self._items[index].section for index in texts}

    def _heading(self, section: str, left_out: list[RankedItem]) -> str:
        section_items = [item for item in self._items if item.section == section]
        section_left_out = [item for item in left_out if item.section == section]
        return format_heading(section, section_items, section_left_out, is_terse=self._is_terse)


def _precedence(candidate: tuple[int, Claim]) -> tuple[float, int, int]:
    """Return a key that sorts the heavier claim first, then the smaller claim, and then that of the later item."""
    index, claim = candidate
    return -claim.weight, claim.size, -index


def _may_take_remaining_room(item: RankedItem, claim: Claim) -> bool:
    """Return whether a claim that does not fit matters enough to get all the room that is left, and not none."""
    return claim.weight >= ESSENTIAL_WEIGHT / 2 or item.claims[0].weight >= ESSENTIAL_WEIGHT


def _weighted_claims(item: RankedItem, profile: Profile) -> list[Claim]:
    """Return an item's claims with a profile's emphasis applied, or none if the profile leaves the item out."""
    if item.pinned:
        return list(item.claims)

    emphasis = profile.emphasis_of(item.role)
    if emphasis:
        return [_emphasise(claim, emphasis) for claim in item.claims]
    if item.role == "earlier":  # The profile may still want an index of the requests.
        weight = item.claims[0].weight * min(profile.emphasis_of("prompt"), 1)
        return [Claim(_INDEX_LINE_BYTES, weight)]
    return []


def _emphasise(claim: Claim, emphasis: float) -> Claim:
    """Scale a claim's weight. An essential claim stays as it is, and no other claim can rise above it."""
    if claim.weight >= ESSENTIAL_WEIGHT:
        return claim
    return Claim(claim.size, min(claim.weight * emphasis, ESSENTIAL_WEIGHT))
