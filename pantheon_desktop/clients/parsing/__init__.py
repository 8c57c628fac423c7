"""Parsers that several adapters share."""
