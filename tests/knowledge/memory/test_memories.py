import json
import time

import pytest
from support import run, stored, talk

from pantheon_desktop import PantheonError
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript
from pantheon_desktop.knowledge.memory.requester import Requester

SECRET = "ghp_" + "a1B2" * 9


def found(app, query, *arguments, **options):
    return [view.text for view in app.memory.search(query, *arguments, **options).memories]


@pytest.fixture
def agent(app, claude):
    claude.prompt("Make the webhook retries back off")
    app.scan()
    return Requester("claude-code", app.sessions()[0].id)


def test_one_score_places_a_memory_and_can_be_explained(app, agent, vault, configure):
    aside = app.memory.add("Lunch arrives at noon", "shop", by=agent)
    relevant = app.memory.add("Webhook retries stop after five", "shop", by=agent)
    durable = app.memory.add("Deploys need a ticket", "shop", durable=True, by=agent)
    assert [view.tier for view in (aside, relevant, durable)] == ["short", "mid", "long"]
    assert b"Lunch" not in b"".join(path.read_bytes() for path in vault.rglob("*.jsonl"))
    routing = app.memory.get(relevant.id).routing
    assert routing.score == pytest.approx(sum(term.value * term.weight for term in routing.terms), abs=0.1)
    assert relevant.author == "claude-code"
    assert app.show(relevant.source).session.id == agent.session
    configure("[memory]\nrecency_weight = 80")
    assert app.memory.add("Dinner arrives at six", "shop", by=agent).tier == "long"


def test_short_term_memory_expires_after_an_hour(app, agent, monkeypatch):
    app.memory.add("Lunch arrives at noon", "shop", by=agent)
    now = time.time()
    for later, count in ((3500, 1), (3700, 0)):
        monkeypatch.setattr(time, "time", lambda later=later: now + later)
        assert len(app.memory.all()) == count


def test_use_moves_a_memory_up(app, agent):
    aside = app.memory.add("Lunch arrives at noon", "shop", by=agent)
    relevant = app.memory.add("The webhook retries back off", "shop", by=agent)
    for _ in range(4):
        found(app, "lunch", by=agent)
        found(app, "webhook", by=agent)
    app.memory.consolidate()
    assert {view.id: view.tier for view in app.memory.all()} == {aside.id: "mid", relevant.id: "long"}


@pytest.mark.parametrize(("half_life", "tier"), [(1000, "long"), (1, "mid")])
def test_a_memory_that_has_gone_stale_needs_more_use(app, configure, monkeypatch, half_life, tier):
    configure(f"[memory]\nhalf_life_hours = {half_life}\nlong_from = 46")
    app.memory.add("Lunch arrives at noon")
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + 5 * 3600)
    found(app, "lunch")
    app.memory.consolidate()
    assert [view.tier for view in app.memory.all()] == [tier]


def test_a_replacement_takes_the_place_of_the_other(app, agent):
    old = app.memory.add("Never force push", durable=True)
    new = app.memory.add("Force push only to forks", "shop", namespace="agent", replaces=old.id, by=agent)
    assert [(view.id, view.durable, view.namespace) for view in app.memory.all()] == [(new.id, True, "user")]


def test_a_read_stops_at_the_first_sufficient_tier(app, agent):
    app.memory.add("Lunch arrives at noon", "shop", by=agent)
    app.memory.add("Lunch is paid by the office", "shop", durable=True)
    assert found(app, "lunch") == ["Lunch arrives at noon"]
    assert len(found(app, "lunch", all_tiers=True)) == 2
    assert [app.memory.search(query).answered_by for query in ("lunch paid", "zebra")] == ["long", None]
    board = app.memory.dashboard()
    assert board.sizes == {"short": 1, "mid": 0, "long": 1}
    assert board.reads == 3
    assert board.queue_depth == 1
    assert board.hit_rates == {"short": 1 / 3, "mid": 0, "long": 1 / 3}


def test_mid_term_memory_follows_the_lineage(app, agent, home):
    app.memory.add("Webhook retries stop after five", "shop", by=agent)
    heir, stranger = (ClaudeTranscript(home, name=name) for name in ("heir", "stranger"))
    heir.prompt(app.handoff(agent.session).text)
    stranger.prompt("Something else")
    app.scan()
    askers = [Requester("codex", app.show(transcript.id).session.id) for transcript in (heir, stranger)]
    assert [len(found(app, "webhook retries", by=asker)) for asker in askers] == [1, 0]


def test_namespaces(app, agent):
    for namespace in ("space", "agent", "user"):
        app.memory.add(f"Tabs, says the {namespace}", "shop", durable=True, namespace=namespace, by=agent)
    app.memory.add("Something else", "maps")

    def seen(space, by):
        return {view.namespace for view in app.memory.search("tabs", space, by=by).memories}

    assert seen("shop", agent) == {"space", "agent", "user"}
    assert seen("shop", Requester("codex")) == {"space", "user"}
    assert seen("maps", agent) == {"user"}
    [own] = [view for view in app.memory.all() if view.namespace == "agent"]
    with pytest.raises(PantheonError, match="No memory"):
        app.memory.delete(own.id, by=Requester("codex"))
    assert "says the agent" not in app.resume("shop").text + app.handoff(agent.session).text


