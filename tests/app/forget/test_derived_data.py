"""What is forgotten, redacted or deleted goes from all that derives from it, and from every place that held it."""

import json
import shutil
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest
from support import git, run
from support.convergence import carried_to
from support.machines import everything_in, objects_of, settle

from pantheon_desktop.capture.private_copies import PrivateCopies

SECRET = "zebrafish4471"


def holds_it(machine):
    """Return whether the secret is anywhere in a machine's state folder: files, git objects or private copies."""
    assert machine.verify(restore=False).faults == []
    copies = PrivateCopies(machine.app._archive, machine.app.locations).sessions_containing(SECRET)
    return SECRET.encode() in machine.files() + objects_of(machine.vault) or bool(copies)


def remote_holds_it(remote):
    return SECRET.encode() in everything_in(remote)


def forked(session, name, *prompts):
    """Return the session, after carrying it on in a new file that starts with all of its records."""
    session.path = shutil.copy(session.path, session.path.with_name(f"{name}.jsonl"))
    for prompt in prompts:
        session.prompt(prompt)
    return session


def id_of(machine, native_id):
    return next(view.id for view in machine.sessions() if view.native_id == native_id)


def test_what_later_sessions_quote_goes_and_their_own_words_stay(laptop):
    first = laptop.work(f"Build the {SECRET} exporter.", f"Never mention {SECRET} in a report.")
    pasted = laptop.handoff(first.id).text
    second = laptop.work(f"{pasted}\nCarry on with the tests.", name="second")
    second.title(f"Exporting {SECRET}")
    second.tool("mcp__pantheon__recall", {"query": "exporter"}, f"[{laptop.search(SECRET).hits[0].citation}] {SECRET}")
    later = laptop.work(f"{laptop.handoff(second.id).text}\nNow the docs.", name="third")
    laptop.handoff(later.id)
    plan = laptop.plan_to_forget(first.id)
    assert (len(plan.quoting), holds_it(laptop)) == (2, True)
    laptop.forget(first.id)
    assert not holds_it(laptop)
    laptop.work(f"{pasted}\nPasted afterwards.", name="fourth")
    laptop.reindex()
    laptop.scan()
    assert not holds_it(laptop)
    assert laptop.prompts() == ["Carry on with the tests.", "Now the docs.", "Pasted afterwards."]
    assert "Carry on with the tests." in laptop.handoff(later.id).text


def test_a_fork_loses_the_shared_turns_whenever_it_was_made(laptop):
    session = laptop.work(f"Use {SECRET}")
    session.run(f"login {SECRET}", "ok")
    laptop.scan()
    source, original = session.path, session.id
    forked(session, "before", "Forked before").title(f"About {SECRET}")
    with laptop.in_use():
        assert "1 fork" in run("forget", original, "--dry-run").stdout
    assert holds_it(laptop)
    laptop.forget(original)
    session.path = source
    forked(session, "after", "Forked after")
    laptop.scan()
    laptop.reindex()
    laptop.scan()
    assert laptop.prompts() == ["Forked after", "Forked before"]
    assert not holds_it(laptop)


def test_forgetting_a_fork_leaves_its_source_whole(laptop):
    session = laptop.work("Shared")
    forked(session, "fork", f"Use {SECRET}")
    laptop.scan()
    result = laptop.forget(id_of(laptop, "fork"))
    assert (result.sources, laptop.prompts()) == ([laptop.sessions()[0].id], ["Shared"])
    assert not holds_it(laptop)


def test_a_fork_of_turns_that_only_another_machine_had_loses_them(laptop, tower, bare):
    session = laptop.work("Shared")
    settle(laptop.connect(bare), tower.connect(bare))
    twin = carried_to(tower, session, laptop)
    twin.prompt(f"Unsynced {SECRET}")
    tower.scan()
    forked(twin, "fork", "Forked")
    tower.scan()
    laptop.forget(session.id)
    settle(tower, laptop)
    assert laptop.prompts() == tower.prompts() == ["Forked"]
    assert (holds_it(laptop), holds_it(tower), remote_holds_it(bare)) == (False, False, False)


