"""Who a handoff is for. The target changes the instructions, never the facts."""

from dataclasses import dataclass

from pantheon_desktop.clients import CLIENTS

_RUN_THIS = (
    "`recall_get` or `pantheon show` opens one, and `pantheon_retrieve` or `pantheon retrieve` finds what is left out."
)
_ASK_THE_USER = "You cannot open the files or citations, so ask the user for anything that is left out."


@dataclass(frozen=True)
class Target:
    name: str
    label: str
    how_to_look_up: str


GENERAL = Target("general", "Any agent", f"If you have the tools or a shell, {_RUN_THIS}")
CONNECTED = Target("mcp", "Any agent", "`recall_get` opens a citation, and `pantheon_retrieve` finds what is left out.")
TARGETS = [
    *(Target(client.name, client.label, _RUN_THIS) for client in CLIENTS.values()),
    Target("chatgpt", "ChatGPT", _ASK_THE_USER),
    Target("claude-ai", "Claude.ai", _ASK_THE_USER),
]


def target_named(name: str | None) -> Target:
    """Targets are free text, and one that Pantheon does not know gets the general form."""
    wanted = (name or "").strip().lower()
    return next((target for target in (*TARGETS, CONNECTED) if wanted in (target.name, target.label.lower())), GENERAL)
