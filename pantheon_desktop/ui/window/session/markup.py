"""Turns archived text into Qt's rich text. All of it is escaped, and nothing in the result refers to a resource."""

import functools
import html
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from pygments.token import Token as Syntax
from pygments.util import ClassNotFound
from PySide6.QtGui import QFont

from pantheon_desktop.ui.window.theme import DARK, Colours

if TYPE_CHECKING:  # They are slow to import, so that is left to the thread that first needs them.
    from markdown_it import MarkdownIt
    from markdown_it.token import Token
    from pygments.lexer import Lexer

_SYNTAX = (
    (Syntax.Comment, "comment"),
    (Syntax.Keyword, "keyword"),
    (Syntax.Operator.Word, "keyword"),
    (Syntax.Literal.String, "string"),
    (Syntax.Literal, "number"),
    *((kind, "name") for kind in (Syntax.Name.Function, Syntax.Name.Class, Syntax.Name.Tag, Syntax.Name.Builtin)),
)
_LIGHT_SYNTAX = {"keyword": "#a3236e", "string": "#1b6b3a", "number": "#8a4b00", "name": "#2150b8"}
_DARK_SYNTAX = {"keyword": "#f59ac9", "string": "#8fd9a8", "number": "#f0bd7a", "name": "#93b8ff"}


def style_sheet(colours: Colours, fixed: QFont) -> str:
    syntax = (_DARK_SYNTAX if colours is DARK else _LIGHT_SYNTAX) | {"comment": colours.muted}
    return f"""
        p, ul, ol, blockquote {{ margin-top: 0; margin-bottom: 8px; }}
        p, li, .plain {{ line-height: 118%; }}
        li {{ margin-bottom: 2px; }}
        ul, ol {{ -qt-list-indent: 1; }}
        h4 {{ margin-top: 10px; margin-bottom: 5px; font-size: medium; font-weight: 600; }}
        blockquote {{ margin-left: 14px; color: {colours.muted}; }}
        a {{ color: {colours.accent}; text-decoration: none; }}
        code, .code {{ font-family: '{fixed.family()}', monospace; font-size: {fixed.pointSizeF():.1f}pt; }}
        code {{ background-color: {colours.inset}; }}
        .code, .plain {{ white-space: pre-wrap; margin: 0; }}
        .inset {{ background-color: {colours.inset}; }}
        .added {{ background-color: {colours.added}; }}
        .removed {{ background-color: {colours.removed}; }}
        .muted {{ color: {colours.muted}; }}
        .failed {{ color: {colours.handoff}; }}
        .grid {{ border-collapse: collapse; margin-bottom: 8px; }}
        .grid td, .grid th {{ border: 1px solid {colours.line}; padding: 4px 8px; }}
        {" ".join(f".{name} {{ color: {colour}; }}" for name, colour in syntax.items())}
    """


def plain(text: str) -> str:
    return f'<div class="plain">{html.escape(text)}</div>'


def markdown(text: str) -> str:
    return str(_parser().render(text))


def code(text: str, language: str = "") -> str:
    if language in ("diff", "patch"):
        return diff(text)
    lexer, text = _lexer(language), text.rstrip("\n").expandtabs(4)
    coloured = "".join(_span(kind, part) for kind, part in lexer.get_tokens(text)) if lexer else html.escape(text)
    return _inset(f'<div class="code">{coloured}</div>')


def diff(text: str) -> str:
    runs: list[tuple[str, list[str]]] = []
    for line in text.rstrip("\n").split("\n"):
        kind = "muted" if line.startswith(("@@", "*** ")) else {"+": "added", "-": "removed"}.get(line[:1], "")
        if not runs or runs[-1][0] != kind:
            runs.append((kind, []))
        runs[-1][1].append(html.escape(line) or " ")
    return _inset("".join(f'<div class="code {kind}">{"<br>".join(lines)}</div>' for kind, lines in runs))


def _inset(content: str) -> str:
    """Qt gives padding only to the cells of a table."""
    table = 'width="100%" cellpadding="8" cellspacing="0" style="margin-top: 5px; margin-bottom: 8px"'
    return f'<table {table}><tr><td class="inset">{content}</td></tr></table>'


def _span(kind: Any, text: str) -> str:
    name = _class_of(kind)
    return f'<span class="{name}">{html.escape(text)}</span>' if name else html.escape(text)


@functools.cache
def _class_of(kind: Any) -> str:
    return next((name for family, name in _SYNTAX if kind in family), "")


@functools.lru_cache(maxsize=64)
def _lexer(language: str) -> "Lexer | None":
    import pygments.lexers

    try:
        return pygments.lexers.get_lexer_by_name(language, stripnl=False, ensurenl=False) if language else None
    except ClassNotFound:
        return None


@functools.cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    def block_of_code(_: Any, tokens: Sequence["Token"], at: int, *__: Any) -> str:
        return code(tokens[at].content, "".join(tokens[at].info.lower().split()[:1]))

    def image(_: Any, tokens: Sequence["Token"], at: int, *__: Any) -> str:
        return (
            f'<span class="muted">[Image: {html.escape(tokens[at].content or str(tokens[at].attrGet("src")))}]</span>'
        )

    def link(_: Any, tokens: Sequence["Token"], at: int, *__: Any) -> str:
        """Only a web address can be followed, and only by a click."""
        address = str(tokens[at].attrGet("href"))
        return f'<a href="{html.escape(address)}">' if address.startswith(("https://", "http://")) else "<a>"

    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    rules = {"fence": block_of_code, "code_block": block_of_code, "image": image, "link_open": link}
    fixed = {
        "heading_open": "<h4>",
        "heading_close": "</h4>",
        "table_open": '<table class="grid">',
        "th_open": '<th align="left">',
    }
    for name, rule in rules.items():
        parser.add_render_rule(name, rule)
    for name, tag in fixed.items():
        parser.add_render_rule(name, lambda *_, tag=tag: tag)
    return parser
