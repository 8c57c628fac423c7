"""Masks what is archived again, unasked: when the rules have changed, and when a session reveals a secret."""

from collections.abc import Callable

import apsw
import msgspec

from pantheon_desktop.masking import KnownValues, Masker
from pantheon_desktop.storage.archive.archive import Archive, Progress, no_progress
from pantheon_desktop.storage.archive.record_masking import Redaction
from pantheon_desktop.storage.archive.tombstones import Withdrawal
from pantheon_desktop.storage.archive.writer import Writer
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.vault.store import OF_A_SPACE, session_stream, subject_of


def note_rules(db: apsw.Connection, masker: Masker) -> None:
    """Record that the archive has text that was masked with these rules. Only a writer may call this."""
    db.execute("INSERT OR REPLACE INTO masked_with(rules) VALUES (?)", (masker.fingerprint,))


def mask_again_if_outdated(archive: Archive, patterns: list[str], progress: Progress = no_progress) -> None:
    """Apply the built-in rules and the user's patterns to the archive, if any of it was masked with others.

    If this is cut short, the next call starts again.
    """
    masker = Masker(patterns)
    with archive.reading() as reader:
        sql = "SELECT max(row) FROM masked_with WHERE rules != ?"
        outdated = reader.db.execute(sql, (masker.fingerprint,)).get
    if outdated is None:
        return
    with archive.writing(check=True) as writer:
        streams = writer.files.streams_with_text()
    for done, (stream, space) in enumerate(streams.items(), 1):
        with archive.writing() as writer:  # A turn for each, so that capture carries on.
            found = KnownValues()
            _mask_stream(writer, stream, space, masker.collecting_into(found).mask)
            if found and stream.startswith("sessions/"):
                mask_values(writer, subject_of(stream), found)
        progress(done, len(streams))
    with archive.writing() as writer:
        # A later row is from a capture that ran meanwhile, perhaps with the old rules.
        writer.db.execute("DELETE FROM masked_with WHERE row <= ?", (outdated,))
        note_rules(writer.db, masker)


def mask_values(writer: Writer, session: str, values: KnownValues) -> None:
    """Mask a session's secrets in what is archived of it and of its family, and in what quotes them."""
    header = writer.catalog.header(session)
    # A password can be the project's name, which then is no secret.
    values = values.not_in(header.cwd) if header else values
    sessions = [*family_of(writer.db, session), *_holders_of_copies(writer.db, session)]
    sql = "SELECT id, space FROM sessions WHERE id IN (SELECT value FROM json_each(?))"
    homes: dict[str, str] = dict(writer.db.execute(sql, (msgspec.json.encode(sessions).decode(),)))
    changed = {space for name, space in homes.items() if _mask_values_in(writer, session_stream(name), space, values)}
    for space in changed:
        for kind in OF_A_SPACE:
            _mask_values_in(writer, f"{kind}{space}", space, values)


def family_of(db: apsw.Connection, session: str, parent: str | None = None) -> list[str]:
    """Return a main session and all of its subagents, given any of them. `parent` is for one not archived yet."""
    rows = db.execute(
        "WITH RECURSIVE above(id) AS ("
        "  VALUES (?1), (coalesce(?2, ?1))"
        "  UNION SELECT parent FROM sessions JOIN above USING (id) WHERE parent NOT NULL"
        "), family(id) AS ("
        "  SELECT id FROM above UNION SELECT s.id FROM sessions s JOIN family f ON s.parent = f.id"
        ") SELECT id FROM family",
        (session, parent),
    )
    return [name for (name,) in rows]


def _holders_of_copies(db: apsw.Connection, session: str) -> list[str]:
    """The sessions that store the text of a fork's first turns."""
    rows = db.execute(
        "SELECT DISTINCT s.id FROM turns t CROSS JOIN turns o ON o.id = t.id "
        "CROSS JOIN sessions s ON s.row = o.session "
        f"WHERE t.session = (SELECT row FROM sessions WHERE id = ?) AND t.flags & {Flag.COPY} "
        f"AND NOT o.flags & {Flag.COPY}",
        (session,),
    )
    return [name for (name,) in rows]


def _mask_values_in(writer: Writer, stream: str, space: str, values: KnownValues) -> bool:
    """Returns whether that changed anything. Looking through the files first is far quicker than decoding them."""
    paths = {*Withdrawal(writer, writer.vault).files_of(stream), *writer.vault.sealed_files(stream)}
    mask = values.masker_for(b"".join(map(writer.vault.read, sorted(paths))).decode(errors="replace"))
    return mask is not None and _mask_stream(writer, stream, space, mask)


def _mask_stream(writer: Writer, stream: str, space: str, mask: Callable[[str], str]) -> bool:
    """Returns whether that changed anything."""
    if not Redaction(writer, writer.vault, mask, by_rules=True).redact(stream, space):
        return False
    # The loader takes a replaced file for a lost one, and would have the session's sources read from the top.
    progress = writer.db.execute("SELECT stamp, cursor, row FROM sources WHERE session = ?", (subject_of(stream),))
    kept = progress.fetchall()
    writer.loader.sessions.words.flush()
    writer.loader.reconcile()
    Withdrawal(writer, writer.vault).settle()
    writer.loader.sessions.words.flush()
    writer.db.executemany("UPDATE sources SET stamp = ?, cursor = ? WHERE row = ?", kept)
    return True
