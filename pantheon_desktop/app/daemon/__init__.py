"""Does the running app's background work: watching files, syncing, embedding and consolidating memory."""
