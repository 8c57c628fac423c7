import base64
import getpass
import os
import random
import shutil
import socket
import subprocess
import sys

import pytest
from support import PANTHEON, eventually, git, needs, run
from support.git_server import TOKEN
from support.machines import objects_of, settle

from pantheon_desktop import PantheonError
from pantheon_desktop.app.demo.transcripts import ClaudeTranscript
from pantheon_desktop.storage.sync import git_remote
from pantheon_desktop.storage.sync.address import parse_address


@pytest.mark.parametrize(
    ("typed", "kind", "saved"),
    [
        (" https://github.com/you/vault/ \n", "git", "https://github.com/you/vault"),
        ("HTTPS://www.GitHub.com/you/vault/tree/main?tab=readme#top", "git", "https://github.com/you/vault"),
        ("github.com/you/vault", "git", "https://github.com/you/vault"),
        ("git clone git@github.com:you/vault.git", "git", "git@github.com:you/vault.git"),
        ("https://you:s%40cret@git.example/a/b.git", "git", "https://git.example/a/b.git"),
        (f"https://{TOKEN}@git.example/a/b", "git", "https://git.example/a/b"),
        ("ssh://git@git.example:2222/a/b", "git", "ssh://git@git.example:2222/a/b"),
        ('"/mnt/My Drive/Pantheon/"', "folder", os.path.abspath("/mnt/My Drive/Pantheon")),  # noqa: PTH100
        ("rclone:my drive:Pantheon/", "rclone", "rclone:my drive:Pantheon"),
    ],
)
def test_an_address_is_read_as_people_paste_it(typed, kind, saved):
    assert (parse_address(typed).kind, parse_address(typed).text) == (kind, saved)
    assert parse_address(saved).text == saved


@pytest.mark.parametrize(
    "typed",
    [
        *("", "ext::sh -c date", "--upload-pack=date", "ssh://-oProxyCommand=date/x", "ftp://host/x", "https://"),
        *("https://host:port/x", "ssh://you:password@host/x", "rclone::s3,secret=x:b", "a\nb", "x" * 3000),
        "work",
        "https://drive.google.com/drive/folders/1",
    ],
)
def test_what_is_no_address_is_refused(typed):
    with pytest.raises(PantheonError):
        parse_address(typed)


def test_connecting_shows_what_will_leave_and_sends_nothing(laptop, bare):
    for space in ("shop", "diary"):  # Not archived yet, as on a first run.
        ClaudeTranscript(laptop.home, f"/work/{space}").prompt("One")
    with laptop.in_use():
        said = run("vault", "connect", str(bare), "--keep-local", "diary").stdout
        assert "1 space will leave this machine:\n  shop\n" in said
        assert objects_of(bare) == b""
        assert run("sync").stdout == "default: sent 3 files.\n"
        assert "local  on this machine only\n  Spaces: diary" in run("vault").stdout


def test_the_token_is_in_the_keyring_and_nowhere_else(laptop, server, desktop):
    url = server.repository()
    laptop.work("One")
    session = desktop("--no-tray", keyring=True)
    home = session.environment["HOME"]
    git(home, "config", "--file", ".gitconfig", "credential.helper", "store")
    environment = session.environment | {"PANTHEON_HOME": str(laptop.state), "GIT_TRACE_CURL": f"{home}/trace"}
    connect = [*PANTHEON, "vault", "connect", url, "--token"]
    subprocess.run(connect, input=f"\ufeff{TOKEN}\r\n".encode(), env=environment, check=True)
    assert "sent 2 files" in run("sync", env=environment).stdout
    kept = b"".join(file.read_bytes() for file in laptop.state.rglob("*") if file.is_file())
    assert b"git-remote-http" in server.arguments_seen
    for spelling in (TOKEN.encode(), base64.b64encode(f"x-access-token:{TOKEN}".encode())):
        assert spelling not in kept + server.arguments_seen
    assert not {"trace", ".git-credentials"} & set(os.listdir(home))  # noqa: PTH208

    def saved():
        return session.run(sys.executable, "-m", "keyring", "get", "pantheon", f"vault {url}").stdout.strip()

    assert saved() == TOKEN
    lock = "import secretstorage as s; s.get_default_collection(s.dbus_init()).lock()"
    without_a_bus = {name: value for name, value in environment.items() if "DBUS" not in name}
    assert "keyring is missing or locked" in run("sync", env=without_a_bus).stderr
    assert run("sync", env=without_a_bus | {"PANTHEON_VAULT_TOKEN": TOKEN}).returncode == 0
    run("vault", "disconnect", env=environment)
    assert saved() == ""
    session.run(sys.executable, "-c", lock)
    locked = subprocess.run(connect, input=TOKEN, env=environment, capture_output=True, encoding="utf-8", timeout=60)
    assert "keyring is missing or locked" in locked.stderr