@pytest.mark.parametrize(("way", "vault"), [("forget", "default"), ("redact", "default"), ("redact", "work")])
def test_it_reaches_a_vault_that_the_space_has_left(laptop, tower, bare, way, vault):
    session = laptop.work(f"Use {SECRET}", "Plain")
    settle(laptop.connect(bare, vault, spaces=["shop"]), tower.connect(bare, vault))
    laptop.app.vaults.move("shop", "local")
    laptop.work("Said in private")
    settle(laptop, tower)
    result = laptop.forget(session.id) if way == "forget" else laptop.redact(SECRET)
    assert (result.reach.cleaned, result.reach.unreached, remote_holds_it(bare)) == ([vault], {}, False)
    settle(tower, laptop)
    assert tower.prompts() == ([] if way == "forget" else ["Plain", "Use [masked:custom]"])
    assert (holds_it(laptop), holds_it(tower), remote_holds_it(bare)) == (False, False, False)
    assert b"Said in private" not in everything_in(bare)


def test_a_vault_that_never_held_it_is_told_nothing(laptop, bare):
    session = laptop.work(f"Use {SECRET}", space="diary")
    laptop.connect(bare, keep_local=["diary"]).sync()
    assert laptop.forget(session.id).reach.cleaned == []
    assert laptop.sync().sent == 0


def test_a_remote_that_is_away_is_named_and_a_later_sync_cleans_it(laptop, remote):
    session = laptop.work(f"Use {SECRET}")
    laptop.connect(remote).sync()
    away = remote.rename(remote.with_name("away"))
    with laptop.in_use():
        assert "Not reached: default." in run("forget", session.id).stdout
    assert (holds_it(laptop), remote_holds_it(away)) == (False, True)
    away.rename(remote)
    laptop.sync()
    assert (holds_it(laptop), remote_holds_it(remote)) == (False, False)


def test_a_remote_that_refuses_force_pushes_is_named_and_still_syncs(laptop, bare):
    session = laptop.work(f"Use {SECRET}")
    laptop.connect(bare).sync()
    git(bare, "config", "receive.denyNonFastForwards", "true")
    assert "history still holds" in laptop.forget(session.id).reach.unreached["default"]
    assert not holds_it(laptop)
    assert laptop.sync().notices
    git(bare, "config", "receive.denyNonFastForwards", "false")
    assert (laptop.sync().notices, holds_it(laptop), remote_holds_it(bare)) == ([], False, False)


def test_a_remote_that_was_disconnected_is_named(laptop, bare):
    session = laptop.work(f"Use {SECRET}")
    laptop.connect(bare).sync()
    laptop.app.vaults.disconnect()
    assert list(laptop.forget(session.id).reach.unreached) == [f"default at {bare.as_uri()}"]
    assert not holds_it(laptop)
    laptop.connect(bare).sync()
    assert not remote_holds_it(bare)


def test_a_redaction_reaches_copies_later_forks_and_what_another_machine_had_not_sent(laptop, tower, bare):
    session = laptop.work(f"Use {SECRET}")
    session.run(f"login {SECRET}", "ok")
    laptop.work("Restorable")
    laptop.scan()
    settle(laptop.connect(bare), tower.connect(bare))
    tower.work(f"Only here: {SECRET}", space="other")
    plan = laptop.plan_to_redact(SECRET)
    done = laptop.redact(SECRET)
    assert (plan.records, plan.sessions, plan.copies) == (done.records, done.sessions, done.sessions)
    forked(session, "fork", "Forked")
    laptop.scan()
    settle(tower, laptop)
    tower.scan()
    assert "Only here: [masked:custom]" in laptop.prompts()
    assert (holds_it(laptop), holds_it(tower), remote_holds_it(bare)) == (False, False, False)
    assert len(PrivateCopies(laptop.app._archive, laptop.app.locations).sessions()) == 1


