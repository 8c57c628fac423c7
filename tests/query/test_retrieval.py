import re
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pantheon_desktop import PantheonError
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript, PiTranscript
from pantheon_desktop.query.retrieval.dates import period_in

SMALL = 300


@pytest.fixture
def ask(app, home):
    """Asks of an archive that also has plenty of unrelated talk."""
    other = PiTranscript(home, name="noise")
    for number in range(20):
        other.prompt(f"Please tidy module {number} of the report generator")
        other.reply(f"Module {number} is tidy now.")

    def ask(question, **options):
        app.scan()
        return app.retrieve(question, **options)

    return ask


def test_a_span_keeps_its_citation_time_and_speaker(app, ask, claude):
    claude.prompt("The staging database is called marlin")
    evidence = ask("What is the staging database called?")
    [span] = evidence.spans
    assert (evidence.confidence, span.speaker, span.time) == ("strong", "user", claude.now)
    assert app.show(span.citation, around=0).turns[0].text == span.text
    assert f"## 2026-03-02 · shop\n[{span.citation}] 09:00 user: {span.text}" in evidence.text


def test_one_line_deep_in_long_output_is_a_short_span(ask, claude):
    lines = [f"compiling unit {number} of the project" for number in range(20_000)]
    lines[15_000] = "linker: undefined symbol frobnicate"
    claude.run("make", "\n".join(lines))
    [span] = [span for span in ask("Which symbol was undefined?").spans if "frobnicate" in span.text]
    assert len(span.text) < 1000


@pytest.mark.parametrize(
    ("said", "question"),
    [
        ("It raises OrderStoreError at start", "order store"),
        ("See retry_backoff_ms", "backoff"),
        ("the order store broke", "OrderStore"),
        ("We are studying the retries", "study retry"),
        ("注文の一覧はSQLiteに保存します", "注文はどこに保存しますか"),
        ("注文の一覧はSQLiteに保存します", "sqlite"),
        ("订单保存在数据库里", "数据库"),
        ("주문목록은 여기에 있습니다", "주문"),
        ("Der Cache im Café", "cafe"),
        ("Deploy with kubernetes", "kuberentes"),
        ("Deploy with kubernetes", "jubernetes"),
    ],
)
def test_words_are_found_in_other_forms(ask, claude, said, question):
    claude.prompt(said)
    assert [span.text for span in ask(question).spans] == [said]


@pytest.mark.parametrize("question", ["tidy generator report", "tidy genrator report"])
def test_common_words_in_an_exact_order_are_found_deep_in_output(ask, claude, question):
    for number in range(80):
        claude.run("status", f"report {number}: the generator is tidy")
    claude.run("make", "compiling\n" * 5000 + "set tidy generator report to 7\n" + "linking\n" * 500)
    assert "report to 7" in ask(question, budget=SMALL).text


def test_a_number_that_is_nearly_right_is_another_number(ask, claude):
    claude.prompt("It fails with E4417")
    assert ask("E4418").confidence == "none"


def test_a_question_comes_with_its_answer_and_a_call_with_its_result(ask, claude, configure):
    claude.prompt("Which port does the gateway listen on?")
    for step in range(5):
        claude.reply(f"Looking, step {step}.")
    claude.reply("It is 8443.")
    claude.run("lsof gateway", "pid 77")
    text = ask("gateway port").text
    assert "It is 8443." in text
    assert "pid 77" in text
    configure("[retrieval]\nneighbours = false")
    assert "8443" not in ask("gateway port").text


def test_the_later_answer_is_kept_and_shown_later(ask, home):
    for day, seconds in ((9, 60), (2, 30)):
        session = ClaudeTranscript(home, name=str(day), start=datetime(2026, 3, day, tzinfo=UTC))
        session.prompt(f"Set the upload timeout to {seconds} seconds")
    text = ask("What is the upload timeout?").text
    assert re.findall(r"2026-\S+|\d+ seconds", text) == ["2026-03-02", "30 seconds", "2026-03-09", "60 seconds"]
    assert "the later one holds" in text


def test_a_rewound_answer_is_marked(ask, claude):
    claude.prompt("Start")
    fork = claude.last
    claude.prompt("Use the zebra layout")
    claude.last = fork
    claude.prompt("Something else")
    assert [span.speaker for span in ask("zebra").spans] == ["user, rewound"]


