"""What is held back from a vault and from a model, although it is archived."""

import pytest
from support import repository, talk
from support.machines import everything_in, settle

from pantheon_desktop import PantheonError
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript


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
    laptop.handoff(session.id)  # It would store an overview of the whole space.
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


def test_turns_that_arrive_late_follow_a_move_when_the_old_space_is_forgotten(laptop, tower, bare):
    first = laptop.connect(bare).work("Plan the clinic")
    laptop.sync()
    tower.connect(bare).sync()
    tower.move_session(first.id, "clinic")
    tower.forget(space="shop")
    first.prompt("And its car park")
    laptop.scan()
    settle(laptop, tower)
    assert laptop.prompts() == tower.prompts() == ["And its car park", "Plan the clinic"]


def test_a_session_that_is_moved_and_kept_local_leaves_no_overview_behind(laptop, bare):
    clinic = laptop.work("Plan the clinic")
    laptop.work("Plan the shop")
    laptop.handoff(clinic.id)
    laptop.move_session(clinic.id, "clinic")
    laptop.app.vaults.move("clinic", "local")
    assert "Plan the clinic" not in sent(laptop.connect(bare), bare)


def test_a_redaction_reaches_what_was_sent_before_the_project_was_excluded(laptop, tower, bare, acme):
    laptop.sync()
    tower.connect(bare).sync()
    say(laptop, acme, "Audit the merger again, in private")
    laptop.save_settings("capture", {"exclude": ["acme"]})
    laptop.redact("the merger")
    on_the_remote = sent(laptop, bare)
    tower.sync()
    assert ("merger" in on_the_remote, "in private" in on_the_remote) == (False, False)
    assert tower.prompts() == ["Audit [masked:custom]"]


def test_a_local_project_is_sent_to_no_model_elsewhere(laptop, acme):
    elsewhere = "https://models.invalid/v1"
    laptop.app.vaults.move("acme", "local")
    laptop.save_settings("providers", {"far": {"url": elsewhere, "model": "any"}})
    laptop.save_settings("embeddings", {"enabled": True, "url": elsewhere, "model": "any"})
    with laptop.in_use(), pytest.raises(PantheonError, match="kept on this machine"):
        laptop.app.models.consult("What about the merger?", folder=str(acme))
    assert "kept on this machine" in laptop.handoff(refine=True).warning
    assert laptop.embed() == 0
    laptop.app.memory.add("The merger closes in May.", "acme", durable=True)
    assert laptop.app.memory.consolidate().embedded == 0
    assert [found.text for found in laptop.app.memory.search("merger", "acme").memories] == [
        "The merger closes in May."
    ]
