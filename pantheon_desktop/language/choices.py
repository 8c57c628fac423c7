"""Finds the option that an answer such as "2", "b" or "the second one" picks."""

import functools
import re

from pantheon_desktop.language.prose import plain
from pantheon_desktop.language.terms import terms

_OPTION = re.compile(
    r"[\s>#*-]*(?:(?i:option|approach|alternative) (?P<named>[A-Z1-9])\b|\(?(?P<key>[A-Ha-h1-9])[.):](?=[\s*]))"
)
_NAMED = re.compile(
    r"(?i:\b(?:option|approach|alternative|number|go with|pick|take|do|have|use)) #?([A-H1-9])(?![\w.-]\w|\w)"
)
_BARE = re.compile(r"(?i)(?:(?:ok|okay|yes|option|and|both|then|please|pls|[a-h1-9])\b\W*)+")
_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_ORDINAL = re.compile(rf"(?i)\bthe ({'|'.join(_ORDINALS)})(?: one| option|\W*$)")


def chosen(answer: str, offer: str) -> list[str]:
    """The lines of the offer that the answer picks, from its last list of options."""
    options = _options(offer)
    if not options:
        return []
    if _BARE.fullmatch(answer.strip()):
        keys = re.findall(r"(?i)\b[a-h1-9]\b", answer)
    elif ordinal := _ORDINAL.search(answer):
        keys = list(options)[_ORDINALS.index(ordinal[1].lower()) :][:1]
    else:
        keys = _NAMED.findall(answer)
    if not keys and len(answer.split()) <= 3 and (wanted := terms(answer)):
        fitting = [key for key, line in options.items() if wanted <= terms(line[:60])]
        keys = fitting if len(fitting) == 1 else []
    return [options[key] for key in dict.fromkeys(key.lower() for key in keys) if key in options]


def is_option(line: str, offer: str) -> bool:
    """Whether a sentence is in one of the offer's options."""
    return any(line in option for option in _options(offer).values())


@functools.lru_cache(maxsize=8)
def _options(offer: str) -> dict[str, str]:
    """Lines that call themselves options come before those that are only numbered."""
    named: dict[str, str] = {}
    numbered: dict[str, str] = {}
    for line in offer[-20_000:].splitlines():
        if match := _OPTION.match(line):
            key = (match["named"] or match["key"]).lower()
            if not match["named"] and key in "1a":
                numbered = {}
            (named if match["named"] else numbered).setdefault(key, plain(line.lstrip(" \t>#-")).removeprefix("* "))
    return named if len(named) > 1 else numbered if len(numbered) > 1 else {}