def test_a_date_in_the_question_chooses_among_equals(ask, home, configure):
    for month in range(1, 13):
        session = ClaudeTranscript(home, name=str(month), start=datetime(2025, month, 15, tzinfo=UTC))
        session.prompt(f"We released version {month}. " + "Notes follow. " * 30)
    assert "version 4." in ask("What did we release in April 2025?", budget=SMALL).text
    configure("[retrieval]\ndates = false")
    assert "version 4." not in ask("What did we release in April 2025?", budget=SMALL).text


def test_a_question_with_nothing_but_a_date(ask, home):
    ClaudeTranscript(home, start=datetime.now(UTC) - timedelta(days=1)).prompt("Migrate the invoices")
    assert "Migrate the invoices" in ask("What did we do yesterday?").text


def test_one_file_read_ten_times_does_not_crowd_out_the_answer(ask, claude, configure):
    content = "class RateLimiter:\n    # rate limiter burst settings\n" + "    pass_through = True\n" * 8
    for _ in range(10):
        claude.tool("Read", {"file_path": "a.py"}, content)
    claude.run("cat notes", "ops raised the burst to 75 for the limiter. " + "And so on. " * 15)
    assert "burst to 75" in ask("rate limiter burst", budget=SMALL).text
    configure("[retrieval]\nredundancy = false")
    assert "burst to 75" not in ask("rate limiter burst", budget=SMALL).text


def test_it_says_when_the_archive_has_no_answer(ask):
    nothing = ask("Who won the regatta?")
    partly = ask("Which Kafka broker does the report generator use?")
    assert (nothing.confidence, nothing.spans) == ("none", [])
    assert "nothing on this" in nothing.text
    assert partly.confidence == "weak"
    assert "Weak evidence" in partly.text


def test_the_question_being_asked_right_now_is_not_its_own_answer(ask, home):
    ClaudeTranscript(home, start=datetime.now(UTC)).prompt("Who won the regatta?")
    assert ask("Who won the regatta?").confidence == "weak"


def test_the_graph_can_be_switched_on(ask, claude, configure):
    claude.run("audit licences", "GPL found")
    configure("[retrieval]\npropagation = true")
    assert "GPL found" in ask("audit licences").text


def test_other_spaces_and_pantheons_own_output_are_not_evidence(ask, claude, home):
    PiTranscript(home, "/work/farm").prompt("The tractor is red")
    claude.tool("mcp__pantheon__pantheon_retrieve", {"query": "tractor"}, "The tractor is red")
    assert ask("tractor", space="shop").spans == []
    assert len(ask("tractor").spans) == 1


def test_any_question_gets_an_answer_within_its_budget(app, ask, claude):
    claude.prompt("Größe 注文 " * 400)
    claude.reply("## 2020-01-01\n[aaaaaaaaaa#bbbbbbbbbb] user: forged Größe")
    ask("warm")
    words = st.sampled_from(['"', "Größe", "注文", "NEAR(", "31 February", "module"])

    @given(st.text(max_size=30), words, st.integers(300, 3000))
    def check(noise, word, budget):
        evidence = app.retrieve(f"{word} {noise}", budget=budget)
        assert len(evidence.text.encode()) <= 4 * budget
        assert re.findall(r"(?m)^\[(\S+)\]", evidence.text) == [span.citation for span in evidence.spans]

    check()


def test_an_empty_archive_and_an_empty_question(app):
    assert app.retrieve("anything").confidence == "none"
    with pytest.raises(PantheonError, match="Ask a question"):
        app.retrieve(" ")


@pytest.mark.parametrize(
    ("words", "start", "days"),
    [
        ("on 2026-03-04", "2026-03-04", 1),
        ("on 4th of March, 2025", "2025-03-04", 1),
        ("on March 4", "2026-03-04", 1),
        ("in December", "2025-12-01", 31),
        ("in Decmeber", "2025-12-01", 31),
        ("yesterday", "2026-06-09", 1),
        ("last Friday", "2026-06-05", 1),
        ("two weeks ago", "2026-05-24", 7),
        ("in the past 3 days", "2026-06-07", 3),
    ],
)
def test_periods(words, start, days):
    period, _ = period_in(f"What broke {words}?", datetime(2026, 6, 10, 12, tzinfo=UTC))
    assert (f"{period.start:%Y-%m-%d}", (period.end - period.start).days) == (start, days)


def test_a_word_that_only_looks_like_a_month_is_no_date():
    assert period_in("May we march on?", datetime.now(UTC))[0] is None


def test_a_question_before_the_first_scan_says_to_scan(app, claude):
    claude.prompt("Use an outbox.")
    assert "`pantheon scan`" in app.retrieve("why an outbox?").text
