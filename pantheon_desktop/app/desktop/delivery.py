"""Gets a handoff to the user: on the clipboard, or failing that in a file."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pantheon_desktop.app.desktop import clipboard
from pantheon_desktop.clients.registry import label_of
from pantheon_desktop.core.atomic_write import write_atomic
from pantheon_desktop.core.text import one_line
from pantheon_desktop.query.views import Handoff


@dataclass(frozen=True)
class HandoffDelivery:
    copied: bool
    message: str


def deliver(handoff: Handoff, folder: Path, last_resort: Callable[[str], bool] | None = None) -> HandoffDelivery:
    """`last_resort` is another way to copy, which returns whether it worked."""
    session = handoff.session
    name = f"“{one_line(session.title, 60)}” ({one_line(session.space, 40)}, {label_of(session.client)})"
    try:
        clipboard.copy(handoff.text)
    except clipboard.ClipboardError as error:
        if not (last_resort and last_resort(handoff.text)):
            path = folder / f"{session.id}-{handoff.packet}.md"
            write_atomic(path, handoff.text.encode())
            return HandoffDelivery(False, f"Could not copy the handoff of {name}: {error}.\nIt is saved in {path}")
    return HandoffDelivery(
        True, f"Copied the handoff of {name}, {handoff.tokens:,} tokens. Paste it into the next agent."
    )
