"""Settings that cannot be read never give way to the defaults."""

import os
import sys

import pytest

from pantheon_desktop import Pantheon, PantheonError
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript

EXCLUDING = "[capture]\nexclude = ['/work/acme']\n"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs links and permissions")


def deny(path):
    if os.geteuid() == 0:
        pytest.skip("root reads everything")
    path.chmod(0)


@pytest.mark.parametrize(
    "lose",
    [
        pytest.param(lambda path: path.unlink(), id="deleted"),
        pytest.param(lambda path: path.write_text(""), id="emptied"),
        pytest.param(lambda path: path.write_text("# Pantheon's sett"), id="cut short"),
        pytest.param(lambda path: path.write_text("[capture"), id="not TOML"),
        pytest.param(lambda path: (path.unlink(), path.mkdir()), id="a folder"),
        pytest.param(deny, id="no permission", marks=posix_only),
    ],
)
def test_nothing_is_archived_or_synced(app, home, configure, lose):
    configure(EXCLUDING)
    app.settings()
    ClaudeTranscript(home, "/work/acme").prompt("The merger")
    lose(app.locations.settings)
    restarted = Pantheon()
    for action in (app.scan, restarted.scan, restarted.catch_up, restarted.vaults.sync):
        with pytest.raises(PantheonError, match=r"settings\.toml"):
            action()
    assert not list(app.locations.vault.rglob("*.jsonl"))


@pytest.mark.parametrize("text", ["[capture]\nmask = ['ZEBRA']", "[copies]\nenabled = false"])
def test_other_restrictions_count_until_the_user_gives_them_up(app, configure, text):
    configure(text)
    app.settings()
    app.locations.settings.unlink()
    with pytest.raises(PantheonError, match="is missing, but it"):
        app.settings()
    assert b"ZEBRA" not in app.locations.settings_note.read_bytes()
    configure("[capture]")
    app.settings()
    app.locations.settings.unlink()
    assert (app.settings().capture.mask, app.settings().copies.enabled) == ([], True)


@posix_only
def test_a_link_is_kept_while_its_file_is_away_and_on_saving(app, home, tmp_path):
    link, real = app.locations.settings, home / "pantheon.toml"
    link.symlink_to(real)
    with pytest.raises(PantheonError, match="is a link to"):
        app.scan()
    assert not real.exists()
    real.write_text(EXCLUDING)
    app.vaults.connect(str(tmp_path / "drive"))
    assert (link.is_symlink(), "[vaults.default]" in real.read_text()) == (True, True)
