"""Where files lie, and how a write is staged and then published."""
