"""Derives the ids of an entry's turns. Citations depend on these derivations, so they must never change.

The usual id is a hash of the record's key, the record's content, and the turn's label within the record. The content is
not masked, so someone who has the vault could test guesses at a masked secret against the id. That is impossible where
the key or the content holds something random that is never stored. Where the key is only a time or a position, a record
with a secret gets a closed id instead, which leaves the content out.
"""

import itertools
import re
from typing import NamedTuple

from pantheon_desktop.capture import sanitize
from pantheon_desktop.capture.session_draft import KnownTurn, SessionDraft
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Session, Turn
from pantheon_desktop.masking import Masker, could_be_masked_from

# Twenty characters of a word that has a digit, such as a UUID or toolu_01A09q90qw90lq917835lq9.
_RANDOM_TOKEN = re.compile(r"(?=[A-Za-z_-]*[0-9])[A-Za-z0-9_-]{20}")
_BUILT_IN_MASKER = Masker()


class IdentifiedTurn(NamedTuple):
    """A turn that has its id, but no place in the session yet."""

    turn: Turn
    known: KnownTurn | None
    """What the session already has under that id, or None if the turn is new."""


def identify_turns(draft: SessionDraft, entry: Entry, content: bytes, digest: str) -> list[IdentifiedTurn]:
    """Split an entry into the turns to store, and give each turn its id and its time.

    `content` is `entry.content` as canonical JSON, and `digest` is the SHA-256 of that.
    """
    may_need_closed_ids = entry.content is not None and _is_guessable(entry, content, draft.header)
    has_a_secret = None  # Finding out is slow, so it waits until a turn needs the answer.

    turns = []
    for label, turn in sanitize.split_entry(entry, draft.position.own_calls):
        turn.id = derive_id("turn", entry.key, label, digest)
        turn.time = entry.time
        if turn.call:
            turn.call = derive_id("call", turn.call)
        known = draft.known_turn(turn.id)

        if may_need_closed_ids and not known:
            closed_id, known = _find_closed_id(draft, entry, content, label, turn)
            if not known and has_a_secret is None:
                has_a_secret = _has_a_secret(entry)
            # An archived turn keeps whichever id it has, so that no change of the masking rules alters a citation.
            if known or has_a_secret:
                turn.id = closed_id
        turns.append(IdentifiedTurn(turn, known))
    return turns


def _is_guessable(entry: Entry, content: bytes, session: Session) -> bool:
    """Return whether all that goes into the usual ids of an entry's turns, but for a secret, could be worked out."""
    if _RANDOM_TOKEN.search(entry.key.replace(session.native_id, "")):
        return False
    return not any(_RANDOM_TOKEN.search(turn.call) and turn.call.encode() in content for turn in entry.turns)


def _find_closed_id(
    draft: SessionDraft, entry: Entry, content: bytes, label: str, turn: Turn
) -> tuple[str, KnownTurn | None]:
    """Return a turn's closed id, and what the session already has under that id.

    A closed id says nothing of the content but its number of spaces. If the record has been edited and that number is
    the same, the id belongs to the earlier wording, and the turn gets the next id in a series.
    """
    spaces = str(content.count(b" "))
    for edit in itertools.count():
        turn_id = derive_id("closed turn", draft.header.id, entry.key, label, spaces, str(edit))
        known = draft.known_turn(turn_id)
        if not known or _could_be_the_same(draft.turn_with_text(turn_id), turn):
            break
    return turn_id, known


def _could_be_the_same(masked: Turn, unmasked: Turn) -> bool:
    """Return whether a recorded turn could have been made from a source's turn. Cut texts cannot be compared."""
    return masked.cut or unmasked.cut or could_be_masked_from(masked.text, sanitize.plain_text(unmasked.text))


def _has_a_secret(entry: Entry) -> bool:
    """Return whether the built-in rules find a secret in an entry. A user's own patterns must not change an id."""
    texts = list(entry.asides)
    for turn in entry.turns:
        texts += sanitize.texts_of(turn)
    return any(_BUILT_IN_MASKER.mask(text) != text for text in map(sanitize.plain_text, texts) if text)
