import pytest
from support import git, run
from support.machines import everything_in, settle

from pantheon_desktop import PantheonError


@pytest.fixture
def team(tmp_path):
    git(tmp_path, "init", "--bare", "team.git")
    return tmp_path / "team.git"


def vaults(machine):
    return {space.name: space.vault for space in machine.spaces()}


def test_each_space_goes_to_its_own_vault_and_a_local_one_to_none(laptop, remote, team):
    for space in ("shop", "office", "diary"):
        laptop.handoff(laptop.work(f"Plan the {space}", space=space).id)
    laptop.connect(remote, keep_local=["diary"]).connect(team, "team", spaces=["office"]).sync()
    holds = [[word for word in (b"shop", b"office", b"diary") if word in everything_in(at)] for at in (remote, team)]
    assert holds == [[b"shop"], [b"office"]]


@pytest.mark.parametrize("vault", ["local", "team"])
def test_the_users_other_machines_follow_the_choice(pair, remote, team, vault):
    laptop, tower = pair
    laptop.work("From the laptop", space="office")
    tower.work("From the tower", space="office")
    laptop.connect(team, "team").app.vaults.move("office", vault)
    settle(laptop, tower)
    assert vaults(tower) == {"office": vault}
    assert b"From the" not in everything_in(remote)
    settle(tower.connect(team, "team"), laptop)
    assert len(laptop.prompts()) == len(tower.prompts()) == (2 if vault == "team" else 1)


def test_a_moved_space_leaves_the_default_vault_but_no_machine(laptop, tower, bare):
    laptop.work("One")
    settle(laptop.connect(bare), tower.connect(bare))
    laptop.app.vaults.move("shop", "local")
    settle(laptop, tower)
    assert "sessions" not in git(bare, "ls-tree", "HEAD")
    assert laptop.prompts() == tower.prompts() == ["One"]


def move_to_local(machine, space):
    with machine.in_use():
        result = run("vault", "move", space, "local")
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_making_a_sent_space_local_says_that_the_history_keeps_it_until_a_purge(laptop, remote):
    laptop.work("Already sent")
    laptop.connect(remote).sync()
    laptop.work("Never sent", space="diary")
    assert "purge" not in move_to_local(laptop, "diary")

    output = move_to_local(laptop, "shop")
    assert "The remote's history keeps the text that was already sent, until you run `pantheon vault purge`." in output
    laptop.sync()
    assert b"Already sent" in everything_in(remote)
    laptop.app.vaults.purge()
    assert b"Already sent" not in everything_in(remote)


def test_making_a_shared_space_local_does_not_promise_that_a_purge_removes_it(laptop, team):
    laptop.work("Already sent")
    laptop.connect(team, "team", spaces=["shop"]).sync()

    output = move_to_local(laptop, "shop")
    assert "The vault team keeps the text that was already sent to it, even after a purge." in output
    assert "pantheon vault purge" not in output
    laptop.app.vaults.purge()
    assert b"Already sent" in everything_in(team)


def test_two_people_share_one_vault_and_keep_their_own(laptop, tower, team, bare, folder):
    laptop.work("Ours", space="office")
    laptop.work("Mine", space="diary")
    tower.work("Yours", space="notes")
    laptop.connect(bare).connect(team, "team", spaces=["office"])
    tower.connect(folder).connect(team, "acme")
    settle(laptop, tower)
    tower.work("Ours too", space="office")
    settle(tower, laptop)
    assert (laptop.prompts(), tower.prompts()) == (["Mine", "Ours", "Ours too"], ["Ours", "Ours too", "Yours"])
    assert b"Ours" not in everything_in(bare) + everything_in(folder)


def test_a_team_vault_does_not_pull_in_a_project_that_was_private(laptop, tower, team):
    laptop.work("Shared")
    tower.work("Private")
    laptop.connect(team, "team", spaces=["shop"]).sync()
    for _ in range(2):
        assert "sessions of “shop”" in tower.connect(team, "team").sync().notices[0]
    assert (tower.prompts(), b"Private" in everything_in(team)) == (["Private"], False)
    tower.app.vaults.move("shop", "team")
    assert (tower.sync().notices, tower.prompts()) == ([], ["Private", "Shared"])


