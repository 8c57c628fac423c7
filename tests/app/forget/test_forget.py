"""Forgetting and redacting reach every machine, history and remote, and take no more than they should."""

import shutil
import subprocess
from unittest import mock

import numpy as np
import pytest
from support import PANTHEON, git, run
from support.convergence import carried_to
from support.machines import everything_in, objects_of, settle

from pantheon_desktop import PantheonError
from pantheon_desktop.app.forget import Reach
from pantheon_desktop.app.services.vaults import Vaults
from pantheon_desktop.query.embeddings.store import PassageVectors
from pantheon_desktop.storage.vault.store import INLINE_CHARACTERS

SECRET = "zebrafish4471"


def is_clean(*machines):
    assert [machine.verify(restore=False).faults for machine in machines] == [[]] * len(machines)
    return not any(SECRET.encode() in machine.files() for machine in machines)


def test_a_forgotten_session_goes_from_every_machine_and_is_not_captured_again(pair):
    laptop, tower = pair
    session = laptop.work(f"The word is {SECRET}")
    session.delegate(f"Look up {SECRET}", "Found")
    session.run("dump", f"{SECRET} " * 20_000)
    laptop.handoff(session.id)
    laptop.handoff(laptop.work("Keep this").id)  # The space's overview now quotes both.
    settle(laptop, tower)
    (tower.state / "handoffs").mkdir()
    (tower.state / "handoffs" / "saved.md").write_text(tower.handoff(session.id).text)
    twin = carried_to(tower, session, laptop)
    twin.prompt(f"Not synced yet: {SECRET}")
    tower.catch_up()
    assert len(laptop.forget(session.id).sessions) == 2
    assert is_clean(laptop)
    settle(laptop, tower)
    assert is_clean(laptop, tower)
    session.prompt(f"Again {SECRET}")
    for machine in pair:
        machine.reindex()
        machine.scan()
        assert machine.prompts() == ["Keep this"]
    assert is_clean(laptop, tower)


def test_a_forgotten_space_takes_along_sessions_that_the_forgetter_never_saw(pair, third, remote):
    laptop, tower = pair
    laptop.work("One", space=SECRET)
    laptop.work("Keep this")
    tower.work("Sent", space=SECRET)
    tower.sync()
    tower.work("Unsent", space=SECRET)
    laptop.forget(space=SECRET)
    settle(laptop, tower, third.connect(remote))
    tower.work("Later", space=SECRET)
    for machine in (laptop, tower, third):
        assert ([space.name for space in machine.spaces()], machine.prompts()) == (["shop"], ["Keep this"])
    assert is_clean(laptop, third)


def test_a_fork_on_another_machine_loses_the_turns_that_it_shares(pair, third, remote):
    laptop, tower = pair
    session = laptop.work("Shared")
    settle(laptop, tower)
    fork = carried_to(tower, session, laptop)
    fork.path = fork.path.rename(fork.path.with_name("fork.jsonl"))
    fork.prompt("Forked")
    tower.scan()
    fork.path.unlink()
    laptop.forget(laptop.sessions()[0].id)
    settle(laptop, tower, third.connect(remote))
    assert laptop.prompts() == tower.prompts() == third.prompts() == ["Forked"]


def test_vectors_go_too(laptop):
    sessions = laptop.work("Forget this"), laptop.work("Keep this")
    gone, kept = (laptop.show(session.id).turns[0].id for session in sessions)
    with PassageVectors.open(laptop.state / "vectors.sqlite", "a model") as store:
        for turn, vector in ((gone, [0, 1.0]), (kept, [1.0, 0])):
            store.add(turn, [0], np.array([vector]), np.array(vector))
    laptop.forget(sessions[0].id)
    with PassageVectors.open(laptop.state / "vectors.sqlite", "a model") as store:
        assert (store.turn_ids(), list(store.centre() > 0)) == ({kept}, [True, False])


