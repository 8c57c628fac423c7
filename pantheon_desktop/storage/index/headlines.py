"""Makes one line of a prompt or a plan. The rules go by the shape of the text, so they work in any language."""

import re
import unicodedata

from pantheon_desktop.core.text import one_line

_MAX_HEADLINE_BYTES = 100
_MAX_CHARACTERS_READ = 2000
_MIN_INFORMATIVE_WORDS = 3
_MIN_INFORMATIVE_LETTERS = 14
_MAX_UNCUT_REFERENCE_CHARACTERS = 24

# A slash command, such as `/review` or `/git:commit`.
_COMMAND = re.compile(r"/[\w:-]+(?=\s|$)")
# What stands in for an attachment, such as `[Image #1]` or `[Pasted text #2]`.
_PLACEHOLDER = re.compile(r"\[(?:Not archived:|Image[ :]|Pasted text )[^\]\n]*\]")
# A fenced block of code, which may be cut off.
_CODE_BLOCK = re.compile(r"^ *```.*?(?:^ *```|\Z)", re.MULTILINE | re.DOTALL)
# `## Context`, with the heading's text as the group.
_HEADING = re.compile(r"^ *#{1,6} +(.+)", re.MULTILINE)
# `[label](address)` or `![label](address)`, with the label as the group.
_LINK = re.compile(r"!?\[([^\[\]\n]*)\]\([^()\s]*\)")
# The marks that start a heading, a list item, a quotation or a task, such as `- [x] `, or else a rule, such as `---`.
_LINE_MARKS = re.compile(r"^[ \t]*(?:(?:#{1,6}|[-*+>]|\[[ x]\]) +)+|^[-=*_]{3,}$", re.MULTILINE)
# The marks around code, bold text and struck text.
_INLINE_MARKS = re.compile(r"`+|\*\*|~~")
# The end of a paragraph that has no punctuation there, as a heading has none.
_BARE_END_OF_PARAGRAPH = re.compile(r"(?<=\w) *\n\s*\n")
# A web address or a path. It is ASCII only, as Chinese and Japanese put no space between a path and the next word.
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
    text = _REFERENCE.sub(_shorten_reference, _plain_start(text))
    text = _BARE_END_OF_PARAGRAPH.sub(" · ", text)  # Otherwise a heading would run into what follows.
    return one_line(text, _MAX_HEADLINE_BYTES)


def informative_headline(prompt: str) -> str | None:
    """Return a prompt's headline, unless the prompt is as bare as a greeting, a path or a command alone."""
    text = _plain_start(prompt)
    command = _COMMAND.match(text)
    after_command = text[command.end() :] if command else text
    if _is_informative(after_command):
        return headline(after_command)
    if command and after_command.strip():  # Such as `/fix-issue 123`, where neither part is enough alone.
        return headline(text)
    return None


def plan_headline(plan: str) -> str:
    """Return a plan's heading. Where that is as bare as "Plan", return the start of the plan's own text."""
    heading = _HEADING.match(plan.lstrip())
    if heading and (is_a_phrase(heading[1]) or _is_informative(heading[1])):
        return headline(heading[1])
    without_headings = _HEADING.sub("", plan)
    return headline(without_headings) or headline(plan)


def is_a_phrase(text: str) -> bool:
    """Return whether a text has more than one word, as a short request has and most greetings have not."""
    return _count_words(_plain_start(text)) > 1


def _is_informative(text: str) -> bool:
    """Return whether a text is more than paths and addresses, and is long enough to tell a session by."""
    without_references = _REFERENCE.sub(" ", text)
    if not _count_words(without_references):
        return False
    has_enough_words = _count_words(text) >= _MIN_INFORMATIVE_WORDS
    return has_enough_words or _count_letters(without_references) >= _MIN_INFORMATIVE_LETTERS


def _count_words(text: str) -> int:
    return sum(1 for word in text.split() if any(map(str.isalnum, word)))


def _count_letters(text: str) -> int:
    """Count letters and their marks, for scripts without spaces. A wide letter, as in Chinese, counts as two."""
    letters = [character for character in text if unicodedata.category(character)[0] in "LM"]
    wide_letters = [letter for letter in letters if unicodedata.east_asian_width(letter) == "W"]
    return len(letters) + len(wide_letters)


def _plain_start(text: str) -> str:
    """Return the start of a text without Markdown's marks and the placeholders of attachments."""
    text = _PLACEHOLDER.sub(" ", text[:_MAX_CHARACTERS_READ])
    without_code = _CODE_BLOCK.sub(" ", text).strip()
    if without_code:
        text = without_code
    text = _LINK.sub(r"\1", text)
    text = _LINE_MARKS.sub("", text)
    return _INLINE_MARKS.sub("", text).strip()


def _shorten_reference(match: re.Match[str]) -> str:
    """Return a long path's last part, or a long address's last two parts, such as `issues/12`."""
    reference = match[0]
    if len(reference) <= _MAX_UNCUT_REFERENCE_CHARACTERS:
        return reference

    if match["url"]:
        without_scheme = reference.partition("://")[2]
        without_query = re.split(r"[?#]", without_scheme)[0]
        parts = without_query.rstrip("/").split("/")
        return "/".join(parts[-2:])
    return re.split(r"[/\\]", reference.rstrip("/"))[-1]
