"""Applies the rules."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import re2

from pantheon_desktop.masking.rules import RULES, Rule

_MASK = r"\[masked:[a-z-]+\]"


class Masker:
    def __init__(self, patterns: Sequence[str] = ()) -> None:
        """`patterns` are the user's own. One that cannot be used raises ValueError."""
        self._own = [Rule("custom", pattern, pattern) for pattern in patterns]
        for pattern in patterns:
            try:
                matches_nothing = _compiled(pattern).search(b"")
            except re2.error as error:
                raise ValueError(error.args[0].decode(errors="replace")) from None
            if matches_nothing:
                raise ValueError(f"{pattern} matches even empty text")

    def mask(self, text: str) -> str:
        data = text.encode()
        hinted = [RULES[number] for number in sorted(_hints().Match(data) or ())]
        found = [span for rule in (*hinted, *self._own) for span in _secrets(rule, data)]
        if not found:
            return text
        # Existing masks take part, so that a pattern which matches inside one leaves it as it is.
        found = [(*match.span(), match[0]) for match in _compiled(_MASK).finditer(data)] + found
        pieces, done = [], 0
        for start, end, replacement in sorted(found, key=lambda span: (span[0], -span[1])):
            if start >= done:
                pieces += [data[done:start], replacement]
            done = max(done, end)
        return b"".join([*pieces, data[done:]]).decode(errors="replace")


def _secrets(rule: Rule, data: bytes) -> Iterator[tuple[int, int, bytes]]:
    pattern = _compiled(rule.pattern)
    replacement = f"[masked:{rule.name}]".encode()
    names = {number: name.decode() for name, number in pattern.groupindex.items()}
    position = 0
    while position < len(data) and (match := pattern.search(data, position)):
        groups = {name: match[n].decode(errors="replace") for n, name in names.items() if match[n] is not None}
        secret = next((n for n, name in names.items() if name.startswith("secret") and name in groups), 0)
        start, end = match.span(secret)
        if end > start and rule.accepts(match[secret].decode(errors="replace"), groups):
            yield start, end, replacement
            position = end
        else:  # A short value that was turned down may hold an assignment of its own: `token: "password=…"`.
            position = max(start if end - start < 400 else end, match.start() + 1)


@functools.cache
def _compiled(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    return re2.compile(pattern.encode(), options)


@functools.cache
def _hints() -> Any:
    hints = re2.Set.SearchSet()
    for rule in RULES:
        hints.Add(rule.hint.encode())
    hints.Compile()
    return hints
