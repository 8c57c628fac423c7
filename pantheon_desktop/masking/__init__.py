"""Replaces secrets in text with markers such as `[masked:github]`, before the text is stored or sent.

    >>> Masker().mask("DB_PASSWORD=hunter2")
    'DB_PASSWORD=[masked:secret]'

The package imports nothing else of Pantheon. `masker.py` runs the rules in `rules/`, which find the places where a
secret can stand. The rules ask `names.py` and `values.py` whether the text in such a place really is a secret.
"""

from pantheon_desktop.masking.known import KnownValues
from pantheon_desktop.masking.masker import Masker, could_be_masked_from, literal_masker, merge_masked_copies

__all__ = ["KnownValues", "Masker", "could_be_masked_from", "literal_masker", "merge_masked_copies"]
