"""Each tool declares which of its calls read, write or consult another model."""

import asyncio

import pytest

from pantheon_desktop.server.factory import build_remote_server
from pantheon_desktop.server.sdk import Access

READ = Access.READ
WRITE = Access.WRITE
CALLS = [
    ("pantheon_handoff", {}, WRITE),
    ("pantheon_health", {}, READ),
    ("pantheon_health", {"monitoring": "off"}, WRITE),
    ("pantheon_resume", {}, READ),
    ("pantheon_retrieve", {"query": "add"}, READ),
    ("recall", {"query": "delete"}, READ),
    ("recall_get", {"citation": "a#b"}, READ),
    ("pantheon_memory", {"action": "search"}, READ),
    ("pantheon_memory", {"action": "get", "id": "abcd"}, READ),
    ("pantheon_memory", {"action": "offers"}, READ),
    ("pantheon_memory", {"action": "offers", "id": "abcd"}, WRITE),
    ("pantheon_memory", {"action": "add"}, WRITE),
    ("pantheon_memory", {"action": "update"}, WRITE),
    ("pantheon_memory", {"action": "delete"}, WRITE),
    ("pantheon_memory", {"action": ["not", "validated", "yet"]}, WRITE),
    ("pantheon_skill", {"action": "list"}, READ),
    ("pantheon_skill", {"action": "get"}, READ),
    ("pantheon_skill", {"action": "propose"}, WRITE),
    ("pantheon_consult", {}, READ),
    ("pantheon_consult", {"prompt": "Why?"}, Access.CONSULT),
]


@pytest.fixture
def server(app):
    return build_remote_server(app)


def test_each_call_has_the_access_that_its_tool_declares(server):
    assert [(tool, arguments, server.access_of(tool, arguments)) for tool, arguments, _ in CALLS] == CALLS


def test_only_a_tool_that_never_writes_is_hinted_as_read_only(server):
    tools = asyncio.run(server.list_tools())
    assert {tool.name for tool in tools} == {name for name, _, _ in CALLS}
    writers = {name for name, _, access in CALLS if access != READ}
    assert {tool.name for tool in tools if not tool.annotations.read_only_hint} == writers
