"""Reads what people and agents write, by rule. The rules are for English; other text is kept but not interpreted."""
