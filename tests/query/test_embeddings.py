import json
import os
import subprocess
import sys
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import PANTHEON, eventually, run, stored

from pantheon_desktop import PantheonError

KEY = "endpoint-key-1234"
TOPICS = [("car", "automobile"), ("bread", "loaf"), ("rain", "drizzle")]
# How this machine reaches Hugging Face, read before the fixtures clear it.
NETWORK = {
    name: value
    for name, value in os.environ.items()
    if name.upper().endswith(("_PROXY", "SSL_CERT_FILE")) or name.startswith("HF_HUB_")
}


def topic_vector(text):
    mentions = [any(word in text for word in topic) for topic in TOPICS]
    return [0.1, *map(float, mentions)]


class Handler(BaseHTTPRequestHandler):
    """An embeddings endpoint whose model knows three topics."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.heard += request["input"]
        data = [{"index": index, "embedding": topic_vector(text)} for index, text in enumerate(request["input"])]
        status = 400 if "Poison" in request["input"] else self.server.status
        self.send_response(status if self.headers["authorization"] == f"Bearer {KEY}" else 401)
        self.end_headers()
        self.wfile.write(json.dumps({"data": data}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard = []
        server.status = 200
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def enabled(app, endpoint, monkeypatch):
    monkeypatch.setenv("PANTHEON_EMBEDDINGS_KEY", KEY)
    app.enable_embeddings("topics", url=endpoint.url)
    endpoint.heard.clear()


def test_a_paraphrase_is_found_and_only_masked_speech_is_sent_once(app, claude, endpoint, enabled):
    claude.prompt("The automobile is blue. PASSWORD=hunter2")
    claude.run("cat log", "tool output")
    assert run("scan").returncode == 0
    assert app.embed() == 0
    assert endpoint.heard == ["The automobile is blue. PASSWORD=[masked:secret]"]
    assert "automobile" in app.retrieve("car").text
    app.disable_embeddings()
    assert app.retrieve("car").confidence == "none"


def test_another_model_embeds_everything_again(app, claude, endpoint, enabled):
    claude.prompt("A loaf")
    app.scan()
    app.embed()
    app.enable_embeddings("another", url=endpoint.url)
    assert app.embed() == 1


def test_memories_are_embedded_after_the_write_and_again_by_another_model(app, endpoint, enabled):
    app.memory.add("The automobile is blue", durable=True)
    assert (endpoint.heard, app.memory.search("car").memories) == ([], [])
    assert app.memory.consolidate().embedded == 1
    assert [view.text for view in app.memory.search("car").memories] == ["The automobile is blue"]
    endpoint.status = 503
    found = app.memory.search("blue")
    assert len(found.memories) == 1
    assert "Only words" in found.note
    app.disable_embeddings()
    assert (app.memory.consolidate().embedded, app.memory.search("car").memories) == (1, [])


def test_a_memory_that_the_endpoint_refuses_holds_up_no_other(app, endpoint, enabled):
    for text in ("One", "Poison", "Three", "Four"):
        app.memory.add(text, durable=True)
    assert (app.memory.consolidate().embedded, app.memory.dashboard().dead_letters) == (3, 1)
    endpoint.heard.clear()
    app.memory.consolidate()
    assert endpoint.heard == []
    assert app.memory.consolidate(rebuild=True).embedded == 3


def test_when_the_endpoint_fails_scanning_and_retrieval_go_on_and_say_so(app, claude, endpoint, enabled):
    claude.prompt("A loaf")
    run("scan")
    endpoint.status = 503
    claude.prompt("Some drizzle")
    scan = run("scan")
    assert scan.returncode == 0
    assert "answered 503" in scan.stderr
    evidence = app.retrieve("drizzle")
    assert "Some drizzle" in evidence.text
    assert "Embeddings were not used" in evidence.text


def test_the_watcher_embeds_in_the_background(app, claude, endpoint, enabled):
    watcher = app.watch(lambda status: None)
    watcher.pace = replace(watcher.pace, tick=0.05, embed=0)
    watcher.start()
    try:
        claude.prompt("Some drizzle")
        assert eventually(lambda: "Some drizzle" in app.retrieve("rain").text)
    finally:
        watcher.stop()


def test_a_refused_key_leaves_them_off(app, endpoint, monkeypatch):
    monkeypatch.setenv("PANTHEON_EMBEDDINGS_KEY", "wrong")
    with pytest.raises(PantheonError, match="refused the key"):
        app.enable_embeddings("topics", url=endpoint.url)
    assert not app.settings().embeddings.enabled


def test_without_the_extra_the_error_names_it_and_the_alternative(app, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(PantheonError, match=r"`embeddings` extra\.\n.*--with embeddings.*`--url`"):
        app.enable_embeddings()


@pytest.mark.parametrize("has_keyring", [True, False])
def test_the_key_goes_in_the_keyring_or_nowhere(app, desktop, endpoint, has_keyring):
    environment = desktop("--no-tray", keyring=has_keyring).environment
    command = [*PANTHEON, "embeddings", "on", "--url", endpoint.url, "--model", "topics", "--key"]
    result = subprocess.run(command, input=f"{KEY}\n", env=environment, capture_output=True, text=True)
    assert (result.returncode == 0, app.settings().embeddings.enabled) == (has_keyring, has_keyring)
    assert has_keyring or "Set PANTHEON_EMBEDDINGS_KEY instead" in result.stderr
    assert KEY.encode() not in stored(app) + app.paths()["settings"][0].read_bytes()


@pytest.mark.skipif(not os.environ.get("CI"), reason="downloads a model of 90 MB; set CI=true to run it")
def test_the_local_model_finds_a_paraphrase(app, claude):
    claude.prompt("The automobile would not start this morning")
    claude.reply("Sourdough needs a longer proof in winter")
    app.scan()
    result = run("embeddings", "on", env=os.environ | NETWORK)
    assert result.stdout == "Embeddings are on.\nEmbedded 2 turns.\n", result.stderr
    app.retrieve("vehicle trouble")
    [model] = app._services.retrieval._model_processes.values()
    model._child.terminate()  # As when it has been idle.
    assert "automobile" in app.retrieve("vehicle trouble").text
    process = model._child
    app.close()
    assert process.status == 0
