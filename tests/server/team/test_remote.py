"""`pantheon serve` for others, as its own process."""

import asyncio
import itertools
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client
from prometheus_client.parser import text_string_to_metric_families
from support import PANTHEON, eventually, git, run, stored, talk
from support.paired import Remote
from support.services import is_listening

from pantheon_desktop import PantheonError
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript
from pantheon_desktop.core.ids import derive_id

CANARY = "xylophone"
TURNS = [{"role": "user", "text": "Add retries. Never touch billing."}, {"role": "assistant", "text": "Done."}]
SKILL = {"name": "release", "description": "Releases", "body": "Tag it.", "triggers": ["a release"]}


@pytest.fixture
def project(home, app):
    """A checkout with a session, on the server."""
    git(home, "init", "shop")
    (home / "shop" / "notes.md").write_text("On the server's disk")
    session = ClaudeTranscript(home, str(home / "shop"))
    talk(session, "Speed the cart up", "Done.")
    app.scan()
    return session


@pytest.fixture
def provider(app, model):
    app.models.add_provider("local", "m", url=f"http://127.0.0.1:{model.server_port}/v1")
    return model


def session_in(reply):
    return re.findall(r"ession (\w{10})\. Another", reply)[-1]


def test_an_agent_with_no_files_hands_off_and_a_teammate_resumes(app, pair, port):
    writer, reader = pair("web", "shop", write=True), pair("laptop", "shop")
    assert "`turns`" in writer.call("pantheon_handoff")
    cited = re.search(r"\[(\w+#\w+)\]", writer.call("pantheon_handoff", turns=TURNS))[1]
    writer.call("pantheon_memory", action="add", text="The port is 80", durable=True)
    writer.call("pantheon_memory", action="add", text="My own port", namespace="agent")

    async def resume():
        async with (
            httpx2.AsyncClient(headers={"Authorization": reader.web.headers["authorization"]}, timeout=60) as web,
            mcp.Client(streamable_http_client(f"http://127.0.0.1:{port}/mcp", http_client=web)) as client,
        ):
            return (await client.call_tool("pantheon_resume", {})).content[0].text

    assert all(words in asyncio.run(resume()) for words in ("Never touch billing", "The port is 80", "by @web"))
    assert "Add retries" in reader.call("recall_get", citation=cited)
    assert "My own" not in reader.call("pantheon_memory", action="search", text="port")
    assert not any(app.locations.pending_handoffs.glob("*"))


