"""Converts archived text to the HTML that Qt renders as rich text.

All the text is escaped, and the HTML never refers to an image or any other resource.
"""

import functools
import html
import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from pygments.token import Token as TokenType
from pygments.util import ClassNotFound
from PySide6.QtGui import QFont

from pantheon_desktop.ui.window.theme import DARK, Colours

if TYPE_CHECKING:  # These are slow to import, so the background thread that first needs them imports them.
    from markdown_it import MarkdownIt
    from markdown_it.token import Token
    from pygments.lexer import Lexer

_TAB_WIDTH_CHARS = 4
_CACHED_LEXERS = 64

_SYNTAX_CLASSES = (
    (TokenType.Comment, "comment"),
    (TokenType.Keyword, "keyword"),
    (TokenType.Operator.Word, "keyword"),
    (TokenType.Literal.String, "string"),
    (TokenType.Literal, "number"),
    (TokenType.Name.Function, "name"),
    (TokenType.Name.Class, "name"),
    (TokenType.Name.Tag, "name"),
    (TokenType.Name.Builtin, "name"),
)
"""The CSS class for each family of Pygments tokens. The first family that contains a token decides."""
_LIGHT_SYNTAX_COLOURS = {"keyword": "#a3236e", "string": "#1b6b3a", "number": "#8a4b00", "name": "#2150b8"}
_DARK_SYNTAX_COLOURS = {"keyword": "#f59ac9", "string": "#8fd9a8", "number": "#f0bd7a", "name": "#93b8ff"}

_REPLACED_TAGS = {
    "heading_open": "<h4>",
    "heading_close": "</h4>",
    "table_open": '<table class="grid">',
    "th_open": '<th align="left">',
}
"""The HTML that replaces markdown-it's own for these tokens. Headings of every level get the same size."""


def style_sheet(colours: Colours, code_font: QFont) -> str:
    """Return the CSS for the HTML that this module writes."""
    syntax_colours = _DARK_SYNTAX_COLOURS if colours is DARK else _LIGHT_SYNTAX_COLOURS
    syntax_rules = " ".join(f".{name} {{ color: {colour}; }}" for name, colour in syntax_colours.items())
    return f"""
        p, ul, ol, blockquote {{ margin-top: 0; margin-bottom: 8px; }}
        p, li, .plain {{ line-height: 118%; }}
        li {{ margin-bottom: 2px; }}
        ul, ol {{ -qt-list-indent: 1; }}
        h4 {{ margin-top: 10px; margin-bottom: 5px; font-size: medium; font-weight: 600; }}
        blockquote {{ margin-left: 14px; color: {colours.muted}; }}
        a {{ color: {colours.accent}; text-decoration: none; }}
        code, .code {{ font-family: '{code_font.family()}', monospace; font-size: {code_font.pointSizeF():.1f}pt; }}
        code {{ background-color: {colours.inset}; }}
        .code, .plain {{ white-space: pre-wrap; margin: 0; }}
        .inset {{ background-color: {colours.inset}; }}
        .added {{ background-color: {colours.added}; }}
        .removed {{ background-color: {colours.removed}; }}
        .muted, .comment {{ color: {colours.muted}; }}
        .grid {{ border-collapse: collapse; margin-bottom: 8px; }}
        .grid td, .grid th {{ border: 1px solid {colours.line}; padding: 4px 8px; }}
        {syntax_rules}
    """


def render_plain(text: str) -> str:
    """Return HTML that shows a text as it was typed, with its spaces and line breaks."""
    return f'<div class="plain">{html.escape(text)}</div>'


def render_markdown(text: str) -> str:
    """Return HTML for Markdown. Any HTML within the Markdown is shown as text."""
    return str(_markdown_parser().render(text))


def render_code(text: str, language: str = "") -> str:
    """Return HTML for a block of code, which is highlighted if Pygments knows the language."""
    if language in ("diff", "patch"):
        return render_diff(text)

    code = text.rstrip("\n").expandtabs(_TAB_WIDTH_CHARS)
    if lexer := _find_lexer(language):
        content = "".join(_render_token(token_type, token) for token_type, token in lexer.get_tokens(code))
    else:
        content = html.escape(code)
    return _shaded_box(f'<div class="code">{content}</div>')


def render_diff(text: str) -> str:
    """Return HTML for a diff, with added and removed lines on coloured backgrounds."""
    blocks = []
    for css_class, lines in itertools.groupby(text.rstrip("\n").split("\n"), key=_diff_line_class):
        content = "<br>".join(html.escape(line) if line else " " for line in lines)
        blocks.append(f'<div class="code {css_class}">{content}</div>')
    return _shaded_box("".join(blocks))


def _diff_line_class(line: str) -> str:
    if line.startswith(("@@", "*** ")):
        return "muted"
    if line.startswith("+"):
        return "added"
    if line.startswith("-"):
        return "removed"
    return ""


def _shaded_box(content: str) -> str:
    """Wrap HTML in a padded, shaded box. The box is a table, because Qt pads only table cells."""
    attributes = 'width="100%" cellpadding="8" cellspacing="0" style="margin-top: 5px; margin-bottom: 8px"'
    return f'<table {attributes}><tr><td class="inset">{content}</td></tr></table>'


# Syntax highlighting


@functools.lru_cache(maxsize=_CACHED_LEXERS)
def _find_lexer(language: str) -> "Lexer | None":
    if not language:
        return None

    import pygments.lexers

    try:
        return pygments.lexers.get_lexer_by_name(language, stripnl=False, ensurenl=False)
    except ClassNotFound:
        return None


def _render_token(token_type: Any, text: str) -> str:
    escaped = html.escape(text)
    css_class = _syntax_class(token_type)
    return f'<span class="{css_class}">{escaped}</span>' if css_class else escaped


@functools.cache
def _syntax_class(token_type: Any) -> str:
    """Return the CSS class for a type of Pygments token, or "" if the type is not coloured."""
    for family, css_class in _SYNTAX_CLASSES:
        if token_type in family:
            return css_class
    return ""


# Markdown. A markdown-it rule is called with the renderer, all the tokens and the index of the token to render.


@functools.cache
def _markdown_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    parser.add_render_rule("fence", _code_block_rule)
    parser.add_render_rule("code_block", _code_block_rule)
    parser.add_render_rule("image", _image_rule)
    parser.add_render_rule("link_open", _link_rule)
    for token_name, tag in _REPLACED_TAGS.items():
        parser.add_render_rule(token_name, _constant_rule(tag))
    return parser


def _code_block_rule(_renderer: Any, tokens: Sequence["Token"], index: int, *_: Any) -> str:
    """Render a block of code. The first word after the opening fence names the language."""
    token = tokens[index]
    words = token.info.lower().split()
    return render_code(token.content, language=words[0] if words else "")


def _image_rule(_renderer: Any, tokens: Sequence["Token"], index: int, *_: Any) -> str:
    """Render an image as its alternative text, or else its address, so that nothing is loaded."""
    token = tokens[index]
    description = token.content or str(token.attrGet("src"))
    return f'<span class="muted">[Image: {html.escape(description)}]</span>'


def _link_rule(_renderer: Any, tokens: Sequence["Token"], index: int, *_: Any) -> str:
    """Render a link's opening tag. Only a web address is kept, so that a click can open nothing else."""
    address = str(tokens[index].attrGet("href"))
    if address.startswith(("https://", "http://")):
        return f'<a href="{html.escape(address)}">'
    return "<a>"


def _constant_rule(tag: str) -> Callable[..., str]:
    """Return a rule that renders every token as the same tag."""
    return lambda *_: tag
