"""A session as Markdown."""

import re
from collections.abc import Iterable, Iterator

from pantheon_desktop.clients.registry import label_of
from pantheon_desktop.core.citation import Citation
from pantheon_desktop.core.text import one_line, printable
from pantheon_desktop.query.browse.transcript import TurnBlock, name_of
from pantheon_desktop.query.views import SessionView


def markdown(session: SessionView, blocks: Iterable[TurnBlock]) -> Iterator[str]:
    """Only the agent's replies are Markdown already. All else is fenced, so that it stays as it was."""
    facts = [label_of(session.client), session.space, session.id]
    yield f"# {_literal(session.title)}\n\n{_literal(' · '.join(facts))}\n"
    for block in blocks:
        turn = block.turn
        notes = [name_of(turn), f"{turn.time:%Y-%m-%d %H:%M} UTC" if turn.time else "", "rewound" * block.abandoned]
        level = "##" if turn.kind == "prompt" else "###"
        yield f"\n{level} {_literal(' · '.join(filter(None, notes)))}\n\n`{Citation(session.id, turn.id)}`\n\n"
        if turn.kind == "reply":
            yield _inert(printable(turn.text).strip())
        elif turn.text:
            yield _fenced(turn.text, "diff" if turn.action == "edit" else "text")
        for result in block.results:
            yield f"\n{'Failed' if result.failed else 'Output'}:\n\n{_fenced(result.text, 'text')}"


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`{3,}", text))])
    return f"{fence}{language}\n{printable(text).rstrip()}\n{fence}\n"


def _literal(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>])", r"\\\1", one_line(text, 300))


def _inert(reply: str) -> str:
    """A viewer of the file must not run its HTML or fetch its images, and an open fence must not swallow the rest."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark")
    *blocks, closing = parser.parse(f"{reply}\n\n---")
    kinds = {token.type for block in blocks for token in (block, *(block.children or ()))}
    is_safe = closing.type == "hr" and kinds.isdisjoint(("html_block", "html_inline", "image"))
    return f"{reply}\n" if is_safe else _fenced(reply, "markdown")
