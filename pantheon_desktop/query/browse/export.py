"""Renders a session as Markdown."""

import re
from collections.abc import Iterable, Iterator

from pantheon_desktop.clients.registry import label_of
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.text import one_line, printable
from pantheon_desktop.query.browse.transcript import TurnBlock, turn_label
from pantheon_desktop.query.views import SessionView

_MAX_HEADING_BYTES = 300
_MIN_FENCE_LENGTH = 3
_MARKDOWN_PUNCTUATION = re.compile(r"([\\`*_\[\]<>])")
_UNSAFE_TOKEN_TYPES = frozenset({"html_block", "html_inline", "image"})


def render_markdown(session: SessionView, blocks: Iterable[TurnBlock]) -> Iterator[str]:
    """Yield the pieces of a Markdown document that holds a session's turns.

    Only the agent's replies are Markdown already. All other text is fenced, so that it stays as it was.
    """
    byline = " · ".join([label_of(session.client), session.space, session.id])
    yield f"# {_escaped_line(session.title)}\n\n{_escaped_line(byline)}\n"

    for block in blocks:
        turn = block.turn
        yield f"\n{_heading(block)}\n\n`{Citation(session.id, turn.id)}`\n\n"

        if turn.kind == "reply":
            reply = printable(turn.text).strip()
            yield f"{reply}\n" if _is_safe_markdown(reply) else _fenced(reply, "markdown")
        elif turn.text:
            yield _fenced(turn.text, "diff" if turn.action == "edit" else "text")

        for result in block.results:
            label = "Failed" if result.failed else "Output"
            yield f"\n{label}:\n\n{_fenced(result.text, 'text')}"


def _heading(block: TurnBlock) -> str:
    turn = block.turn
    parts = [turn_label(turn)]
    if turn.time:
        parts.append(f"{turn.time:%Y-%m-%d %H:%M} UTC")
    if block.abandoned:
        parts.append("rewound")

    level = "##" if turn.kind == "prompt" else "###"
    return f"{level} {_escaped_line(' · '.join(parts))}"


def _fenced(text: str, language: str) -> str:
    """Return a text as a code block, whose fence is longer than any fence in the text."""
    inner_lengths = [len(fence) for fence in re.findall("`{3,}", text)]
    length = max(inner_lengths) + 1 if inner_lengths else _MIN_FENCE_LENGTH
    fence = "`" * length
    return f"{fence}{language}\n{printable(text).rstrip()}\n{fence}\n"


def _escaped_line(text: str) -> str:
    """Return a text as one line in which Markdown's punctuation has no effect."""
    return _MARKDOWN_PUNCTUATION.sub(r"\\\1", one_line(text, _MAX_HEADING_BYTES))


def _is_safe_markdown(reply: str) -> bool:
    """Return whether a reply can go into the document as it is.

    A viewer must not run a reply's HTML or fetch its images, and an unclosed fence must not swallow the later turns.
    """
    from markdown_it import MarkdownIt

    # A horizontal rule after the reply is parsed as a rule only if the reply leaves no block open.
    *tokens, last_token = MarkdownIt("commonmark").parse(f"{reply}\n\n---")
    if last_token.type != "hr":
        return False

    token_types = set()
    for token in tokens:
        token_types.add(token.type)
        token_types.update(child.type for child in token.children or ())
    return token_types.isdisjoint(_UNSAFE_TOKEN_TYPES)
