"""The agent programs whose sessions Pantheon reads. `registry.py` lists them."""
