"""Defines the records that a vault holds, each as one line of JSON. `docs/vault-format.md` specifies them.

A stored record is never changed. An edit is a new record, and each class says which of several records holds. Tags and
field names are part of the vault's format, so they cannot be renamed. A field that has its default is not stored.

A field such as `space`, `session`, `turn` or `parent` holds an id. A citation is `SESSION#TURN`.
"""

import re
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

import msgspec

Kind = Literal["prompt", "reply", "thinking", "tool_call", "tool_result", "summary", "injected", "other"]
"""What a turn is. An `injected` turn is text that the client put into the context, and the user did not type."""
AmendmentAction = Literal["pin", "edit", "strike", "restore"]
"""What the user can do to an item of a working state."""
Tier = Literal["short", "mid", "long"]
"""How long a memory is meant to last. Short-term memories are not kept in the vault."""
Fate = Literal["merged", "superseded", "compressed", "pruned", "promoted", "used"]
"""What became of a memory. `merged`, `superseded` and `pruned` retire it, and `promoted` makes it long-term."""

MAX_TITLE_CHARACTERS = 100
"""The most characters in a title that the user gives a session."""
SKILL_NAME = re.compile(r"(?=.{1,64}\Z)[a-z0-9]+(?:-[a-z0-9]+)*")
"""Matches lower-case words joined by hyphens, such as `release-checklist`, of at most 64 characters in all."""


