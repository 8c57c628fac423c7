"""The things that a user asks of an agent by name: as MCP prompts, slash commands or skills."""

from typing import NamedTuple


class Shortcut(NamedTuple):
    name: str
    about: str
    orders: str
    takes: str
    """What the words typed after it mean."""

    def text(self, argument: str) -> str:
        return f"{self.orders}\n\n{self.takes}: {argument}" if argument else self.orders


HANDOFF = Shortcut(
    "pantheon-handoff",
    "Save this session, and get a handoff for the next agent.",
    "Call pantheon_handoff, and do what its reply asks. Then show me the handoff word for word.",
    "The target, if I name one",
)
RESUME = Shortcut(
    "pantheon-resume",
    "Pick up this project's earlier work.",
    "Call pantheon_resume. Tell me briefly where the work stands and what you would do next, then wait.",
    "The space, if I name one",
)
RETRIEVE = Shortcut(
    "pantheon-retrieve",
    "Answer a question from past sessions.",
    "Answer my question from my past sessions. Call pantheon_retrieve, open what you need with recall_get, and cite "
    "the turns. If the evidence is weak, say so.",
    "The question",
)
ALL = (HANDOFF, RESUME, RETRIEVE)
"""Those that `connect` installs."""
CONTINUE = Shortcut(
    "continue",
    "Continue a thread with another model.",
    "Call pantheon_consult with the thread's continuation_id. If you lack it, call with no prompt and take the newest "
    "live thread. Send my prompt, or else ask where the work stands. The other model is given the whole thread.",
    "The thread",
)
