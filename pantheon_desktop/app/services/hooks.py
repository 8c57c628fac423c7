"""Answers the hooks that connected clients run."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.core.locks import AGENT_WAIT_SECONDS, limit_lock_waits
from pantheon_desktop.core.settings import Settings
from pantheon_desktop.handoff.continuation.hooks import BackgroundDrafter, HookHandler
from pantheon_desktop.storage.archive import Archive
from pantheon_desktop.storage.archive.repair import retry_after_index_rebuild

if TYPE_CHECKING:
    from pantheon_desktop.app.daemon.watcher import Watcher


class HookService:
    """Reads a hook's payload, has it handled, and words the answer as the client expects."""

    def __init__(
        self, archive: Archive, settings: Callable[[], Settings], watcher: Callable[[], "Watcher | None"]
    ) -> None:
        self._archive = archive
        self._settings = settings
        self._watcher = watcher

    @retry_after_index_rebuild
    @limit_lock_waits(AGENT_WAIT_SECONDS)
    def answer(self, client_name: str, event: str, payload: Mapping[str, Any]) -> dict[str, Any] | None:
        """Return the answer to a hook, or None if there is nothing to say.

        This is safe to retry: the turns, facts and packets that a hook stores are each stored only once.
        """
        client = CLIENTS[client_name]
        if not client.hooks:
            return None
        call = client.hooks.read(event, payload)
        if not call or not call.native_id:
            return None

        watcher = self._watcher()
        drafts = self._drafts if watcher else None  # Only the running app lasts until the next hook.
        is_paused = watcher is not None and watcher.is_paused
        handler = HookHandler(self._archive, self._archive.locations, self._settings(), client, call, drafts)
        answer = handler.answer(may_archive=not is_paused)
        if not answer:
            return None
        return client.hooks.reply(event, answer.context, answer.message)

    @cached_property
    def _drafts(self) -> BackgroundDrafter:
        return BackgroundDrafter()
