"""Reading works where nothing can be written, and `doctor` says that archiving does not."""

import errno
import shutil
import subprocess
import sys

import pytest
from support import talk

from pantheon_desktop.storage.vault.store import Vault

READ_EVERYTHING = """
from pantheon_desktop import Pantheon
app = Pantheon()
assert app.search("tabs").hits
assert app.spaces()
assert app.memory.search("Tuesdays").memories
assert app.health().state == "healthy"
assert "Never use tabs" in app.retrieve("tabs").text
assert "Never use tabs" in app.resume("shop").text
handoff = app.handoff(preview=True)
assert "Never use tabs" in handoff.text
assert "could not be archived" in handoff.warning
assert app.problems()[0].severity == "error"
"""
DISKS = {
    "full": 'trap "" XFSZ; ulimit -f 0',
    "read-only": 'mount --bind "$PANTHEON_HOME" "$PANTHEON_HOME" && mount -o remount,bind,ro "$PANTHEON_HOME"',
}


@pytest.mark.skipif(sys.platform != "linux", reason="it uses ulimit and a mount namespace")
@pytest.mark.parametrize("index", ["kept", "deleted"])
@pytest.mark.parametrize("disk", DISKS)
def test_reading_needs_no_room(app, claude, disk, index):
    namespace = ["unshare", "-rm"] if disk == "read-only" else []
    if namespace and (not shutil.which("unshare") or subprocess.run([*namespace, "true"]).returncode):
        pytest.skip("needs a mount namespace")
    talk(claude, "Never use tabs", "Understood.")
    app.scan()
    app.memory.add("Releases go out on Tuesdays.", "shop", durable=True)
    app.close()
    claude.prompt("This cannot be archived")
    if index == "deleted":
        app.paths()["index"][0].unlink()
    command = [*namespace, "sh", "-c", f'{DISKS[disk]} && exec "$@"', "-", sys.executable, "-c", READ_EVERYTHING]
    result = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr


def test_the_doctor_reports_a_failed_scan_until_one_works(app, claude, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.EIO, "Input/output error")

    claude.prompt("Hello")
    with monkeypatch.context() as patch:
        patch.setattr(Vault, "append", refuse)
        with pytest.raises(OSError, match="Input/output"):
            app.scan()
    [problem] = app.problems()
    assert (problem.severity, "Input/output error" in problem.advice) == ("error", True)
    app.scan()
    assert app.problems() == []
