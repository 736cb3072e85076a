"""Execution modes: which part of its input an action takes in this run."""
