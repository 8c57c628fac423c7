"""Defines the requests that a user makes of an agent by name, as MCP prompts, slash commands or skills.

`parsing/wrappers.py` recognises a command in a transcript by its instructions. If they are reworded, the commands in
older transcripts are no longer recognised.
"""

from typing import NamedTuple


class SlashCommand(NamedTuple):
    """A named prompt that the client sends to its agent for the user."""

    name: str
    description: str
    """The description that the client shows in its list of commands."""
    instructions: str
    """What the agent is told to do."""
    argument_label: str
    """What the words that the user types after the command mean."""

    def text(self, argument: str) -> str:
        """Return the whole prompt, given the words that the user typed after the command."""
        if not argument:
            return self.instructions
        return f"{self.instructions}\n\n{self.argument_label}: {argument}"


HANDOFF = SlashCommand(
    name="pantheon-handoff",
    description="Save this session, and get a handoff for the next agent.",
    instructions="Call pantheon_handoff, and do what its reply asks. Then show me the handoff word for word.",
    argument_label="The target, if I name one",
)
RESUME = SlashCommand(
    name="pantheon-resume",
    description="Pick up this project's earlier work.",
    instructions="Call pantheon_resume. Tell me briefly where the work stands and what you would do next, then wait.",
    argument_label="The space, if I name one",
)
RETRIEVE = SlashCommand(
    name="pantheon-retrieve",
    description="Answer a question from past sessions.",
    instructions=(
        "Answer my question from my past sessions. Call pantheon_retrieve, open what you need with recall_get, and "
        "cite the turns. If the evidence is weak, say so."
    ),
    argument_label="The question",
)
CONTINUE = SlashCommand(
    name="continue",
    description="Continue a thread with another model.",
    instructions=(
        "Call pantheon_consult with the thread's continuation_id. If you lack it, call with no prompt and take the "
        "newest live thread. Send my prompt, or else ask where the work stands. The other model is given the whole "
        "thread."
    ),
    argument_label="The thread",
)

INSTALLED = (HANDOFF, RESUME, RETRIEVE)
"""The commands that `pantheon connect` installs. `CONTINUE` is offered only as an MCP prompt."""
