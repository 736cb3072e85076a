"""Strings, regular expressions, hashes and encodings."""
