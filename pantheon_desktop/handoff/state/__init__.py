"""Extracts the working state of a session and its lineage from the archive, without a model."""
