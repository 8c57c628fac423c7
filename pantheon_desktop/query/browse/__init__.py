"""Prepares what a window needs in order to show a large archive a little at a time. Nothing here imports Qt."""
