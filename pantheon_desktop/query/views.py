"""Defines the values that the methods of `Pantheon` return, and builds them from records and rows of the index.

`--json` prints these values, and scripts depend on their field names, so a field cannot be renamed.
A citation is `SESSION#TURN`.
"""

from dataclasses import dataclass
from datetime import datetime

from pantheon_desktop.analysis.health.signals import Finding, Signal, Strength
from pantheon_desktop.analysis.health.verdict import Health, health_state
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.records import Item, Kind, Turn
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.core.text import short_number
from pantheon_desktop.query.context_window import WindowSource, is_compaction_near, session_window, with_load_finding
from pantheon_desktop.storage.index.catalog import SessionRow
from pantheon_desktop.storage.index.turns import Pointer

_STRONGEST_FIRST: tuple[Strength, ...] = ("severe", "strong", "mild")


# Sessions and spaces


@dataclass(frozen=True, kw_only=True)
class Reason:
    """One sign that a session may need a handoff."""

    signal: Signal
    """What was measured."""
    strength: Strength
    text: str
    """A sentence that tells the user what was found."""
    citations: list[str]
    """The turns that show the sign."""


@dataclass(frozen=True, kw_only=True)
class SessionView:
    """A session's description and present health, without its turns."""

    id: str
    client: str
    native_id: str
    """The client's own id for the session."""
    space: str
    """The name of the session's space."""
    cwd: str
    """The folder that the session began in."""
    folder: str
    """The folder that the session last worked in."""
    title: str
    parent: str | None
    """The id of the session that this session is a subagent of."""
    forked_from: str | None
    """The id of the session that this session was forked from. It is None for a subagent."""
    continues: str | None
    """The id of the session whose handoff this session began with. It is None if this session is detached."""
    detached: bool
    """Whether the user has parted the session from the handoff that it began with."""
    branch: str | None
    """The git branch that the client recorded last."""
    model: str | None
    started: datetime | None
    updated: datetime | None
    background: bool
    """Whether the session ran without a person at the keyboard, as from a script."""
    partial: bool
    """Whether an agent supplied the turns, so that the session has only what that agent could still see."""
    turns: int
    """How many turns the session has."""
    compactions: int
    """How many times the client has compacted the context."""
    context_tokens: int | None
    """The size of the context, which is the input of the main agent's last successful model call."""
    context_stale: bool
    """Whether the context has been compacted since that call, and so is now smaller than `context_tokens`."""
    context_window: int
    """The size of the context window, in tokens."""
    context_window_source: WindowSource
    compaction_near: bool
    """Whether the context is so full that the client will soon compact it."""
    health: Health
    reasons: list[Reason]
    """The reasons for `health`, strongest first. A healthy session can have mild reasons."""
    files_edited: list[str]

    @property
    def context_share(self) -> float | None:
        """The share of the window that the context fills, where 1 is full, or None if that is not known."""
        if self.context_stale or not self.context_tokens:
            return None
        return self.context_tokens / self.context_window

    @property
    def context_summary(self) -> str:
        """A few words on how full the context is, such as "42% of 200k (guess)"."""
        if self.context_share is None:
            return "just compacted" if self.context_stale else "not known"
        suffix = " (guess)" if self.context_window_source == "guess" else ""
        return f"{self.context_share:.0%} of {short_number(self.context_window)}{suffix}"


@dataclass(frozen=True, kw_only=True)
class CurrentSession:
    """The session that is taken to be meant when the user names none."""

    session: SessionView
    notice: str | None
    """A message for the user, if the session belongs to another checkout or a later session was forgotten."""


@dataclass(frozen=True, kw_only=True)
class SpaceView:
    """A space, which is one project across clients, worktrees and machines."""

    name: str
    sessions: int
    """How many sessions the space has."""
    folders: list[str]
    """The folders in which the project has been seen."""
    merged: bool
    """Whether other spaces were merged into this space."""
    vault: str
    """The name of the space's vault, or `local` for a space that is not synced."""
    held: str | None
    """The reason, if part or all of the space stays on this machine until the user chooses its vault."""


# Turns and search


