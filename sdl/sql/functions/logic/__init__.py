"""Comparisons and boolean logic."""
