"""The MCP server. `relay` and `address` must stay light: every agent session starts one."""
