"""Learned vectors of what was said, which let retrieval find a paraphrase. Off until the user turns it on."""
