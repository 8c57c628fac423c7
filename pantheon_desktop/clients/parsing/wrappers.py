"""Separates what a person typed from the tagged blocks that launchers and editors put around it, in any client."""

import re

from pantheon_desktop.clients import slash_commands

# People type tags too, such as <task>, <system_prompt> and <migration_instructions>. These names are a program's:
# they speak of the system, the editor or a hook, or say whose context or instructions they hold.
_PROGRAM = r"system|environment|session|workspace|editor|launcher|apps?|hook|browser|skills|plugins|developer|agent"
_PROGRAM_TAG = (
    r"system|ide[-_][\w-]+|additional[-_]data|attached[-_]files|environment[-_]details"
    r"|[\w-]+[-_](?:hook|reminder|notification|metadata)"
    rf"|(?:{_PROGRAM})[-_](?:context|info|instructions?|message)"
)
_BLOCK = re.compile(rf"<({_PROGRAM_TAG})(?: [^<>\n]*)?>", re.IGNORECASE)
_OWN_WORDS_TAG = re.compile(r"\A<(user[-_](?:query|request|message|prompt|input))>(.*)</\1>\Z", re.DOTALL)


def unwrap(text: str) -> tuple[str, list[str]]:
    """Return the person's words, and the blocks that stood before and after them.

    A block among the words is left there: the person pasted it, or is talking about it.
    """
    if command := _own_command(text):
        return command, [text]
    if "</" not in text:
        return text, []
    words = text.strip()
    before: list[str] = []
    after: list[str] = []
    while block := _leading_block(words):
        before.append(block)
        words = words[len(block) :].lstrip()
    while block := _trailing_block(words):
        after.insert(0, block)
        words = words[: -len(block)].rstrip()
    if tagged := _OWN_WORDS_TAG.match(words):
        return tagged[2].strip(), before + after
    return (words if before or after else text), before + after


def _own_command(text: str) -> str:
    """Return one of Pantheon's commands as it was typed. Some clients record only what it expands to."""
    for shortcut in slash_commands.ALL:
        if text.startswith(shortcut.orders):
            argument = text.removeprefix(shortcut.orders).strip().removeprefix(f"{shortcut.takes}:")
            return f"/{shortcut.name} {argument.strip()}".strip()
    return ""


def _leading_block(text: str) -> str:
    opening = _BLOCK.match(text)
    if not opening:
        return ""
    inside, closing, _ = text.partition(f"</{opening[1]}>")
    return inside + closing if closing else ""


def _trailing_block(text: str) -> str:
    if not text.endswith(">"):
        return ""
    name = text[text.rfind("</") + 2 : -1]
    start = text.rfind(f"\n<{name}") + 1
    block = text[start:]
    return block if start and _leading_block(block) == block else ""
