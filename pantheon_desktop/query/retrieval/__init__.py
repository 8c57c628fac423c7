"""Finds the passages of the archive that answer a question.

`retriever.py` shows the stages in order, and `weights.py` has the weights and thresholds that they use.
"""
