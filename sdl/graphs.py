"""Walks over IDs that point at others."""

from collections.abc import Iterable, Mapping


def reachable(ids: Iterable[str], edges: Mapping[str, list[str]]) -> set[str]:
    """With the IDs themselves."""
    found = set(ids)
    pending = list(found)
    while pending:
        fresh = set(edges[pending.pop()]) - found
        found |= fresh
        pending += fresh
    return found
