"""The user's own changes to a working state: pins, edits, strikes and added items."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import get_args

from msgspec.structs import replace

from pantheon_desktop.analysis.language.terms import terms
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Action, Amendment, Item, Note, Quote
from pantheon_desktop.core.text import CUT_MARK, ELLIPSIS, clip, printable, size
from pantheon_desktop.handoff.state import claims, items
from pantheon_desktop.handoff.state.dialogs import TO_DO_LIST
from pantheon_desktop.handoff.state.exchanges import Conversation
from pantheon_desktop.handoff.state.items import HEADINGS, MOST_TYPED_BYTES, Ranked, for_storing, ranked

EDITED = "The user's edit"
ADDED = "Added by the user"
_ADDED_ROLES = {items.DECISIONS: "decision", items.CONSTRAINTS: "rule", items.REJECTED: "rejected", items.OPEN: "open"}
_SENTENCE = re.compile(r"[^\n]+?(?:[.!?](?= )|[。！？]|$)", re.MULTILINE)
_LONGEST_SENTENCE = 1500


def amendment(action: Action, item: Item, turn: str, text: str, mask: Callable[[str], str]) -> Amendment:
    """Check and make the record of a change to an item. `turn` is the session's latest."""
    if action not in get_args(Action):
        raise PantheonError(f"An item can be given one of these: {', '.join(get_args(Action))}.")
    if action == "edit" and not 0 < size(text.strip()) <= MOST_TYPED_BYTES:
        raise PantheonError(
            f"Give the item's new text, in at most {MOST_TYPED_BYTES:,} bytes. To remove it, strike it."
        )
    if action != "edit" and text:
        raise PantheonError("Only an edit takes a text.")
    time = datetime.now(UTC)
    return Amendment(
        id=derive_id("amendment", item.id, str(time)),
        time=time,
        turn=turn,
        action=action,
        item=replace(for_storing(item), text=clip(item.text, MOST_TYPED_BYTES), beside=_short(item)),
        text=printable(mask(text)).strip(),
    )


def addition(section: str, text: str, turn: str, mask: Callable[[str], str]) -> Amendment:
    """Make the record of an item in the user's own words. It is stored as an edit of an item that quotes no turn."""
    if section not in _ADDED_ROLES:
        sections = ", ".join(_ADDED_ROLES)
        raise PantheonError(f"{section[:40]!r} is not a section that takes added items. Use one of these: {sections}.")
    if not 0 < size(text.strip()) <= MOST_TYPED_BYTES:
        raise PantheonError(f"Give the text, in at most {MOST_TYPED_BYTES:,} bytes.")
    words = printable(mask(text)).strip()
    added = Item(
        id=items.item_id(turn, f"{section} {words}"),
        section=section,
        role=_ADDED_ROLES[section],
        speaker="user",
        label=ADDED,
        text=words,
    )
    return amendment("edit", added, turn, words, mask)


def item_named(name: str, candidates: Sequence[Item]) -> Item:
    """Find an item by its id, or by the start of it."""
    wanted = name.strip().lower()
    found = {item.id: item for item in reversed(candidates) if wanted and item.id.startswith(wanted)}
    if len(found) != 1:
        problem = "More than one item starts with" if found else "No item is called"
        raise PantheonError(f"{problem} {name[:40]!r}. `pantheon state` lists the items with their ids.")
    return next(iter(found.values()))


def struck(notes: Iterable[Note]) -> list[Item]:
    """Return the items that are struck."""
    return [note.item for note in _standing(notes) if note.action == "strike"]


def amended(found: list[Ranked], notes: Iterable[Note], thread: Conversation) -> list[Ranked]:
    """Apply the user's changes to the items of a state."""
    for note in _standing(notes):
        same = [item for item in found if _is_the_same(item, note.item)]
        at = min(map(found.index, same), default=len(found))
        before, after = found[:at], [item for item in found[at:] if item not in same]
        if note.action != "pin":
            before, after = _without(before, note), _without(after, note)
        if note.action == "strike":
            after = [item for item in after if item.explains not in {struck.id for struck in same}]
        is_gone = not same and note.action == "pin" and _is_momentary(note.item)
        kept = [] if note.action == "strike" or is_gone else [_as_amended(note, same, thread)]
        found = [*before, *kept, *after]
    return found


