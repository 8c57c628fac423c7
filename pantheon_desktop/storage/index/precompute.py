"""Does the costly part of indexing new turns ahead of time, before the write lock is taken."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import apsw

from pantheon_desktop.core.records import Record, Turn
from pantheon_desktop.storage.index import health
from pantheon_desktop.storage.index.fulltext import text_to_index


class Precomputed(NamedTuple):
    """Results worked out ahead. The loader uses a result only if it was made from what the loader then has."""

    words: Mapping[str, str] = {}
    """The result of `text_to_index`, by a turn's text."""
    trace: health.Trace | None = None


NOTHING_PRECOMPUTED = Precomputed()
"""Leaves all the work to the loader."""


def precompute(db: apsw.Connection, session_id: str, new_records: Iterable[Record]) -> Precomputed:
    """Prepare the full-text entries and the health trace for records that are about to be added to a session."""
    turns = [record for record in new_records if isinstance(record, Turn)]
    words = {turn.text: text_to_index(turn.text) for turn in turns if not turn.echo}
    trace = health.trace_ahead(db, session_id, turns) if turns else None
    return Precomputed(words, trace)
