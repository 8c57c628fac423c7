"""Gets a handoff to the user: on the clipboard, or failing that in a file."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pantheon_desktop.app.desktop import clipboard
from pantheon_desktop.clients.registry import label_of
from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.text import one_line
from pantheon_desktop.query.views import Handoff

_MAX_TITLE_BYTES = 60
_MAX_SPACE_NAME_BYTES = 40


@dataclass(frozen=True)
class HandoffDelivery:
    """Whether a handoff reached the clipboard, and a message that tells the user where the handoff is."""

    copied: bool
    message: str


def deliver_handoff(
    handoff: Handoff, folder: Path, fallback_copy: Callable[[str], bool] | None = None
) -> HandoffDelivery:
    """Copy a handoff to the clipboard, or save it in `folder` if it cannot be copied.

    `fallback_copy` is another way to copy, which is tried before saving. It returns whether it worked.
    """
    description = _describe_session(handoff)
    try:
        clipboard.copy(handoff.text)
    except clipboard.ClipboardError as error:
        if fallback_copy is None or not fallback_copy(handoff.text):
            path = folder / f"{handoff.session.id}-{handoff.packet}.md"
            write_atomic(path, handoff.text.encode())
            message = f"Could not copy the handoff of {description}: {error}.\nIt is saved in {path}"
            return HandoffDelivery(copied=False, message=message)

    message = f"Copied the handoff of {description}, {handoff.tokens:,} tokens. Paste it into the next agent."
    return HandoffDelivery(copied=True, message=message)


def _describe_session(handoff: Handoff) -> str:
    """Name a handoff's session for the user, as in `“Orders” (shop, Claude Code)`."""
    session = handoff.session
    title = one_line(session.title, _MAX_TITLE_BYTES)
    space = one_line(session.space, _MAX_SPACE_NAME_BYTES)
    return f"“{title}” ({space}, {label_of(session.client)})"
