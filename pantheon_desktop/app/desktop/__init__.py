"""Gives the front ends the clipboard, terminals, a check of the display and a single running app, all without Qt."""
