"""Transformers that are Python functions. Only `steps` is light enough for validation to import."""
