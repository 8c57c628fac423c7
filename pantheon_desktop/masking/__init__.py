"""Replaces secrets with `[masked:kind]`. The patterns run on RE2, whose time is linear in the text."""

from pantheon_desktop.masking.masker import Masker

__all__ = ["Masker"]
