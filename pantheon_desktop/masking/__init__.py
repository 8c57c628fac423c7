"""Replaces secrets in text before it is stored."""

from pantheon_desktop.masking.masker import Masker, literal_masker, union

__all__ = ["Masker", "literal_masker", "union"]
