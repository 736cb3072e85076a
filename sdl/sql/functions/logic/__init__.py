"""Comparisons and conditionals."""
