"""Several processes write to one archive at once."""

from concurrent.futures import ThreadPoolExecutor

from support import eventually, run

from pantheon_desktop import Pantheon
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript

ROUNDS = 6


def test_the_tray_the_command_line_and_two_mcp_servers_write_at_once(app, home, desktop, stdio, tmp_path):
    """The servers are kept from finding the tray, so each is a writer of its own."""
    app.vaults.connect(str(tmp_path / "Drive"))
    screen = desktop()
    tray = screen.start_pantheon(PANTHEON_HOME=str(tmp_path / "pantheon"))
    eventually(lambda: [file.unlink() for file in (tmp_path / "pantheon").rglob("mcp.json")])
    sessions = [ClaudeTranscript(home, name=name) for name in ("cli", "one", "two")]

    def by_command(session):
        for number in range(ROUNDS):
            session.prompt(f"{session.id} {number}")
            for command in (["scan"], ["handoff", session.id, "--print"], ["sync"]):
                result = run(*command)
                assert (result.returncode, result.stderr) == (0, "")

    def by_mcp(session, wire):
        for number in range(ROUNDS * 5):
            session.prompt(f"{session.id} {number}")
            assert f"{session.id} {number}" in wire.call("pantheon_handoff", session=session.id)

    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(by_command, sessions[0]), *(pool.submit(by_mcp, one, stdio()) for one in sessions[1:])]
        for job in jobs:
            job.result()
    assert tray.poll() is None
    app.vaults.sync()
    other = Pantheon(tmp_path / "other")
    other.vaults.connect(str(tmp_path / "Drive"))
    other.vaults.sync()
    for machine in (app, other):
        assert [len(machine.show(session.id).turns) for session in sessions] == [ROUNDS, ROUNDS * 5, ROUNDS * 5]
        assert machine.verify(restore=False).faults == []
    chunks = b"".join(path.read_bytes() for path in app.paths()["vault"][0].glob("sessions/*/*/*"))
    assert chunks.count(b'"type":"turn"') == ROUNDS * 11
