"""Records and applies the user's own changes to a working state: pins, edits, strikes and added items."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import get_args

from msgspec.structs import replace

from pantheon_desktop.analysis.language.terms import Terms, terms
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.errors import PantheonError
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Amendment, AmendmentAction, Item, Note
from pantheon_desktop.core.text import CUT_MARK, ELLIPSIS, clip, printable, size_in_bytes
from pantheon_desktop.handoff.sentences import split_at_every_stop
from pantheon_desktop.handoff.state import claims
from pantheon_desktop.handoff.state.conversation import Conversation
from pantheon_desktop.handoff.state.dialogs import TO_DO_LIST_LABEL
from pantheon_desktop.handoff.state.items import (
    CONSTRAINTS,
    DECISIONS,
    HEADINGS,
    HISTORY,
    MAX_TYPED_BYTES,
    OPEN,
    REJECTED,
    RankedItem,
    item_id,
    to_ranked,
    to_stored,
)

EDITED_LABEL = "The user's edit"
"""The label of an item that the user has edited."""

ADDED_LABEL = "Added by the user"
"""The label of an item that the user has added."""

_ROLE_OF_ADDED_ITEM = {DECISIONS: "decision", CONSTRAINTS: "rule", REJECTED: "rejected", OPEN: "open"}
_MAX_SENTENCE_BYTES = 1500
_MAX_STORED_QUOTE_BYTES = 1500
_MIN_TERMS_TO_RECOGNISE_A_SENTENCE = 2


def make_amendment(
    action: AmendmentAction, item: Item, turn_id: str, text: str, mask: Callable[[str], str]
) -> Amendment:
    """Check a change to an item, and make its record. `turn_id` is the session's latest turn."""
    if action not in get_args(AmendmentAction):
        raise PantheonError(f"The action must be one of these: {', '.join(get_args(AmendmentAction))}.")
    if action == "edit" and not _has_allowed_size(text):
        raise PantheonError(
            f"Give the item's new text, in at most {MAX_TYPED_BYTES:,} bytes. To remove the item, strike it."
        )
    if action != "edit" and text:
        raise PantheonError("Only an edit takes a text.")

    quotes = tuple(replace(quote, text=clip(quote.text, _MAX_STORED_QUOTE_BYTES)) for quote in item.beside)
    now = datetime.now(UTC)
    return Amendment(
        id=derive_id("amendment", item.id, str(now)),
        time=now,
        turn=turn_id,
        action=action,
        item=replace(to_stored(item), text=clip(item.text, MAX_TYPED_BYTES), beside=quotes),
        text=printable(mask(text)).strip(),
    )


def make_addition(section: str, text: str, turn_id: str, mask: Callable[[str], str]) -> Amendment:
    """Make the record of an item in the user's own words. It is stored as an edit of an item that quotes no turn."""
    if section not in _ROLE_OF_ADDED_ITEM:
        sections = ", ".join(_ROLE_OF_ADDED_ITEM)
        raise PantheonError(f"{section[:40]!r} is not a section that takes added items. Use one of these: {sections}.")
    if not _has_allowed_size(text):
        raise PantheonError(f"Give the text, in at most {MAX_TYPED_BYTES:,} bytes.")

    masked = printable(mask(text)).strip()
    item = Item(
        id=item_id(turn_id, f"{section} {masked}"),
        section=section,
        role=_ROLE_OF_ADDED_ITEM[section],
        speaker="user",
        label=ADDED_LABEL,
        text=masked,
    )
    return make_amendment("edit", item, turn_id, masked, mask)


def find_item(name: str, candidates: Sequence[Item]) -> Item:
    """Return the item whose id is `name`, or starts with `name`. Raise unless exactly one id matches."""
    prefix = name.strip().lower()
    matches = [item for item in candidates if prefix and item.id.startswith(prefix)]
    if len({item.id for item in matches}) != 1:
        problem = "More than one item starts with" if matches else "No item is called"
        raise PantheonError(f"{problem} {name[:40]!r}. `pantheon state` lists the items with their ids.")
    return matches[0]


def struck_items(notes: Iterable[Note]) -> list[Item]:
    """Return the items that the user has struck, and has not restored."""
    return [change.item for change in _changes_in_force(notes) if change.action == "strike"]


def apply_amendments(items: list[RankedItem], notes: Iterable[Note], conversation: Conversation) -> list[RankedItem]:
    """Return a state's items with the user's changes applied."""
    for change in _changes_in_force(notes):
        items = _apply_change(items, change, conversation)
    return items


def _has_allowed_size(text: str) -> bool:
    return 0 < size_in_bytes(text.strip()) <= MAX_TYPED_BYTES


def _changes_in_force(notes: Iterable[Note]) -> list[Amendment]:
    """Return the latest change to each item that is not restored. Pinning an edited item keeps the edit."""
    changes = [note for note in notes if isinstance(note, Amendment)]
    latest: dict[str, Amendment] = {}
    for change in sorted(changes, key=lambda change: change.time):
        previous = latest.get(change.item.id)
        pins_an_edit = change.action == "pin" and previous is not None and previous.action == "edit"
        if not pins_an_edit:
            latest[change.item.id] = change
    return [change for change in latest.values() if change.action != "restore" and change.item.section in HEADINGS]


