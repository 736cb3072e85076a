"""Loads that change a table by its primary key: history, deduplication and merge."""
