"""Tells a secret from the placeholders, references and words that stand in the same places.

These patterns only see one value, and are written not to backtrack. They use `re`, whose calls cost a tenth of RE2's.
"""

import re

_PLACEHOLDER = re.compile(
    rb"""
      \$[{(] | \$(?:env:\w+|[A-Z_][A-Z0-9_]*|[a-z_][A-Za-z_]*|\d)(?:$|[/.:\[]) | %\w+%$  # a shell's variable
    | [{#]\{ | \{[^{}]*\}$ | (?:%[srqv]:?)+$ | %\( | <% | <[^<>]*>$ | <[A-Za-z_-]+$    # a slot in a template
    | \[(?i:masked:|redacted|filtered|hidden) | urn:
    | [\w-]{0,16}(?:\.\.\.|\xe2\x80\xa6|\*\*\*+|(?i:xxxx+))$ | (?i:xxx)$ | (?:\xe2\x80\xa2)+$  # elided or blanked out
    | (?i:(?:[a-z]{2,4}[-_]){0,2}your(?:[-_ ]|api|key|token|pass|secret)|[a-z_-]+[-_]here$)
    | [\x00-/:-@\[-`{-\x7f]*$                                                            # only punctuation
    """,
    re.VERBOSE,
)
_SLOT = re.compile(rb"\$\{|\{\{|\{[A-Za-z_][A-Za-z_.]*\}")
_KEYWORD = re.compile(
    rb"true|false|none|null|nil|undefined|yes|no|on|off|required|optional|redacted|placeholder|include|omit|inherit"
    rb"|same-origin",
    re.IGNORECASE,
)
_WORD = re.compile(
    rb"""
      str|string|bytes|int|integer|number|bool|boolean|any|unknown|object|text|char|varchar|self|this|new|await
    | an?|the|and|or|not|is|are|was|be|to|of|in|for|from|with|if|as|at|by|on|it|that|when|will|must|should|can|may
    | (?:option|flag|argument|arg|parameter|param|header|value|field|prompt|name|user|credential|scheme)s?
    | pass(?:word|wd|phrase)?s?|pwd?|secrets?|tokens?|keys?|apikey|jwt|auth|authentication|instead|input|read|write
    | missing|invalid|incorrect|empty|unset|set|expired|ok|valid|here|default
    """,
    re.VERBOSE | re.IGNORECASE,
)
_OPAQUE = re.compile(rb"[\w+/=.:|~%!@#$^&*-]{8,}")
_DIGIT_BY_LETTER = re.compile(rb"\d[A-Za-z]|[A-Za-z]\d\d")
_CASE_CHANGE = re.compile(rb"[a-z][A-Z]")


def is_literal(value: bytes) -> bool:
    """Whether the value stands for itself, not for something to be filled in."""
    return not (_PLACEHOLDER.match(value) or _SLOT.search(value) or _KEYWORD.fullmatch(value))


def is_common_word(value: bytes) -> bool:
    """Whether it is a type or a word that follows `password` in code and prose."""
    return bool(_WORD.fullmatch(value))


def is_credential(value: bytes) -> bool:
    """For places that prose can imitate, as in "use --password to log in"."""
    return is_literal(value) and not is_common_word(value.rstrip(b".,:"))


def looks_generated(value: bytes) -> bool:
    """For places that often hold something else, as in `token = "identifier"`."""
    if not _OPAQUE.fullmatch(value) or not is_literal(value):
        return False
    if _DIGIT_BY_LETTER.search(value):
        return True
    # Case changes more often in base64 than in camelCase.
    return len(value) >= 12 and len(_CASE_CHANGE.findall(value, 0, 64)) * 5 >= min(len(value), 64)
