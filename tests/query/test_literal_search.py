import pytest
from hypothesis import given
from hypothesis import strategies as st

from pantheon_desktop import PantheonError
from pantheon_desktop.app.demo.transcripts import PiTranscript

TEXT = "OrderStoreError: E4417 in src/order_store.py; 注文の一覧をSQLiteに保存 "
TEXT += '"quoted" 100% a*b NEAR(x) Größe 주문목록 हिन्दी C:\\temp\nnext'


@pytest.fixture
def archived(app, claude):
    claude.prompt(TEXT)
    claude.reply("Something else entirely.")
    app.scan()
    return app


@pytest.mark.parametrize(
    "query",
    ["orderstoreerror", "StoreErr", "注文", "保", "sqlite", "GRÖßE", "목록", '"quoted"', "%", "a*b", "NEAR(", "\\t"],
)
def test_it_finds(archived, query):
    [hit] = archived.search(query).hits
    assert query.lower() in hit.text.lower()


@pytest.mark.parametrize("query", ["order store", "注覧", "E4417 OR x", "a*c", "' OR 1=1 --", "prompt"])
def test_it_is_literal(archived, query):
    assert archived.search(query).hits == []


def test_every_piece_of_a_turn_is_found(archived):
    @given(st.integers(0, len(TEXT) - 2), st.integers(2, 30))
    def check(start, length):
        assert any(hit.kind == "prompt" for hit in archived.search(TEXT[start : start + length]).hits)

    check()


def test_hits_are_newest_first_limited_and_scoped(app, claude, home):
    for number in range(3):
        claude.prompt(f"apple {number}")
    PiTranscript(home, "/work/farm").prompt("apple elsewhere")
    app.scan()
    page = app.search("apple", "shop", limit=2)
    assert [hit.text for hit in page.hits] == ["apple 2", "apple 1"]
    assert page.more is True
    assert len(app.search("apple").hits) == 4


@pytest.mark.parametrize("query", [" ", "x" * 2001])
def test_an_empty_or_huge_query_is_refused(app, query):
    with pytest.raises(PantheonError, match="2,000 characters"):
        app.search(query)