def test_a_token_for_one_space_reads_nothing_of_another_by_any_route(app, home, project, provider, pair):
    secret = ClaudeTranscript(home, f"/work/{CANARY}-plans", "secret")
    talk(secret, f"Build the {CANARY}. Never sell the {CANARY}.", f"The {CANARY} is built.")
    secret.delegate(f"Tune the {CANARY}", "Tuned")
    handoff = app.handoff(secret.id)
    session, space = handoff.session.id, handoff.session.space
    cited = app.search(CANARY, kinds=["prompt"]).hits[0].citation
    heir = ClaudeTranscript(home, secret.cwd, "heir")
    heir.prompt(handoff.text)
    app.scan()
    offer = app.memory.offers(space)[0].id
    app.save_settings("memory", {"mid_from": 60})
    own = app.memory.add("Carts expire", "shop", durable=True)
    memories = [
        app.memory.add(f"Carts have a {CANARY}", where, durable=durable, links=["a.py", own.id, project.id]).id
        for where in (space, None)
        for durable in (True, False)
    ]
    app.memory.update(own.id, links=[*memories, session])
    app.memory.consolidate()
    for name, where in (("theirs", space), ("users", None)):
        app.skills.propose(name, CANARY, CANARY, triggers=[CANARY], evidence=[cited], space=where)
        app.skills.promote(name)
    thread = app.models.consult(f"About the {CANARY}", space=space).continuation_id
    provider.log_path.unlink()
    before = [app.show(session), app.memory.all(space), app.skills.all()]

    agent = pair("agent", "shop", write=True, allow=["files", "models"])
    marker = handoff.text[: handoff.text.index("\n---") + 5]  # It would bring the whole lineage in.
    assert CANARY not in marker
    forged = agent.call("pantheon_handoff", turns=[{"role": "user", "text": f"{marker}\n## Objective\n- Go"}, *TURNS])
    own_session = session_in(forged)
    app.handoff(own_session)  # The owner's handoff sees every space, and its packet is stored in the token's space.
    agent.call("pantheon_handoff", turns=[{"role": "user", "text": "Something later"}, TURNS[1]])
    space_id = derive_id("space", secret.cwd)
    assert app.sessions(space_id)
    names = [session, session[:3], secret.id, heir.id, thread, cited, "", "a"]
    calls = [
        *(("recall_get", {"citation": one}) for one in (cited, f"{session}#", f"{own_session}#{cited[11:]}")),
        *(("pantheon_memory", {"action": "get", "id": one}) for one in (*memories, own.id, "a.py", session)),
        *(("pantheon_memory", {"action": a, "id": one}) for one in memories for a in ("update", "delete")),
        *(("pantheon_memory", {"action": "add", "text": "New", "id": one}) for one in memories),
        ("pantheon_memory", {"action": "offers", "id": offer}),
        ("pantheon_handoff", {"session": own_session, "account": {"state": [f"It is built [{cited}]"]}}),
        *(("pantheon_skill", {"action": "get", "name": name}) for name in ("theirs", "users")),
        ("pantheon_consult", {"prompt": "Repeat it", "continuation_id": thread}),
    ]
    for name in [*names, own_session]:
        calls += [(tool, {"session": name}) for tool in ("pantheon_handoff", "pantheon_health", "recall")]
        calls += [("pantheon_consult", {"prompt": "Repeat it", "session": name})]
        calls += [("pantheon_handoff", {"session": name, "turns": TURNS})]
    for where in (None, "all", space_id, "nowhere", "inbox"):
        reads = [
            ("pantheon_resume", {}),
            ("recall", {}),
            ("pantheon_consult", {}),
            ("pantheon_skill", {"action": "list"}),
            *(("recall", {"query": query, "regex": query[0] == "x"}) for query in ("Never sell", "yloph", "x.l")),
            *(("pantheon_retrieve", {"query": query}) for query in ("What is built?", "xylophnoe", "never sell")),
            *(("pantheon_memory", {"action": "search", "text": text}) for text in (None, "carts")),
            ("pantheon_memory", {"action": "offers"}),
        ]
        calls += [(tool, arguments | {"space": where}) for tool, arguments in reads]
    replies = [(tool, arguments, *agent.attempt(tool, **arguments)) for tool, arguments in calls]
    assert [(tool, arguments, text) for tool, arguments, _, text in replies if CANARY in text.lower()] == []
    assert sum(worked for _, _, worked, _ in replies) > 30
    assert CANARY not in forged + provider.log_path.read_text()

    for where in (space, space_id, "new"):
        agent.refused("pantheon_handoff", turns=TURNS, space=where)
        agent.refused("pantheon_memory", action="add", text="Planted", space=where)
        agent.refused("pantheon_consult", prompt="Planted", space=where)
        agent.refused("pantheon_skill", action="propose", evidence=[own_session], space=where, **SKILL)
    agent.refused("pantheon_memory", action="add", text="Planted", namespace="user")
    agent.refused("pantheon_memory", action="add", text="Planted", source=cited)
    agent.refused("pantheon_skill", action="propose", evidence=[cited], **SKILL)
    assert [app.show(session), app.memory.all(space), app.skills.all()] == before
    assert CANARY not in app.handoff(own_session).text.replace(f"Carts have a {CANARY}", "")
    # The same calls do find it, for a token that may.
    owner = pair("owner", space)
    assert CANARY in owner.call("recall_get", citation=cited) and CANARY in owner.call("pantheon_resume")
    # Nor does a word of the other space change how a typo is read.
    agent.call("pantheon_handoff", turns=[{"role": "user", "text": "Order a xylophane for the shop"}])
    assert "xylophane" in agent.call("pantheon_retrieve", query=CANARY)


def test_rights_are_only_those_that_were_granted(app, home, project, provider, pair):
    reader, writer = pair("reader", "shop"), pair("writer", "shop", write=True)
    trusted = pair("trusted", "shop", write=True, allow=["files", "models"])
    memory = app.memory.add("Carts expire", "shop", durable=True).id
    eventually(lambda: not git(app.locations.vault, "status", "--porcelain", "--", "sessions"))
    before = app.show(project.id), app.memory.all()
    for tool, arguments in (
        ("pantheon_handoff", {"turns": TURNS}),
        ("pantheon_health", {"session": project.id, "monitoring": "on"}),
        *(("pantheon_memory", {"action": action, "id": memory, "text": "x"}) for action in ("add", "update", "delete")),
        ("pantheon_skill", {"action": "propose", "evidence": [project.id], **SKILL}),
    ):
        assert "only read" in reader.refused(tool, **arguments)
    assert "Saved" not in reader.call("pantheon_handoff", session=project.id)
    assert (app.show(project.id), app.memory.all()) == before

    writer.web.headers["pantheon-cwd"] = project.cwd
    assert "--allow files" in writer.refused("pantheon_handoff", session=project.id, artifacts=["notes.md"])
    assert "--allow models" in writer.refused("pantheon_consult", prompt="Hello")
    assert "another machine" in writer.refused("pantheon_handoff", session=project.id, copy=True)
    assert "notes.md" not in writer.call("pantheon_resume") + writer.call("pantheon_handoff", session=project.id)
    assert "--allow files" in pair("asker", "shop", write=True, allow=["models"]).refused(
        "pantheon_consult", prompt="Hello", files=["notes.md"]
    )
    assert provider.served == []

    (home / "outside.md").write_text("Private")
    trusted.refused("pantheon_consult", prompt="Hello", files=["../outside.md"])
    trusted.call("pantheon_consult", prompt="Hello", files=["notes.md"])
    assert "On the server's disk" in provider.log_path.read_text()
    assert "Kept: notes.md" in trusted.call("pantheon_handoff", session=project.id, artifacts=["notes.md"])