def _apply_change(items: list[RankedItem], change: Amendment, conversation: Conversation) -> list[RankedItem]:
    """Apply one change. The changed item takes the place of its first match, or goes last if it has no match."""
    matches = [item for item in items if _is_same_item(item, change.item)]
    index = items.index(matches[0]) if matches else len(items)
    before = items[:index]
    after = [item for item in items[index:] if item not in matches]

    if change.action == "pin":
        if not matches and _is_transient(change.item):
            return items
    else:
        before = _remove_withdrawn_words(before, change)
        after = _remove_withdrawn_words(after, change)

    if change.action == "strike":
        struck_ids = {item.id for item in matches}
        return before + [item for item in after if item.explains not in struck_ids]
    return [*before, _changed_item(change, matches, conversation), *after]


def _changed_item(change: Amendment, matches: list[RankedItem], conversation: Conversation) -> RankedItem:
    """Return the item that a pin or an edit leaves. An edited item is pinned too."""
    if matches:
        item = replace(matches[-1], claims=claims.PINNED, needs="", unconfirmed=False, pinned=True)
    else:
        item = _pinned_from_record(change, conversation)

    if change.action == "edit":
        label = ADDED_LABEL if change.item.label == ADDED_LABEL else EDITED_LABEL
        return replace(item, text=conversation.mask(change.text), speaker="user", label=label, beside=(), code="kept")
    if item.section == HISTORY and item.speaker == "user":  # By pinning their words, the user says that they hold.
        return replace(item, section=DECISIONS if item.role == "decision" else CONSTRAINTS)
    return item


def _pinned_from_record(change: Amendment, conversation: Conversation) -> RankedItem:
    """Rebuild an item that the state no longer has, from the copy that is stored with the change."""
    stored = change.item
    return to_ranked(
        stored,
        claims.PINNED,
        text=conversation.mask(stored.text),
        beside=tuple(replace(quote, text=conversation.mask(quote.text)) for quote in stored.beside),
        unconfirmed=False,
        pinned=True,
        position=conversation.position(_cited_turn(stored) or change.turn) or 0,
    )


def _is_same_item(candidate: Item, target: Item) -> bool:
    """Return whether two items quote the same words of the same turn, in whichever fork, or name the same branch."""
    if candidate.id == target.id:
        return True
    if not target.text or candidate.text != target.text:
        return False
    return _cite_same_turn(candidate, target) or candidate.role == target.role == "branch"


def _is_transient(item: Item) -> bool:
    """Return whether an item is of a kind that a pin does not keep once it has stopped being true."""
    return item.role in ("failure", "command", "branch") or item.label.startswith(TO_DO_LIST_LABEL)


def _remove_withdrawn_words(items: list[RankedItem], change: Amendment) -> list[RankedItem]:
    """Take the words of a struck or edited item out of other items. An item with no words left is dropped."""
    withdrawn = change.item
    withdrawn_terms = _terms_of_withdrawn_sentences(change)

    kept = []
    for item in items:
        text = _remaining_text(item, withdrawn, withdrawn_terms)
        is_emptied = item.text and not text.replace(CUT_MARK, "").strip()
        if not is_emptied:
            quotes = tuple(quote for quote in item.beside if quote.text != withdrawn.text)
            kept.append(replace(item, text=text, beside=quotes))
    return kept


def _terms_of_withdrawn_sentences(change: Amendment) -> list[Terms]:
    """Return the terms of each sentence of the user's own that a change takes away."""
    if change.item.speaker != "user":
        return []
    sentences = [sentence for sentence in split_at_every_stop(change.item.text) if sentence.strip() not in change.text]
    term_sets = [terms(sentence) for sentence in sentences]
    return [term_set for term_set in term_sets if len(term_set) >= _MIN_TERMS_TO_RECOGNISE_A_SENTENCE]


def _remaining_text(item: RankedItem, withdrawn: Item, withdrawn_terms: list[Terms]) -> str:
    """Return an item's text without the withdrawn words, where it quotes the same turn or the agent repeats them."""
    if item.pinned or not item.text or not withdrawn.text:
        return item.text
    if _cite_same_turn(item, withdrawn):
        return "" if item.text in withdrawn.text else _cut_out(withdrawn.text, item.text)
    if item.speaker == "agent" and withdrawn_terms:
        return _cut_repeated_sentences(item.text, withdrawn_terms)
    return item.text


def _cut_repeated_sentences(text: str, withdrawn_terms: list[Terms]) -> str:
    """Put a cut mark in the place of each sentence that has all the terms of a withdrawn sentence."""
    parts = []
    for sentence in split_at_every_stop(text):
        sentence_terms = terms(sentence)
        is_repeat = any(term_set <= sentence_terms for term_set in withdrawn_terms)
        parts.append(CUT_MARK if is_repeat else sentence)
    return "".join(parts)


def _cut_out(sentence: str, text: str) -> str:
    """Put a cut mark in the place of a sentence in a text.

    The match is loose, because the sentence may have been stored on one line, without its bold, its links or its end.
    """
    if size_in_bytes(sentence) > _MAX_SENTENCE_BYTES:
        return text.replace(sentence, CUT_MARK)

    characters = [re.escape(character) for character in sentence.removesuffix(ELLIPSIS) if not character.isspace()]
    pattern = r"[\s*]*".join(characters)  # Spaces and asterisks may come anywhere.
    pattern = pattern.replace(ELLIPSIS, r"[^()\s]*")  # An ellipsis inside the sentence is a shortened link.
    if sentence.endswith(ELLIPSIS):
        pattern += r"[^\n]*?(?:[.!?](?=\s)|$)"  # The rest of the sentence.
    return re.sub(pattern, CUT_MARK, text, flags=re.MULTILINE)


def _cite_same_turn(first: Item, second: Item) -> bool:
    turn_id = _cited_turn(first)
    return bool(turn_id) and turn_id == _cited_turn(second)


def _cited_turn(item: Item) -> str | None:
    return Citation.parse(item.citation).turn
