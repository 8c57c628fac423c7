"""Gets what clients write into the archive: once, in order, and masked."""
