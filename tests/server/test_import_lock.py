"""The local and the team server can start at the same moment."""

import subprocess
import sys

# In a process of its own, since this one has loaded the SDK already.
START_BOTH = """
import threading
from concurrent.futures import ThreadPoolExecutor

from pantheon_desktop import Pantheon
from pantheon_desktop.server import address, http, remote

app = Pantheon()
together = threading.Barrier(2)

def start(application, *arguments):
    together.wait()
    return application(app, *arguments)

with ThreadPoolExecutor() as pool:
    local = pool.submit(start, http._OwnerApplication, address.ServerAddress(port=1, token="token", pid=1))
    team = pool.submit(start, remote._PairedApplication, app.settings().team)
local.result()
team.result()
"""


def test_two_threads_load_the_sdk_at_once():
    result = subprocess.run([sys.executable, "-c", START_BOTH], capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
