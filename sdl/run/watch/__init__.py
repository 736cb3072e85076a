"""Watches a run from outside: its log and report, its handlers, listeners and audit rows."""
