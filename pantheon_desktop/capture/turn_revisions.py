"""Decides whether an archived turn that is read again needs a new revision, and which text the revision gets.

A revision must never bring back what the archive hides, nor lose text that the source has since dropped.
"""

from msgspec.structs import replace

from pantheon_desktop.capture import sanitize
from pantheon_desktop.capture.session_draft import KnownTurn, SessionDraft
from pantheon_desktop.core.records import Turn
from pantheon_desktop.storage.index.database import Flag


def revise_turn(draft: SessionDraft, turn: Turn, known: KnownTurn) -> None:
    """Add a revision of an archived turn to the batch, if the turn has moved, is now whole, or is better understood.

    `turn` is the source's version, whose `parent` is the turn before it in the source. It is given its final place.
    """
    _place(draft, turn, known)
    has_moved = (turn.parent, turn.seq) != (known.parent, known.seq)
    # An orphan is a copy whose text no other session stores any more.
    is_orphan = bool(known.flags & Flag.COPY) and not draft.stored_elsewhere(draft.db, [turn])
    source_has_lost_text = turn.cut and not known.flags & Flag.CUT and not is_orphan

    if draft.is_redacted_by_hand(turn.id, known) or source_has_lost_text:
        if has_moved:
            stored = draft.stored_turn(turn.id)
            draft.records.append(replace(stored, seq=turn.seq, parent=turn.parent, rev=known.rev + 1))
    elif is_orphan or has_moved or _is_read_differently(draft, turn, known):
        _append_from_source(draft, turn)


def _place(draft: SessionDraft, turn: Turn, known: KnownTurn) -> None:
    """Give a turn its archived place, unless it now follows a turn that was just added or moved."""
    placed_seq = draft.position.placed
    follows_a_new_turn = bool(placed_seq) or turn.parent in draft.new_turns
    if not follows_a_new_turn:
        turn.parent = known.parent
    turn.seq = max(known.seq, placed_seq + 1)
    turn.rev = known.rev


def _append_from_source(draft: SessionDraft, turn: Turn) -> None:
    """Add the source's version of a turn as its next revision, or the archived version if that hides more."""
    stored = draft.stored_turn(turn.id)
    turn.rev += 1
    turn.time = stored.time
    turn.redacted = stored.redacted
    turn.remasked = stored.remasked
    draft.append_turn(turn)

    # The pattern that masked the archived version has been removed, or is another machine's.
    if stored.remasked and _hides_less(turn, stored) and not stored.cut:
        draft.records[-1] = replace(stored, seq=turn.seq, parent=turn.parent, rev=turn.rev)


def _is_read_differently(draft: SessionDraft, turn: Turn, known: KnownTurn) -> bool:
    """Return whether the adapter now makes something else of an archived turn."""
    was_cut = bool(known.flags & Flag.CUT)
    had_failed = bool(known.flags & Flag.FAILED)
    if turn.kind != known.kind or turn.cut != was_cut or turn.failed != had_failed:
        return True
    if not turn.details and turn.kind != "prompt":
        return False

    stored = draft.stored_turn(turn.id)
    masked = replace(turn)
    sanitize.mask_turn(masked, draft.masker)
    if _hides_less(masked, stored):  # A pattern that the user has since removed must not bring a secret back.
        return False

    has_other_details = [detail.type for detail in masked.details] != [detail.type for detail in stored.details]
    is_unwrapped = turn.kind == "prompt" and len(masked.text) < len(stored.text)
    return has_other_details or is_unwrapped


def _hides_less(turn: Turn, stored: Turn) -> bool:
    """Return whether a masked turn has fewer masks in its text than its archived version."""
    return turn.text.count(sanitize.MARKER_START) < stored.text.count(sanitize.MARKER_START)
