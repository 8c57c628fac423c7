"""The pages of the Memory tab: memories, skills, and threads with other models."""
