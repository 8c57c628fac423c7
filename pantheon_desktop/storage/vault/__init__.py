"""The vault: a git repository of write-once text files, from which everything else can be rebuilt."""
