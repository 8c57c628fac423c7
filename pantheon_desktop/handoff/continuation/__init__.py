"""Carries work on into the next context, through a client's hooks or by starting a client."""
