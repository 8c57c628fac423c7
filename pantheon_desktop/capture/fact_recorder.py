"""Records a session's facts, such as its title, model, branch and folder, whenever they change."""

import functools
from collections.abc import Callable

from pantheon_desktop.capture import sanitize
from pantheon_desktop.capture.session_draft import SessionDraft
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Fact
from pantheon_desktop.core.text import ELLIPSIS, clip
from pantheon_desktop.masking import could_be_masked_from

_MAX_VALUE_BYTES = 500


class FactRecorder:
    """Adds the facts of a batch's entries to a session's draft."""

    def __init__(self, draft: SessionDraft) -> None:
        self._draft = draft
        self._position = draft.position
        self._mask = functools.cache(draft.masker.mask)  # Most records repeat the folder, the branch and the model.

    def add(self, entry: Entry) -> None:
        """Record each fact of an entry that has a new value. Call this after the entry's turns are recorded."""
        folder = entry.cwd if self._position.last else ""  # A folder alone makes no session.
        for name, value in (entry.facts | {"cwd": folder}).items():
            if not value:
                continue
            masked = self._mask(value) if isinstance(value, str) else value
            # The size of every model call is kept, even if it is unchanged, so its digest includes the entry's key.
            digest = derive_id(str(masked), entry.key if name == "tokens" else "")
            if self._position.facts.get(name) != digest:
                self._position.facts[name] = digest
                fact_id = derive_id("fact", name, digest, self._position.last or "")
                self._add_unless_archived(entry, Fact(id=fact_id, seq=0, name=name, value=masked), value)

    def mask_further(self, fact: Fact, mask: Callable[[str], str]) -> None:
        """Apply another mask to a recorded fact whose value is text."""
        masked = mask(str(fact.value))
        if masked == fact.value:
            return
        fact.value = masked
        # The id and the digest were made from the old value, so they would give the secret away.
        fact.id = derive_id("fact", fact.name, masked, str(fact.seq))
        self._position.facts.pop(fact.name, None)

    def _add_unless_archived(self, entry: Entry, fact: Fact, unmasked: str | int) -> None:
        """Give a masked fact its `seq` and add it to the batch, unless the archive has the fact already."""
        archived_seq = self._archived_seq(entry, fact, unmasked)
        if archived_seq is not None:
            self._position.clock = max(self._position.clock, archived_seq)  # As it was after the first reading.
            return
        if not entry.key and self._is_latest_value(fact.name, unmasked):
            return

        if isinstance(fact.value, str):
            if self._draft.may_undo_a_redaction():
                return
            fact.value = clip(fact.value, _MAX_VALUE_BYTES)
        fact.seq = self._position.tick(entry.time)
        self._draft.records.append(fact)

    def _archived_seq(self, entry: Entry, fact: Fact, unmasked: str | int) -> int | None:
        """Return the `seq` under which a fact is archived, or None if it is not archived."""
        draft = self._draft
        sql = "SELECT seq FROM facts WHERE session = ? AND name = ? AND id = ?"
        seq: int | None = draft.db.execute(sql, (draft.row, fact.name, fact.id)).get
        if seq is not None or not isinstance(unmasked, str):
            return seq

        # The id is made from the masked value, so under other masking rules a fact is recognised by its place instead.
        seq = self._position.next_seq(entry.time)
        sql = "SELECT value FROM facts WHERE session = ? AND name = ? AND seq = ?"
        rows = draft.db.execute(sql, (draft.row, fact.name, seq)).fetchall()
        return seq if any(_is_the_same(stored, unmasked) for (stored,) in rows) else None

    def _is_latest_value(self, name: str, unmasked: str | int) -> bool:
        """Return whether the latest archived fact of a name has this value."""
        sql = "SELECT value FROM facts WHERE session = ? AND name = ? ORDER BY seq DESC LIMIT 1"
        return _is_the_same(self._draft.db.execute(sql, (self._draft.row, name)).get, unmasked)


def _is_the_same(stored: object, unmasked: str | int) -> bool:
    """Return whether an archived fact's value is a source's value, masked in any way and perhaps shortened."""
    if not (isinstance(stored, str) and isinstance(unmasked, str)):
        return stored == unmasked
    if stored.endswith(ELLIPSIS):  # A marker matches any text, so it can stand for the part that was cut off.
        stored = f"{stored.removesuffix(ELLIPSIS)}{sanitize.MARKER_START}rest]"
    return could_be_masked_from(stored, unmasked)
