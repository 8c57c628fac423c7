"""Nothing goes to a place that is not known to be private."""

import sys

import pytest
from click.testing import CliRunner
from support.machines import objects_of

from pantheon_desktop import Pantheon, PantheonError
from pantheon_desktop.cli import vault_commands
from pantheon_desktop.storage.sync.hosting_api import UnknownPrivacyError

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs links or a shell script")


@pytest.fixture
def over_ssh(bare, tmp_path, monkeypatch):
    """An address on a self-hosted server. The stand-in for ssh runs the command here."""
    (script := tmp_path / "ssh").write_text('#!/bin/sh\nfor last; do :; done\nexec sh -c "$last"\n')
    script.chmod(0o755)
    monkeypatch.setenv("GIT_SSH_COMMAND", str(script))
    return f"me@nas.invalid:{bare}"


@pytest.mark.parametrize(
    "answer", [(None,), (500,), (503,), (429,), (403,), (200,), (302, {"Location": "/sign-in"})], ids=str
)
def test_an_unclear_answer_stops_pushes_until_the_user_has_said_so(laptop, server, url, answer):
    laptop.connect(url).work("One")
    server.for_strangers = answer
    assert "pantheon vault confirm-private`" in laptop.problem()
    with pytest.raises(UnknownPrivacyError, match="--private"):
        laptop.connect(url)
    assert server.pushes == []
    laptop.app.vaults.confirm_private()
    assert laptop.sync().sent == 2


def test_the_users_word_does_not_cover_a_repository_that_proves_public(laptop, server, url):
    laptop.connect(url, private=True).work("One")
    server.public = True
    assert ("is public" in laptop.problem(), server.pushes) == (True, [])


@posix_only
def test_a_self_hosted_server_is_confirmed_once_and_for_that_address_only(laptop, over_ssh):
    laptop.work("One")
    with pytest.raises(UnknownPrivacyError):
        laptop.connect(over_ssh)
    assert not laptop.settings().vaults
    assert laptop.connect(over_ssh, private=True).connect(over_ssh).sync().sent == 2
    with pytest.raises(UnknownPrivacyError):
        laptop.connect(over_ssh.replace("nas", "other"))


@posix_only
@pytest.mark.parametrize(
    ("options", "typed", "connects"),
    [([], "y\ny\n", True), ([], "y\nn\n", False), (["--yes"], "", False), (["--yes", "--private"], "", True)],
)
def test_a_terminal_asks_and_yes_is_no_answer(app, over_ssh, monkeypatch, options, typed, connects):
    monkeypatch.setattr("pantheon_desktop.cli.prompts.has_terminal", lambda: True)
    CliRunner().invoke(vault_commands.connect, [over_ssh, *options], input=typed)
    assert [vault.private for vault in app.settings().vaults.values()] == [True] * connects


@posix_only
def test_a_connection_from_an_earlier_release_receives_but_does_not_send(laptop, tower, bare, over_ssh):
    tower.work("Theirs"), tower.connect(bare).sync()
    laptop.work("Mine")
    laptop.app.locations.settings.write_text(f"[vaults.default]\nremote = '{over_ssh}'\n")
    assert "cannot tell whether it is private" in laptop.problem()
    assert (laptop.prompts(), b"Mine" in objects_of(bare)) == (["Mine", "Theirs"], False)


@posix_only
@pytest.mark.parametrize("connected", ["outer", "outer/state", "outer/state/inner", "link-to-outer", "holds-a-link"])
def test_a_folder_that_overlaps_pantheons_own_is_refused(tmp_path, connected):
    (tmp_path / "outer/state").mkdir(parents=True)
    (tmp_path / "holds-a-link").mkdir()
    (tmp_path / "link-to-outer").symlink_to(tmp_path / "outer")
    for link in ("link-to-state", "holds-a-link/state"):
        (tmp_path / link).symlink_to(tmp_path / "outer/state")
    app = Pantheon(tmp_path / "link-to-state")
    with pytest.raises(PantheonError, match="inside"):
        app.vaults.connect(str(tmp_path / connected))
    assert not app.settings().vaults


@posix_only
def test_moving_it_into_the_connected_folder_stops_sync_and_copies(laptop, folder):
    laptop.connect(folder)
    laptop.state.rename(folder / "state")
    laptop.state.symlink_to(folder / "state")
    laptop.work("One")
    assert "is inside" in laptop.problem()
    assert not [*folder.rglob("*.zst"), *folder.rglob("*.bundle")]


@pytest.mark.parametrize(
    ("place", "marker", "is_synced"),
    [
        ("Dropbox", None, True),
        ("Acme Dropbox/me", None, True),
        ("OneDrive - Acme", None, True),
        ("Google Drive", None, True),
        ("Library/Mobile Documents/com~apple~CloudDocs", None, True),
        ("Library/CloudStorage/Box-Box", None, True),
        ("Documents", "Library/Mobile Documents/com~apple~CloudDocs/Documents", True),
        ("anything", "anything/.stfolder", True),
        ("Documents", ".dropbox", False),
        ("code/dropbox-sdk", None, False),
    ],
)
def test_no_unmasked_copy_is_written_where_a_service_would_upload_it(home, claude, place, marker, is_synced):
    if marker:
        (home / marker).mkdir(parents=True)
    app = Pantheon(home / place / "pantheon")
    claude.prompt("One")
    app.scan()
    assert len(app.sessions()) == 1
    assert bool(list(app.locations.private_copies.glob("*.zst"))) != is_synced
    assert any("own folder is synced" in problem.title for problem in app.problems()) == is_synced
