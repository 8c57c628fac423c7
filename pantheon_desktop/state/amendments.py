"""Applies the user's pins, edits and strikes."""

from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import get_args

from msgspec.structs import replace

from pantheon_desktop.errors import PantheonError
from pantheon_desktop.ids import derive_id
from pantheon_desktop.language.terms import terms
from pantheon_desktop.records import Action, Amendment, Item, Note, Quote
from pantheon_desktop.state.hindsight import Hindsight
from pantheon_desktop.state.items import HEADINGS, PINNED, REJECTED, Ranked, for_storing, quote, ranked
from pantheon_desktop.text import ELLIPSIS, one_line, size

MOST_BYTES = 1000
EDITED = "The user's edit"
_MOMENTARY = ("failure", "command", "branch")
"""Pinning one of these does not keep it once it has stopped being true."""


def amendment(action: Action, item: Item, turn: str, text: str, mask: Callable[[str], str]) -> Amendment:
    if action not in get_args(Action):
        raise PantheonError(f"An item can be given one of these: {', '.join(get_args(Action))}.")
    if action == "edit" and not 0 < size(text.strip()) <= MOST_BYTES:
        raise PantheonError(f"Give the item's new text, in at most {MOST_BYTES:,} bytes. To remove it, strike it.")
    if action != "edit" and text:
        raise PantheonError("Only an edit takes a text.")
    time = datetime.now(UTC)
    wording = one_line(mask(text), 2 * MOST_BYTES)
    return Amendment(
        id=derive_id("amendment", item.id, str(time)),
        time=time,
        turn=turn,
        action=action,
        item=for_storing(item),
        text=wording,
    )


def item_named(name: str, items: Sequence[Item]) -> Item:
    found = {item.id: item for item in reversed(items) if name.strip() and item.id.startswith(name.strip().lower())}
    if len(found) != 1:
        problem = "More than one item starts with" if found else "No item is called"
        raise PantheonError(f"{problem} {name[:40]!r}. `pantheon state` lists the items with their ids.")
    return next(iter(found.values()))


def struck(notes: Iterable[Note]) -> list[Item]:
    return [note.item for note in standing(notes) if note.action == "strike"]


def standing(notes: Iterable[Note]) -> list[Amendment]:
    """The latest amendment of each item. Pinning an edited item keeps the edit."""
    latest: dict[str, Amendment] = {}
    for note in sorted((note for note in notes if isinstance(note, Amendment)), key=lambda note: note.time):
        before = latest.get(note.item.id)
        if not (note.action == "pin" and before and before.action == "edit"):
            latest[note.item.id] = note
    return [note for note in latest.values() if note.action != "restore" and note.item.section in HEADINGS]


def amended(
    items: list[Ranked], notes: Iterable[Note], hindsight: Hindsight, mask: Callable[[str], str]
) -> list[Ranked]:
    for note in standing(notes):
        same = [item for item in items if _quotes(item, note.item)]
        at = min(map(items.index, same), default=len(items))
        items = [item for item in items if item not in same]
        if note.action != "pin":
            items = _without_echoes(items, note.item)
        if note.action != "strike" and (same or note.action == "edit" or note.item.role not in _MOMENTARY):
            items.insert(at, _as_amended(note, same, hindsight, mask))
    return items


def _as_amended(note: Amendment, same: list[Ranked], hindsight: Hindsight, mask: Callable[[str], str]) -> Ranked:
    """A pin keeps an item from being cut. It does not outrank what the user has said since."""
    place = same[0].place if same else (0, 0, 0)
    kept = ranked(note.item, PINNED, text=mask(note.item.text), unconfirmed=False, pinned=True, place=place)
    kept.beside = tuple(replace(beside, text=mask(beside.text)) for beside in kept.beside)
    if note.action == "edit":
        kept = replace(kept, text=mask(note.text), speaker="user", label=EDITED, beside=())
    if later := hindsight.overruling(kept, note.turn):
        return replace(
            kept, section=REJECTED, role="rejected", beside=(quote("Replaced by", later.text, later.source),)
        )
    return kept


def _without_echoes(items: list[Ranked], gone: Item) -> list[Ranked]:
    """The words may not come back beside another item, nor as the agent's acknowledgement of them."""
    subject = terms(gone.text)
    return [
        replace(item, beside=tuple(beside for beside in item.beside if not _quotes(beside, gone)))
        for item in items
        if item.pinned or item.speaker != "agent" or len(subject) < 2 or not subject <= terms(item.text)
    ]


def _quotes(candidate: Item | Quote, target: Item) -> bool:
    """The same words of the same turn, however much of them each shows, and in whichever fork."""
    if candidate.citation.partition("#")[2] != target.citation.partition("#")[2]:
        return False
    one, other = sorted((text.removesuffix(ELLIPSIS) for text in (candidate.text, target.text)), key=len)
    return one == other or (len(one) > 20 and other.startswith(one))
