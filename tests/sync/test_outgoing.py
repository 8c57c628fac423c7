"""What is held back from a vault and from a model, although it is archived."""

import pytest
from machines import everything_in
from support import repository, talk

from pantheon_desktop import PantheonError
from pantheon_desktop.demo.transcripts import ClaudeTranscript


def say(machine, folder, words):
    session = ClaudeTranscript(machine.home, str(folder), words[-40:])
    talk(session, words, "Done.")
    machine.scan()
    return session


def sent(machine, remote):
    machine.sync()
    return everything_in(remote).decode(errors="replace")


def titles_of_problems(machine):
    return " ".join(problem.title for problem in machine.problems())


@pytest.fixture
def acme(laptop, bare):
    folder = repository(laptop.home / "acme", "git@example.com:acme/app.git")
    say(laptop.connect(bare), folder, "Audit the merger")
    return folder


@pytest.mark.parametrize("restriction", ["exclude", "local"])
def test_a_session_of_no_known_project_waits_for_the_user_who_restricts_one(laptop, bare, acme, restriction):
    if restriction == "local":
        laptop.app.vaults.move("acme", "local")
    else:
        laptop.save_settings("capture", {"exclude": ["example.com/acme/*"]})
    say(laptop, laptop.home / "acme-hotfix", "Fix the price")
    laptop.reindex()
    on_the_remote = sent(laptop, bare)
    assert ("merger" in on_the_remote, "price" in on_the_remote) == (False, False)
    assert "“acme-hotfix” needs a vault" in titles_of_problems(laptop)
    laptop.app.vaults.move("acme-hotfix", "default")
    assert "price" in sent(laptop, bare)


def test_nothing_waits_where_nothing_is_restricted(laptop, bare, acme):
    say(laptop, laptop.home / "gone", "Fix the price")
    assert "price" in sent(laptop, bare)


@pytest.mark.parametrize("tie", ["visit", "handoff"])
def test_a_session_with_a_local_projects_words_waits_for_the_user(laptop, bare, acme, tie):
    laptop.app.vaults.move("acme", "local")
    shop = repository(laptop.home / "shop")
    session = say(laptop, shop, laptop.handoff().text if tie == "handoff" else "Start in the shop")
    if tie == "visit":
        session.cwd = str(acme / "src")
    session.prompt("Now the price")
    say(laptop, shop, "Fix the cart")
    on_the_remote = sent(laptop, bare)
    assert ("merger" in on_the_remote, "price" in on_the_remote, "cart" in on_the_remote) == (False, False, True)
    assert "Sync holds back 1 session" in titles_of_problems(laptop)
    laptop.move_session(session.id, "shop")
    assert "price" in sent(laptop, bare)


def test_a_move_reaches_the_other_machine(laptop, tower, bare):
    first = laptop.connect(bare).work("Plan the clinic")
    laptop.work("Plan the shop")
    laptop.sync()
    tower.connect(bare).sync()
    laptop.move_session(first.id, "clinic")
    laptop.forget(space="shop")
    laptop.sync()
    tower.sync()
    assert [(session.space, session.title) for session in tower.sessions()] == [("clinic", "Plan the clinic")]


def test_a_local_project_is_sent_to_no_model_elsewhere(laptop, acme):
    elsewhere = "https://models.invalid/v1"
    laptop.app.vaults.move("acme", "local")
    laptop.save_settings("providers", {"far": {"url": elsewhere, "model": "any"}})
    laptop.save_settings("embeddings", {"enabled": True, "url": elsewhere, "model": "any"})
    with laptop.in_use(), pytest.raises(PantheonError, match="kept on this machine"):
        laptop.app.models.consult("What about the merger?", folder=str(acme))
    assert "kept on this machine" in laptop.handoff(refine=True).warning
    assert laptop.embed() == 0
