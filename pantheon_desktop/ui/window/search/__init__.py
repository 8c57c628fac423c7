"""The search pane, which lists what the search box finds."""
