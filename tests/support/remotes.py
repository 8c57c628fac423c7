"""Fixtures for machines, and for the remotes that they sync through."""

import pytest

from support import git
from support.git_server import TOKEN, serving
from support.machines import Machine


@pytest.fixture
def laptop(tmp_path):
    return Machine(tmp_path / "laptop")


@pytest.fixture
def tower(tmp_path):
    return Machine(tmp_path / "tower")


@pytest.fixture
def third(tmp_path):
    return Machine(tmp_path / "third")


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path / "server") as running:
        yield running


@pytest.fixture
def url(server, monkeypatch):
    """A repository on the server, with its token in the environment."""
    monkeypatch.setenv("PANTHEON_VAULT_TOKEN", TOKEN)
    return server.repository()


@pytest.fixture
def bare(tmp_path):
    git(tmp_path, "init", "--bare", "remote.git")
    return tmp_path / "remote.git"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "My Drive é").mkdir()
    return tmp_path / "My Drive é"


@pytest.fixture(params=["bare", "folder"])
def remote(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def pair(laptop, tower, remote):
    """Two machines that are connected to the same remote, and have not synced yet."""
    return laptop.connect(remote), tower.connect(remote)