class _Record(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    """The base of every record, and of every struct inside a record. A record's tag is stored as its `type`."""


# Spaces


class Space(_Record, tag="space", kw_only=True):
    """One folder in which a project was seen. A space has one such record for each of its folders."""

    id: str
    name: str
    folder: str
    """The path with forward slashes. A Windows path is in lower case."""
    remote: str = ""
    """The git remote, as `host/path` in lower case."""
    repository: bool = False
    """Whether the folder was the top of a git repository."""
    missing: bool = False
    """Whether the folder was already gone when the record was written."""
    birth: str = ""
    """An id made from the time at which the repository was created. It tells apart repositories at the same path."""
    left: str = ""
    """The space of a starter project that this checkout was cloned from, and no longer belongs to."""
    worktree: bool = False
    """Whether the record stands for a launcher's deleted worktrees, whose paths give only the project's name."""
    since: int = 0
    """When the user let a forgotten project be archived again, in milliseconds since 1970."""


class Naming(_Record, tag="naming", kw_only=True):
    """The user's renaming or merging of a space. The latest record holds, and an empty field undoes the change."""

    space: str
    time: datetime
    name: str = ""
    part_of: str = ""
    """The space that this space was merged into."""


class Placement(_Record, tag="placement", kw_only=True):
    """Says which vault a space is in. The latest record holds."""

    space: str
    time: datetime
    vault: str
    """The name that the user gave the vault, or `local` for a space that is not synced."""
    machine: str
    """The random id of the machine that wrote the record."""
    arrived: bool = False
    """Whether the space came from that vault, with nobody choosing. Other machines then only hold the space back."""
    unknown: bool = False
    """Whether the space's project could not be established. Every machine then holds it back until the user chooses."""


class Overview(_Record, tag="overview", kw_only=True):
    """A space's handoff, for people who read the vault itself. Pantheon builds a fresh handoff when it needs one."""

    space: str
    time: datetime
    text: str


# Sessions and turns


class Session(_Record, tag="session", kw_only=True):
    """A session's header, which is the first line of each of the session's chunks."""

    id: str
    client: str
    native_id: str
    """The client's own id for the session."""
    space: str
    cwd: str
    """The folder that the session began in."""
    parent: str | None = None
    """The session that this session is a subagent of."""
    forked_from: str | None = None
    """The session that this session was forked from, where the client says so."""
    moves: int = 0
    """How often the session has been moved to another space. The header with the most moves holds."""


class DetailType(StrEnum):
    """What a detail says about its turn."""

    PLAN = "plan"
    """The agent wrote the plan in `text`."""
    APPROVAL = "approval"
    """The user approved the plan of this turn, or of its call, or else the latest plan."""
    TODO_LIST = "todo_list"
    """The steps in this turn replace the agent's to-do list."""
    STEP = "step"
    """The step `key` now has this `text` and `status`. An empty field is unchanged."""
    QUESTION = "question"
    """The agent asked the user the question `key`."""
    OPTION = "option"
    """The agent offered this answer to the question `key`."""
    ANSWER = "answer"
    """The user answered the question `key`."""
    REFUSAL = "refusal"
    """The user refused the tool call, for the reason in `text`."""
    RECAP = "recap"
    """The client wrote a short account of the session."""
    PULL_REQUEST = "pull_request"
    """The client linked the pull request at this address."""
    USER_COMMAND = "user_command"
    """The user ran the shell command in `text`. With no text, the turn is the output of the command before it."""
    MID_TURN = "mid_turn"
    """The user typed the prompt while the agent was working."""
    RUNNING = "running"
    """The tool call goes on in the background."""
    NOTICE = "notice"
    """The injected turn is a message from a background task, a hook or another agent."""
    INTERRUPTION = "interruption"
    """The user stopped the agent."""
    LIMIT = "limit"
    """A model call met a usage or rate limit."""
    ERROR = "error"
    """A model call failed for another reason."""


class StepStatus(StrEnum):
    """How far a step of a to-do list has got."""

    PENDING = "pending"
    ACTIVE = "active"
    DONE = "done"
    DROPPED = "dropped"


class Detail(_Record, kw_only=True):
    """One fact that an adapter read from a client's own fields, such as a step of a plan or an answer."""

    type: str
    """A `DetailType`. It is stored as a plain string, so that a type which a later release adds is ignored."""
    key: str = ""
    """Which step or question the detail is about."""
    text: str = ""
    status: str = ""
    """A step's `StepStatus`."""


class Turn(_Record, tag="turn", kw_only=True):
    """One thing that was said or done in a session.

    A turn can be stored more than once. The version with the highest `redacted` holds, and then the highest `rev`.
    """

    id: str = ""
    seq: int = 0
    """The turn's place in the order: its time in milliseconds, raised where needed to follow the record before it."""
    rev: int = 0
    """The revision. A higher revision is the same turn, filled in or better placed."""
    parent: str | None = None
    """The turn that this turn follows. None means the previous turn, and "" starts the conversation again."""
    time: datetime | None = None
    """When the client wrote the turn."""
    kind: Kind
    tool: str = ""
    """The tool's name, as the client spells it."""
    action: str = ""
    """What a tool call does, in the same words for every client: shell, read, edit, plan, ask or agent."""
    subject: str = ""
    """The start of a tool call's command, or its path."""
    files: tuple[str, ...] = ()
    """The files that a tool call names."""
    call: str = ""
    """An id that a tool call shares with its results."""
    failed: bool = False
    """Whether a tool's result is an error or a non-zero exit."""
    cut: bool = False
    """Whether the client's file held only a part of the turn."""
    gap: bool = False
    """Whether the turn stands in for something that could not be read."""
    compaction: bool = False
    """Whether the client compacted its context here."""
    echo: bool = False
    """Whether the turn is Pantheon's own output or a call to Pantheon. An echo is archived, but is not evidence."""
    pasted: bool = False
    """Whether the turn is an echo that a person pasted, such as a handoff."""
    copy: bool = False
    """Whether the text is stored under the same id in another session, which this session was forked from."""
    artifact: str = ""
    """The name of the project's file that the turn is a copy of. Such a turn is on no branch of its session."""
    text: str = ""
    parts: tuple[str, ...] = ()
    """The files that hold the rest of a long text."""
    redacted: int = 0
    """How many times more of the text has been masked since the turn was archived."""
    remasked: int = 0
    """How many of those redactions Pantheon made unasked, by its rules."""
    forgotten: bool = False
    """Whether the text was forgotten, in every session that has a turn of this id. Only the turn's place is kept."""
    details: tuple[Detail, ...] = ()

    def detail(self, detail_type: DetailType) -> Detail | None:
        """Return the turn's first detail of a type, or None."""
        return next((detail for detail in self.details if detail.type == detail_type), None)

    @property
    def starts_a_plan(self) -> bool:
        """Whether the turn hands the agent a plan that the user approved. Such a turn stands in for a prompt."""
        return self.kind == "injected" and bool(self.detail(DetailType.PLAN) and self.detail(DetailType.APPROVAL))


class Fact(_Record, tag="fact", kw_only=True):
    """A property of a session from some point on, such as its title or the size of its context."""

    id: str
    seq: int
    """The fact's place among the session's turns. For each name, the fact with the highest `seq` holds."""
    name: str
    """The property, such as `title`, `model`, `branch` or `tokens`."""
    value: Any


# Working states


class Quote(_Record, kw_only=True):
    """A cited quotation that is shown beside an item."""

    label: str
    """The words that introduce the quotation."""
    text: str
    citation: str


class Item(_Record, kw_only=True):
    """One quoted, cited statement of a working state."""

    id: str
    section: str
    """The section of the handoff that the item belongs in, such as `objective`, `decisions` or `next`."""
    role: str
    """What kind of statement the item is."""
    speaker: str = ""
    """`user` or `agent`. It is empty for what comes from tool calls, git or a summary."""
    text: str
    """The quotation. It is empty where the label says everything."""
    citation: str = ""
    label: str = ""
    """Says who spoke, or what the item is. It is only for display."""
    beside: tuple[Quote, ...] = ()
    """Quotations that the item needs to make sense, such as the question that it answers or what replaced it."""
    unconfirmed: bool = False
    """Whether it is in doubt that the statement holds."""
    pinned: bool = False
    """Whether the user pinned the item."""


class Packet(_Record, tag="packet", kw_only=True):
    """A session's working state at one turn, as a handoff was made from it."""

    id: str
    turn: str
    """The last turn that the working state covers."""
    time: datetime
    items: tuple[Item, ...]
    next_step: Item | None = None
    """What the user said should come next, unshortened. It is the request of a session that starts from this packet."""
    preview: bool = False
    """Whether the handoff was only printed. A paste still joins the lineage, but the session is not yet handed off."""


# Notes, which the user or an agent adds to a session


class Amendment(_Record, tag="amendment", kw_only=True):
    """The user's change to one item of a working state. The latest change to each item holds, along the lineage."""

    id: str
    time: datetime
    turn: str
    """The session's latest turn at the time, so that what the user says afterwards can replace the amendment."""
    action: AmendmentAction
    item: Item
    """The item as it stood, so that the amendment keeps its meaning when a later release extracts differently."""
    text: str = ""
    """The new text, for an edit."""


class Account(_Record, tag="account", kw_only=True):
    """A working state as an agent wrote it. It is kept beside the working state that Pantheon extracts."""

    id: str
    time: datetime
    turn: str
    """The session's latest turn at the time."""
    items: tuple[Item, ...]


class Monitoring(_Record, tag="monitoring", kw_only=True):
    """Turns health notifications on or off for a session, and for the sessions that its handoffs start."""

    id: str
    time: datetime
    enabled: bool


class Renaming(_Record, tag="renaming", kw_only=True):
    """The user's title for a session. The latest record holds, and an empty text undoes the renaming."""

    id: str
    time: datetime
    text: str = ""


class Detachment(_Record, tag="detachment", kw_only=True):
    """Says whether a session is parted from the handoff that it began with. The latest record holds."""

    id: str
    time: datetime
    detached: bool


Note = Amendment | Account | Monitoring | Renaming | Detachment


# Forgetting and redacting


class ByteRange(_Record, kw_only=True):
    """A range of bytes in a file of the vault."""

    file: str
    start: int
    end: int


class Tombstone(_Record, tag="tombstone", kw_only=True):
    """Withdraws sessions, spaces, turns, memories or single files for good, even if they arrive later by a sync."""

    time: datetime
    sessions: tuple[str, ...] = ()
    """Sessions that are withdrawn, with their subagents."""
    spaces: tuple[str, ...] = ()
    """Spaces that are withdrawn, with their sessions."""
    files: tuple[str, ...] = ()
    """Files that are withdrawn, by their paths in the vault."""
    replacements: tuple[str, ...] = ()
    """The new files that hold what stays of `files`. The tombstone is not taken from another machine without them."""
    turns: tuple[str, ...] = ()
    """Turns that are withdrawn, from every session that has them."""
    memories: tuple[str, ...] = ()
    """Memories that are withdrawn, with all their versions."""
    uncopied: tuple[str, ...] = ()
    """Sessions in which the user had something masked, so that no unmasked copy of them may be kept."""
    secrets: tuple[ByteRange, ...] = ()
    """Where each redacted secret was. A machine that still has the file can mask the secret in its own records too."""


# Memories and skills


class Memory(_Record, tag="memory", kw_only=True):
    """One version of a memory. Of the versions with one `id`, the latest holds."""

    id: str
    space: str
    """The memory's space, or `ids.USER_SPACE` for a memory that applies in every space."""
    version: str
    """The id of this version."""
    time: datetime
    text: str
    tier: Tier
    author: str
    """`user`, or the name of the client that wrote the memory."""
    agent: str = ""
    """The client whose own memory this is. It is empty for a memory that all agents share."""
    session: str = ""
    """The session that wrote the memory. A mid-term memory is for that session's lineage."""
    source: str = ""
    """The citation of the turn that the memory comes from."""
    durable: bool = False
    """Whether the memory is safe from pruning."""
    relevance: float = 0
    """How similar the memory was to the session's task when it was written, from 0 to 1."""
    links: tuple[str, ...] = ()
    """The ids of related memories and sessions, and related files as `file:PATH`."""
    deleted: bool = False


class MemoryNote(_Record, tag="memory_note", kw_only=True):
    """What consolidation made of one version of a memory. The note counts only while that version holds."""

    id: str
    """The memory's id."""
    space: str
    version: str
    time: datetime
    fate: Fate
    by: str = ""
    """The memory that takes the place of a merged or superseded memory."""
    text: str = ""
    """The shorter text of a compressed memory."""


class Skill(_Record, tag="skill", kw_only=True):
    """One version of a skill, which is a set of instructions for agents.

    For each name the latest version holds. It is a draft until a person promotes it on their own machine.
    """

    name: str
    space: str
    """The skill's space, or `ids.USER_SPACE` for a skill that applies in every space."""
    time: datetime
    description: str
    triggers: tuple[str, ...]
    """Phrases that say when the skill applies."""
    body: str
    """The instructions."""
    evidence: tuple[str, ...]
    """The citations of the turns that the skill was drawn from."""
    author: str
    deleted: bool = False


Knowledge = Memory | MemoryNote | Skill
Record = Knowledge | Overview | Space | Naming | Placement | Session | Turn | Fact | Packet | Note | Tombstone


# Encoding


class _TypeOnly(msgspec.Struct):
    """Any record, of which only the `type` is read."""

    type: str


_KNOWN_TYPES = {record_class.__struct_config__.tag for record_class in _Record.__subclasses__()}
_encoder = msgspec.json.Encoder()
_decoder: msgspec.json.Decoder[Record] = msgspec.json.Decoder(Record)


def encode(record: Record) -> bytes:
    """Return a record as a line of JSON, with its line feed."""
    return _encoder.encode(record) + b"\n"


def decode(line: bytes) -> Record | None:
    """Return the record on a line, or None for a type that a later release added.

    Raises:
        ValueError: the line is damaged.
    """
    try:
        return _decoder.decode(line)
    except msgspec.ValidationError:
        record_type = msgspec.json.decode(line, type=_TypeOnly).type
        if record_type in _KNOWN_TYPES:
            raise
        return None
