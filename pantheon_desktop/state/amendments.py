"""Applies the user's pins, edits and strikes."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import get_args

from msgspec.structs import replace

from pantheon_desktop.errors import PantheonError
from pantheon_desktop.ids import derive_id
from pantheon_desktop.records import Action, Amendment, Item, Note, Quote
from pantheon_desktop.state.items import PINNED, REJECTED, SECTIONS
from pantheon_desktop.text import ELLIPSIS, one_line, size

MOST_BYTES = 1000
EDITED = "The user's edit"


def amendment(action: Action, item: Item, text: str, mask: Callable[[str], str]) -> Amendment:
    if action not in get_args(Action):
        raise PantheonError(f"An item can be given one of these: {', '.join(get_args(Action))}.")
    if action == "edit" and not 0 < size(text.strip()) <= MOST_BYTES:
        raise PantheonError(f"Give the item's new text, in at most {MOST_BYTES:,} bytes. To remove it, strike it.")
    if action != "edit" and text:
        raise PantheonError("Only an edit takes a text.")
    time = datetime.now(UTC)
    wording = one_line(mask(text), 2 * MOST_BYTES)
    return Amendment(id=derive_id("amendment", item.id, str(time)), time=time, action=action, item=item, text=wording)


def item_named(name: str, items: list[Item]) -> Item:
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
    return [note for note in latest.values() if note.action != "restore" and note.item.section in SECTIONS.values()]


def amended(items: list[Item], notes: Iterable[Note], mask: Callable[[str], str]) -> list[Item]:
    for note in standing(notes):
        same = [item for item in items if _quotes(item, note.item)]
        others = [item for item in items if item not in same]
        if note.action != "pin":  # Nor may the old words come back beside another item.
            others = [replace(i, beside=tuple(q for q in i.beside if not _quotes(q, note.item))) for i in others]
        if note.action == "strike":
            items = others
            continue
        now = next((item for item in same if item.role != "prompt"), None)
        # A pin keeps an item from being cut. It does not outrank what the user has said since.
        is_replaced = now and now.section == REJECTED != note.item.section and now.label == "User"
        kept = now if now and is_replaced else note.item
        kept = replace(kept, text=mask(kept.text), doubt=False, pinned=True, weight=PINNED)
        if note.action == "edit":
            kept = replace(kept, text=mask(note.text), label=EDITED, under="", beside=())
        at = min(map(items.index, same), default=len(others))
        items = [*others[:at], kept, *others[at:]]
    return items


def _quotes(candidate: Item | Quote, target: Item) -> bool:
    """The same words of the same turn, however much of them each shows, and in whichever fork."""
    if candidate.citation.partition("#")[2] != target.citation.partition("#")[2]:
        return False
    one, other = sorted((text.removesuffix(ELLIPSIS) for text in (candidate.text, target.text)), key=len)
    return one == other or (len(one) > 20 and other.startswith(one))
