"""The vault: a git repository of write-once text files, and the only copy of the truth."""
