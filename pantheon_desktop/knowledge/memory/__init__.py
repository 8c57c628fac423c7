"""Memory in three tiers, and skills."""
