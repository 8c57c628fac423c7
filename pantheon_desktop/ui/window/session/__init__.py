"""The session pane, which shows the header, context chart and transcript of the open session."""