def test_edits_links_and_history(app, agent):
    first = app.memory.add("The cache is in Redis", "shop", durable=True, links=["./src\\cache.py", agent.session])
    second = app.memory.add("It is warmed nightly", "shop", durable=True, links=[first.id])
    app.memory.update(first.id, "The cache is in Valkey", by=agent)
    detail = app.memory.get(first.id[:6])
    assert [(view.text, view.author) for view in detail.history] == [("The cache is in Redis", "user")]
    assert {(link.relation, link.kind) for link in detail.links} == {
        ("source", "session"),
        ("links to", "file"),
        ("links to", "session"),
        ("linked from", "memory"),
    }
    assert [view.id for view in app.memory.about("src/cache.py")] == [first.id]
    assert [view.id for view in app.memory.about(first.id)] == [second.id]
    app.memory.delete(first.id)
    app.reindex()
    assert [view.id for view in app.memory.all()] == [second.id]
    assert found(app, "cache") == []


@pytest.mark.parametrize("query", ["kubernets namespace", "デプロイ", 'KUBERNETES" OR (*', "deploying"])
def test_a_long_term_memory_is_found_however_it_is_asked_for(app, query):
    app.memory.add(text := "Deploy to the Kubernetes namespace: デプロイは金曜禁止", durable=True)
    app.memory.add("Invoices are in euros", durable=True)
    app.memory.consolidate()
    assert found(app, query) == [text]


def test_durable_memory_goes_into_resume_and_handoffs_within_their_budgets(app, agent):
    for number in range(80):
        app.memory.add(f"Service {number} is owned by team {number * 7}", "shop", durable=True)
    app.memory.add("A passing thought about webhook retries", "shop", by=agent)
    app.memory.add("Maps use metres", "maps", durable=True)
    app.memory.add("I read British English", durable=True)
    handoff = app.handoff(agent.session, budget=600)
    for text in (handoff.text, app.resume("shop").text):
        for words in ("British", "Service 79 "):
            assert words in text
        for words in ("Service 0 ", "passing", "metres"):
            assert words not in text
    assert handoff.tokens <= 600


def test_a_deleted_memory_is_not_inherited_from_a_handoff(app, agent, home):
    memory = app.memory.add("Never deploy on Fridays", "shop", durable=True)
    heir = ClaudeTranscript(home, name="heir")
    heir.prompt(app.handoff(agent.session).text)
    talk(heir, "Carry on", "Done.")
    app.memory.delete(memory.id)
    assert "Fridays" not in app.handoff(heir.id).text


def test_what_outlasts_a_handoff_is_offered_once(app, claude, home):
    talk(claude, "Add retries. Never touch the billing tables. Do not add new dependencies.", "Done.")
    handoff = app.handoff(claude.id)
    assert app.memory.offers() == []
    ClaudeTranscript(home, name="heir").prompt(handoff.text)
    app.scan()
    kept, declined = sorted(app.memory.offers("shop"), key=lambda offer: "billing" not in offer.text)
    app.memory.answer_offer(kept.id, accept=True)
    app.memory.answer_offer(declined.id, accept=False)
    assert [(view.text, view.durable, view.source) for view in app.memory.all()] == [(kept.text, True, kept.source)]
    assert app.memory.offers() == []


def test_secrets_are_masked_and_forgetting_and_redacting_reach_memories(app, agent):
    app.memory.add(f"The token is {SECRET}", durable=True)
    app.memory.add("The door code is swordfish42", "shop", durable=True)
    app.memory.add("Lunch is at zanzibar", "shop", by=agent)
    app.memory.update(app.memory.add("Webhooks go to quagmire", "shop", durable=True, by=agent).id, "To quagmire 2")
    app.memory.consolidate()
    app.redact("swordfish42")
    app.forget(agent.session)
    assert [word for word in (SECRET, "swordfish42", "zanzibar", "quagmir") if word.encode() in stored(app)] == []
    assert len(app.memory.all()) == 2
    assert app.memory.consolidate().embedded == 1
    app.forget(space="shop")
    assert [view.space for view in app.memory.all()] == [None]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"text": " "}, "some text"),
        ({"text": "x" * 4001}, "4,000"),
        ({"source": "nowhere#none"}, "session"),
        ({"replaces": "zzzzzz"}, "No memory"),
        ({"folder": "/work/diary"}, "excluded"),
    ],
)
def test_a_refusal_stores_nothing(app, configure, options, cause):
    configure("[capture]\nexclude = ['diary']")
    with pytest.raises(PantheonError, match=cause):
        app.memory.add(**{"text": "A fact"} | options)
    assert app.memory.all() == []


def test_the_command_line(app):
    assert (
        "long-term, durable, in shop" in run("memory", "add", "The port is 80", "--space", "shop", "--durable").stdout
    )
    run("memory", "add", "The port is 8080", "--space", "shop", "--durable")
    run("scan")
    [memory] = json.loads(run("memory", "search", "which port?", "--space", "shop", "--json").stdout)["memories"]
    assert memory["text"] == "The port is 8080"
    assert memory["tier"] == "long"
    assert "Supersedes:" in run("memory", "show", memory["id"]).stdout
    assert "answered 100%" in run("memory", "stats").stdout
    run("memory", "edit", memory["id"], "The port is \x1b[31m9090")
    listed = run("memory").stdout
    assert "9090" in listed
    assert "\x1b" not in listed
    run("memory", "delete", memory["id"])
    assert app.memory.all() == []
    assert app.verify().faults == []
