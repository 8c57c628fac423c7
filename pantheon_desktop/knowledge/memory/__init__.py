"""Stores, finds and consolidates memories, in a short-term, a mid-term and a long-term tier."""
