"""Makes one line of a prompt or a plan. It goes by the shape of the text, so it works in any language."""

import re
import unicodedata

from pantheon_desktop.core.text import one_line

_TITLE_BYTES = 100
_CHARACTERS_READ = 2000
_ENOUGH_WORDS = 3
_ENOUGH_LETTERS = 14
_LONG_PATH = 24

_COMMAND = re.compile(r"/[\w:-]+(?=\s|$)")
_PLACEHOLDER = re.compile(r"\[(?:Not archived:|Image[ :]|Pasted text )[^\]\n]*\]")
_CODE_BLOCK = re.compile(r"^ *```.*?(?:^ *```|\Z)", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"^ *#{1,6} +(.+)", re.MULTILINE)
_LINK = re.compile(r"!?\[([^\[\]\n]*)\]\([^()\s]*\)")
_LINE_MARKS = re.compile(r"^[ \t]*(?:(?:#{1,6}|[-*+>]|\[[ x]\]) +)+|^[-=*_]{3,}$", re.MULTILINE)
_BARE_END_OF_PARAGRAPH = re.compile(r"(?<=\w) *\n\s*\n")  # Else a heading would run into what follows.
_INLINE_MARKS = re.compile(r"`+|\*\*|~~")
# Only ASCII, as Chinese and Japanese put no space between a path and the next word.
_REFERENCE = re.compile(
    r"""
    (?<![\w./\\@~-])
    (?: (?P<url> https?://[!-~]*[\w/] )
      | @[\w./\\~-]*[\w/]                                # A mention.
      | (?:~|\.{1,2}|[A-Za-z]:)? [/\\] [\w./\\-]*[\w/]   # A path from a known place.
      | [\w./\\-]+ \.[a-z]{1,5} \b                       # A file.
    )
    """,
    re.VERBOSE | re.ASCII,
)


def headline(text: str) -> str:
    """Return the start of a text as one plain line, with long paths and addresses cut down to their ends."""
    text = _REFERENCE.sub(_shortened, _plain(text))
    return one_line(_BARE_END_OF_PARAGRAPH.sub(" · ", text), _TITLE_BYTES)


def telling_headline(prompt: str) -> str | None:
    """Return a prompt's headline, unless it is as bare as a greeting, a path or a command alone."""
    text = _plain(prompt)
    command = _COMMAND.match(text)
    words = text[command.end() :] if command else text
    if _says_something(words):
        return headline(words)
    if command and words.strip():  # Such as `/fix-issue 123`, where neither part is enough alone.
        return headline(text)
    return None


def plan_headline(plan: str) -> str:
    """Return a plan's heading. Where that is as bare as "Plan", return the start of the plan's own text."""
    heading = _HEADING.match(plan.lstrip())
    if heading and (is_a_phrase(heading[1]) or _says_something(heading[1])):
        return headline(heading[1])
    return headline(_HEADING.sub("", plan)) or headline(plan)


def is_a_phrase(text: str) -> bool:
    """Say whether a text has more than one word, which a short request has and most greetings have not."""
    return len(_words(_plain(text))) > 1


def _says_something(text: str) -> bool:
    own_words = _REFERENCE.sub(" ", text)
    if not _words(own_words):
        return False
    return len(_words(text)) >= _ENOUGH_WORDS or _letters(own_words) >= _ENOUGH_LETTERS


def _words(text: str) -> list[str]:
    return [word for word in text.split() if any(map(str.isalnum, word))]


def _letters(text: str) -> int:
    """Count the letters, for scripts without spaces. A wide one, as in Chinese, says as much as two."""
    letters = [character for character in text if unicodedata.category(character)[0] in "LM"]
    wide = [letter for letter in letters if unicodedata.east_asian_width(letter) == "W"]
    return len(letters) + len(wide)


def _plain(text: str) -> str:
    """Return the start of a text without Markdown's marks and the placeholders of attachments."""
    text = _PLACEHOLDER.sub(" ", text[:_CHARACTERS_READ])
    text = _CODE_BLOCK.sub(" ", text).strip() or text
    text = _LINK.sub(r"\1", text)
    text = _LINE_MARKS.sub("", text)
    return _INLINE_MARKS.sub("", text).strip()


def _shortened(reference: re.Match[str]) -> str:
    whole = reference[0]
    if len(whole) <= _LONG_PATH:
        return whole
    if reference["url"]:
        address = re.split(r"[?#]", whole.partition("://")[2])[0]
        return "/".join(address.rstrip("/").split("/")[-2:])  # Such as `issues/12`.
    return re.split(r"[/\\]", whole.rstrip("/"))[-1]
