"""Spark SQL: its types, and its translation for the embedded engine."""