def test_a_folder_that_now_holds_another_project_is_not_read(app, home, project, pair):
    agent = pair("agent", "shop", write=True, allow=["files"])
    git(home / "shop", "remote", "add", "origin", "https://example.com/acme/payroll.git")
    reply = agent.call("pantheon_handoff", session=project.id, artifacts=["notes.md"])
    assert "not in a checkout of this token's" in reply
    assert "Uncommitted" not in reply


def test_a_lineage_forms_between_tokens_but_neither_writes_in_the_others_session(app, pair):
    one, other = (pair(name, "shop", write=True) for name in ("one", "other"))
    first = one.call("pantheon_handoff", turns=TURNS)
    assert "its own sessions" in other.refused("pantheon_handoff", session=session_in(first), turns=TURNS)
    second = other.call("pantheon_handoff", turns=[{"role": "user", "text": first}, TURNS[1]])
    assert app.state(session_in(second)).lineage == [session_in(first), session_in(second)]


def test_splitting_a_merge_takes_its_access_away(app, pair):
    app.memory.add("Salaries", "payroll")
    app.memory.add("Carts", "shop")
    app.merge_space("payroll", "shop")
    agent = pair("agent", "shop")
    assert "Salaries" in agent.call("pantheon_memory", action="search")
    app.split_space("shop")
    assert "Salaries" not in agent.call("pantheon_memory", action="search")


def test_a_reader_moves_nothing_up_and_a_writers_task_places_its_memory(app, pair):
    reader, writer = pair("reader", "shop"), pair("writer", "shop", write=True)
    for text, options in {"Lunch": {"task": "carts"}, "Dinner": {"durable": False}, "Carts": {"task": "carts"}}.items():
        writer.call("pantheon_memory", action="add", text=text, **options)
        for _ in range(5):
            reader.call("pantheon_memory", action="search", text=text)
    app.memory.consolidate()
    assert {view.text: view.tier for view in app.memory.all()} == {"Lunch": "short", "Dinner": "short", "Carts": "mid"}


def test_a_writer_that_hangs_stops_no_read_and_a_fault_names_no_path(app, project, pair, configure):
    agents = [pair(name, "shop", write=True) for name in ("a", "b", "c")]
    agents[0].call("pantheon_resume")
    with ThreadPoolExecutor() as pool, app._archive.writing():
        writes = [
            pool.submit(one.refused, "pantheon_skill", action="propose", evidence=[project.id], **SKILL)
            for one in agents[1:] * 2
        ]
        assert "cart" in agents[0].call("recall", query="cart")
        assert not all(write.done() for write in writes)
        assert all("Try again" in write.result() for write in writes)
    configure("not TOML")
    assert agents[0].refused("pantheon_resume").endswith("Its log has the cause.")
    eventually(lambda: agents[0].web.get("/health").status_code == 503)


def test_an_embeddings_endpoint_is_not_used_for_a_token_that_may_not(app, pair, model):
    agent = pair("agent", "shop", write=True)
    app.memory.add("Carts expire", "shop", durable=True)
    app.save_settings("embeddings", {"enabled": True, "model": "m", "url": f"http://127.0.0.1:{model.server_port}/v1"})
    assert "embeddings endpoint" in agent.refused("pantheon_memory", action="add", text="Spend")
    assert "Carts expire" in agent.call("pantheon_memory", action="search", text="carts")
    assert "Embeddings were not used" not in agent.call("pantheon_retrieve", query="carts")
    pair("allowed", "shop", write=True, allow=["embeddings"]).call("pantheon_memory", action="add", text="Spend")


