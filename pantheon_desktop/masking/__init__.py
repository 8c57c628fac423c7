"""Replaces secrets in text before it is stored."""

from pantheon_desktop.masking.known import KnownValues, could_be
from pantheon_desktop.masking.masker import Masker, literal_masker, union

__all__ = ["KnownValues", "Masker", "could_be", "literal_masker", "union"]
