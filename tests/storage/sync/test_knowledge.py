"""Memories and skills on two machines."""

import pytest
from support.machines import settle


def memories(machine, **options):
    return [(view.id, view.text, view.state) for view in machine.app.memory.all(**options)]


@pytest.mark.parametrize("first_to_sync", [0, 1])
def test_a_memory_edited_on_two_machines_converges_and_keeps_both_edits(pair, first_to_sync):
    laptop, tower = pair
    name = laptop.app.memory.add("The port is 80", "shop", durable=True).id
    settle(laptop, tower)
    laptop.app.memory.update(name, "The port is 81")
    tower.app.memory.update(name, "The port is 82")
    settle(pair[first_to_sync], pair[1 - first_to_sync])
    for machine in pair:
        assert memories(machine) == [(name, "The port is 82", "live")]
        assert [view.text[-2:] for view in machine.app.memory.get(name).history] == ["80", "81"]


def test_both_machines_consolidate_to_the_same(pair):
    for port, machine in enumerate(pair):
        machine.app.memory.add("Use tabs", durable=True)
        machine.app.memory.add(f"The port is {port}", durable=True)
        machine.scan()
        machine.app.memory.consolidate()
    settle(*pair)
    for machine in pair:
        machine.app.memory.consolidate()
    settle(*pair)
    assert memories(pair[0]) == memories(pair[1])
    assert [text for _, text, _ in memories(pair[0])] == ["The port is 1", "Use tabs"]


def test_a_skill_that_arrives_is_a_draft(pair):
    laptop, tower = pair
    cited = laptop.work("Release it").id

    def propose(machine, body):
        machine.app.skills.propose("release", "Releases", body, triggers=["a release"], evidence=[cited], space="shop")
        machine.app.skills.promote("release")
        settle(*pair)
        return [one.app.skills.get("release").promoted for one in pair]

    assert (propose(laptop, "Tag it."), propose(tower, "Push it.")) == ([True, False], [False, True])


def test_a_local_space_and_a_forgotten_sessions_memories_stay_out(pair):
    laptop, tower = pair
    cited = laptop.work("One").id
    laptop.work("Two", space="diary")
    laptop.app.vaults.move("diary", "local")
    laptop.app.memory.add("Private thoughts", "diary", durable=True)
    settle(*pair)
    tower.app.memory.add("Quoted from it", "shop", source=cited)
    laptop.forget(cited)
    settle(*pair)
    assert (b"Private thoughts" in tower.files(), b"Quoted from" in tower.files() + laptop.files()) == (False, False)
