"""What ties an installation to the system, and how to undo it."""
