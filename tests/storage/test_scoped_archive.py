"""What a paired caller can read of each table of the index, what that costs, and where it can write."""

import contextlib
import re
from collections import Counter
from datetime import UTC, datetime

import apsw
import pytest
from support import talk

from pantheon_desktop import PantheonError
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Naming, Turn
from pantheon_desktop.handoff.memories import durable_memories
from pantheon_desktop.handoff.space_map import SpaceMap
from pantheon_desktop.handoff.state.extraction import extract_state
from pantheon_desktop.query import literal_search
from pantheon_desktop.query.monitoring import is_monitored
from pantheon_desktop.query.retrieval.retriever import Retriever
from pantheon_desktop.storage.archive import Archive
from pantheon_desktop.storage.archive.scoped import ScopedArchive
from pantheon_desktop.storage.index import database, table_access
from pantheon_desktop.storage.index.memories import MemoryScope
from pantheon_desktop.storage.index.search import Pattern, SearchScope
from pantheon_desktop.storage.index.table_access import TABLES, Hidden, Scoped, Shared

OWN_WORD = "marmalade"
MARKER = "xylophone"
OWN_SPACE = derive_id("space", f"/work/{OWN_WORD}")
OTHER_SPACE = derive_id("space", f"/work/{MARKER}")


def fill_space(app, home, word):
    """Make a space that has a row in every table, and `word` wherever there is text. Return its main session."""
    session = ClaudeTranscript(home, f"/work/{word}", word)
    talk(session, f"Build the {word} cart. Never sell the {word}.", f"The {word} is built.")
    session.edit(f"{word}.py", "a", "b")
    session.delegate(f"Tune the {word}", "Tuned")
    for _ in range(3):
        session.run(f"pytest {word}", f"error: the {word} is broken", status=1)
        session.prompt(f"No, that's wrong. I told you to mend the {word}.")
    session.prompt(f"The door code is {word}-4711")
    with session.path.open("ab") as file:
        file.write(b"not JSON\n")
    app.scan()

    app.redact(f"{word}-4711")
    app.handoff(session.id)
    app.rename(session.id, f"The {word} work")
    app.rename_space(word, word)
    app.vaults.move(word, "local")
    cited = app.search(f"Build the {word}").hits[0].citation
    old = app.memory.add(f"A cart has a small {word}", word, durable=True, links=[f"{word}.py"])
    app.memory.add(f"A cart has a large {word}", word, durable=True, replaces=old.id)
    app.memory.delete(app.memory.add(f"The {word} is blue", word, durable=True).id)
    app.skills.propose(word, word, word, triggers=[word], evidence=[cited], space=word)
    return session


@pytest.fixture
def scoped(app, home):
    """The archive of a caller that has one of two full spaces."""
    fill_space(app, home, OWN_WORD)
    fill_space(app, home, MARKER)
    app.memory.add(f"I like a {MARKER}", durable=True, namespace="user")
    return open_scoped(app, OWN_SPACE)


def open_scoped(app, *spaces, refusal=""):
    return ScopedArchive(app.locations, spaces, refusal=refusal, sees_files=False)


def table_names(db):
    return {name for (name,) in db.execute("SELECT name FROM main.sqlite_schema WHERE type = 'table'")}


def contents(archive):
    """Return the rows of every table that is not shared, as the archive's reader has them."""
    with archive.reading() as reader:
        tables = [table for table in table_names(reader.db) if not isinstance(TABLES[table], Shared)]
        # Without a match, the hidden columns of a full-text table have no values of their own.
        columns = {table: "rowid" if table.endswith("words") else "*" for table in tables}
        return {table: Counter(reader.db.execute(f"SELECT {columns[table]} FROM {table}")) for table in tables}


def test_every_table_is_classed():
    with contextlib.closing(apsw.Connection(":memory:")) as db:
        database.reset(db)
        assert table_names(db) == TABLES.keys()


def test_a_table_that_is_not_classed_is_empty():
    with contextlib.closing(apsw.Connection(":memory:")) as db:
        database.reset(db)
        db.execute("CREATE TABLE novelty(text); INSERT INTO novelty VALUES (?)", (MARKER,))
        table_access.limit_to(db, [OWN_SPACE])
        assert db.execute("SELECT * FROM novelty").fetchall() == []


def test_filling_another_space_adds_no_row_that_the_caller_reads(app, home):
    fill_space(app, home, OWN_WORD)
    scoped = open_scoped(app, OWN_SPACE)
    before = contents(scoped)
    owners_before = contents(Archive(app.locations))

    fill_space(app, home, MARKER)
    after = contents(scoped)
    owners_after = contents(Archive(app.locations))

    for table, rule in TABLES.items():
        if isinstance(rule, Scoped):
            assert owners_after[table] != owners_before[table], f"the other space has nothing in {table}"
            assert before[table], f"the caller sees nothing of its own in {table}"
            assert after[table].total() == before[table].total(), table  # A reload renumbers the rows.
        elif isinstance(rule, Hidden):
            assert not after[table], table
    assert after["vocabulary"] == before["vocabulary"]
    assert after["memory_vocabulary"] == before["memory_vocabulary"]


