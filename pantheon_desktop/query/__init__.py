"""The read side: sessions, exact search, ranked retrieval and health reports."""
