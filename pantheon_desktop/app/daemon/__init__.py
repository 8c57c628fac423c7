"""The background work of the running app: watching files, syncing and consolidating memory."""
