"""The records that a vault holds, one JSON object a line. `docs/vault-format.md` specifies them."""

import re
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

import msgspec

Kind = Literal["prompt", "reply", "thinking", "tool_call", "tool_result", "summary", "injected", "other"]
Action = Literal["pin", "edit", "strike", "restore"]
Tier = Literal["short", "mid", "long"]
Fate = Literal["merged", "superseded", "compressed", "pruned", "promoted", "used"]
LONGEST_TITLE = 100
"""In characters, for a title that the user gives."""
SKILL_NAME = re.compile(r"(?=.{1,64}\Z)[a-z0-9]+(?:-[a-z0-9]+)*")


class _Record(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    pass


class Space(_Record, tag="space", kw_only=True):
    """One folder in which a project was seen. A space has as many of these as it has folders."""

    id: str
    name: str
    folder: str
    remote: str = ""
    repository: bool = False
    missing: bool = False
    birth: str = ""
    """Tells the repository from others that have been at the same path."""
    left: str = ""
    """The space of a starter that this checkout was cloned from, and has since left."""
    worktree: bool = False
    """It stands for a launcher's deleted worktrees, whose path gives only the project's name."""
    since: int = 0
    """When the user let a forgotten project be archived again, in milliseconds."""


class Naming(_Record, tag="naming", kw_only=True):
    """The user's name for a space, or the space that it is part of. The latest holds, and an empty one undoes it."""

    space: str
    time: datetime
    name: str = ""
    part_of: str = ""


class Placement(_Record, tag="placement", kw_only=True):
    """The vault that a space is in, by the name that the user gave it. The latest holds."""

    space: str
    time: datetime
    vault: str
    machine: str
    arrived: bool = False
    """It came from that vault, and nobody chose. On other machines this only holds the space back."""
    unknown: bool = False
    """Its project could not be established. That holds it back on every machine, until the user chooses."""


class Session(_Record, tag="session", kw_only=True):
    """The first line of each of a session's chunks."""

    id: str
    client: str
    native_id: str
    space: str
    cwd: str
    parent: str | None = None
    forked_from: str | None = None
    moves: int = 0
    """How often it has been moved to another space. The header with the most holds."""


class DetailType(StrEnum):
    """What a detail says about its turn. `docs/vault-format.md` gives the fields of each."""

    PLAN = "plan"
    APPROVAL = "approval"
    TODO_LIST = "todo_list"
    STEP = "step"
    QUESTION = "question"
    OPTION = "option"
    ANSWER = "answer"
    REFUSAL = "refusal"
    RECAP = "recap"
    PULL_REQUEST = "pull_request"
    USER_COMMAND = "user_command"
    MID_TURN = "mid_turn"
    RUNNING = "running"
    NOTICE = "notice"
    INTERRUPTION = "interruption"
    LIMIT = "limit"
    ERROR = "error"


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
    """Which step or question it is about."""
    text: str = ""
    status: str = ""


class Turn(_Record, tag="turn", kw_only=True):
    """One thing said or done."""

    id: str = ""
    seq: int = 0
    rev: int = 0
    parent: str | None = None
    """The turn that this one follows. Empty: it starts the conversation again. None: whichever comes before it."""
    time: datetime | None = None
    kind: Kind
    tool: str = ""
    action: str = ""
    """What a tool call does, in words that no client owns: shell, read, edit, plan, ask or agent."""
    subject: str = ""
    """The start of a tool call's command, or its path."""
    files: tuple[str, ...] = ()
    call: str = ""
    """Shared by a tool call and its results."""
    failed: bool = False
    cut: bool = False
    """The source held only part of this turn."""
    gap: bool = False
    """Stands in for something that could not be read."""
    compaction: bool = False
    echo: bool = False
    """Pantheon's own output, or a call to Pantheon: archived, but not evidence."""
    pasted: bool = False
    """An echo that a person pasted."""
    copy: bool = False
    """The text is stored under the same id in another session, which this one was forked from."""
    artifact: str = ""
    """The name of the file that this is a copy of. It is kept with the session, but is on no branch of it."""
    text: str = ""
    parts: tuple[str, ...] = ()
    """The files that hold the rest of a long text."""
    redacted: int = 0
    """How many times more of it has been masked since it was archived."""
    remasked: int = 0
    """How many of those times Pantheon did so unasked, by its rules."""
    forgotten: bool = False
    """Its text was forgotten, in every session that has a turn of this id. Only its place is kept."""
    details: tuple[Detail, ...] = ()

    def detail(self, detail_type: DetailType) -> Detail | None:
        """Return the turn's first detail of a type, if it has one."""
        return next((detail for detail in self.details if detail.type == detail_type), None)

    @property
    def starts_a_plan(self) -> bool:
        """Whether the turn hands the agent a plan that the user approved. It then stands in for a prompt."""
        return self.kind == "injected" and bool(self.detail(DetailType.PLAN) and self.detail(DetailType.APPROVAL))


class Fact(_Record, tag="fact", kw_only=True):
    """A property of a session from this point on, such as its title or the size of its context."""

    id: str
    seq: int
    name: str
    value: Any


class Quote(_Record, kw_only=True):
    label: str
    text: str
    citation: str


class Item(_Record, kw_only=True):
    """One quoted, cited statement of a working state."""

    id: str
    section: str
    role: str
    speaker: str = ""
    text: str
    citation: str = ""
    label: str = ""
    """For display only."""
    beside: tuple[Quote, ...] = ()
    """What it makes no sense without: the question that it answers, or what replaced it."""
    unconfirmed: bool = False
    pinned: bool = False


class Packet(_Record, tag="packet", kw_only=True):
    """A session's working state at one turn."""

    id: str
    turn: str
    time: datetime
    items: tuple[Item, ...]
    next_step: Item | None = None
    """What the user said should come next, whole. It is the request of a session that starts from this packet."""
    preview: bool = False
    """It was only printed. A paste of it still joins the lineage, but the session does not count as handed off."""


class Amendment(_Record, tag="amendment", kw_only=True):
    """The user's word on one item of a working state. The latest on each item holds, along the lineage."""

    id: str
    time: datetime
    turn: str
    """The session's latest at the time, so that what the user says afterwards can replace it."""
    action: Action
    item: Item
    """As it stood, so that this keeps its meaning when a later release extracts differently."""
    text: str = ""
    """What an edit puts in its place."""


class Account(_Record, tag="account", kw_only=True):
    """The working state as an agent put it. It is kept beside the extracted one."""

    id: str
    time: datetime
    turn: str
    items: tuple[Item, ...]


class Monitoring(_Record, tag="monitoring", kw_only=True):
    """Turns notifications on or off for a session, and for those that its handoffs start."""

    id: str
    time: datetime
    enabled: bool


class Renaming(_Record, tag="renaming", kw_only=True):
    """The user's title for a session. The latest holds, and an empty one undoes it."""

    id: str
    time: datetime
    text: str = ""


class Detachment(_Record, tag="detachment", kw_only=True):
    """Says whether a session is parted from the handoff that it began with. The latest holds."""

    id: str
    time: datetime
    detached: bool


Note = Amendment | Account | Monitoring | Renaming | Detachment


class Spot(_Record, kw_only=True):
    """A range of bytes in a file of the vault."""

    file: str
    start: int
    end: int


class Tombstone(_Record, tag="tombstone", kw_only=True):
    """Withdraws sessions, spaces, turns, memories or single files for good, whenever they arrive."""

    time: datetime
    sessions: tuple[str, ...] = ()
    spaces: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    replacements: tuple[str, ...] = ()
    """The files that hold what stays of those. The tombstone is not taken from another machine without them."""
    turns: tuple[str, ...] = ()
    memories: tuple[str, ...] = ()
    uncopied: tuple[str, ...] = ()
    """Sessions in which the user had something masked, so that no unmasked copy of them may be kept."""
    secrets: tuple[Spot, ...] = ()
    """Where a redacted secret was. A machine that still has that file can mask it in what only that machine has."""


class Overview(_Record, tag="overview", kw_only=True):
    """A space's handoff, for people who read the vault itself. Pantheon builds a new one whenever it needs one."""

    space: str
    time: datetime
    text: str


class Memory(_Record, tag="memory", kw_only=True):
    """One version of a memory. The latest holds."""

    id: str
    space: str
    version: str
    time: datetime
    text: str
    tier: Tier
    author: str
    agent: str = ""
    """It is this agent's own."""
    session: str = ""
    """The one that wrote it, whose lineage a mid-term memory is for."""
    source: str = ""
    durable: bool = False
    relevance: float = 0
    """To the task in hand when it was written, from 0 to 1."""
    links: tuple[str, ...] = ()
    deleted: bool = False


class MemoryNote(_Record, tag="memory_note", kw_only=True):
    """What consolidation made of one version of a memory."""

    id: str
    space: str
    version: str
    time: datetime
    fate: Fate
    by: str = ""
    text: str = ""


class Skill(_Record, tag="skill", kw_only=True):
    """One version of a skill. The latest holds, and is a draft until a person promotes it on their own machine."""

    name: str
    space: str
    time: datetime
    description: str
    triggers: tuple[str, ...]
    body: str
    evidence: tuple[str, ...]
    author: str
    deleted: bool = False


Knowledge = Memory | MemoryNote | Skill
Record = Knowledge | Overview | Space | Naming | Placement | Session | Turn | Fact | Packet | Note | Tombstone


class _Tagged(msgspec.Struct):
    type: str


_KNOWN_TYPES = {kind.__struct_config__.tag for kind in _Record.__subclasses__()}
_encoder = msgspec.json.Encoder()
_decoder: msgspec.json.Decoder[Record] = msgspec.json.Decoder(Record)


def encode(record: Record) -> bytes:
    return _encoder.encode(record) + b"\n"


def decode(line: bytes) -> Record | None:
    """Return the record on a line, or None for a type that a later release added.

    Raises:
        ValueError: the line is damaged.
    """
    try:
        return _decoder.decode(line)
    except msgspec.ValidationError:
        if msgspec.json.decode(line, type=_Tagged).type in _KNOWN_TYPES:
            raise
        return None
