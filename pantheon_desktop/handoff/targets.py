"""Who a handoff is for. A target picks a profile, a size and instructions, and never changes the facts."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.handoff.profiles import Profile, profile_files, read_profile

_CALL_THESE = "`recall_get` opens a citation, and `pantheon_retrieve` finds the rest"
_CALL_OR_RUN = f"{_CALL_THESE} (in a shell: `pantheon show`, `pantheon retrieve`)."
_RECALL = (
    "Look things up before you ask the user again: `recall` searches the earlier turns, and `recall_get` opens a "
    "citation (in a shell: `pantheon search`, `pantheon show`)."
)
_ASK_THE_USER = "You cannot open the files or citations, so ask the user for anything that is left out."


@dataclass(frozen=True)
class Target:
    name: str
    label: str
    profile: str
    how_to_look_up: str
    size: float = 1
    """As a multiple of the budget in the settings."""
    caution: str = "Do not start editing until the user asks."

    @property
    def has_tools(self) -> bool:
        """Whether its agent can look things up by itself."""
        return self.how_to_look_up != _ASK_THE_USER


GENERAL = Target("general", "Any agent", "general", f"If you have the tools: {_CALL_OR_RUN}")
POINTER = Target("pointer", "A pointer", "pointer", _RECALL, size=7 / 60)
CONTINUATION = Target(
    "continuation",
    "The same agent",
    "continuation",
    _RECALL,
    caution="The user's rules still hold. Finish their last request, if it is unfinished.",
)
TARGETS = [
    *(
        Target(one.name, one.label, "coding", _CALL_OR_RUN if one.has_tools else _ASK_THE_USER)
        for one in CLIENTS.values()
    ),
    # A chat can look nothing up, so it is given more.
    Target("chatgpt", "ChatGPT", "general", _ASK_THE_USER, size=1.5),
    Target("claude-ai", "Claude.ai", "general", _ASK_THE_USER, size=1.5),
]
_ANY_CHAT = Target("chat", "A chat", "general", _ASK_THE_USER, size=1.5)
_CHAT_WORDS = {"chat", "web", "browser", "gpt"}
_CONNECTED = Target("mcp", "MCP", "coding", f"{_CALL_THESE}.")


def resolve(name: str | None, folder: Path) -> tuple[Target, Profile]:
    """Targets are free text, such as "another ChatGPT session". `folder` holds the user's profiles."""
    files = profile_files(folder)
    if name == CONTINUATION.name:
        return CONTINUATION, read_profile(files[name])
    wanted = _words(name or "")
    known = (*TARGETS, POINTER, _CONNECTED)
    chat = _ANY_CHAT if _CHAT_WORDS.intersection(wanted.split()) else None
    # "Gemini chat" is the page, and not Gemini CLI.
    in_full = (t for t in known if _words(t.label) in wanted or (_words(t.name) in wanted and not chat))
    target = next(in_full, chat) or next((t for t in TARGETS if _words(t.name).startswith(wanted)), GENERAL)
    # "research in chatgpt" names a client and a profile. The longest name is the most specific.
    named = max((file for file in files if _words(file).strip() and _words(file) in wanted), key=len, default=None)
    if named and target is GENERAL:
        target = replace(target, name=named)
    return target, read_profile(files[named or (target.name if target.name in files else target.profile)])


def _words(text: str) -> str:
    words = " ".join(re.findall(r"[^\W_]+", text.lower()))
    return f" {words} "
