"""The local and the team server can start at the same moment."""

import subprocess
import sys

# In a process of its own, since this one has loaded the SDK already. The second thread starts once the first has
# reached the module that both ask for first, which is when their imports can deadlock.
START_BOTH = """
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from pantheon_desktop import Pantheon
from pantheon_desktop.server import address, http, remote

app = Pantheon()
team_settings = app.settings().team
with ThreadPoolExecutor() as pool:
    local = pool.submit(http._OwnerApplication, app, address.ServerAddress(port=1, token="token", pid=1))
    while "mcp.server.transport_security" not in sys.modules and not local.done():
        time.sleep(0.001)
    team = pool.submit(remote._PairedApplication, app, team_settings)
local.result()
team.result()
"""


def test_two_threads_load_the_sdk_at_once():
    result = subprocess.run([sys.executable, "-c", START_BOTH], capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