def test_a_deleted_memory_goes_with_its_versions_and_beats_a_late_edit(laptop, tower, bare):
    laptop.work("One")
    memory = laptop.app.memory.add(f"The salary is {SECRET}", "shop", durable=True)
    laptop.app.memory.update(memory.id, f"The pay is {SECRET}")
    laptop.app.memory.add(f"The pay is {SECRET}", "shop", durable=True)
    laptop.app.memory.consolidate()
    [standing] = laptop.app.memory.all()
    laptop.app.memory.add("Lunch is at noon", "shop", durable=False)
    settle(laptop.connect(bare), tower.connect(bare))
    with laptop.in_use():
        run("memory", "delete", standing.id)
    assert (holds_it(laptop), remote_holds_it(bare)) == (False, False)
    assert [view.text for view in laptop.app.memory.all()] == ["Lunch is at noon"]
    tower.app.memory.update(standing.id, f"The wage is {SECRET}")
    settle(tower, laptop)
    assert (holds_it(laptop), holds_it(tower), remote_holds_it(bare)) == (False, False, False)


def test_a_deleted_skill_goes_with_its_versions_and_its_name_can_be_used_again(laptop):
    session = laptop.work("One")
    about = {"triggers": ["deploy"], "evidence": [session.id], "space": "shop"}
    laptop.app.skills.propose("deploy", f"About {SECRET}", f"Run {SECRET}", **about)
    laptop.commit()
    with laptop.in_use():
        run("skills", "delete", "deploy", "--space", "shop")
    assert not holds_it(laptop)
    assert laptop.app.skills.propose("deploy", "Anew", "Run it", **about).body == "Run it"


def test_a_clock_that_goes_back_loses_no_memory_and_no_edit(laptop, monkeypatch):
    yesterday = SimpleNamespace(now=lambda zone: datetime.now(zone) - timedelta(days=1))
    memory = laptop.app.memory
    about = {"triggers": ["deploy"], "evidence": [laptop.work("One").id], "space": "shop"}
    memory.add("The request timeout is 30 seconds", "shop", durable=True)
    edited = memory.add("Deploys need a ticket", "shop", durable=True)
    laptop.app.skills.propose("deploy", "How", "Old steps", **about)
    for module in ("knowledge.memory.service", "knowledge.skills"):
        monkeypatch.setattr(f"pantheon_desktop.{module}.datetime", yesterday)
    memory.add("The request timeout is 60 seconds", "shop", durable=True)
    memory.update(edited.id, "Deploys need a review")
    laptop.app.skills.propose("deploy", "How", "New steps", **about)
    memory.consolidate()
    laptop.reindex()
    assert [view.text for view in memory.all()] == ["Deploys need a review", "The request timeout is 60 seconds"]
    assert laptop.app.skills.get("deploy", "shop").body == "New steps"


def test_an_agent_cannot_look_up_the_body_of_a_draft(laptop):
    session = laptop.work("Deploy it")
    about = {"triggers": ["deploy"], "evidence": [session.id], "space": "shop"}
    draft = laptop.app.skills.propose("deploy", "How", f"Run {SECRET}", **about)
    session.tool("mcp__pantheon__pantheon_skill", {"action": "propose", "body": draft.body}, "Saved")
    session.run("pantheon skills show deploy", draft.markdown)
    laptop.scan()
    assert sum(SECRET in turn.text for turn in laptop.show(session.id).turns) == 2
    seen = [*laptop.show(session.id, drafts=False).turns, *laptop.search(None).hits]
    assert SECRET not in json.dumps([one.text for one in seen]) + laptop.retrieve("what to run to deploy").text
    assert laptop.search(SECRET).hits == []


def test_the_preview_of_a_redaction_does_not_count_names_that_are_never_masked(laptop):
    session = laptop.work("Deploy it")
    laptop.app.skills.propose("rollout", "How", "Run it", triggers=["deploy"], evidence=[session.id], space="shop")
    assert laptop.plan_to_redact("rollout").records == laptop.redact("rollout").records == 0