@dataclass(frozen=True, kw_only=True)
class TurnView:
    """One thing that was said or done in a session."""

    id: str
    citation: str
    kind: Kind
    time: datetime | None
    text: str
    tool: str | None
    """The tool's name, as the client spells it."""
    artifact: str | None
    """The name of the project's file, if the turn is a kept copy of such a file."""
    abandoned: bool
    """Whether the turn is on a branch that was not carried on, as after a rewind."""
    failed: bool
    """Whether a tool's result is an error or a non-zero exit."""
    cut: bool
    """Whether the client's file held only a part of the turn."""
    compaction: bool
    """Whether the client compacted its context here."""


@dataclass(frozen=True, kw_only=True)
class Transcript:
    """A session with some or all of its turns, in order."""

    session: SessionView
    turns: list[TurnView]
    focus: str | None
    """The id of the turn that was asked for, if a turn was."""


@dataclass(frozen=True, kw_only=True)
class Hit:
    """A turn that an exact search found."""

    citation: str
    kind: Kind
    time: datetime | None
    abandoned: bool
    """Whether the turn is on a branch that was not carried on, as after a rewind."""
    artifact: str | None
    """The name of the project's file, if the turn is a kept copy of such a file."""
    text: str
    """The match, with some of the text around it."""


@dataclass(frozen=True, kw_only=True)
class Hits:
    """One page of an exact search's results, newest first."""

    hits: list[Hit]
    more: bool
    """Whether the search stopped early, at its limit of hits or of time."""
    cursor: str | None
    """The value to pass to the same search for the next page."""


# Health


@dataclass(frozen=True, kw_only=True)
class HealthPoint:
    """A session's health from one turn until the next point."""

    citation: str
    time: datetime | None
    context_tokens: int | None
    """The size of the context. It is None before the first model call, and from a compaction until the next call."""
    state: Health
    signals: list[Signal]
    """The signals that had a finding."""


@dataclass(frozen=True, kw_only=True)
class HealthReport:
    """A session's health, now or at an earlier turn."""

    state: Health
    reasons: list[Reason]
    """The reasons for `state`, strongest first."""
    compaction_near: bool
    """Whether the context is so full that the client will soon compact it."""
    monitoring: bool
    """Whether the user is notified when the session needs a handoff."""
    since: str | None
    """The citation of the turn at which the session came into this state."""
    session: SessionView
    timeline: list[HealthPoint]
    """The session's earlier health, oldest first. The list is empty unless it was asked for."""


# Working states and handoffs


@dataclass(frozen=True, kw_only=True)
class QuoteView:
    """A cited quotation that is shown beside an item."""

    label: str
    """The words that introduce the quotation."""
    text: str
    citation: str


@dataclass(frozen=True, kw_only=True)
class ItemView:
    """One quoted, cited statement of a working state."""

    id: str
    section: str
    """The section of the handoff that the item belongs in, such as `objective`, `decisions` or `next`."""
    role: str
    """What kind of statement the item is."""
    speaker: str | None
    """`user` or `agent`. It is None for what comes from tool calls, git or a summary."""
    label: str
    """Says who spoke, or what the item is."""
    text: str
    citation: str | None
    beside: list[QuoteView]
    """Quotations that the item needs to make sense, such as the question that it answers or what replaced it."""
    unconfirmed: bool
    """Whether it is in doubt that the statement holds."""
    pinned: bool
    """Whether the user pinned the item."""
    shown: bool
    """Whether the handoff has room for the item."""
    excerpt: str | None
    """As much of the text as the handoff shows, or None if the item is not shown."""


@dataclass(frozen=True, kw_only=True)
class WorkingState:
    """What holds now in a session's work, and the handoff that would be made from it."""

    session: SessionView
    lineage: list[str]
    """The ids of the sessions that the state draws on, oldest first."""
    items: list[ItemView]
    struck: list[ItemView]
    """The items that the user struck out, which no handoff shows."""
    text: str
    """The handoff as it would be."""
    tokens: int
    """The size of `text`."""
    budget: int
    """The most tokens that the handoff may have."""


