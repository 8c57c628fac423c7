"""Whether a context still helps. It is judged from the turns alone, one at a time, and never given a score."""