def test_with_no_keyring_a_token_is_not_saved(laptop, server):
    with laptop.in_use():
        result = run("vault", "connect", server.repository().replace("//", f"//you:{TOKEN}@"))
    assert (
        result.stderr
        == "The system's keyring is missing or locked.\nNothing was saved. Set PANTHEON_VAULT_TOKEN instead.\n"
    )
    assert not laptop.settings().vaults
    assert TOKEN.encode() not in laptop.files()


def test_gits_own_login_serves_also_to_create(laptop, server, home):
    git(home, "config", "--global", "credential.helper", f"!f() {{ echo username=you; echo password={TOKEN}; }}; f")
    laptop.work("One")
    assert laptop.connect(server.url(), create=True).sync().sent == 2
    assert (server.created, laptop.settings().vaults["default"].login) == ([("you/vault", True)], "git")


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
def test_ghs_login_serves_where_git_has_none(laptop, server, tmp_path, monkeypatch):
    (tmp_path / "gh").write_text(f'#!/bin/sh\n[ "$*" = "auth token --hostname 127.0.0.1" ] && echo {TOKEN}\n')
    (tmp_path / "gh").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    laptop.work("One")
    assert laptop.connect(server.repository()).sync().sent == 2
    (tmp_path / "gh").write_text("#!/bin/sh\nexit 1\n")
    assert "gh auth login" in laptop.problem()


def test_a_repository_is_created_for_an_organisation_and_only_once(laptop, tower, server, url):
    for machine in (laptop, tower):
        machine.connect(server.url("acme/team"), create=True)
    assert server.created == [("acme/team", True)]


def test_a_public_repository_is_refused_unless_the_user_insists(laptop, server, url):
    laptop.work("One")
    laptop.connect(url)
    server.public = True
    assert "is public" in laptop.problem()
    with pytest.raises(PantheonError, match="is public"):
        laptop.connect(url)
    assert server.pushes == []
    assert laptop.connect(url, public=True).sync().sent == 2


def test_a_token_never_goes_over_plain_http(laptop):
    with pytest.raises(PantheonError, match="https"):
        laptop.connect("http://git.invalid/you/vault", token=TOKEN)


def test_a_wrong_or_expired_token_is_named(laptop, tower, server, url):
    with pytest.raises(PantheonError, match="refused the token: it is wrong or has expired"):
        tower.connect(url, token="wrong")
    laptop.connect(url).sync()
    server.token = "renewed"
    with laptop.in_use():
        result = run("sync")
        assert "is not syncing" in run("doctor").stdout
    expected = f"{url} refused the token: it is wrong or has expired.\nSet PANTHEON_VAULT_TOKEN to a new one.\n"
    assert (result.returncode, result.stderr) == (1, expected)


@pytest.mark.parametrize(
    ("status", "cause", "passes"),
    [(403, "denied access", False), (404, "no repository", False), (429, "limiting", True), (503, "reached", True)],
)
def test_a_servers_refusal_is_named(laptop, server, url, status, cause, passes):
    laptop.connect(url)
    server.status = status
    [report] = laptop.app.vaults.sync()
    assert (cause in report.problem, report.offline) == (True, passes)


def test_an_unreachable_remote_is_named(laptop, tower, server, url, folder):
    laptop.connect(url)
    tower.connect(folder)
    server.shutdown()
    server.server_close()
    folder.rmdir()
    assert f"{url} cannot be reached" in laptop.problem()
    assert f"{folder} cannot be reached" in tower.problem()
    assert not folder.exists()


def test_a_rejected_push_gives_the_remotes_reason_and_loses_nothing(laptop, tower, server, url):
    hook = server.root / "you/vault/hooks/pre-receive"
    hook.write_text("#!/bin/sh\nprintf 'Over \\033[31mquota\\n' >&2\nexit 1\n")
    hook.chmod(0o755)
    laptop.connect(url).work("One")
    assert "rejected the push: Over quota" in laptop.problem()
    hook.unlink()
    settle(laptop, tower.connect(url))
    assert tower.prompts() == ["One"]


@pytest.mark.parametrize("has_begun", [False, True])
def test_a_push_that_another_overtakes_is_made_again(laptop, tower, server, url, has_begun):
    laptop.connect(url)
    tower.connect(url)
    if has_begun:
        laptop.sync()
    laptop.work("One")
    tower.work("Two")

    def overtake():
        server.before_a_push = lambda: None
        tower.sync()

    server.before_a_push = overtake
    laptop.sync()
    tower.sync()
    assert laptop.prompts() == tower.prompts() == ["One", "Two"]


