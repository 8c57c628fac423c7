"""Describes who a handoff can be for. A target picks a profile, a size and instructions, but never the facts."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from pantheon_desktop.clients.registry import CLIENTS
from pantheon_desktop.handoff.profiles import Profile, profile_files, read_profile

_USE_TOOLS = "`recall_get` opens a citation, and `pantheon_retrieve` finds the rest"
_USE_TOOLS_OR_SHELL = f"{_USE_TOOLS} (in a shell: `pantheon show`, `pantheon retrieve`)."
_USE_RECALL = (
    "Look things up before you ask the user again: `recall` searches the earlier turns, and `recall_get` opens a "
    "citation (in a shell: `pantheon search`, `pantheon show`)."
)
_ASK_THE_USER = "You cannot open the files or citations, so ask the user for anything that is left out."

_CHAT_BUDGET_FACTOR = 1.5  # A chat can look nothing up, so it is given more.
_POINTER_BUDGET_FACTOR = 7 / 60  # 700 tokens of the default 6,000.
_CHAT_WORDS = {"chat", "web", "browser", "gpt"}


@dataclass(frozen=True)
class Target:
    """A kind of reader of a handoff."""

    name: str
    label: str
    profile: str
    """The name of the profile to use, unless the user names or has written another for this target."""
    how_to_look_up: str
    """The instruction on how to get what the handoff leaves out."""
    budget_factor: float = 1
    """The size of the handoff, as a multiple of the budget in the settings."""
    caution: str = "Do not start editing until the user asks."

    @property
    def has_tools(self) -> bool:
        """Whether the agent can look things up by itself."""
        return self.how_to_look_up != _ASK_THE_USER


GENERAL = Target("general", "Any agent", "general", f"If you have the tools: {_USE_TOOLS_OR_SHELL}")
POINTER = Target("pointer", "A pointer", "pointer", _USE_RECALL, _POINTER_BUDGET_FACTOR)
CONTINUATION = Target(
    "continuation",
    "The same agent",
    "continuation",
    _USE_RECALL,
    caution="The user's rules still hold. Finish their last request, if it is unfinished.",
)
_ANY_CHAT = Target("chat", "A chat", "general", _ASK_THE_USER, _CHAT_BUDGET_FACTOR)
_MCP = Target("mcp", "MCP", "coding", f"{_USE_TOOLS}.")
_CLIENT_TARGETS = [
    Target(client.name, client.label, "coding", _USE_TOOLS_OR_SHELL if client.has_tools else _ASK_THE_USER)
    for client in CLIENTS.values()
]

TARGETS = [
    *_CLIENT_TARGETS,
    Target("chatgpt", "ChatGPT", "general", _ASK_THE_USER, _CHAT_BUDGET_FACTOR),
    Target("claude-ai", "Claude.ai", "general", _ASK_THE_USER, _CHAT_BUDGET_FACTOR),
]
"""The clients and chats that the user is offered."""


def resolve_target(description: str | None, profiles_folder: Path) -> tuple[Target, Profile]:
    """Return the target and the profile that free text asks for, such as "another ChatGPT session".

    The text can name both, as "research in chatgpt" does. `profiles_folder` holds the user's own profiles.
    """
    files = profile_files(profiles_folder)
    if description == CONTINUATION.name:
        return CONTINUATION, read_profile(files[CONTINUATION.name])

    words = _padded_words(description or "")
    target = _find_target(words)
    named_profiles = [name for name in files if _padded_words(name).strip() and _padded_words(name) in words]
    if named_profiles:
        profile_name = max(named_profiles, key=len)  # The longest name is the most specific.
        if target is GENERAL:
            target = replace(target, name=profile_name)
    elif target.name in files:
        profile_name = target.name
    else:
        profile_name = target.profile
    return target, read_profile(files[profile_name])


def _find_target(words: str) -> Target:
    """Return the target that padded words name in full, or else any chat, or else a target whose name they start."""
    is_chat = not _CHAT_WORDS.isdisjoint(words.split())
    for target in (*TARGETS, POINTER, _MCP):
        if _padded_words(target.label) in words:
            return target
        if _padded_words(target.name) in words and not is_chat:  # "Gemini chat" is the web page, and not Gemini CLI.
            return target

    if is_chat:
        return _ANY_CHAT
    return next((target for target in TARGETS if _padded_words(target.name).startswith(words)), GENERAL)


def _padded_words(text: str) -> str:
    """Turn "Claude.ai" into " claude ai ", so that a test for a substring matches only whole words."""
    words = " ".join(re.findall(r"[^\W_]+", text.lower()))
    return f" {words} "
