import random
import subprocess
import sys
from dataclasses import astuple
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest
from support import eventually

from pantheon_desktop.knowledge.memory import service

# It dies as it writes its Nth note: before that is in the vault, or after but before the index has it.
DYING = """
import itertools, os, sys
from pantheon_desktop import Pantheon
from pantheon_desktop.storage.vault.store import Vault
write, calls = Vault.write_chunk, itertools.count()
def fatal(*arguments):
    is_last = next(calls) == int(sys.argv[1]) // 2
    if is_last and int(sys.argv[1]) % 2:
        os._exit(9)
    path = write(*arguments)
    return os._exit(9) if is_last else path
Vault.write_chunk = fatal
Pantheon().memory.consolidate()
"""


def live(app):
    return sorted(view.text for view in app.memory.all())


def consolidated(app, *texts):
    views = [app.memory.add(text, "shop", durable=True) for text in texts]
    app.memory.consolidate()
    return views


@pytest.mark.parametrize(
    ("earlier", "later", "state"),
    [
        ("The API runs on port 8080.", "the API runs on port 8080", "merged"),
        ("The API runs on port 8080.", "The API runs on port 9090.", "superseded"),
        ("The staging database is db1.internal", "The staging database is now db2.internal", "superseded"),
        ("Always use tabs.", "Never use tabs.", "superseded"),
        ("Use npm.", "Use pnpm instead of npm.", "superseded"),
        ("The API runs on port 8080.", "The admin API runs on port 9090.", "live"),
        ("Alice reviews Bob's changes", "Bob reviews Alice's changes", "live"),
        ("The frontend is React", "The frontend is TypeScript", "live"),
        ("The frontend is React", "The frontend is now Vue", "superseded"),
        ("A worker is host1", "A worker is host2", "live"),
        ("The server is Ubuntu 22.04", "The server is 10.0.0.5", "live"),
        ("The repo is public", "The repo is now on GitLab", "live"),
        ("Never push to main", "Always push to main branches of forks", "live"),
        ("Never commit .env", "Never commit env/", "live"),
        ("Never delete ./build", "Never delete ../build", "live"),
        ("Run git branch -d to clean up", "Run git branch -D to clean up", "live"),
        ("The build is slow", "The build is flaky", "live"),
        ("The limit is 5, and the timeout is 9", "The limit is 6", "live"),
        ("Use Redis for sessions.", "Never use Redis for the queue.", "live"),
    ],
)
def test_what_becomes_of_an_earlier_memory(app, earlier, later, state):
    old, new = consolidated(app, earlier, later)
    detail = app.memory.get(old.id)
    assert detail.memory.state == state
    assert detail.memory.text == earlier
    assert app.memory.get(new.id).memory.state == "live"
    assert [link.target for link in detail.links] == ([] if state == "live" else [new.id])


@pytest.mark.parametrize("threshold", [0, 60])
def test_a_durable_correction_is_not_hidden_by_a_higher_tier(app, configure, threshold):
    configure(f"[memory]\nmid_from = {threshold}")
    assert app.memory.add("The API port is 8080", "shop").tier == ("short" if threshold else "mid")
    consolidated(app, "The API port is now 9090")
    assert [view.text for view in app.memory.search("API port").memories] == ["The API port is now 9090"]


def test_a_duplicate_keeps_its_links_and_comes_back_if_the_other_is_forgotten(app, claude):
    claude.prompt("Deploy")
    app.scan()
    own = app.memory.add("Deploys need a ticket", "shop", durable=True, links=["deploy.sh"])
    repeated = app.memory.add("Deploys need a ticket", "shop", durable=True, source=claude.id)
    app.memory.consolidate()
    app.reindex()
    assert [view.id for view in app.memory.about("deploy.sh")] == [repeated.id]
    app.forget(claude.id)
    assert [view.id for view in app.memory.all()] == [own.id]


def test_it_can_be_repeated_and_an_edit_undoes_it(app, vault):
    old, _ = consolidated(app, "The port is 80", "The port is 81")
    files = sorted(vault.rglob("*.jsonl"))
    app.close()
    app.locations.memory.unlink()
    app.memory.consolidate()
    assert not any(astuple(app.memory.consolidate()))
    assert sorted(vault.rglob("*.jsonl")) == files
    app.memory.update(old.id)
    app.memory.consolidate()
    assert live(app) == ["The port is 80"]


def test_a_long_memory_is_compressed_and_kept_whole(app):
    text = "The importer needs care. " + "It is really quite slow. " * 60 + "Pass --batch 500 to avoid E4417."
    view = app.memory.get(consolidated(app, text)[0].id).memory
    assert view.text == text
    assert len(view.gist) < 400
    assert "E4417" in view.gist


def test_only_the_unused_that_are_not_durable_are_pruned(app, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(service, "datetime", SimpleNamespace(now=lambda zone: datetime.now(zone) - timedelta(days=100)))
        app.memory.add("Idle")
        app.memory.add("Wanted")
        app.memory.add("Durable", durable=True)
    app.memory.search("wanted")
    assert app.memory.consolidate().pruned == 1
    assert live(app) == ["Durable", "Wanted"]
    assert [view.text for view in app.memory.all(past=True)] == ["Idle"]


def test_a_kill_loses_nothing(app):
    for number in range(12):
        for text in (f"Service s{number} runs on port 1", f"Service s{number} runs on port 2") * 2:
            app.memory.add(text, "shop", durable=True)
    for moment in random.Random(8).sample(range(8), 4):
        assert subprocess.run([sys.executable, "-c", DYING, str(moment)], check=False).returncode == 9
        assert len(app.memory.all()) + len(app.memory.all(past=True)) == 48
        assert app.memory.dashboard().queue_depth
    app.memory.consolidate()
    assert live(app) == sorted(f"Service s{number} runs on port 2" for number in range(12))
    assert len(app.memory.all(past=True)) == 36
    assert app.memory.dashboard().queue_depth == 0
    assert app.verify().faults == []


def test_the_running_app_consolidates_by_itself(app):
    watcher = app.watch(lambda _: None)
    watcher.start()
    try:
        app.memory.add("The port is 80", durable=True)
        app.memory.add("The port is 81", durable=True)
        eventually(lambda: live(app) == ["The port is 81"])
    finally:
        watcher.stop()
