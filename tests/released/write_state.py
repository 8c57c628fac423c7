"""Writes `cf932a3.tar.xz`: a state folder as that release leaves it, with what it read there in `expected.json`.

Run it with that release on the path, in a cleared environment, with an empty `/home/dev` as HOME:

    python write_state.py cf932a3.tar.xz
"""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from pantheon_desktop import Pantheon
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript, CodexTranscript, PiTranscript

HOME = Path("/home/dev")
SETTINGS = """\
[capture]
exclude = ['secret-*']
mask = ['ACME-[0-9]{6}']

[handoff]
budget = 1500
"""


def write_state(app):
    app.paths()["settings"][0].write_text(SETTINGS, encoding="utf-8")
    first = ClaudeTranscript(HOME, "/work/shop")
    first.prompt("Build the order service for ticket ACME-123456. Never log card numbers.")
    first.run("make dump", "a long line of output\n" * 6000)
    first.delegate("Find the slow query", "It is the join on orders.")
    before_the_rewind = first.last
    first.prompt("Use Redis for the orders.")
    first.last = before_the_rewind
    first.prompt("Use SQLite for the orders.")
    first.reply("The store now keeps its rows in one file on the host zanzibar.")
    diary = PiTranscript(HOME, "/work/diary")
    diary.prompt("Tidy my diary.")
    forgotten = ClaudeTranscript(HOME, "/work/shop", "forgotten")
    forgotten.prompt("Plan the surprise party.")
    app.scan()

    rule = next(item for item in app.state(first.id).items if "Never log card numbers" in item.text)
    app.amend(first.id, rule.id, "pin")
    handoff = app.handoff(first.id)
    second = CodexTranscript(HOME, "/work/shop", start=first.now)
    second.prompt(handoff.text)
    second.prompt("Now add refunds.")
    app.scan()

    app.memory.add("Releases go out on Tuesdays.", "shop", durable=True)
    app.skills.propose(
        "release-check", "Checks", "Run make check.", triggers=["a release"], evidence=[first.id], space="shop"
    )
    app.skills.promote("release-check", "shop")
    app.rename_space("diary", "journal")
    app.vaults.move("journal", "local")
    app.forget(forgotten.id)
    app.redact("zanzibar")
    subprocess.run(["git", "init", "--quiet", "--bare", "--template=", HOME / "remote.git"], check=True)
    app.vaults.connect(str(HOME / "remote.git"))
    app.vaults.sync()
    second.reply("Refunds are in the journal, and not committed yet.")
    app.catch_up()
    diary_file = diary.path.read_text(encoding="utf-8")
    diary.path.unlink()

    sessions = app.sessions(subagents=True)
    return {
        "sessions": {one.id: [one.client, one.native_id, one.space, one.parent] for one in sessions},
        "turns": {one.id: [[t.id, t.kind, t.text, t.abandoned] for t in app.show(one.id).turns] for one in sessions},
        "first": app.show(first.id).session.id,
        "second": app.show(second.id).session.id,
        "packet": handoff.packet,
        "diary": [app.show(diary.id).session.id, diary_file],
    }


def without_an_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    expected = write_state(Pantheon(HOME / "state"))
    (HOME / "expected.json").write_text(json.dumps(expected), encoding="utf-8")
    shutil.rmtree(HOME / ".cache", ignore_errors=True)
    with tarfile.open(sys.argv[1], "w:xz") as archive:
        archive.add(HOME, ".", filter=without_an_owner)
