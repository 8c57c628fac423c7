"""When the rules change, what is archived is masked again before anything is sent."""

import pytest
from support.machines import everything_in, settle

from pantheon_desktop.clients.adapters.claude_code.queue import MessageQueue
from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core.settings import SettingsFile
from pantheon_desktop.masking import masker
from pantheon_desktop.storage.archive import remasking
from pantheon_desktop.storage.archive.record_masking import StreamMasker

VALUE = "kq7Vx2mPz9w"


def set_patterns(machine, *patterns):
    SettingsFile(machine.app.locations.settings).save("capture", {"mask": list(patterns)})


@pytest.fixture
def poorer_rules(monkeypatch):
    """An earlier release, whose rules find nothing. Call the result to upgrade."""
    with monkeypatch.context() as patch:
        patch.setattr(masker, "RULES_REVISION", 0)
        patch.setattr(masker, "_prefilter", lambda: lambda data: None)
        yield patch.undo


def test_what_better_rules_find_is_never_sent(laptop, tower, remote, poorer_rules):
    session = laptop.work(f"DB_PASSWORD={VALUE}", f"I typed {VALUE} twice.", name="one")
    citations = [turn.citation for turn in laptop.show(session.id).turns]
    assert VALUE.encode() in laptop.files()
    poorer_rules()
    settle(laptop.connect(remote), tower.connect(remote))
    assert VALUE.encode() not in everything_in(remote) + laptop.files()
    assert tower.prompts() == ["DB_PASSWORD=[masked:secret]", "I typed [masked:secret] twice."]
    assert [turn.citation for turn in tower.show(session.id).turns] == citations
    session.prompt(f"And {VALUE} again.")
    assert laptop.scan().turns == 1
    assert VALUE.encode() not in laptop.files()


def test_a_pattern_that_was_off_for_a_while_covers_what_was_captured_meanwhile(laptop, bare):
    set_patterns(laptop, r"ACME-\d+")
    laptop.connect(bare).sync()
    set_patterns(laptop)
    laptop.work("Ticket ACME-1234")
    set_patterns(laptop, r"ACME-\d+")
    laptop.sync()
    assert b"ACME" not in everything_in(bare)
    assert b"Ticket [masked:custom]" in everything_in(bare)


def test_nothing_is_sent_until_masking_has_worked_and_then_it_is_not_repeated(laptop, bare, monkeypatch):
    def fail(*arguments, **options):
        raise OSError("The disk is full")

    laptop.connect(bare).sync()
    laptop.work("Ticket ACME-1234")
    set_patterns(laptop, r"ACME-\d+")
    with monkeypatch.context() as patch:
        patch.setattr(StreamMasker, "redact", fail)
        assert "disk is full" in laptop.problem()
    assert b"Ticket" not in everything_in(bare)
    laptop.sync()
    assert b"Ticket [masked:custom]" in everything_in(bare)
    monkeypatch.setattr(StreamMasker, "redact", fail)
    laptop.work("More")
    laptop.sync()


def test_a_new_index_does_not_trust_the_vault(laptop, bare, monkeypatch):
    with monkeypatch.context() as patch:  # As a release that kept no account of its rules.
        patch.setattr(masker, "_prefilter", lambda: lambda data: None)
        laptop.work(f"DB_PASSWORD={VALUE}", name="one")
    laptop.app.locations.index.unlink()
    laptop.connect(bare).sync()
    assert b"DB_PASSWORD=[masked:secret]" in everything_in(bare)
    assert VALUE.encode() not in everything_in(bare)


def test_masking_again_costs_no_message_that_a_better_adapter_finds(laptop, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(CLIENTS["claude-code"], "revision", 1)
        earlier_release.setattr(MessageQueue, "recover_prompts", lambda *_: [])
        session = laptop.work("Start on ACME-1234.")
        session.write(type="queue-operation", operation="enqueue", content="Hurry with ACME-1234.")
        session.write(type="queue-operation", operation="remove")
        session.reply("Done.")
        laptop.scan()
    set_patterns(laptop, r"ACME-\d+")
    remasking.mask_again_if_outdated(laptop.app._archive, [r"ACME-\d+"])
    assert laptop.scan().skipped == []
    assert laptop.prompts() == ["Hurry with [masked:custom].", "Start on [masked:custom]."]
