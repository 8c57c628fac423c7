"""Follows the queue of messages that are typed while the agent works.

A message is enqueued. It is then dequeued, and arrives as an ordinary row; or is taken back (`popAll`); or is removed,
which means that the agent was given it in mid-turn. Newer versions usually repeat a removed message in an attachment.
Where none comes before the agent's next step, the queue's row is the only trace of what the user said.
"""

from datetime import datetime
from pathlib import Path

import msgspec

from pantheon_desktop.clients.adapters.claude_code.messages import is_a_notification, typed_turn
from pantheon_desktop.clients.parsing import details
from pantheon_desktop.clients.parsing.content import moment, string, text_of
from pantheon_desktop.clients.parsing.jsonl import Json, Records
from pantheon_desktop.clients.protocol import Entry
from pantheon_desktop.core.ids import derive_id

_MOST_WAITING = 100


class _Message(msgspec.Struct, omit_defaults=True):
    """A queued message. It is kept in the bookmark, so it has the place of its text and not the text."""

    offset: int
    digest: str
    is_a_notification: bool = False
    has_come: bool = False
    """It has been seen in a record of its own."""
    removed_at: datetime | None = None


class MessageQueue(msgspec.Struct, omit_defaults=True):
    """The messages that are waiting, and those that were removed and have not been seen since."""

    waiting: list[_Message] = []
    removed: list[_Message] = []
    dequeued: list[_Message] = []
    """Their row is still to come."""
    has_compacted: bool = False
    """A compaction has come in its place. Some versions then never write that row."""

    def read(self, row: Json, entry: Entry) -> None:
        """Take in a `queue-operation` row."""
        operation, text = row.get("operation"), text_of(row.get("content"), Entry())
        if operation == "enqueue":
            message = _Message(entry.offset, _digest(text), is_a_notification(text))
            self.waiting = [*self.waiting[1 - _MOST_WAITING :], message]
        elif operation == "popAll":  # It takes back all that the person typed, and leaves the notifications.
            self.waiting = [message for message in self.waiting if message.is_a_notification]
        elif operation == "dequeue" and (dequeued := self._take(text)):
            self.dequeued, self.has_compacted = [dequeued], False
        elif operation == "remove" and (removed := self._take(text)) and not removed.is_a_notification:
            removed.removed_at = entry.time
            self.removed.append(removed)

    def cross_off(self, text: str) -> None:
        """Note that a message has come in a row or an attachment of its own."""
        # An attachment can come before its `remove`, or after it.
        unseen = [message for message in (*self.removed, *self.waiting) if not message.has_come]
        if same := [message for message in unseen if message.digest == _digest(text)]:
            same[0].has_come = True

    def arrive(self, text: str, *, starts_a_turn: bool) -> None:
        """Note a row with the user's role."""
        if self.dequeued:  # Another message with the same words may still be waiting.
            self.dequeued = []
            return
        self.cross_off(text)
        if starts_a_turn:  # The agent was idle, so whatever still seems to wait was lost when the client exited.
            self.waiting = []

    def untraced(self, path: Path, now: datetime | None) -> list[Entry]:
        """Return an entry for each message that was removed by `now`, when the conversation has moved on without it.

        The client writes some rows late, so a row that follows the `remove` in the file can be from before it.
        """
        due = [message for message in self.removed if not (now and message.removed_at and now < message.removed_at)]
        self.removed = [message for message in self.removed if message not in due]
        if self.has_compacted:
            due, self.dequeued = due + self.dequeued, []
        entries = [_entry_at(path, message.offset) for message in due if not message.has_come]
        return [entry for entry in entries if entry.turns[0].kind == "prompt"]

    def _take(self, text: str) -> _Message | None:
        """Older versions do not say which message they mean. What a person typed goes before any notification."""
        named = [message for message in self.waiting if not text or message.digest == _digest(text)]
        message = min(named, key=lambda message: message.is_a_notification, default=None)
        if message:
            self.waiting.remove(message)
        return message


def _digest(text: str) -> str:
    return derive_id("".join(text.split()))


def _entry_at(path: Path, offset: int) -> Entry:
    """Read an `enqueue` row again, as the prompt that it holds."""
    with path.open("rb") as file:
        file.seek(offset)
        rows = (row for row in Records(file, offset, lambda row: "operation" in row) if isinstance(row, dict))
        row = next(rows, {})
    time = string(row.get("timestamp"))
    entry = Entry(key=f"queued/{time}", content=row.get("content"), time=moment(time))
    turn = typed_turn(text_of(row.get("content"), entry), entry)
    turn.details += (details.MID_TURN,)
    entry.turns.append(turn)
    return entry
