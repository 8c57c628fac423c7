"""Text that has changed in the vault is restored from git or refused, and never quoted."""

import shutil

import pytest
from support import talk, texts

from pantheon_desktop import PantheonError

RULE = "Never use tabs"


def change(vault, pattern="sessions/*/*/*", to=b"Shall"):
    files = [file for file in vault.glob(pattern) if b"Never" in file.read_bytes()]
    assert files
    for file in files:
        file.write_bytes(file.read_bytes().replace(b"Never", to))


@pytest.fixture
def archived(app, claude):
    talk(claude, RULE, "Understood.")
    app.scan()
    return claude


READERS = {
    "handoff": lambda app, session: app.handoff(session.id).text,
    "search": lambda app, session: app.search("tabs").hits[0].text,
    "retrieve": lambda app, session: app.retrieve("tabs").text,
    "export": lambda app, session: "".join(app.export(session.id)),
    "reindex": lambda app, session: app.reindex() or app.sessions()[0].title,
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("to", [b"Shall", b"Always"], ids=["same size", "longer"])
def test_a_changed_chunk_is_restored_by_whoever_reads_it(app, archived, vault, reader, to):
    change(vault, to=to)
    assert RULE in READERS[reader](app, archived)
    assert app.verify(restore=False).faults == []


def test_a_changed_part_and_a_changed_memory_are_restored(app, claude, vault):
    output = "filler\n" * 20_000 + RULE
    claude.run("cat rules", output)
    app.scan()
    app.memory.add(RULE, "shop", durable=True)
    app.commit()
    change(vault)
    change(vault, "memories/*/*")
    app.reindex()
    assert texts(app, claude, "tool_result") == [output]
    assert [memory.text for memory in app.memory.all("shop")] == [RULE]


def test_without_a_good_copy_it_is_refused_and_then_archived_again(app, archived, vault):
    shutil.rmtree(vault / ".git")
    change(vault)
    with pytest.raises(PantheonError, match="has changed, so it is not quoted"):
        app.handoff(archived.id)
    assert app.problems()[0].severity == "error"
    assert texts(app, archived, "prompt") == [RULE]


def test_a_new_index_leaves_out_what_is_beyond_repair(app, archived, vault):
    shutil.rmtree(vault / ".git")
    archived.path.unlink()
    change(vault)
    app.reindex()
    assert app.search("tabs").hits == []
    assert [problem.title for problem in app.problems()][:1] == ["The vault has 1 missing or changed file"]


def test_a_changed_journal_is_not_sealed_as_if_it_were_sound(app, claude, vault):
    talk(claude, RULE, "Understood.")
    app.catch_up()
    change(vault, "journal/*")
    with pytest.raises(PantheonError, match="has changed"):
        app.commit()
    app.scan()
    app.reindex()
    assert texts(app, claude, "prompt") == [RULE]
