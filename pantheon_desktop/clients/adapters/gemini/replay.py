"""Replays a Gemini CLI chat log, to find the final form of each message.

A record of the log is one of these:

    {"sessionId": "s1", "projectHash": "..."}          The header.
    {"id": "m1", "type": "user", "content": [...]}     A message. It replaces an earlier message with the same id.
    {"$set": {"summary": "...", "messages": [...]}}    New values for the chat's fields.
    {"$patch": {...}}                                  A change to what the model sees, which the archive ignores.
    {"$rewindTo": "m1"}                                A rewind to just before that message.

After a compaction's summary, the client writes a canned reply and copies of the latest messages under new ids. Either
a `$set` lists them all, or they are records of their own that end at a `$patch`.
"""

from typing import NamedTuple

from pantheon_desktop.clients.adapters.gemini.parts import content_text
from pantheon_desktop.clients.parsing.content import get_nested, objects_in, str_or_empty
from pantheon_desktop.clients.parsing.jsonl import Json

_SNAPSHOT_TAG = "<state_snapshot>"

_Key = str | int
"""A message's id, or the position in the log of a record that has none."""


class ReplayedChat(NamedTuple):
    """The outcome of replaying a chat log."""

    records: list[Json]
    """Each message as it was last written, and the rewinds, in order."""
    copy_ids: set[_Key]
    """The ids of the messages that only repeat others after a summary."""


def replay(records: list[Json]) -> ReplayedChat:
    """Replay all of a chat's records."""
    replayer = _Replayer()
    for position, record in enumerate(records):
        replayer.apply(record, position)
    return replayer.finish()


def is_summary(text: str) -> bool:
    """Return whether a message is a compaction's summary, which the model may open with its thoughts."""
    if text.startswith(_SNAPSHOT_TAG):
        return True
    return text.lstrip().startswith("<scratchpad>") and _SNAPSHOT_TAG in text


class _Replayer:
    """Collects a chat's messages record by record, and works out which of them are copies."""

    def __init__(self) -> None:
        self._messages: dict[_Key, Json] = {}
        self._copies: set[_Key] = set()
        self._omitted: set[_Key] = set()
        self._suspected_copies: set[_Key] | None = None
        """The messages since a summary, which a `$patch` would show to be copies. None unless a summary precedes."""
        self._summary_is_bare = False
        """Whether that summary starts with its snapshot, without thoughts before it."""

    def apply(self, record: Json, position: int) -> None:
        """Apply the record at this position in the log."""
        listed = objects_in(get_nested(record, "$set", "messages"))
        self._copies |= self._copies_among(listed)
        for message in listed:
            self._messages.setdefault(str_or_empty(message.get("id")) or position, message)

        if "$patch" in record:
            self._confirm_copies()
        elif "$set" not in record and "projectHash" not in record:
            self._add_message(str_or_empty(record.get("id")) or position, record)

    def finish(self) -> ReplayedChat:
        """Return the chat as it stands at the end of the log."""
        self._confirm_copies()
        records = [message for key, message in self._messages.items() if key not in self._omitted]
        return ReplayedChat(records, self._copies)

    def _add_message(self, key: _Key, message: Json) -> None:
        text = content_text(message.get("content"))
        if key in self._messages:
            if text.startswith("<session_context>"):
                return  # The opening context is written again at each resume, with a new time.
        elif self._suspected_copies is not None and "tokens" not in message:  # A copy has no token count of its own.
            self._suspected_copies.add(key)
        else:
            self._suspected_copies = set() if is_summary(text) else None
            self._summary_is_bare = text.startswith(_SNAPSHOT_TAG)
        self._messages[key] = message

    def _confirm_copies(self) -> None:
        """Treat the messages since the last summary as copies.

        Copies after a bare summary are left out. Copies after any other summary are in archives already, where
        citations may point at them, so they stay and are relabelled.
        """
        if self._suspected_copies is None:
            return
        if self._summary_is_bare:
            self._omitted |= self._suspected_copies
        else:
            self._copies |= self._suspected_copies
        self._suspected_copies = None

    def _copies_among(self, listed: list[Json]) -> set[_Key]:
        """Return the ids of the new messages that follow a new summary in a `$set`'s list of all messages."""
        new_messages = [message for message in listed if str_or_empty(message.get("id")) not in self._messages]
        for index, message in enumerate(new_messages):
            if message.get("type") != "user" or not is_summary(content_text(message.get("content"))):
                continue

            copies = new_messages[index + 1 :]
            has_originals = any(earlier.get("type") == "gemini" for earlier in self._messages.values())
            if not has_originals:
                copies = copies[:1]  # Only the canned reply. The rest are this file's one record of those messages.
            return {str_or_empty(copy.get("id")) for copy in copies if "tokens" not in copy}
        return set()
