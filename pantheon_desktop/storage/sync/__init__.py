"""Syncs the vault's files with remotes.

Nothing from a remote is ever merged by git or checked out, so it cannot cause a conflict or run any code.
"""
