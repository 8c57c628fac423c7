"""The citation, by which users and agents name a session or one of its turns."""

from typing import NamedTuple


class Citation(NamedTuple):
    """Names a turn, as `SESSION#TURN`, or a whole session, as `SESSION`. Either id may be a prefix."""

    session: str
    turn: str | None = None

    @classmethod
    def parse(cls, text: str) -> "Citation":
        """Read a citation as it is stored or typed, with or without the brackets that a handoff puts around it."""
        session, separator, turn = text.strip().strip("[]").partition("#")
        return cls(session, turn if separator else None)

    def __str__(self) -> str:
        if self.turn is None:
            return self.session
        return f"{self.session}#{self.turn}"
