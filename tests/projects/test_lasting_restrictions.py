"""Exclusion, `local` and forgetting hold when a project is renamed, visited, forked or quoted."""

import os
import shutil

import pytest
from support import git, repository, talk
from support.machines import everything_in

from pantheon_desktop import PantheonError
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript


def say(machine, folder, words):
    session = ClaudeTranscript(machine.home, str(folder), words[-40:])
    talk(session, words, "Done.")
    machine.scan()
    return session


def visit(machine, session, folder, words):
    session.cwd = str(folder)
    talk(session, words, "Done there.")
    machine.scan()


def sent(machine, remote):
    machine.connect(remote).sync()
    return everything_in(remote).decode(errors="replace")


def restrict(machine, how, name="acme"):
    if how == "local":
        machine.app.vaults.move(name, "local")
    elif how == "forget":
        machine.forget(space=name)
    else:
        machine.save_settings("capture", {"exclude": [how]})
        machine.scan()


def titles_by_space(machine):
    spaces = [space.name for space in machine.spaces() if space.sessions]
    return {space: sorted(session.title for session in machine.sessions(space)) for space in spaces}


@pytest.fixture
def acme(laptop):
    folder = repository(laptop.home / "acme", "git@example.com:acme/app.git")
    say(laptop, folder, "Audit the merger")
    return folder


@pytest.fixture
def shop(laptop):
    return repository(laptop.home / "shop", "git@example.com:me/shop.git")


@pytest.mark.parametrize("how", ["example.com/acme/*", "~/acme", "local", "forget"])
@pytest.mark.parametrize("change", ["folder", "remote", "both"])
def test_a_restriction_follows_the_repository(laptop, bare, acme, how, change):
    restrict(laptop, how)
    if change != "folder":
        git(acme, "remote", "set-url", "origin", "git@example.com:globex/site.git")
    if change != "remote":
        acme = acme.rename(laptop.home / "renamed")
    say(laptop, acme, "Fix the price")
    with laptop.in_use():
        on_the_remote = sent(laptop, bare)
    assert "merger" not in on_the_remote
    assert "price" not in on_the_remote


def test_an_exclusion_takes_in_all_parts_of_a_project(laptop):
    home = laptop.home
    laptop.save_settings("capture", {"exclude": ["example.com/acme/*", "diary", "tax", "~/clients"]})
    fork = repository(home / "fork", "git@example.com:me/app.git")
    git(fork, "remote", "add", "upstream", "git@example.com:acme/app.git")
    repository(home / "diary")
    repository(home / "site", "git@example.com:acme/site.git")
    (home / "notes/tax/2026").mkdir(parents=True)
    excluded = [
        fork,
        home / "notes/tax/2026",
        repository(home / "diary/vendor/lib", "git@example.com:x/lib.git"),
        repository(home / "site/vendor/theme", "git@example.com:x/theme.git"),
        repository(home / "copy", str(repository(home / "clients/globex"))),
    ]
    for number, folder in enumerate(excluded):
        say(laptop, folder, f"Secret {number}")
    say(laptop, repository(home / "taxi"), "Open work")
    assert laptop.prompts() == ["Open work"]


def test_a_visit_to_a_project_that_is_excluded_later_is_not_sent(laptop, bare, acme, shop):
    visit(laptop, say(laptop, shop, "Build the cart"), acme, "Check the takeover")
    say(laptop, shop, "Style the footer")
    restrict(laptop, "~/acme")
    with laptop.in_use():
        on_the_remote = sent(laptop, bare)
    assert "takeover" not in on_the_remote
    assert "footer" in on_the_remote


def test_forgetting_a_space_takes_what_other_sessions_said_there(laptop, acme, shop):
    session = say(laptop, shop, "Build the cart")
    visit(laptop, session, acme, "Check the takeover")
    visit(laptop, session, shop, "Finish the cart")
    forgotten = laptop.forget(space="acme")
    assert forgotten.visitors == [laptop.show(session.id).session.id]

    visit(laptop, session, acme, "Sign the takeover")
    visit(laptop, session, shop, "Ship the cart")
    laptop.reindex()
    laptop.scan()
    assert laptop.prompts() == ["Build the cart", "Finish the cart", "Ship the cart"]
    assert b"takeover" not in laptop.files()
    assert b"Done there." in laptop.files()


