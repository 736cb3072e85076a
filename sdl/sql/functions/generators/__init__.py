"""Generators, which give several rows for one."""
