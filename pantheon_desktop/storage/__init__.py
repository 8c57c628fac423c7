"""Where the archive is kept: the vault, its index, and the sync that carries it to other machines."""