def test_no_other_machine_can_send_out_what_this_one_keeps_local(pair, remote):
    laptop, tower = pair
    laptop.work("Private")
    tower.work("Open")
    laptop.app.vaults.move("shop", "local")
    settle(laptop, tower)
    tower.app.vaults.move("shop", "default")
    settle(tower, laptop)
    assert b"Private" not in everything_in(remote)
    assert "The space “shop” needs a vault" in [problem.title for problem in laptop.problems()]
    laptop.app.vaults.move("shop", "default")
    settle(laptop, tower)
    assert laptop.prompts() == tower.prompts() == ["Open", "Private"]


def test_a_local_project_that_gains_a_remote_stays_local(laptop, bare, tmp_path):
    git(tmp_path, "init", "diary")
    where = f"..{(tmp_path / 'diary').as_posix()}"
    laptop.work("Before", space=where)
    laptop.connect(bare, keep_local=["diary"])
    git(tmp_path / "diary", "remote", "add", "origin", "https://git.example/you/diary")
    laptop.work("After", space=where)
    assert laptop.sync().sent == 1  # The choice itself.
    assert vaults(laptop) == {"diary": "local"}


def test_disconnecting_keeps_a_vaults_spaces_out_of_the_default_one(laptop, bare, team):
    laptop.work("Ours")
    laptop.connect(bare).connect(team, "team", spaces=["shop"]).app.vaults.disconnect("team")
    laptop.sync()
    assert b"Ours" not in everything_in(bare)
    assert [(view.name, view.remote) for view in laptop.app.vaults.all()][1:] == [("team", None)]


def test_mistakes_are_refused(laptop, bare):
    laptop.work("One")
    laptop.work("Two", space="diary")
    laptop.connect(bare, keep_local=["diary"])
    for mistake, cause in [
        (lambda: laptop.app.vaults.move("shop", "tema"), "No vault called 'tema'"),
        (lambda: laptop.connect(bare, "team"), "vault default already"),
        (lambda: laptop.connect(bare, "../x"), "short word"),
        (lambda: laptop.connect(bare, keep_local=["dairy"]), "No space"),
        (lambda: laptop.merge_space("diary", "shop"), "different vaults"),
    ]:
        with pytest.raises(PantheonError, match=cause):
            mistake()


@pytest.mark.parametrize("damage", [None, b"", b"x"])
def test_a_damaged_choice_is_restored_before_anything_is_sent(laptop, bare, damage):
    laptop.work("Private")
    laptop.connect(bare, keep_local=["shop"]).sync()
    [file] = laptop.vault.glob("placements/*/*")
    if damage is None:
        file.unlink()
    else:
        file.write_bytes(damage)
    laptop.scan()
    laptop.sync()
    assert (vaults(laptop), b"Private" in everything_in(bare)) == ({"shop": "local"}, False)


@pytest.mark.parametrize("deed", ["redact", "forget"])
def test_what_is_withdrawn_outside_a_vault_goes_from_it_and_the_rest_stays(laptop, tower, third, team, deed):
    laptop.work("Use zebrafish")
    settle(laptop.connect(team, "team", spaces=["shop"]), tower.connect(team, "team"))
    tower.app.vaults.move("shop", "local")
    laptop.work("Said since")
    if deed == "redact":
        tower.redact("zebrafish")
    else:
        tower.forget(space="shop")
    settle(laptop, tower, third.connect(team, "team"))
    assert third.prompts() == ["Said since", *["Use [masked:custom]"] * (deed == "redact")]


def test_a_space_that_left_the_default_vault_and_was_forgotten_goes_from_it(laptop, bare):
    session = laptop.work("One")
    laptop.connect(bare).sync()
    laptop.app.vaults.move("shop", "local")
    laptop.forget(session.id)
    laptop.sync()
    assert "sessions" not in git(bare, "ls-tree", "HEAD")


def test_a_project_from_the_team_is_held_on_the_users_other_machine(pair, third, remote, team):
    laptop, tower = pair
    third.work("A colleague's")
    settle(third.connect(team, "team", spaces=["shop"]), laptop.connect(team, "team"))
    tower.work("Mine")
    settle(tower.connect(team, "team"), laptop)
    assert b"Mine" not in everything_in(remote) + everything_in(team)
    assert "The space “shop” needs a vault" in [problem.title for problem in tower.problems()]
    tower.app.vaults.move("shop", "team")
    settle(tower, laptop)
    assert laptop.prompts() == tower.prompts() == ["A colleague's", "Mine"]


def test_a_folder_inside_a_local_space_is_held(laptop, bare):
    laptop.work("Private", space="diary")
    laptop.connect(bare, keep_local=["diary"]).work("Also private", space="diary/2026")
    laptop.sync()
    assert b"rivate" not in everything_in(bare)
