"""Masks archived text again without being asked: when the rules have changed, and when a session reveals a secret."""

import apsw
import msgspec

from pantheon_desktop.masking import KnownValues, Masker
from pantheon_desktop.storage.archive.archive import Archive, Progress, no_progress
from pantheon_desktop.storage.archive.record_masking import Mask, StreamMasker
from pantheon_desktop.storage.archive.tombstone_cleanup import carry_out_tombstones
from pantheon_desktop.storage.archive.tombstones import Withdrawal
from pantheon_desktop.storage.archive.writer import Writer
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.vault.store import SPACE_PREFIXES, is_session_stream, session_stream, subject_of


def record_masking_rules(db: apsw.Connection, masker: Masker) -> None:
    """Record that the archive has text that was masked with these rules. Only a writer may call this."""
    db.execute("INSERT OR REPLACE INTO masked_with(rules) VALUES (?)", (masker.fingerprint,))


def mask_again_if_outdated(archive: Archive, patterns: list[str], progress: Progress = no_progress) -> None:
    """Apply the built-in rules and the user's patterns to the archive, if any text was masked with other rules.

    If this is cut short, the next call starts again.
    """
    masker = Masker(patterns)
    with archive.reading() as reader:
        sql = "SELECT max(row) FROM masked_with WHERE rules != ?"
        last_outdated_row = reader.db.execute(sql, (masker.fingerprint,)).get
    if last_outdated_row is None:
        return

    with archive.writing(check=True) as writer:
        streams = writer.files.streams_with_text()
    for done, (stream, space) in enumerate(streams.items(), 1):
        with archive.writing() as writer:  # Each stream has its own transaction, so that capture carries on.
            secrets = KnownValues()
            _mask_stream(writer, stream, space, masker.collecting_into(secrets).mask)
            if secrets and is_session_stream(stream):
                mask_known_secrets(writer, subject_of(stream), secrets)
        progress(done, len(streams))

    # The old rules are struck off last, so that the archive counts as outdated until every stream is done.
    with archive.writing() as writer:
        # A later row is from a capture that ran meanwhile, perhaps with the old rules, so it stays.
        writer.db.execute("DELETE FROM masked_with WHERE row <= ?", (last_outdated_row,))
        record_masking_rules(writer.db, masker)


def mask_known_secrets(writer: Writer, session_id: str, secrets: KnownValues) -> None:
    """Mask a session's secrets in the session, in its family, and in the records of their spaces, which quote them."""
    header = writer.catalog.header(session_id)
    if header:
        secrets = secrets.not_in(header.cwd)  # A password can be the project's name, which then is no secret.

    related_ids = [*family_of(writer.db, session_id), *_sessions_storing_shared_text(writer.db, session_id)]
    sql = "SELECT id, space FROM sessions WHERE id IN (SELECT value FROM json_each(?))"
    spaces_by_session: dict[str, str] = dict(writer.db.execute(sql, (msgspec.json.encode(related_ids).decode(),)))

    changed_spaces = set()
    for related_id, space in spaces_by_session.items():
        if _mask_secrets_in(writer, session_stream(related_id), space, secrets):
            changed_spaces.add(space)

    for space in changed_spaces:
        for prefix in SPACE_PREFIXES:
            _mask_secrets_in(writer, f"{prefix}{space}", space, secrets)


def family_of(db: apsw.Connection, session_id: str, parent: str | None = None) -> list[str]:
    """Return the ids of a main session and all of its subagents, given any of them.

    Pass `parent` for a subagent that is not archived yet.
    """
    rows = db.execute(
        "WITH RECURSIVE above(id) AS ("
        "  VALUES (?1), (coalesce(?2, ?1))"
        "  UNION SELECT parent FROM sessions JOIN above USING (id) WHERE parent NOT NULL"
        "), family(id) AS ("
        "  SELECT id FROM above UNION SELECT s.id FROM sessions s JOIN family f ON s.parent = f.id"
        ") SELECT id FROM family",
        (session_id, parent),
    )
    return [member_id for (member_id,) in rows]


def _sessions_storing_shared_text(db: apsw.Connection, session_id: str) -> list[str]:
    """Return the ids of the sessions that store the text of the turns which this session has only as copies."""
    rows = db.execute(
        "SELECT DISTINCT s.id FROM turns t CROSS JOIN turns o ON o.id = t.id "
        "CROSS JOIN sessions s ON s.row = o.session "
        f"WHERE t.session = (SELECT row FROM sessions WHERE id = ?) AND t.flags & {Flag.COPY} "
        f"AND NOT o.flags & {Flag.COPY}",
        (session_id,),
    )
    return [other_id for (other_id,) in rows]


def _mask_secrets_in(writer: Writer, stream: str, space: str, secrets: KnownValues) -> bool:
    """Mask known secrets in one stream, and return whether that changed anything."""
    # Searching the raw files first is far quicker than decoding their records.
    paths = {*Withdrawal(writer, writer.vault).files_of(stream), *writer.vault.sealed_files(stream)}
    mask = secrets.masker_for_all(writer.vault.read(path).decode(errors="replace") for path in sorted(paths))
    if mask is None:
        return False
    return _mask_stream(writer, stream, space, mask)


def _mask_stream(writer: Writer, stream: str, space: str, mask: Mask) -> bool:
    """Mask one stream and update the index. Return whether anything changed."""
    if not StreamMasker(writer, mask, by_rules=True).redact(stream, space):
        return False

    # The loader takes a replaced file for a lost file, and would have the session's sources read from the top.
    # So their cursors are saved before reconciling, and put back afterwards.
    sql = "SELECT stamp, cursor, row FROM sources WHERE session = ?"
    cursors = writer.db.execute(sql, (subject_of(stream),)).fetchall()

    writer.flush_search_index()
    writer.loader.reconcile()
    carry_out_tombstones(writer)
    writer.flush_search_index()

    writer.db.executemany("UPDATE sources SET stamp = ?, cursor = ? WHERE row = ?", cursors)
    return True
