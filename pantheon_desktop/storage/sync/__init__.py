"""Exchanges files with remotes. Nothing is ever merged or checked out, so nothing can conflict or run."""
