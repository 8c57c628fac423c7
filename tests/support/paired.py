import re

import httpx2


class Remote:
    """A paired agent."""

    def __init__(self, port, token):
        headers = {"Accept": "application/json, text/event-stream"} | {"Authorization": f"Bearer {token}"}
        self.web = httpx2.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60)

    def post(self, method, **params):
        return self.web.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params})

    def attempt(self, tool, **arguments):
        result = self.post("tools/call", name=tool, arguments=arguments).raise_for_status().json()["result"]
        text = result["content"][0]["text"]
        assert not re.fullmatch(r"Error executing tool \w+", text), "an unexpected exception"
        return not result.get("isError"), text

    def call(self, tool, **arguments):
        worked, text = self.attempt(tool, **arguments)
        assert worked, text
        return text

    def refused(self, tool, **arguments):
        worked, text = self.attempt(tool, **arguments)
        assert not worked, text
        return text
