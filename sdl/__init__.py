"""Data pipelines from HOCON files."""

__version__ = "0.1.0"
