"""Lets the local and the team server, which load the MCP SDK late and on threads of their own, take turns at it."""

import threading

SDK_IMPORT_LOCK = threading.Lock()
"""The SDK's modules import each other in a circle, so two threads that import it at once can get it half loaded."""
