"""From a tree's nodes back to the text that they were parsed from."""

from typing import Self

from sqlglot import exp

from sdl.source import Locator, Span


class Origin:
    """Kept in the `meta` of each parsed node that has a position, so that it survives copies and moves."""

    def __init__(self, locate: Locator) -> None:
        self.locate = locate

    def __deepcopy__(self, memo: object) -> Self:
        return self


def span_of(node: exp.Expr) -> Span | None:
    """Where a node was typed. For a call that is its name, and for an operator its operands."""
    if origin := node.meta_get("origin"):
        span: Span = origin.locate(node.meta["start"], node.meta["end"] + 1)
        return span
    placed = [part.meta for part in node.dfs() if part.meta_get("origin")]
    if not placed:
        return span_of(node.parent) if node.parent else None
    origin = placed[0]["origin"]
    placed = [meta for meta in placed if meta["origin"] is origin]
    whole: Span = origin.locate(
        min(meta["start"] for meta in placed), max(meta["end"] for meta in placed) + 1
    )
    return whole
