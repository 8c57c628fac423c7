"""Writes the demo's sample sessions, all of which are invented."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from pantheon_desktop.app.demo.transcripts import ClaudeTranscript, CodexTranscript, PiTranscript, TranscriptWriter
from pantheon_desktop.core import handoff_marker
from pantheon_desktop.core.ids import derive_id

_CLIENT_NAMES = {ClaudeTranscript: "claude-code", CodexTranscript: "codex", PiTranscript: "pi"}


class _ShortSession(NamedTuple):
    """A session of one prompt and one reply. The title is also the prompt."""

    days_ago: int
    writer: type[TranscriptWriter]
    space: str
    title: str
    reply: str
    continues: bool = False
    """Whether the session begins with a handoff of the session before it in the list."""


class _FailedAttempt(NamedTuple):
    """One of the agent's attempts at fixing a test, and the user's response to it."""

    tokens: int
    change: str
    report: str
    response: str


_SHORT_SESSIONS = [
    _ShortSession(26, PiTranscript, "handbook", "Fix the broken anchors", "Fixed 14 anchors."),
    _ShortSession(19, CodexTranscript, "billing", "Round tax per line", "Tax was rounded twice. It no longer is."),
    _ShortSession(12, ClaudeTranscript, "trail-map", "Draw elevation profiles", "Each route now has a chart."),
    _ShortSession(11, PiTranscript, "trail-map", "Import GPX files", "Tracks import now."),
    _ShortSession(6, ClaudeTranscript, "storefront", "Plan the new cart", "There are three steps."),
    _ShortSession(
        4, CodexTranscript, "storefront", "Write to both carts", "Both carts get every write.", continues=True
    ),
    _ShortSession(3, PiTranscript, "storefront", "Read from the new cart", "Reads use the new cart.", continues=True),
]

_CHECKOUT_ATTEMPTS = [
    _FailedAttempt(
        tokens=48_000,
        change="sleep(2000)",
        report="I added a two-second sleep before the click.",
        response="No, that only hides it.",
    ),
    _FailedAttempt(
        tokens=93_000,
        change="retries: 3",
        report="I changed the test to retry three times.",
        response="Revert that. Wait for the cart's request instead.",
    ),
    _FailedAttempt(
        tokens=141_000,
        change="waitFor('/cart')",
        report="The test now waits for `/cart`.",
        response="It still fails. You forgot the tax request.",
    ),
    _FailedAttempt(
        tokens=172_000,
        change="waitFor('/tax')",
        report="The test now waits for `/tax` too.",
        response="Still the same error. Don't touch the test again.",
    ),
]


def write_samples(home: Path) -> None:
    """Write the sample sessions into the clients' folders under `home`, dated within the last four weeks."""
    # Times count from the start of the hour, so that a citation from one run of the demo opens in the next.
    hour = datetime.now(UTC).replace(minute=0, second=0, microsecond=0)
    _write_webhook_retries(ClaudeTranscript(home, "/demo/billing", "retries", hour - timedelta(minutes=6)))
    _write_invoice_export(CodexTranscript(home, "/demo/billing", "export", hour - timedelta(hours=3)))
    _write_offline_tiles(PiTranscript(home, "/demo/trail-map", "tiles", hour - timedelta(hours=7)))
    _write_short_sessions(home, hour)
    _write_flaky_checkout(CodexTranscript(home, "/demo/storefront", "flaky", hour - timedelta(days=1)))
    _write_search_page(ClaudeTranscript(home, "/demo/handbook", "search", hour - timedelta(days=2)))


def _write_short_sessions(home: Path, hour: datetime) -> None:
    """Write the older sessions that fill the timeline: a lineage of three, and some that stand alone."""
    previous: TranscriptWriter | None = None
    for sample in _SHORT_SESSIONS:
        # The remainders only vary the times of day and the contexts' sizes, in the same way on every run.
        age = timedelta(days=sample.days_ago, hours=sample.days_ago % 5)
        tokens = 20_000 + 4000 * (sample.days_ago * 7 % 23)
        prompt = f"{sample.title}."
        if sample.continues and previous:
            prompt = f"{_empty_handoff_of(previous)}\n{prompt}"

        session = sample.writer(home, f"/demo/{sample.space}", sample.title, hour - age)
        session.title(sample.title)
        session.prompt(prompt)
        session.tokens = tokens
        session.reply(sample.reply)
        previous = session


def _empty_handoff_of(session: TranscriptWriter) -> str:
    """Return the markers of a handoff with nothing between them, which is enough to join two sessions."""
    session_id = derive_id("session", _CLIENT_NAMES[type(session)], "", session.id)
    packet_id = derive_id("packet", session_id)
    opening = handoff_marker.opening_lines(packet_id, session_id, enabled=False)
    return f"{opening}\n\n{handoff_marker.closing_line(packet_id)}"


