"""Judges text and turns by rule. Nothing in this package reads a file or a database."""
