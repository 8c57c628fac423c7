"""The pages for memories, skills and threads with other models."""
