"""What the facade returns. `--json` prints these, so their fields are part of the contract."""

from dataclasses import dataclass
from datetime import datetime

from pantheon_desktop.analysis.health.signals import Finding, Signal, Strength
from pantheon_desktop.analysis.health.verdict import Health, health_state
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.records import Item, Kind, Turn
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.core.text import short_number
from pantheon_desktop.query.context_window import WindowSource, compaction_is_near, window_of, with_load
from pantheon_desktop.storage.index.catalog import SessionRow
from pantheon_desktop.storage.index.turns import Pointer


@dataclass(frozen=True, kw_only=True)
class Reason:
    signal: Signal
    strength: Strength
    text: str
    citations: list[str]


@dataclass(frozen=True, kw_only=True)
class SessionView:
    id: str
    client: str
    native_id: str
    space: str
    cwd: str
    folder: str
    """Where it last worked. `cwd` is where it began."""
    title: str
    parent: str | None
    forked_from: str | None
    continues: str | None
    """The session whose handoff it began with, unless it is detached."""
    detached: bool
    branch: str | None
    model: str | None
    started: datetime | None
    updated: datetime | None
    background: bool
    partial: bool
    """An agent supplied its turns, so it has only what that agent could still see."""
    turns: int
    compactions: int
    context_tokens: int | None
    """The input of the last successful main call."""
    context_stale: bool
    """The context has been compacted since that call, so it is now smaller."""
    context_window: int
    context_window_source: WindowSource
    compaction_near: bool
    health: Health
    reasons: list[Reason]
    """Strongest first. A healthy session can have mild ones."""
    files_edited: list[str]

    @property
    def context_share(self) -> float | None:
        """How full the context is, or None where that is not known."""
        return None if self.context_stale or not self.context_tokens else self.context_tokens / self.context_window

    @property
    def context_summary(self) -> str:
        """Such as "42% of 200k (guess)"."""
        if self.context_share is None:
            return "just compacted" if self.context_stale else "not known"
        guess = " (guess)" if self.context_window_source == "guess" else ""
        return f"{self.context_share:.0%} of {short_number(self.context_window)}{guess}"


@dataclass(frozen=True, kw_only=True)
class CurrentSession:
    session: SessionView
    notice: str | None
    """It says so when the session is another checkout's."""


@dataclass(frozen=True, kw_only=True)
class SpaceView:
    name: str
    sessions: int
    folders: list[str]
    merged: bool
    """Others were merged into it."""
    vault: str
    """A vault's name, or `local`."""
    held: str | None
    """Why part or all of it stays on this machine until the user moves it."""


@dataclass(frozen=True, kw_only=True)
class TurnView:
    id: str
    citation: str
    kind: Kind
    time: datetime | None
    text: str
    tool: str | None
    artifact: str | None
    abandoned: bool
    failed: bool
    cut: bool
    compaction: bool


@dataclass(frozen=True, kw_only=True)
class Transcript:
    session: SessionView
    turns: list[TurnView]
    focus: str | None
    """The id of the turn that was asked for, if one was."""


@dataclass(frozen=True, kw_only=True)
class Hit:
    citation: str
    kind: Kind
    time: datetime | None
    abandoned: bool
    artifact: str | None
    text: str
    """The match, with some of the text around it."""


@dataclass(frozen=True, kw_only=True)
class Hits:
    hits: list[Hit]
    more: bool
    cursor: str | None


@dataclass(frozen=True, kw_only=True)
class Resume:
    text: str
    session: str | None
    """The session whose handoff it includes."""
    more: bool


@dataclass(frozen=True, kw_only=True)
class Handoff:
    text: str
    tokens: int
    packet: str
    target: str
    profile: str
    session: SessionView
    artifacts: list[str]
    warning: str | None
    """Why it may lack the very latest turns, or what was not stored."""


@dataclass(frozen=True, kw_only=True)
class HealthPoint:
    citation: str
    time: datetime | None
    context_tokens: int | None
    state: Health
    signals: list[Signal]


@dataclass(frozen=True, kw_only=True)
class HealthReport:
    state: Health
    reasons: list[Reason]
    compaction_near: bool
    monitoring: bool
    """Whether the user is notified when it needs a handoff."""
    since: str | None
    """The turn at which it came into this state."""
    session: SessionView
    timeline: list[HealthPoint]
    """Each point holds until the next. Empty unless asked for."""


@dataclass(frozen=True, kw_only=True)
class QuoteView:
    label: str
    text: str
    citation: str


@dataclass(frozen=True, kw_only=True)
class ItemView:
    id: str
    section: str
    role: str
    speaker: str | None
    """`user` or `agent`. None for what comes from tool calls, git or a summary."""
    label: str
    text: str
    citation: str | None
    beside: list[QuoteView]
    unconfirmed: bool
    pinned: bool
    shown: bool
    """The handoff has room for it."""
    excerpt: str | None
    """As much of the text as the handoff shows."""


@dataclass(frozen=True, kw_only=True)
class WorkingState:
    session: SessionView
    lineage: list[str]
    """The sessions that it draws on, oldest first."""
    items: list[ItemView]
    struck: list[ItemView]
    text: str
    """The handoff as it would be."""
    tokens: int
    budget: int


def item_view(item: Item, *, excerpt: str | None = None) -> ItemView:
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


def reasons_of(findings: list[Finding], session_id: str) -> list[Reason]:
    ranked = sorted(findings, key=lambda finding: ("severe", "strong", "mild").index(finding.strength))
    return [
        Reason(
            signal=f.signal, strength=f.strength, text=f.text, citations=[str(Citation(session_id, t)) for t in f.turns]
        )
        for f in ranked
    ]


def session_view(row: SessionRow, settings: Settings, files_edited: list[str]) -> SessionView:
    header, window = row.header, window_of(row, settings.context_windows)
    tokens = None if row.compacted_since else row.tokens
    findings = with_load(row.findings, tokens, row.head, window, settings.health)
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
        compaction_near=compaction_is_near(tokens, window),
        health=health_state(findings),
        reasons=reasons_of(findings, header.id),
        files_edited=files_edited,
    )


def turn_view(pointer: Pointer, turn: Turn) -> TurnView:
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


def hit_view(pointer: Pointer, turn: Turn, text: str) -> Hit:
    cited = str(Citation(pointer.session, turn.id))
    return Hit(
        citation=cited,
        kind=turn.kind,
        time=turn.time,
        abandoned=bool(pointer.abandoned),
        artifact=turn.artifact or None,
        text=text,
    )
