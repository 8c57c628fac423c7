"""Defines an exchange: one thing that the user said, and what the agent did and said about it."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from pantheon_desktop.analysis.language import shell
from pantheon_desktop.core.records import Detail, DetailType, Turn
from pantheon_desktop.storage.index.database import Flag
from pantheon_desktop.storage.index.turns import Pointer

MAX_FOLLOW_UP_BYTES = 24
"""A message up to this size, such as "continue", is a follow-up and not a request of its own."""

MAX_SHORT_REQUEST_BYTES = 200
"""A request up to this size may make sense only after the agent's message before it."""

MIN_REPORT_BYTES = 600
"""A reply of this size or more is long enough to report on work."""

MAX_REMARK_BYTES = 800
"""A reply over this size is more than a passing remark, such as "Committed."."""

_REPLIES_SEARCHED_FOR_A_REPORT = 8

Channel = Literal["prompt", "mid_turn", "refusal", "handoff"]
"""How the user said something: as a prompt, while the agent worked, in refusing a call, or in handing off."""


class UserMessage(NamedTuple):
    """A turn of the user's, and its masked text."""

    pointer: Pointer
    text: str


class DetailedTurn(NamedTuple):
    """A turn that has details, and those details with their texts masked."""

    pointer: Pointer
    details: tuple[Detail, ...]

    def of_type(self, detail_type: DetailType) -> list[Detail]:
        """Return the details of one type."""
        return [detail for detail in self.details if detail.type == detail_type]


class Stop(NamedTuple):
    """A usage limit, error, interruption or refusal that stopped the agent."""

    pointer: Pointer
    detail: Detail


@dataclass
class ToolCall:
    """A tool call, or a shell command that the user ran, paired with its result."""

    pointer: Pointer
    turn: Turn
    """Only a shell command keeps its text. A long session's edits would otherwise all be in memory."""
    result: Pointer | None = None
    refused: bool = False
    is_running: bool = False
    """Whether the result says only that the call goes on in the background."""
    by_user: bool = False

    @property
    def failed(self) -> bool:
        """Whether the call was refused, or ended in an error."""
        return self.refused or bool(self.result and self.result.flags & Flag.FAILED)

    @property
    def is_edit(self) -> bool:
        """Whether the call changed a file."""
        return self.turn.action == "edit" and not self.failed and not self.turn.cut

    @property
    def ran_in_shell(self) -> bool:
        """Whether the call is a shell command that was run, and has a result."""
        return self.turn.action == "shell" and self.result is not None and not self.refused

    @property
    def is_commit(self) -> bool:
        """Whether the call ran `git commit`, and succeeded."""
        if not self.ran_in_shell or self.failed or "commit" not in self.turn.subject:
            return False
        return any(step.startswith("commit") for step in shell.git_steps(self.turn.subject))


@dataclass(eq=False)
class Exchange:
    """One message of the user's, and all that followed up to their next message."""

    request: UserMessage | None
    """None if work began without a request, as it does from an approved plan or a pasted handoff."""
    channel: Channel = "prompt"
    turns: list[Pointer] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    detailed_turns: list[DetailedTurn] = field(default_factory=list)
    stop: Stop | None = None
    """What stopped the agent, if it did nothing more afterwards."""
    is_finished: bool = False
    """Whether the exchange ends with a complete reply of the agent's."""
    is_routine: bool = False
    """Whether the request adds nothing: it is an acknowledgement such as "ok" or "/commit", or is repeated later."""

    @property
    def replies(self) -> list[Pointer]:
        """The agent's messages."""
        return [turn for turn in self.turns if turn.kind == "reply"]

    @property
    def reports(self) -> list[Pointer]:
        """The replies that give the outcome: the last reply, after a much longer reply if there is one.

        An agent often reports, and then adds a line when a background task ends.
        """
        replies = self.replies
        if not replies:
            return []

        last = replies[-1]
        longest = max(replies[-_REPLIES_SEARCHED_FOR_A_REPORT:], key=lambda reply: reply.length)
        if longest.length >= max(MIN_REPORT_BYTES, 2 * last.length):
            return [longest, last]
        return [last]

    @property
    def has_edits(self) -> bool:
        """Whether a file was changed."""
        return any(call.is_edit for call in self.calls)

    @property
    def has_commit(self) -> bool:
        """Whether a commit was made, which usually ends a task."""
        return any(call.is_commit for call in self.calls)

    @property
    def has_activity(self) -> bool:
        """Whether there is any tool call or reply."""
        return bool(self.calls or self.replies)
