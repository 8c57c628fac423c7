"""Shares a handoff's room among the items of a working state."""

from pantheon_desktop.handoff import layout
from pantheon_desktop.handoff.excerpts import Excerpts
from pantheon_desktop.handoff.profiles import Profile
from pantheon_desktop.state.items import CODE_ROLES, ESSENTIAL, Claim, Ranked
from pantheon_desktop.text import size

_LEAST_ROOM = 40
_LEAST_EXCERPT = 80
_INDEX_LINE = 100


class Page:
    """The items that a handoff shows, each with as much of its text as it was given room for."""

    def __init__(self, items: list[Ranked], room: int, *, is_terse: bool) -> None:
        self._items = items
        self._room = room
        self._is_terse = is_terse
        self._positions = {item.id: at for at, item in enumerate(items)}
        self._excerpts: dict[int, Excerpts] = {}
        self._bullets: dict[int, str] = {}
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
        # Of two that weigh the same, the later is the fresher.
        for claim, at in sorted(wanted, key=lambda pair: (-pair[0].weight, pair[0].size, -pair[1])):
            if self._room < _LEAST_ROOM:
                self.is_short_of_room = True
                break
            self._grant(at, claim)

    def sections(self) -> dict[str, str]:
        """Return the text of each section that has anything in it."""
        texts: dict[str, str] = {}
        for at, bullet in sorted(self._bullets.items()):
            section = self._items[at].section
            if section not in texts:
                left_out = [item for at, item in enumerate(self._items) if at not in self._bullets]
                texts[section] = self._heading(section, left_out)
                bullet = layout.as_the_first(bullet)
            texts[section] += bullet
        return texts

    def shown(self) -> list[str]:
        """Return the ids of the items that it shows."""
        return [self._items[at].id for at in self._bullets]

    def _grant(self, at: int, claim: Claim) -> None:
        bullets = self._needed_by(at) | {at: self._bullet(at, claim.size)}
        excess = self._cost(bullets) - self._room
        if excess > 0:
            self.is_short_of_room = True
            # What matters most takes all the room that is left, and not none.
            smaller = min(claim.size, size(bullets[at])) - excess - _LEAST_EXCERPT
            if claim.weight < ESSENTIAL / 2 or smaller < _LEAST_EXCERPT // 2:
                return
            bullets[at] = self._bullet(at, smaller)
        cost = self._cost(bullets)
        if 0 < cost <= self._room:
            self._room -= cost
            self._bullets |= bullets
            self._sections |= {self._items[at].section for at in bullets}

    def _needed_by(self, at: int) -> dict[int, str]:
        """Return the least form of what an item needs, and of what that needs, unless those are shown already."""
        bullets: dict[int, str] = {}
        needed = self._positions.get(self._items[at].needs)
        while needed is not None and needed not in self._bullets and needed not in bullets:
            bullets[needed] = self._bullet(needed, self._items[needed].claims[0].size)
            is_a_request = self._items[needed].speaker == "user"  # A run of nods is not followed back for ever.
            needed = None if is_a_request else self._positions.get(self._items[needed].needs)
        return bullets

    def _bullet(self, at: int, limit: int) -> str:
        item = self._items[at]
        if not item.text or (item.role in CODE_ROLES and not item.speaker):
            return layout.bullet(item, item.text)
        if at not in self._excerpts:
            self._excerpts[at] = Excerpts(item.text, item.cut, item.code)
        return layout.bullet(item, self._excerpts[at].within(limit))

    def _cost(self, bullets: dict[int, str]) -> int:
        cost = sum(size(bullet) - size(self._bullets.get(at, "")) for at, bullet in bullets.items())
        for section in {self._items[at].section for at in bullets} - self._sections:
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
