"""Reads the sessions of Cline, in a terminal or in an editor, and of its fork Roo Code."""

from pantheon_desktop.clients.adapters.cline.client import Cline, Roo

__all__ = ["Cline", "Roo"]
