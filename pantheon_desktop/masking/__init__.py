"""Replaces secrets in text before it is stored."""

from pantheon_desktop.masking.masker import Masker

__all__ = ["Masker"]
