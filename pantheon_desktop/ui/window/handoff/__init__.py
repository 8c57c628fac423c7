"""The handoff pane, where the user previews, corrects and copies a handoff."""
