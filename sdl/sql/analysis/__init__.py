"""Resolves names, infers types and writes DuckDB SQL, in one pass over a query."""
