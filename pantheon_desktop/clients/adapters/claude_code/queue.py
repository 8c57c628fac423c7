"""Follows Claude Code's queue of the messages that are typed while the agent works.

    {"type": "queue-operation", "operation": "enqueue", "content": "Work on a branch.", "timestamp": "…"}
    {"type": "queue-operation", "operation": "remove", "timestamp": "…"}

A message that was enqueued leaves the queue by one of three operations:

    dequeue   It then arrives as an ordinary user row.
    popAll    The user took it back.
    remove    The agent was given it in mid-turn.

Newer versions usually repeat a removed message in an attachment. Where no attachment comes before the agent's next
step, the `enqueue` row is the only trace of what the user said, and the prompt is recovered from that row.
"""

from datetime import datetime
from pathlib import Path

import msgspec

from pantheon_desktop.clients.adapters.claude_code.messages import is_a_notification, mid_turn_message
from pantheon_desktop.clients.parsing.content import parse_time, str_or_empty, text_of
from pantheon_desktop.clients.parsing.jsonl import Json, RecordReader
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.ids import derive_id

_MAX_WAITING_MESSAGES = 100


class _QueuedMessage(msgspec.Struct, omit_defaults=True):
    """A message in the queue. It is stored in bookmarks, so it holds where its text is, and not the text."""

    offset: int
    """Where its `enqueue` row starts in the file."""
    digest: str
    is_a_notification: bool = False
    was_seen: bool = msgspec.field(default=False, name="has_come")
    """Whether it has come in a row or an attachment of its own."""
    removed_at: datetime | None = None

    def was_removed_after(self, time: datetime | None) -> bool:
        """Return whether the message is known to have been removed later than `time`."""
        return time is not None and self.removed_at is not None and self.removed_at > time


class MessageQueue(msgspec.Struct, omit_defaults=True):
    """The messages that are in the queue, and those that have left it and may still need an entry."""

    waiting: list[_QueuedMessage] = []
    removed: list[_QueuedMessage] = []
    dequeued: list[_QueuedMessage] = []
    """The message whose user row is still to come, if there is one."""
    has_compacted: bool = False
    """Whether a compaction has come since the last `dequeue`. Some versions then never write the user row."""

    def read_operation(self, row: Json, entry: Entry) -> None:
        """Apply a `queue-operation` row."""
        operation = row.get("operation")
        text = text_of(row.get("content"), Entry())  # The row makes no turn, so it reports nothing as skipped.

        if operation == "enqueue":
            self.waiting.append(_QueuedMessage(entry.offset, _digest(text), is_a_notification(text)))
            del self.waiting[:-_MAX_WAITING_MESSAGES]
        elif operation == "popAll":  # This takes back all that the person typed, and leaves the notifications.
            self.waiting = [message for message in self.waiting if message.is_a_notification]
        elif operation == "dequeue":
            message = self._take_waiting(text)
            if message:
                self.dequeued = [message]
                self.has_compacted = False
        elif operation == "remove":
            message = self._take_waiting(text)
            if message and not message.is_a_notification:
                message.removed_at = entry.time
                self.removed.append(message)

    def mark_seen(self, text: str) -> None:
        """Note that a message has come in a row or an attachment of its own."""
        # An attachment can come before its `remove`, or after it.
        for message in self.removed + self.waiting:
            if not message.was_seen and message.digest == _digest(text):
                message.was_seen = True
                return

    def note_user_row(self, text: str, *, starts_a_turn: bool) -> None:
        """Note a row with the user's role. `starts_a_turn` says that it is a prompt to an idle agent."""
        if self.dequeued:
            # This is the dequeued message's row. Do not look for its text: an equal message may still be waiting.
            self.dequeued = []
            return

        self.mark_seen(text)
        if starts_a_turn:  # The agent was idle, so whatever still seems to wait was lost when the client exited.
            self.waiting = []

    def recover_prompts(self, path: Path, now: datetime | None) -> list[Entry]:
        """Return an entry for each prompt that left the queue and has no row of its own, and stop following it.

        Call this when the conversation has moved on, with the time of the row that shows it. The client writes some
        rows late, so a row that follows a `remove` in the file can be from before it. Such a message is kept for later.
        """
        due = [message for message in self.removed if not message.was_removed_after(now)]
        self.removed = [message for message in self.removed if message.was_removed_after(now)]
        if self.has_compacted:
            due += self.dequeued
            self.dequeued = []

        entries = [_read_enqueued(path, message.offset) for message in due if not message.was_seen]
        return [entry for entry in entries if entry.turns[0].kind == "prompt"]

    def _take_waiting(self, text: str) -> _QueuedMessage | None:
        """Take the oldest message with this text out of `waiting`, and return it.

        Older versions give no text. What a person typed then goes before any notification.
        """
        candidates = self.waiting
        if text:
            digest = _digest(text)
            candidates = [message for message in candidates if message.digest == digest]
        if not candidates:
            return None

        typed = [message for message in candidates if not message.is_a_notification]
        taken = typed[0] if typed else candidates[0]
        self.waiting.remove(taken)
        return taken


def _digest(text: str) -> str:
    """Return a digest of a message's text that ignores white space."""
    return derive_id("".join(text.split()))


def _read_enqueued(path: Path, offset: int) -> Entry:
    """Read an `enqueue` row again, as the message that it holds."""
    with path.open("rb") as file:
        file.seek(offset)
        rows = RecordReader(file, offset, lambda row: "operation" in row).intact()
        row = next(rows, {})

    timestamp = str_or_empty(row.get("timestamp"))
    entry = Entry(key=f"queued/{timestamp}", content=row.get("content"), time=parse_time(timestamp))
    text = text_of(row.get("content"), entry)
    entry.turns.append(mid_turn_message(text, entry))
    return entry
