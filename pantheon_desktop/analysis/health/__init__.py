"""Judges whether a session's context still helps the agent. The result is a state with reasons, and never a score.

`tracer.py` reads the turns one at a time, and notes what happens in the record that `traces.py` defines. `signals.py`
turns that record into findings, and `verdict.py` turns the findings into a state. To add a signal, see `signals.py`.
"""
