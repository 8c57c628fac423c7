"""Carries work on into the next context: through hooks, or by starting a client."""