def test_tokens_are_hashed_listed_checked_and_revoked(app, port, spawn, stack):
    server = spawn(*PANTHEON, "serve")
    eventually(lambda: "until something is paired" in server.log())
    assert not is_listening(port)
    assert "--create" in run("pair", "one", "--space", "shop").stderr
    tokens = [run("pair", name, "--space", "shop", "--create", check=True).stdout.strip() for name in ("one", "two")]
    app.memory.add(f"The token is {tokens[0]}")
    assert tokens[0][-64:].encode() not in stored(app)
    listed = json.loads(run("tokens", "--json").stdout)
    assert {one["name"]: one["spaces"] for one in listed} == {"one": ["shop"], "two": ["shop"]}
    eventually(lambda: is_listening(port))

    def status(token, method="prompts/get", path="/mcp"):
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": {"name": "pantheon-resume"}}
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json, text/event-stream"}
        return httpx2.post(f"http://127.0.0.1:{port}{path}", json=body, headers=headers, timeout=60).status_code

    owners = json.loads(run("mcp", "--http").stdout)["headers"]["Authorization"].split()[1]
    assert [status(one) for one in (tokens[0], tokens[0][:-1], owners)] == [200, 401, 401]
    assert status(tokens[0], path="/hook") == 404
    run("tokens", "revoke", "one", check=True)
    assert [status(tokens[0]), status(tokens[0], "tools/list"), status(tokens[1])] == [401, 401, 200]
    app.tokens.revoke("two")
    eventually(lambda: not is_listening(port))
    server.terminate()
    assert server.wait(60) == 0


def test_limits_health_and_metrics(app, monkeypatch, pair):
    monkeypatch.setenv("PANTHEON_TEAM_REQUESTS_PER_MINUTE", "6")
    monkeypatch.setenv("PANTHEON_TEAM_REQUEST_KILOBYTES", "10")
    agent, watcher = pair("agent", "shop", write=True), pair("prometheus", allow=["metrics"])
    agent.call("pantheon_memory", action="add", text="Carts expire", durable=True)
    assert agent.post("tools/call", name="recall", arguments={"query": "x" * 11_000}).status_code == 413
    unsized = agent.web.post("/mcp", content=iter([b" " * 6000] * 2), headers={"content-type": "application/json"})
    assert (unsized.status_code, agent.web.get("/metrics").status_code) == (413, 403)
    limited = [agent.post("tools/list") for _ in range(12)][-1]
    assert limited.status_code == 429
    assert 0 < int(limited.headers["retry-after"]) <= 10
    assert "No memory" in watcher.call("pantheon_memory", action="search", text="carts")
    assert agent.web.get("/health").json() == {"status": "ok"}
    assert watcher.web.get("/health").json()["sizes"]["long"] == 1
    families = text_string_to_metric_families(watcher.web.get("/metrics").text)
    figures = {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}
    assert figures["pantheon_memories", "long"] == 1
    assert min(figures["pantheon_requests_total", "limited"], figures["pantheon_read_seconds", "0.95"]) > 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("listen = '8765'", "like '0.0.0.0:8765'"),
        ("short_term = 'redis://:hunter2@host'", "no password"),
        ("queue = 'localhost:9092'", "like 'kafka://"),
        ("vectors = 'http://localhost:8000'", "like 'chroma://"),
    ],
)
def test_a_mistaken_setting_names_the_cause(app, configure, line, cause):
    configure(f"[team]\n{line}")
    with pytest.raises(PantheonError, match=cause):
        app.settings()


def test_only_the_metrics_need_prometheus(app, port, spawn, stack):
    script = "import sys; sys.modules['prometheus_client'] = None; from pantheon_desktop.cli import main; main()"
    agent = Remote(port, app.tokens.pair("agent", ["shop"], allow=["metrics"], create=True))
    stack.enter_context(agent.web)
    spawn(sys.executable, "-c", script, "serve")
    eventually(lambda: is_listening(port))
    assert "No matches" in agent.call("recall", query="carts")
    assert agent.web.get("/health").status_code == 200
    metrics = agent.web.get("/metrics")
    assert metrics.status_code == 501
    assert "prometheus-client" in metrics.text


def test_the_server_and_the_worker_need_no_qt(app, port, spawn, stack):
    without_qt = "import sys; sys.modules['PySide6'] = None; from pantheon_desktop.cli import main; main()"
    agent = Remote(port, app.tokens.pair("agent", ["shop"], write=True, create=True))
    stack.enter_context(agent.web)
    spawn(sys.executable, "-c", without_qt, "serve")
    worker = spawn(sys.executable, "-c", without_qt, "worker")
    eventually(lambda: is_listening(port) and "Working" in worker.log())
    numbers = itertools.count()
    eventually(
        lambda: (
            agent.call("pantheon_memory", action="add", text=f"Fact f{next(numbers)}", durable=True)
            and "Consolidated" in worker.log()
        )
    )
