"""Ids for turns whose usual id would let someone who has the vault test guesses at a masked secret.

The usual id is a hash of the record's key and content. That is safe where either holds something random that is never
stored. Where the key is a time or a position, a record with a secret gets a closed id, which leaves the content out.
Citations depend on these derivations, so they must never change.
"""

import re

from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Session

_RANDOM = re.compile(r"(?=[A-Za-z_-]*[0-9])[A-Za-z0-9_-]{20}")


def is_guessable(entry: Entry, content: bytes, session: Session) -> bool:
    """Say whether all that goes into the usual ids of an entry's turns, but for a secret, could be worked out."""
    if _RANDOM.search(entry.key.replace(session.native_id, "")):
        return False
    return not any(_RANDOM.search(turn.call) and turn.call.encode() in content for turn in entry.turns)


def closed_id(entry: Entry, content: bytes, session: Session, label: str, edit: int) -> str:
    """Derive a turn's closed id. `edit` counts the record's earlier wordings that had as many spaces."""
    return derive_id("closed turn", session.id, entry.key, label, str(content.count(b" ")), str(edit))
