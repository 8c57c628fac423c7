"""The sizes of the text in the panes, as multiples of the system's font size."""

TITLE = 1.2
TOOL_TEXT = 0.95
"""The text of an unfolded tool call or notice."""
CODE = 0.92
SECONDARY = 0.92
"""Lines that support the main text, such as the facts under a title."""
HEADING = 0.9
NOTE = 0.88
"""Times, counts and states at the edge of a row."""
HANDOFF_TEXT = 0.88
CAPTION = 0.85
AXIS = 0.8
