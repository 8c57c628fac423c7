"""Holds the parsers that several adapters share.

The package holds:

    append_log.py   The base of an adapter whose client appends JSON lines to a file.
    documents.py    The base of an adapter whose sessions are read whole.
    jsonl.py        Reads JSON, and JSON lines that may be damaged.
    content.py      Reads fields of uncertain shape, and turns a message's content into text.
    tool_calls.py   Makes the turns of tool calls.
    details.py      Makes a turn's typed details, such as plans, questions and errors.
    plan_files.py   Follows a plan that an agent writes to a file.
    wrappers.py     Separates a person's words from the tagged blocks around them.
"""