def test_a_session_that_was_shown_a_local_one_is_held_back(laptop, bare, acme, shop):
    restrict(laptop, "local")
    [hit] = laptop.search("merger").hits
    session = say(laptop, shop, "Look it up")
    session.run("pantheon search merger --everywhere", f"[{hit.citation}] {hit.text}")
    say(laptop, shop, "Style the footer")
    on_the_remote = sent(laptop, bare)
    assert "Audit the merger" not in on_the_remote
    assert "footer" in on_the_remote


def test_a_fork_that_does_not_name_its_local_source_is_held_back(laptop, bare, shop):
    acme = repository(laptop.home / "acme")
    source = say(laptop, acme, "Audit the merger")
    restrict(laptop, "local")
    fork_id = source.id[:-4] + "f0f0"
    rows = source.path.read_text().replace(f'"{source.id}"', f'"{fork_id}"').replace("acme", "shop")
    source.path.with_name(f"{fork_id}.jsonl").write_text(rows)
    laptop.scan()
    assert len(laptop.sessions("shop")) == 1
    assert "merger" not in sent(laptop, bare)


def test_a_project_that_is_no_repository_yet_gets_nothing_of_others(laptop, acme):
    (laptop.home / "new/src").mkdir(parents=True)
    (laptop.home / "new/package.json").write_text("{}")
    assert laptop.sessions(laptop.scope_at(laptop.home / "new/src")) == []
    assert len(laptop.sessions(laptop.scope_at(laptop.home))) == 1


def test_clones_of_a_starter_are_apart_before_they_have_remotes_of_their_own(laptop):
    for name in ("shop", "clinic"):
        say(laptop, repository(laptop.home / name, "git@example.com:kits/next-starter.git"), f"Set up {name}")
    laptop.forget(space="clinic")
    say(laptop, repository(laptop.home / "blog", "git@example.com:kits/next-starter.git"), "Set up blog")
    assert titles_by_space(laptop) == {"blog": ["Set up blog"], "shop": ["Set up shop"]}


def test_clones_with_unrelated_names_are_reported_and_not_forgotten_together(laptop):
    for name in ("shop", "clinic"):
        say(laptop, repository(laptop.home / name, "git@example.com:kits/commerce.git"), f"Set up {name}")
    with pytest.raises(PantheonError, match="only one folder of the space 'shop'"):
        laptop.forget(space="clinic")
    assert any("may be more than one project" in problem.title for problem in laptop.problems())

    laptop.split_space("shop")
    say(laptop, laptop.home / "clinic", "Launch clinic")
    assert titles_by_space(laptop) == {"clinic": ["Launch clinic", "Set up clinic"], "shop": ["Set up shop"]}


def test_a_new_repository_without_a_remote_at_a_used_path_is_another_project(laptop):
    folder = repository(laptop.home / "scratch")
    say(laptop, folder, "First idea")
    shutil.rmtree(folder)
    repository(folder)
    os.utime(folder / ".git" / "description", (0, 0))  # Some file systems' clocks are too coarse for a test.
    say(laptop, folder, "Second idea")
    say(laptop, folder, "More of the second")
    assert sorted(titles_by_space(laptop).values()) == [["First idea"], ["More of the second", "Second idea"]]


def test_one_clone_under_several_names_is_not_reported(laptop, acme):
    renamed = acme.rename(laptop.home / "billing")
    say(laptop, renamed, "Fix the price")
    git(renamed, "remote", "set-url", "origin", "git@example.com:acme/billing.git")
    say(laptop, renamed, "Fix the tax")
    assert not any("more than one project" in problem.title for problem in laptop.problems())
