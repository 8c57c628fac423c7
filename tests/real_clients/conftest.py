import os

import pytest
from agents import AGENTS
from support import git

collect_ignore_glob = [] if os.environ.get("REAL_CLIENTS") else ["test_*.py"]  # Only `run` cuts them off the network.


@pytest.fixture
def agent(app, home, model):
    """A client that is set up for the scripted model, and connected as a user would connect it."""

    def start(name, **options):
        git(home, "init", "shop")
        made = AGENTS[name](home, model)
        app.clients.connect(name, **options)
        return made

    return start
