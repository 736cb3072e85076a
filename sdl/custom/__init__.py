"""Data objects whose rows or bytes come from a user's Python code, or go to it."""
