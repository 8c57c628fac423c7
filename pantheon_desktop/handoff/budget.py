"""Shares a handoff's room among the items of a working state."""

from pantheon_desktop.core.text import size
from pantheon_desktop.handoff import layout
from pantheon_desktop.handoff.excerpts import Excerpts
from pantheon_desktop.handoff.profiles import Profile
from pantheon_desktop.handoff.state.claims import ESSENTIAL, Claim
from pantheon_desktop.handoff.state.items import CODE_ROLES, Ranked

_LEAST_ROOM = 40
_LEAST_EXCERPT = 60
_INDEX_LINE = 100


class Budget:
    """The items that a handoff shows, each with as much of its text as it was given room for."""

    def __init__(self, items: list[Ranked], room: int, *, is_terse: bool) -> None:
        self._items = items
        self._room = room
        self._is_terse = is_terse
        self._positions: dict[str, int] = {}
        self._excerpts: dict[int, Excerpts] = {}
        self._texts: dict[int, str] = {}
        """As much of each shown item's text as it was given room for."""
        self._sections: set[str] = set()
        self.is_short_of_room = False
        """Something that was worth showing did not fit."""

    def fill(self, profile: Profile, least_weight: float) -> None:
        """Grant the items' claims, the weightiest first. Room that only lighter claims want stays empty."""
        wanted = [
            (claim, at)
            for at, item in enumerate(self._items)
            for claim in _emphasised(item, profile)
            if claim.weight >= least_weight
        ]
        self._positions = {item.id: at for at, item in enumerate(self._items) if _emphasised(item, profile)}
        # Of two that weigh the same, the later is the fresher.
        for claim, at in sorted(wanted, key=lambda pair: (-pair[0].weight, pair[0].size, -pair[1])):
            if self._room < _LEAST_ROOM:
                self.is_short_of_room = True
                break
            self._grant(at, claim)

    def sections(self) -> dict[str, str]:
        """Return the text of each section that has anything in it."""
        texts: dict[str, str] = {}
        for at, text in sorted(self._texts.items()):
            section, bullet = self._items[at].section, layout.bullet(self._items[at], text)
            if section not in texts:
                left_out = [item for at, item in enumerate(self._items) if at not in self._texts]
                texts[section] = self._heading(section, left_out)
                bullet = layout.as_the_first(bullet)
            texts[section] += bullet
        return texts

    def shown(self) -> dict[str, str]:
        """Return the text that it shows of each item, by the item's id."""
        return {self._items[at].id: text for at, text in self._texts.items()}

    def _grant(self, at: int, claim: Claim) -> None:
        texts = self._needed_by(at) | {at: self._excerpt(at, claim.size)}
        excess = self._cost(texts) - self._room
        if excess > 0:
            self.is_short_of_room = True
            # What matters most takes all the room that is left, and not none.
            smaller = min(claim.size, size(texts[at])) - excess
            matters = claim.weight >= ESSENTIAL / 2 or self._items[at].claims[0].weight >= ESSENTIAL
            if not matters or smaller < _LEAST_EXCERPT:
                return
            texts[at] = self._excerpt(at, smaller)
            if self._cost(texts) > self._room:  # Its first sentence is longer than that.
                texts[at] = self._excerpt(at, smaller // 2)
        cost = self._cost(texts)
        if 0 < cost <= self._room:
            self._room -= cost
            self._texts |= texts
            self._sections |= {self._items[at].section for at in texts}

    def _needed_by(self, at: int) -> dict[int, str]:
        """Return the least form of what an item needs, and of what that needs, unless those are shown already."""
        texts: dict[int, str] = {}
        needed = self._positions.get(self._items[at].needs)
        while needed is not None and needed not in self._texts and needed not in texts:
            texts[needed] = self._excerpt(needed, self._items[needed].claims[0].size)
            is_a_request = self._items[needed].speaker == "user"  # A run of answers is not followed back for ever.
            needed = None if is_a_request else self._positions.get(self._items[needed].needs)
        return texts

    def _excerpt(self, at: int, limit: int) -> str:
        item = self._items[at]
        if not item.text or (item.role in CODE_ROLES and not item.speaker):
            return item.text
        if at not in self._excerpts:
            self._excerpts[at] = Excerpts(item.text, item.cut, item.code)
        return self._excerpts[at].within(limit)

    def _cost(self, texts: dict[int, str]) -> int:
        """Return the bytes that it would take to show these texts in the place of what is shown of their items."""
        cost = 0
        for at, text in texts.items():
            cost += size(layout.bullet(self._items[at], text))
            if at in self._texts:
                cost -= size(layout.bullet(self._items[at], self._texts[at]))
        for section in {self._items[at].section for at in texts} - self._sections:
            cost += size(self._heading(section, self._items)) + len("\n\n")  # It is longest with all left out.
        return cost

    def _heading(self, section: str, left_out: list[Ranked]) -> str:
        own, own_left_out = ([item for item in some if item.section == section] for some in (self._items, left_out))
        return layout.heading(section, own, own_left_out, is_terse=self._is_terse)


def _emphasised(item: Ranked, profile: Profile) -> list[Claim]:
    """Return an item's claims as a profile weighs them."""
    if item.pinned:
        return list(item.claims)
    emphasis = profile.weight_of(item.role)
    if item.role == "earlier" and not emphasis:  # The profile may still want an index of the requests.
        emphasis = profile.weight_of("prompt")
        return [Claim(_INDEX_LINE, min(item.claims[0].weight * emphasis, item.claims[0].weight))]
    if not emphasis:
        return []
    return [
        claim if claim.weight >= ESSENTIAL else Claim(claim.size, min(claim.weight * emphasis, ESSENTIAL))
        for claim in item.claims
    ]
