"""The part of indexing that needs no lock."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import apsw

from pantheon_desktop.core.records import Record, Turn
from pantheon_desktop.storage.index import health
from pantheon_desktop.storage.index.fulltext import text_to_index


class Precomputed(NamedTuple):
    """Results worked out ahead. The loader uses one only if it was made from what the loader then has."""

    words: Mapping[str, str] = {}
    """By text."""
    trace: health.Trace | None = None


NO_GROUNDWORK = Precomputed()


def precompute(db: apsw.Connection, session_id: str, new: Iterable[Record]) -> Precomputed:
    turns = [record for record in new if isinstance(record, Turn)]
    words = {turn.text: text_to_index(turn.text) for turn in turns if not turn.echo}
    return Precomputed(words, health.foresee(db, session_id, turns) if turns else None)
