"""The index is a SQLite cache of the vault. It holds no turn's text, only where to find the text."""
