"""Distils a session into its working state, and shapes that for the next agent."""