def test_no_table_gives_a_word_or_an_id_of_another_space(app, scoped):
    markers = [MARKER[:-1], OTHER_SPACE]  # Memories are indexed by their stems.
    markers += [memory.id for memory in app.memory.all(MARKER)]
    for session in app.sessions(MARKER, subagents=True):
        markers += [session.id, *(turn.id for turn in app.show(session.id).turns)]

    def tables_with_a_marker(archive):
        with archive.reading() as reader:
            texts = {table: repr(reader.db.execute(f"SELECT * FROM {table}").fetchall()) for table in TABLES}
        return {table for table, text in texts.items() if any(marker in text for marker in markers)}

    assert tables_with_a_marker(scoped) == set()
    assert tables_with_a_marker(Archive(app.locations)) > {"edits", "turns", "notes", "vocabulary", "withdrawn"}


def test_a_full_text_search_finds_only_the_callers_turns_and_memories(scoped):
    turns = "SELECT count(*) FROM words WHERE words MATCH ?"
    memories = "SELECT count(*) FROM memory_words WHERE memory_words MATCH ?"
    with scoped.reading() as reader:
        assert reader.db.execute(turns, (MARKER,)).get == 0
        assert reader.db.execute(turns, (OWN_WORD,)).get > 0
        assert reader.db.execute(memories, (f"{MARKER[:-1]}*",)).get == 0
        assert reader.db.execute(memories, ("cart",)).get == 1
        assert reader.memories.term_counts(["cart", "nothing"]) == {"cart": 1, "nothing": 0}


def test_a_caller_with_no_space_reads_nothing(app, scoped):
    nothing = open_scoped(app, "a'b\"{c}")
    assert not any(contents(nothing).values())


def use_as_an_agent_would(reader, settings):
    session = reader.catalog.last_typed_in(OWN_SPACE, 1)[0]
    SpaceMap(reader, OWN_SPACE).text()
    SpaceMap(reader, OWN_SPACE).current_session()
    extract_state(reader, session, str, None)
    is_monitored(reader, session.header.id, by_default=True)
    reader.health.timeline(session.header.id)
    for text in ("sell the", OWN_WORD[2:]):
        literal_search.search(reader, Pattern(text), SearchScope(OWN_SPACE), 5, None)
    Retriever(reader, settings.retrieval, OWN_SPACE).retrieve("Is the marmlade built?", 500, datetime.now(UTC))
    durable_memories(reader, OWN_SPACE, 1000)
    scope = MemoryScope([OWN_SPACE], "agent", [session.header.id])
    [match] = reader.memories.matching(reader.memories.term_counts(["cart"]), "long", scope, 5)
    reader.memories.linked_to(match.memory.id, scope, 5)
    reader.memories.latest_time(OWN_SPACE)


def plan(db, sql, values):
    return "\n".join(step for *_, step in db.execute(f"EXPLAIN QUERY PLAN {sql}", values))


def test_the_limit_costs_no_query_its_index(app, scoped):
    statements = {}

    def record(cursor, sql, values):
        statements[sql] = values
        return True

    costly_steps = (r"SCAN \S+( USING .*)?$", "TEMP B-TREE", "MATERIALIZE|CO-ROUTINE", "AUTOMATIC", r"INDEX 0:$")
    index_name = re.compile(r"USING (?:COVERING )?INDEX (\w+)")
    with scoped.reading() as reader, Archive(app.locations).reading() as owner:
        use_as_an_agent_would(owner, app.settings())
        reader.db.exec_trace = record
        use_as_an_agent_would(reader, app.settings())
        reader.db.exec_trace = None
        assert len(statements) > 30

        for sql, values in statements.items():
            limited = plan(reader.db, sql, values)
            usual = plan(owner.db, sql, values)
            report = f"{sql}\n\n{usual}\n\n{limited}"
            assert set(index_name.findall(limited)) >= set(index_name.findall(usual)), report
            for step in costly_steps:
                assert len(re.findall(step, limited, re.M)) <= len(re.findall(step, usual, re.M)), report

        [artifacts] = [sql for sql in statements if "LIMIT -1" in sql]
        assert "INDEX artifacts" in plan(reader.db, artifacts, statements[artifacts])


def test_a_writer_adds_only_to_the_callers_spaces(app, home):
    talk(ClaudeTranscript(home, f"/work/{OWN_WORD}"), "Build it")
    talk(ClaudeTranscript(home, f"/work/{MARKER}"), "Build it")
    app.scan()
    [other_session] = app.sessions(MARKER)
    now = datetime.now(UTC)

    with open_scoped(app, OWN_SPACE).writing() as writer:
        writer.add_naming(Naming(space=OWN_SPACE, time=now, name="jam"))
        with pytest.raises(PantheonError, match="only to its own spaces"):
            writer.add_naming(Naming(space=OTHER_SPACE, time=now, name="planted"))
        with pytest.raises(PantheonError, match="only to its own spaces"):
            writer.append(writer.catalog.header(other_session.id), [Turn(kind="prompt", text="Planted")])
    assert [space.name for space in app.spaces()] == ["jam", MARKER]

    with pytest.raises(PantheonError, match="Only reads"), open_scoped(app, OWN_SPACE, refusal="Only reads").writing():
        pass
