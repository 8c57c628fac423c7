"""A call that meets a damaged index is run again only where that cannot store anything twice."""

import contextlib

import apsw
import pytest
from support import talk, texts

from pantheon_desktop import PantheonError
from pantheon_desktop.app.services import health
from pantheon_desktop.app.services.supplied_turns import archive_supplied_turns
from pantheon_desktop.capture.callers import Caller
from pantheon_desktop.storage.archive import Archive, DamagedIndexError, Writer
from pantheon_desktop.storage.archive.repair import InterruptedWriteError, retry_after_index_rebuild, unrepeatable_write


class Damage:
    """Makes SQLite report a damaged page once, at a chosen moment."""

    def __init__(self, monkeypatch):
        self._monkeypatch = monkeypatch
        self._is_next_read_damaged = False
        self.was_met = False
        reading = Archive.reading

        @contextlib.contextmanager
        def damaged_reading(archive):
            with reading(archive) as reader:
                if self._is_next_read_damaged:
                    self._strike()
                yield reader

        monkeypatch.setattr(Archive, "reading", damaged_reading)

    def in_next_read(self):
        self._is_next_read_damaged = True

    def in_next_read_after(self, owner, method):
        self._wrap(owner, method, after=self.in_next_read)

    def just_before(self, owner, method):
        self._wrap(owner, method, before=self._strike)

    def just_after(self, owner, method):
        self._wrap(owner, method, after=self._strike)

    def _wrap(self, owner, method, before=lambda: None, after=lambda: None):
        original = getattr(owner, method)

        def wrapped(*arguments, **options):
            before()
            result = original(*arguments, **options)
            after()
            return result

        self._monkeypatch.setattr(owner, method, wrapped)

    def _strike(self):
        if not self.was_met:
            self.was_met = True
            raise apsw.CorruptError


@pytest.fixture
def damage(monkeypatch):
    damage = Damage(monkeypatch)
    yield damage
    assert damage.was_met


@pytest.fixture
def work(app, claude):
    talk(claude, "Build the importer", "Half done.")
    app.scan()
    return claude


def count_records(app, record_type):
    """Count the records of a type in the vault's own files, which no rebuild of the index can hide."""
    app.commit()
    content = b"".join(path.read_bytes() for path in app.locations.vault.rglob("*.jsonl"))
    return content.count(f'"type":"{record_type}"'.encode())


def overwrite_table(app, table):
    """Fill the first page of one of the index's tables with rubbish."""
    with contextlib.closing(apsw.Connection(str(app.locations.index))) as db:
        page = db.execute("SELECT rootpage FROM sqlite_schema WHERE name = ?", (table,)).get
        page_size = db.pragma("page_size")
    with app.locations.index.open("r+b") as file:
        file.seek((page - 1) * page_size)
        file.write(b"\xff" * page_size)


# Memories


def test_a_memory_is_stored_once_if_the_damage_comes_after_its_write(app, work, damage):
    damage.in_next_read_after(Writer, "add_knowledge")
    with pytest.raises(PantheonError, match="The memory was stored"):
        app.memory.add("The port is 80", "shop", durable=True)
    assert [memory.text for memory in app.memory.all()] == ["The port is 80"]


def test_a_memory_is_stored_once_if_indexing_it_meets_a_damaged_page(app, work):
    overwrite_table(app, "memory_versions")
    with pytest.raises(PantheonError, match="The memory was stored"):
        app.memory.add("The port is 80", "shop", durable=True)
    assert [memory.text for memory in app.memory.all()] == ["The port is 80"]


def test_a_short_term_memory_is_stored_once(app, work, damage):
    damage.in_next_read_after(app._services.memory_stores.short_term, "put")
    with pytest.raises(PantheonError, match="The memory was stored"):
        app.memory.add("Lunch is at noon", "shop", durable=False)
    assert [(memory.text, memory.tier) for memory in app.memory.all()] == [("Lunch is at noon", "short")]


