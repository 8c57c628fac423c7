"""Holds what every other package shares: records, ids, errors, locations, locks and settings."""
