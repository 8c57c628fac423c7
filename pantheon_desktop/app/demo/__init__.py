"""Sample sessions, and the `pantheon demo` command that shows them."""
