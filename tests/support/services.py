"""Real servers on loopback, each started by the test that needs it. A machine without one skips those tests."""

import contextlib
import os
import shutil
import socket
import subprocess
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest

from support import eventually, needs

EXAMPLE = Path(__file__).parents[2] / "examples" / "vector-store"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Service:
    def __init__(self, scheme, folder, command):
        self.port, self._folder = free_port(), folder
        self.url, self._command = f"{scheme}://127.0.0.1:{self.port}", [*command, "--port", str(self.port)]
        folder.mkdir()
        self.start()

    def start(self):
        environment = {"PATH": os.environ["PATH"], "HOME": str(self._folder), "ANONYMIZED_TELEMETRY": "False"}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(self._command, cwd=self._folder, env=environment, **quiet)
        eventually(lambda: is_listening(self.port))

    def close(self):
        """As a crash would."""
        self.process.kill()
        self.process.wait()

    def lose_everything(self):
        self.close()
        shutil.rmtree(self._folder)
        self._folder.mkdir()
        self.start()


def redis_in(folder):
    program = shutil.which("redis-server") or shutil.which("valkey-server")
    return Service("redis", folder, [program, "--bind", "127.0.0.1", "--appendonly", "yes", "--appendfsync", "always"])


def chroma_in(folder):
    return Service("chroma", folder, ["chroma", "run", "--host", "127.0.0.1", "--path", "data"])


@contextlib.contextmanager
def mock_kafka():
    """librdkafka's own broker, which serves other processes over TCP for as long as its producer lives."""
    import confluent_kafka

    holder = confluent_kafka.Producer({"test.mock.num.brokers": 1, "log_level": 0})
    [broker] = holder.list_topics(timeout=10).brokers.values()
    yield SimpleNamespace(url=f"kafka://{broker.host}:{broker.port}")


@pytest.fixture
def redis(tmp_path):
    needs(shutil.which("redis-server") or shutil.which("valkey-server"), "Redis or Valkey")
    with contextlib.closing(redis_in(tmp_path / "redis")) as service:
        yield service


@pytest.fixture
def chroma(tmp_path):
    needs(shutil.which("chroma"), "a Chroma server")
    with contextlib.closing(chroma_in(tmp_path / "chroma")) as service:
        yield service


@pytest.fixture
def kafka(monkeypatch):
    # The mock makes a group wait for a whole session's time-out at each change.
    monkeypatch.setenv("PANTHEON_KAFKA_SESSION_TIMEOUT_MS", "3000")
    monkeypatch.setenv("PANTHEON_KAFKA_HEARTBEAT_INTERVAL_MS", "300")
    with mock_kafka() as broker:
        yield broker


@pytest.fixture
def qdrant(tmp_path):
    return SimpleNamespace(url=f"qdrant://{(tmp_path / 'qdrant').as_posix()}")


@pytest.fixture
def example_store(tmp_path, monkeypatch):
    """Found by the entry point that its own project declares."""
    [(group, points)] = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"].items()
    [(scheme, target)] = points.items()
    (installed := tmp_path / "site" / "example-1.dist-info").mkdir(parents=True)
    (installed / "METADATA").write_text("Name: example\nVersion: 1\n")
    (installed / "entry_points.txt").write_text(f"[{group}]\n{scheme} = {target}\n")
    monkeypatch.syspath_prepend(installed.parent)
    monkeypatch.syspath_prepend(EXAMPLE)
    return SimpleNamespace(url=f"{scheme}://{tmp_path.as_posix()}")