def _write_webhook_retries(session: ClaudeTranscript) -> None:
    """Write the latest session, which has rules, a subagent, a failing test and a next step."""
    session.branch = "webhook-retries"
    session.title("Retry failed webhooks")
    session.prompt(
        "Payment webhooks are lost whenever a customer's endpoint is down. Add retries so that they get through. "
        "Never deliver the same event twice. Don't add a new service for this."
    )
    session.tool("Read", {"file_path": "/demo/billing/webhooks/sender.py"}, "def send(event):\n    post(event.url)")
    session.delegate("List every place that sends a webhook.", "Only `webhooks/sender.py` does, from `send`.")
    session.tokens = 31_000
    session.reply(
        "`send` posts once and drops the event on any error. There are two ways to retry:\n\n"
        "1. An in-process timer. Simple, but a restart loses what is waiting.\n"
        "2. An outbox table in Postgres, polled by the existing worker.\n\nWhich do you want?"
    )

    session.prompt("2")
    session.edit("webhooks/outbox.py", "", "class Outbox:\n    def due(self): ...")
    session.edit("migrations/0042_outbox.sql", "", "CREATE TABLE outbox (event_id uuid PRIMARY KEY, due timestamptz);")
    session.edit("webhooks/sender.py", "post(event.url)", "outbox.add(event)")
    session.run("pytest tests/webhooks -q", "18 passed in 2.1s")
    session.tokens = 88_000
    session.reply("Events now go through the `outbox` table and are retried every minute. All 18 webhook tests pass.")

    session.prompt(
        "Every minute is too eager. Back off exponentially, and give up after 24 hours. Keep the payload as it is."
    )
    session.edit("webhooks/outbox.py", "delay = 60", "delay = min(60 * 2**attempt, 3600)")
    session.edit("tests/webhooks/test_outbox.py", "", "def test_two_workers_deliver_once(): ...")
    session.run(
        "pytest tests/webhooks -q",
        "FAILED tests/webhooks/test_outbox.py::test_two_workers_deliver_once\n"
        "AssertionError: event 7c1e was delivered 2 times\n1 failed, 20 passed in 2.6s",
        status=1,
    )
    session.tokens = 137_000
    session.reply(
        "The back-off is in: it doubles from one minute up to an hour, and stops after 24 hours.\n\n"
        "A new test shows that two workers can claim the same row, which delivers an event twice:\n\n"
        "```python\ndef due(self) -> list[Event]:\n    # Nothing stops a second worker from reading the same rows.\n"
        '    return query("SELECT * FROM outbox WHERE due < now()")\n```\n\n'
        "The next step is to claim rows with `FOR UPDATE SKIP LOCKED` in `Outbox.due`."
    )


def _write_invoice_export(session: CodexTranscript) -> None:
    """Write a short, healthy session whose task is finished."""
    session.title("Speed up the invoice export")
    session.prompt(
        "The monthly invoice export takes 40 seconds. Find out why. The CSV columns must stay in the same order."
    )
    session.run("python -m cProfile -s cumtime export.py", "12000 calls  37.2s  customers.py:31(load_customer)")
    session.tokens = 44_000
    session.reply("It loads each invoice's customer with a query of its own: 12,000 queries, 37 of the 40 seconds.")

    session.prompt("Fix it with a join.")
    session.edit("export.py", "load_customer(row.customer_id)", "row.customer")
    session.run("time python export.py", "real 0m1.8s")
    session.tokens = 61_000
    session.reply("With one joined query the export takes 1.8 seconds, and the file is byte for byte the same.")


def _write_offline_tiles(session: PiTranscript) -> None:
    """Write a session that was compacted, and that ends on a question."""
    session.title("Cache map tiles for offline use")
    session.prompt(
        "Hikers lose the map when they lose signal. Cache the tiles along a saved route. Always stay under 200 MB."
    )
    session.edit("src/tiles/cache.ts", "", "export function tilesAlong(route: Route): Tile[] {}")
    session.tokens = 181_000
    session.reply("Saving a route now caches a 1 km corridor at zoom levels 10 to 15.")

    session.compact("Tiles along a saved route are cached in src/tiles/cache.ts.")
    session.prompt("What happens when the cache is full?")
    session.tokens = 24_000
    session.reply("Saving fails for now. Shall I evict the tiles of the route that was opened longest ago?")


def _write_flaky_checkout(session: CodexTranscript) -> None:
    """Write a session that needs a handoff: the same test keeps failing, and the user keeps correcting the agent."""
    failure = "checkout.spec.ts:41 TimeoutError: waiting for #pay-button\n1 failed, 17 passed"
    session.title("Fix the flaky checkout test")
    session.prompt("The checkout test fails about one run in five. Find the cause and fix it. Never skip a test.")
    for attempt in _CHECKOUT_ATTEMPTS:
        session.edit("e2e/checkout.spec.ts", "", attempt.change)
        session.run("npm test -- checkout", failure, status=1)
        session.tokens = attempt.tokens
        session.reply(attempt.report)
        session.prompt(attempt.response)
    session.reply(
        "The cause is probably in `PayButton.tsx`, because it mounts twice when the tax arrives before the cart. "
        "Shall I give it a stable key?"
    )


def _write_search_page(session: ClaudeTranscript) -> None:
    """Write a session of a single exchange."""
    session.title("Add search to the handbook")
    session.prompt("Add a search page to the handbook. It has to work without a server.")
    session.edit("site/search.js", "", "const index = await fetch('index.json');")
    session.run("npm run build", "Built 214 pages and index.json (380 KB)")
    session.tokens = 72_000
    session.reply("The build now writes `index.json`, and the search page queries it in the browser.")