def _standing(notes: Iterable[Note]) -> list[Amendment]:
    """Return the latest amendment of each item. Pinning an edited item keeps the edit."""
    latest: dict[str, Amendment] = {}
    for note in sorted((note for note in notes if isinstance(note, Amendment)), key=lambda note: note.time):
        before = latest.get(note.item.id)
        if not (note.action == "pin" and before and before.action == "edit"):
            latest[note.item.id] = note
    return [note for note in latest.values() if note.action != "restore" and note.item.section in HEADINGS]


def _as_amended(note: Amendment, same: list[Ranked], thread: Conversation) -> Ranked:
    """Return the item as it stands now, pinned. One that the state no longer has is taken from the note."""
    if same:
        kept = replace(same[-1], claims=claims.PINNED, needs="", unconfirmed=False, pinned=True)
    else:
        place = thread.place(_turn_of(note.item) or note.turn) or 0
        beside = tuple(replace(quote, text=thread.mask(quote.text)) for quote in note.item.beside)
        text = thread.mask(note.item.text)
        kept = ranked(note.item, claims.PINNED, text=text, beside=beside, unconfirmed=False, pinned=True, place=place)
    if note.action == "edit":
        label = ADDED if note.item.label == ADDED else EDITED
        return replace(kept, text=thread.mask(note.text), speaker="user", label=label, beside=(), code="kept")
    if kept.section == items.HISTORY and kept.speaker == "user":  # By pinning it, they say that it still holds.
        return replace(kept, section=items.DECISIONS if kept.role == "decision" else items.CONSTRAINTS)
    return kept


def _is_the_same(candidate: Item, target: Item) -> bool:
    """Say whether two items quote the same words of the same turn, in whichever fork."""
    if candidate.id == target.id:
        return True
    if not target.text or candidate.text != target.text:
        return False
    return _turn_of(candidate) == _turn_of(target) != "" or candidate.role == target.role == "branch"


def _is_momentary(item: Item) -> bool:
    """Say whether an item is of a kind that a pin does not keep once it has stopped being true."""
    return item.role in ("failure", "command", "branch") or item.label.startswith(TO_DO_LIST)


def _without(found: list[Ranked], note: Amendment) -> list[Ranked]:
    """Take an item's words out of the others: out of any that quotes the same turn, and out of the agent's echoes."""
    gone = note.item
    withdrawn = [sentence for sentence in _SENTENCE.findall(gone.text) if sentence.strip() not in note.text]
    subjects = [subject for subject in map(terms, withdrawn) if len(subject) > 1 and gone.speaker == "user"]

    def unless_an_echo(sentence: re.Match[str]) -> str:
        said = terms(sentence[0])
        return CUT_MARK if any(subject <= said for subject in subjects) else sentence[0]

    kept = []
    for item in found:
        text = item.text
        if item.pinned or not text or not gone.text:
            pass
        elif _turn_of(item) == _turn_of(gone) != "":
            text = "" if text in gone.text else _cut_out(gone.text, text)
        elif item.speaker == "agent" and subjects:
            text = _SENTENCE.sub(unless_an_echo, text)
        if text.replace(CUT_MARK, "").strip() or not item.text:
            beside = tuple(quote for quote in item.beside if quote.text != gone.text)
            kept.append(replace(item, text=text, beside=beside))
    return kept


def _cut_out(words: str, text: str) -> str:
    """Replace a sentence with a mark. It may have been stored on one line, without bold, links or its end."""
    if size(words) > _LONGEST_SENTENCE:
        return text.replace(words, CUT_MARK)
    characters = [re.escape(character) for character in words.removesuffix(ELLIPSIS) if not character.isspace()]
    pattern = r"[\s*]*".join(characters).replace(ELLIPSIS, r"[^()\s]*")
    if words.endswith(ELLIPSIS):
        pattern += r"[^\n]*?(?:[.!?](?=\s)|$)"
    return re.sub(pattern, CUT_MARK, text, flags=re.MULTILINE)


def _short(item: Item) -> tuple[Quote, ...]:
    return tuple(replace(quote, text=clip(quote.text, _LONGEST_SENTENCE)) for quote in item.beside)


def _turn_of(item: Item) -> str:
    return Citation.parse(item.citation).turn or ""
