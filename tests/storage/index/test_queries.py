"""The named queries on sessions, spaces and memories, asked directly."""

import pytest
from support import repository, talk, view

from pantheon_desktop.app.demo.transcripts import ClaudeTranscript
from pantheon_desktop.core.ids import derive_id
from pantheon_desktop.core.records import Turn

SHOP = derive_id("space", "/work/shop")
BLOG = derive_id("space", "/work/blog")


@pytest.fixture
def shop(app, claude):
    """The id of a session with a subagent."""
    talk(claude, "Build the cart", "Built.")
    claude.delegate("Tune the queries", "Tuned")
    return view(app, claude).id


@pytest.fixture
def blog(app, home):
    session = ClaudeTranscript(home, "/work/blog")
    talk(session, "Write the post", "Written.")
    return view(app, session).id


def test_sessions_by_space_family_and_folder(app, claude, shop, blog):
    claude.cwd = "/work/shop/api"
    claude.prompt("Now the API")
    app.scan()

    with app._archive.reading() as reader:
        catalog = reader.catalog
        [subagent] = catalog.children(shop)
        assert catalog.spaces_by_session() == {shop: SHOP, subagent: SHOP, blog: BLOG}
        assert catalog.space_of(blog) == BLOG
        assert catalog.space_of("unknown") is None
        assert catalog.counts_by_space() == {SHOP: 1, BLOG: 1}
        assert [catalog.relatives(session) for session in (shop, subagent, blog)] == [[subagent], [shop], []]
        assert {session.id: session.folder for session in reader.relations.origins()} == {
            shop: "/work/shop",
            subagent: "/work/shop",
            blog: "/work/blog",
        }
        assert reader.relations.visits() == [(shop, "/work/shop/api")]
        assert catalog.end_of("unknown") == (None, 0)
        assert [session.origins for session in reader.relations.origins() if session.id == subagent] == [[shop]]
        assert reader.sources.has_session(shop) is True
        assert reader.sources.has_session("unknown") is False


def test_moved_sessions_are_told_from_the_rest(app, shop, blog):
    app.move_session(blog, "shop")
    with app._archive.reading() as reader:
        assert [session.id for session in reader.relations.origins() if session.was_moved] == [blog]
        assert [header.id for header in reader.catalog.unmoved_headers(SHOP)] == [shop]


def test_a_merged_space_keeps_the_places_of_each_member_apart(app, home, shop, blog):
    tools = repository(home / "tools")
    ClaudeTranscript(home, str(tools)).prompt("Sharpen them")
    app.scan()
    app.merge_space("blog", "shop")

    with app._archive.reading() as reader:
        spaces = reader.spaces
        assert spaces.merges() == {BLOG: SHOP}
        assert spaces.names()[BLOG] == "shop"
        assert list(spaces.canonical_names().values()) == ["shop", "tools"]
        assert [place.folder for place in spaces.places_of(BLOG)] == ["/work/blog"]
        assert {place.folder for place in spaces.places_of_members(BLOG)} == {"/work/blog", "/work/shop"}
        assert [place.id for place in spaces.places_at("/work/blog")] == [BLOG]
        assert spaces.repository_folders() == [tools.as_posix()]
        assert spaces.departures() == []


def test_memories_in_every_state(app, shop):
    with app._archive.reading() as reader:
        assert reader.memories.is_empty() is True
        assert reader.memories.revision() == 0

    kept = app.memory.add("Carts expire after a day", "shop", durable=True)
    deleted = app.memory.add("The port is 80", "shop", durable=True)
    app.memory.delete(deleted.id)
    with app._archive.reading() as reader:
        assert not reader.memories.is_empty()
        assert reader.memories.revision() > 0
        assert set(reader.memories.ids_in(SHOP)) == {kept.id, deleted.id}
        assert [stored.memory.id for stored in reader.memories.undeleted()] == [kept.id]


def test_what_depends_on_a_session(app, home, claude, shop):
    follower = ClaudeTranscript(home, name="follower", start=claude.now)
    follower.prompt(app.handoff(shop).text)
    follower_id = view(app, follower).id

    with app._archive.reading() as reader:
        turns = [Turn(id=pointer.id, kind=pointer.kind) for pointer in reader.turns.of_session(shop)]
        turn_ids = reader.dependents.own_turns(reader.catalog.header(shop), turns, {shop})
        assert turn_ids == {turn.id for turn in turns}
        assert reader.dependents.sharers(turn_ids, {shop}) == {}
        assert follower_id in reader.dependents.quoting(reader.dependents.withdrawn_with([shop], turn_ids))
        assert turns[0].id in reader.turns.unredacted_spoken_ids()


def test_a_writer_sees_what_it_has_written(app, shop):
    with app._archive.writing() as writer:
        head, clock = writer.catalog.end_of(shop)
        turn = Turn(id=derive_id("a new turn"), seq=clock + 1, parent=head, kind="prompt", text="One more thing")
        assert not writer.turns.has_any(shop, ["prompt"], after_seq=clock)

        writer.append(writer.catalog.header(shop), [turn])
        assert writer.catalog.end_of(shop) == (turn.id, turn.seq)
        assert writer.turns.has_any(shop, ["prompt"], after_seq=clock)
        assert writer.lineages.with_turns(shop).turns[-1].id == turn.id
