"""The timeline pane, which lists every session by day."""