def test_redacting_masks_every_copy_and_keeps_every_citation(pair):
    laptop, tower = pair
    session = laptop.work(f"Log in with {SECRET} from now on")
    session.title(f"Use {SECRET}")
    session.run(f"login {SECRET}", "x " * (INLINE_CHARACTERS // 2 - 2) + SECRET + " y" * 200_000)
    laptop.handoff(session.id)
    twin = carried_to(tower, session, laptop)
    twin.prompt("Only on the tower")
    tower.scan()  # Into chunks of its own, which the laptop has never seen.
    before = {turn.citation: turn.text.replace(SECRET, "[masked:custom]") for turn in tower.show(session.id).turns}
    assert laptop.redact(f" {SECRET}\n").sessions == [laptop.sessions()[0].id]
    assert is_clean(laptop)
    settle(laptop, tower)
    for machine in pair:
        machine.reindex()
        machine.scan()
        assert {turn.citation: turn.text for turn in machine.show(session.id).turns} == before
    assert is_clean(laptop, tower)
    assert laptop.redact(SECRET).records == 0


def test_the_same_long_output_after_a_redaction_is_whole(pair):
    laptop, tower = pair
    output = SECRET + " word" * 40_000
    session = laptop.work("Dump it")
    session.run("dump", output)
    laptop.redact(SECRET)
    session.run("dump", output)
    laptop.scan()
    settle(laptop, tower)
    assert tower.show(session.id).turns[-1].text == output


def test_a_forks_title_is_redacted_with_its_source(laptop):
    session = laptop.work(f"Use {SECRET}")
    shutil.copy(session.path, session.path.with_name("fork.jsonl"))
    laptop.redact(SECRET)
    assert [view.title for view in laptop.sessions()] == ["Use [masked:custom]"] * 2
    assert is_clean(laptop)


def test_a_secret_is_found_as_json_spells_it_and_where_a_title_cuts_it(laptop):
    secret = f'{SECRET}"\\é' + "k" * 120
    session = laptop.work(secret)
    session.tool("Login", {"word": secret}, "ok")
    laptop.handoff(session.id)
    laptop.redact(secret)
    assert is_clean(laptop)


def test_two_machines_that_redact_at_once_lose_no_turn(pair):
    laptop, tower = pair
    laptop.handoff(laptop.work(f"Use {SECRET}", f"Both {SECRET} and marmoset99.", "Plain").id)
    settle(laptop, tower)
    with mock.patch.object(Vaults, "carry_out_tombstones", return_value=Reach()):  # Neither is online.
        laptop.redact(SECRET)
        tower.redact("marmoset99")
    settle(laptop, tower)
    assert (
        laptop.prompts()
        == tower.prompts()
        == ["Both [masked:custom] and [masked:custom].", "Plain", "Use [masked:custom]"]
    )
    assert is_clean(laptop, tower)
    assert b"marmoset99" not in laptop.files() + tower.files()


def test_a_forgotten_project_stays_so_when_it_gains_a_remote(laptop, tmp_path):
    git(tmp_path, "init", "diary")
    where = f"..{(tmp_path / 'diary').as_posix()}"
    laptop.work("Before", space=where)
    laptop.forget(space="diary")
    git(tmp_path / "diary", "remote", "add", "origin", "https://git.example/you/diary")
    laptop.work("After", space=where)
    assert laptop.prompts() == []
    assert any("was forgotten" in problem.title for problem in laptop.problems())


def test_a_redaction_waits_for_its_replacement(laptop, tower, folder, monkeypatch):
    laptop.work(f"Use {SECRET}")
    settle(laptop.connect(folder), tower.connect(folder))
    monkeypatch.setattr("pantheon_desktop.storage.sync.bundles.BUNDLE_BYTES", 1)
    before = set(folder.rglob("*.bundle"))
    laptop.save_settings("capture", {"mask": [SECRET]})
    laptop.redact()
    [late] = [path for path in set(folder.rglob("*.bundle")) - before if b"masked" in everything_in_one(path)]
    whole = late.read_bytes()
    late.unlink()
    assert (tower.sync().waiting, tower.prompts()) == (1, [f"Use {SECRET}"])
    late.write_bytes(whole)
    assert (tower.sync().waiting, tower.prompts()) == (0, ["Use [masked:custom]"])


def everything_in_one(bundle):
    alone = bundle.parents[3] / f"alone-{bundle.stem}"
    alone.mkdir()
    shutil.copy(bundle, alone)
    return everything_in(alone)


def test_the_users_patterns_apply_to_what_is_archived(laptop):
    laptop.work(f"Use {SECRET}")
    laptop.save_settings("capture", {"mask": ["zebra[a-z]+[0-9]+"]})
    with laptop.in_use():
        assert "Masked 1 record in 1 session" in run("redact", "--patterns").stdout
    assert is_clean(laptop)


@pytest.mark.parametrize("way", ["forget", "redact"])
def test_the_same_command_cleans_history_and_remotes(pair, third, remote, way):
    laptop, tower = pair
    session = laptop.work(f"Use {SECRET}")
    tower.work("Keep this")
    laptop.work("And this")
    settle(laptop, tower)
    with laptop.in_use():
        command = [*PANTHEON, "forget", session.id] if way == "forget" else [*PANTHEON, "redact"]
        output = subprocess.run(command, input=SECRET, capture_output=True, encoding="utf-8", check=True).stdout
    assert "It is gone from this machine and from the vault “default”, history included." in output
    assert SECRET.encode() not in objects_of(laptop.vault)
    tower.sync()  # It still has the old history, and must not bring it back.
    assert SECRET.encode() not in everything_in(remote) + objects_of(laptop.vault) + objects_of(tower.vault)
    third.connect(remote).sync()
    assert laptop.turns() == tower.turns() == third.turns()
    assert {"Keep this", "And this"} <= set(third.prompts())
    assert is_clean(laptop, tower, third)


def test_what_could_take_too_much_is_refused(laptop):
    session = laptop.work("One")
    mistakes = [
        laptop.forget,
        lambda: laptop.forget(""),
        lambda: laptop.forget(space=""),
        lambda: laptop.forget(f"{session.id}#turn"),
        lambda: laptop.redact("e"),
        lambda: laptop.redact(""),
    ]
    for mistake in mistakes:
        with pytest.raises(PantheonError):
            mistake()
    assert laptop.prompts() == ["One"]


def test_the_preview_names_a_vault_only_once_it_has_been_connected(laptop, bare):
    session = laptop.work("One")
    assert laptop.plan_to_forget(session.id).vaults == ["local"]
    laptop.connect(bare)
    assert laptop.plan_to_forget(session.id).vaults == ["default"]
    laptop.sync()
    laptop.app.vaults.disconnect()
    assert laptop.plan_to_forget(session.id).vaults == ["default"]
