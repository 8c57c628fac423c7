"""Separates what a person typed from the tagged blocks that launchers and editors put around it, in any client.

In this message, only the second line is the person's:

    <system_instruction>Never rename the branch.</system_instruction>
    Add a tide table.
    <environment_details>Open tabs: …</environment_details>
"""

import re

from pantheon_desktop.clients import slash_commands

# People type tags too, such as <task>, <system_prompt> and <migration_instructions>. Only these names are taken for a
# program's: they speak of the system, the editor or a hook, or say whose context or instructions they hold.
_PROGRAM_TAG = re.compile(
    r"""
    <(?P<name>
        system
      | ide[-_][\w-]+                                       # <ide_selection>
      | additional[-_]data
      | attached[-_]files
      | environment[-_]details
      | [\w-]+[-_](?:hook|reminder|notification|metadata)   # <system-reminder>
      | (?:system|environment|session|workspace|editor|launcher|apps?|hook|browser|skills|plugins|developer|agent)
        [-_](?:context|info|instructions?|message)          # <workspace_context>
    )
    (?:[ ][^<>\n]*)?>                                       # Any attributes.
    """,
    re.IGNORECASE | re.VERBOSE,
)
# <user_query>Add a tide table.</user_query>
_TAGGED_WORDS = re.compile(r"\A<(user[-_](?:query|request|message|prompt|input))>(?P<words>.*)</\1>\Z", re.DOTALL)


def unwrap(text: str) -> tuple[str, list[str]]:
    """Return the person's words, and the blocks that stood before and after them.

    A block among the words is left there: the person pasted it, or is talking about it.
    """
    command = _typed_slash_command(text)
    if command:
        return command, [text]
    if "</" not in text:
        return text, []

    words = text.strip()
    leading: list[str] = []
    while block := _leading_block(words):
        leading.append(block)
        words = words.removeprefix(block).lstrip()

    trailing: list[str] = []
    while block := _trailing_block(words):
        trailing.insert(0, block)
        words = words.removesuffix(block).rstrip()

    blocks = leading + trailing
    if tagged := _TAGGED_WORDS.match(words):
        return tagged["words"].strip(), blocks
    if not blocks:
        return text, []
    return words, blocks


def _typed_slash_command(text: str) -> str:
    """Return one of Pantheon's commands as the user typed it, if `text` is what the command expands to, or else "".

    Some clients record only the expansion.
    """
    for command in slash_commands.INSTALLED:
        if text.startswith(command.instructions):
            labelled_argument = text.removeprefix(command.instructions).strip()
            argument = labelled_argument.removeprefix(f"{command.argument_label}:").strip()
            return f"/{command.name} {argument}".strip()
    return ""


def _leading_block(text: str) -> str:
    """Return the program's block that the text starts with, including its tags, or else an empty string."""
    opening = _PROGRAM_TAG.match(text)
    if not opening:
        return ""

    before_closing, closing, _ = text.partition(f"</{opening['name']}>")
    if not closing:
        return ""
    return before_closing + closing


def _trailing_block(text: str) -> str:
    """Return the program's block that the text ends with, or else an empty string. It must open on a new line."""
    if not text.endswith(">"):
        return ""

    name = text[text.rfind("</") + len("</") : -1]
    line_break = text.rfind(f"\n<{name}")
    if line_break < 0:
        return ""

    block = text[line_break + 1 :]
    return block if _leading_block(block) == block else ""