def test_a_memory_that_had_not_reached_the_vault_is_stored_by_the_retry(app, work, damage):
    damage.just_before(Writer, "add_knowledge")
    app.memory.add("The port is 80", "shop", durable=True)
    assert [memory.text for memory in app.memory.all()] == ["The port is 80"]


# Reads, and writes that are safe to repeat


def test_a_read_is_retried(app, work, damage):
    damage.in_next_read()
    assert [session.native_id for session in app.sessions()] == [work.id]


def test_a_retried_read_still_has_all_of_its_arguments(app, work, damage):
    app.set_monitoring(work.id, True)
    session_ids = [session.id for session in app.sessions()]
    damage.just_after(health, "is_monitored")
    assert app.monitored(iter(session_ids)) == set(session_ids)


def test_a_scan_is_retried(app, work, damage):
    work.prompt("Now the exporter")
    damage.just_after(Writer, "append")
    app.catch_up()
    assert texts(app, work, "prompt") == ["Build the importer", "Now the exporter"]


@pytest.mark.parametrize("moment", ["just_before", "just_after", "in_next_read_after"])
def test_a_title_is_stored_once(app, work, damage, moment):
    getattr(damage, moment)(Writer, "add_note")
    assert app.rename(work.id, "Importer").title == "Importer"
    assert count_records(app, "renaming") == 1


def test_an_added_item_is_stored_once(app, work, damage):
    damage.just_after(Writer, "add_note")
    app.add_item(work.id, "constraints", "Never use pandas.")
    assert count_records(app, "amendment") == 1


def test_a_renamed_space_is_not_looked_up_again_by_its_old_name(app, work, damage):
    damage.just_after(Writer, "add_naming")
    app.rename_space("shop", "store")
    assert [space.name for space in app.spaces()] == ["store"]


def test_a_handoff_is_stored_once_and_says_so(app, work, damage):
    damage.just_after(Writer, "add_packet")
    handoff = app.handoff(work.id)
    assert (handoff.stored, handoff.warning) == (True, None)
    assert count_records(app, "packet") == 1


# Writes that are not safe to repeat


def test_supplied_turns_are_not_archived_twice(app, damage):
    def supply(*prompts, session=None):
        turns = [("prompt", prompt) for prompt in prompts]
        return archive_supplied_turns(app._archive, app.settings(), turns, Caller("agent"), session, "shop")

    session = supply("Plan the move", "Go on")
    damage.just_after(Writer, "before_commit")
    with pytest.raises(InterruptedWriteError, match="The conversation was stored"):
        supply("yes", session=session)
    assert texts(app, session, "prompt") == ["Plan the move", "Go on", "yes"]


def test_forgetting_finishes_if_the_damage_comes_after_the_removal(app, work, damage):
    damage.in_next_read_after(Writer, "note_deletion")
    assert len(app.forget(work.id).sessions) == 1
    assert app.sessions() == []
    assert not app.locations.deletion_log.exists()


def test_an_interrupted_write_that_cannot_be_looked_up_says_that_it_may_be_stored(app, work, damage):
    damage.just_after(Writer, "add_place")
    with pytest.raises(InterruptedWriteError, match=r"The move .* may have been stored"):
        app.move_session(work.id, "elsewhere")
    assert app.locations.index.exists()


def test_a_write_in_a_nested_call_keeps_the_outer_call_from_running_again(app):
    writes = []

    @retry_after_index_rebuild
    def inner():
        with unrepeatable_write(app._archive, "The change"):
            writes.append("stored")

    @retry_after_index_rebuild
    def outer():
        inner()
        raise DamagedIndexError

    with pytest.raises(InterruptedWriteError, match="The change was stored"):
        outer()
    assert writes == ["stored"]


def test_a_call_is_retried_only_once():
    attempts = []

    @retry_after_index_rebuild
    def read():
        attempts.append("failed")
        raise DamagedIndexError

    with pytest.raises(DamagedIndexError):
        read()
    assert len(attempts) == 2
