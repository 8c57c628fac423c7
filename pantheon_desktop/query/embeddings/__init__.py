"""Makes and stores vectors of what was said, so that retrieval can find a paraphrase. It is off by default."""
