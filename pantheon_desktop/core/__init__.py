"""What every other package shares: records, ids, errors, locations, locks and settings."""