@dataclass(frozen=True, kw_only=True)
class Handoff:
    """A session's working state, written out for the agent that takes over."""

    text: str
    tokens: int
    """The size of `text`."""
    packet: str
    """The id of the packet, which is the record of this working state in the vault."""
    target: str
    """The name of the client or other reader that the handoff is shaped for."""
    profile: str
    """The name of the template that the handoff was written with."""
    session: SessionView
    artifacts: list[str]
    """The project's files that were kept with the handoff."""
    warning: str | None
    """A message that says why the handoff may lack the very latest turns, or what was not stored."""


@dataclass(frozen=True, kw_only=True)
class Resume:
    """One page of the text with which an agent picks up the work in a space."""

    text: str
    session: str | None
    """The id of the session whose handoff the text includes."""
    more: bool
    """Whether there is a further page."""


# Building views


def session_view(row: SessionRow, settings: Settings, files_edited: list[str]) -> SessionView:
    """Describe a session. The settings decide its context window, and how full a context may be and stay healthy."""
    header = row.header
    window = session_window(row, settings.context_windows)
    current_tokens = None if row.compacted_since else row.tokens
    findings = with_load_finding(row.findings, current_tokens, row.head, window, settings.health)
    return SessionView(
        id=header.id,
        client=header.client,
        native_id=header.native_id,
        space=row.space,
        cwd=header.cwd,
        folder=row.folder,
        title=row.title or "Untitled",
        parent=header.parent,
        forked_from=None if header.parent else header.forked_from,
        continues=row.continues,
        detached=bool(row.detached),
        branch=row.branch,
        model=row.model,
        started=row.started,
        updated=row.updated,
        background=bool(row.background),
        partial=bool(row.partial),
        turns=row.turns,
        compactions=row.compactions,
        context_tokens=row.tokens,
        context_stale=bool(row.compacted_since),
        context_window=window.tokens,
        context_window_source=window.source,
        compaction_near=is_compaction_near(current_tokens, window),
        health=health_state(findings),
        reasons=ranked_reasons(findings, header.id),
        files_edited=files_edited,
    )


def ranked_reasons(findings: list[Finding], session_id: str) -> list[Reason]:
    """Turn a session's findings into reasons, strongest first."""
    ranked = sorted(findings, key=lambda finding: _STRONGEST_FIRST.index(finding.strength))
    return [_reason(finding, session_id) for finding in ranked]


def _reason(finding: Finding, session_id: str) -> Reason:
    citations = [str(Citation(session_id, turn_id)) for turn_id in finding.turns]
    return Reason(signal=finding.signal, strength=finding.strength, text=finding.text, citations=citations)


def turn_view(pointer: Pointer, turn: Turn) -> TurnView:
    """Describe a turn, which is cited in the pointer's session."""
    return TurnView(
        id=turn.id,
        citation=str(Citation(pointer.session, turn.id)),
        kind=turn.kind,
        time=turn.time,
        text=turn.text,
        tool=turn.tool or None,
        artifact=turn.artifact or None,
        abandoned=bool(pointer.abandoned),
        failed=turn.failed,
        cut=turn.cut,
        compaction=turn.compaction,
    )


def hit_view(pointer: Pointer, turn: Turn, snippet: str) -> Hit:
    """Describe a turn that a search found, which is cited in the pointer's session."""
    return Hit(
        citation=str(Citation(pointer.session, turn.id)),
        kind=turn.kind,
        time=turn.time,
        abandoned=bool(pointer.abandoned),
        artifact=turn.artifact or None,
        text=snippet,
    )


def item_view(item: Item, *, excerpt: str | None = None) -> ItemView:
    """Describe an item. `excerpt` is what the handoff shows of the item, or None if the handoff leaves it out."""
    return ItemView(
        id=item.id,
        section=item.section,
        role=item.role,
        speaker=item.speaker or None,
        label=item.label,
        text=item.text,
        citation=item.citation or None,
        beside=[QuoteView(label=quote.label, text=quote.text, citation=quote.citation) for quote in item.beside],
        unconfirmed=item.unconfirmed,
        pinned=item.pinned,
        shown=excerpt is not None,
        excerpt=excerpt,
    )
