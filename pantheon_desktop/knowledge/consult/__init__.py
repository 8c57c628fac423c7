"""Consults other models, through the providers that the user has set up."""
