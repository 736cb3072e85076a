"""Engines scan files, run queries and write files. They know nothing of save modes or state."""