def test_a_large_first_push_goes_in_pieces_and_so_does_a_purge(laptop, tower, server, url, monkeypatch):
    monkeypatch.setattr(git_remote, "PUSH_BYTES", 100_000)
    sessions = [laptop.work(" ".join(map(str, random.Random(seed).randbytes(20_000)))) for seed in range(5)]
    laptop.connect(url).sync()
    laptop.forget(sessions[0].id)
    laptop.app.vaults.purge()
    assert len(server.pushes) >= 9
    assert max(server.pushes) < 50_000  # Compressed.
    assert git(server.root / "you/vault", "branch") == "* main"
    tower.connect(url).sync()
    assert tower.turns() == laptop.turns()


def test_pushes_to_github_are_kept_apart(tmp_path, monkeypatch):
    waits = []
    monkeypatch.setattr("time.sleep", waits.append)
    monkeypatch.setattr("time.time", lambda: 1004)
    git_remote.throttle(tmp_path / "pushed", 10)
    os.utime(tmp_path / "pushed", (1000, 1000))
    git_remote.throttle(tmp_path / "pushed", 10)
    assert waits == [6]


@pytest.mark.parametrize(("file", "is_accepted"), [("README.md", True), ("main.py", False)])
def test_a_repository_may_start_with_a_readme_but_not_with_a_project(laptop, bare, tmp_path, file, is_accepted):
    git(tmp_path, "clone", str(bare), "clone")
    (tmp_path / "clone" / file).write_text("Mine")
    git(tmp_path / "clone", "add", ".")
    git(tmp_path / "clone", "commit", "-m", "Start")
    git(tmp_path / "clone", "push")
    laptop.work("One")
    if is_accepted:
        laptop.connect(bare).sync()
        assert (git(bare, "show", "HEAD:README.md"), git(bare, "show", "HEAD:vault.json")) == ("Mine", '{"format": 1}')
    else:
        with pytest.raises(PantheonError, match="something other than a vault"):
            laptop.connect(bare)


def test_an_empty_repository_keeps_its_own_branch_name(laptop, server, url):
    laptop.connect(server.repository("you/old", "trunk")).sync()
    assert git(server.root / "you/old", "branch") == "* trunk"


@pytest.mark.parametrize(
    ("place", "cause"), [("missing/deeper", "no folder"), ("typo.git", "no repository"), ("code", "git checkout")]
)
def test_a_folder_that_cannot_be_meant_is_refused(laptop, tmp_path, place, cause):
    git(tmp_path, "init", "code")
    with pytest.raises(PantheonError, match=cause):
        laptop.connect(tmp_path / place)


def test_over_ssh(laptop, tower, bare, tmp_path, monkeypatch):
    sshd = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    needs(sshd and (os.geteuid() or os.path.isdir("/run/sshd")), "sshd")  # noqa: PTH112
    for name in ("host", "user", "stranger"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / name], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = [f"ListenAddress 127.0.0.1:{port}", f"AuthorizedKeysFile {tmp_path}/user.pub", "StrictModes no"]
    options += [f"HostKey {tmp_path}/host", "PidFile none", "PermitUserRC no", f"SetEnv HOME={tmp_path}"]
    (tmp_path / "sshd_config").write_text("\n".join(options))
    url, known = f"ssh://{getpass.getuser()}@127.0.0.1:{port}{bare}", tmp_path / "known"

    def use(key):
        ssh = f"ssh -F none -o IdentitiesOnly=yes -o UserKnownHostsFile={known} -i {tmp_path / key}"
        monkeypatch.setenv("GIT_SSH_COMMAND", ssh)

    with subprocess.Popen([sshd, "-D", "-f", tmp_path / "sshd_config", "-E", tmp_path / "log"]) as daemon:
        try:
            eventually(lambda: (tmp_path / "log").exists() and "listening" in (tmp_path / "log").read_text())
            use("user")
            with pytest.raises(PantheonError, match="does not know the host key"):
                laptop.connect(url)
            known.write_text(f"[127.0.0.1]:{port} {(tmp_path / 'host.pub').read_text()}")
            laptop.work("One")
            laptop.connect(url).sync()
            tower.connect(url).sync()
            assert tower.prompts() == ["One"]
            use("stranger")
            assert "refused your ssh keys" in laptop.problem()
        finally:
            daemon.terminate()
