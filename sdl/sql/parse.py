"""Spark SQL text as sqlglot trees that keep the user's words and their positions.

Every call is an `Anonymous` with its written name and arguments. A typed literal, such as `1L` or
`DATE '2024-01-31'`, is a `Literal` that holds that spelling. `v:a.b` is a call of `variant_get`, with the
`label` b in its `meta`.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sqlglot import exp
from sqlglot.errors import ParseError
from sqlglot.tokenizer_core import Token, TokenType

from sdl.source import Locator, Source, Span
from sdl.sql.errors import NotAQuery, SqlError
from sdl.sql.grammar import OPERATORS, check_nodes, regroup_operators
from sdl.sql.lexing.cursor import SPARK
from sdl.sql.lexing.preparer import MARK, prepared_tokens
from sdl.sql.positions import Origin, span_of

MAX_LENGTH = 2_000_000

_QUERY_STARTS = {TokenType.SELECT, TokenType.WITH, TokenType.VALUES, TokenType.FROM, TokenType.L_PAREN}
_QUERIES = (exp.Select, exp.SetOperation, exp.Subquery, exp.Values)
_NAMING = {exp.Anonymous, exp.Table, exp.With}
_NAMING_OR_OPERATORS = {*_NAMING, *OPERATORS}


class TableName(NamedTuple):
    name: str
    span: Span | None


class ParsedQuery(NamedTuple):
    tree: exp.Query
    naming: list[exp.Expr]
    """Its calls, tables and WITHs, in order. Searching the tree for them takes a sixth as long as parsing."""


def parse_query(text: str, locate: Locator | None = None) -> exp.Query:
    return parse_with_names(text, locate).tree


def parse_with_names(text: str, locate: Locator | None = None) -> ParsedQuery:
    locate = locate or Source("query", text).locate
    tokens = _tokens(text, locate)
    tree, naming = _parse(text, tokens, locate) if tokens[0].token_type in _QUERY_STARTS else (None, [])
    if isinstance(tree, exp.Values):
        tree = exp.Select(expressions=[exp.Star()], from_=exp.From(this=tree))
    if not isinstance(tree, exp.Query):
        span = locate(tokens[0].start, tokens[0].end + 1)
        raise NotAQuery("only a query is allowed here", span, "start it with SELECT or WITH")
    return ParsedQuery(tree, naming)


def parse_expression(text: str, locate: Locator | None = None) -> exp.Expr:
    """An expression, which may end in `AS name`."""
    locate = locate or Source("expression", text).locate
    tokens = _tokens(text, locate)
    first = tokens[0]
    select = Token(TokenType.SELECT, "SELECT", first.line, first.col, first.start, first.end)
    tree = None if first.token_type == TokenType.SELECT else _parse(text, [select, *tokens], locate)[0]
    if not isinstance(tree, exp.Select) or len(list(tree.iter_expressions())) != 1 or not tree.expressions:
        raise SqlError("one expression is expected here", locate(0, len(text)))
    expression: exp.Expr = tree.expressions[0].pop()
    if not any(node.meta_get("origin") for node in expression.dfs()):
        expression.meta.update(tree.meta)
    return expression


def verbatim(text: str, locate: Locator) -> exp.Expr:
    """An expression that only Spark can parse: a call without a name, which is written out as `(text)`."""
    call = exp.Anonymous(this="", expressions=[exp.Var(this=f"{text}\n")])
    call.meta.update(origin=Origin(locate), start=0, end=len(text) - 1)
    return call


def table_names(tree: exp.Expr, naming: Sequence[exp.Expr] | None = None) -> list[TableName]:
    """The tables that a tree reads, as written. Names given by WITH are not among them."""
    found = list(tree.find_all(exp.Table, exp.With, bfs=False)) if naming is None else naming
    definitions: dict[str, list[exp.Expr]] = {}
    for with_ in [node for node in found if type(node) is exp.With]:
        for cte in with_.expressions:
            definitions.setdefault(cte.alias.lower(), []).append(cte)
    return [
        TableName(node.name, span_of(node.this))
        for node in found
        if type(node) is exp.Table
        and isinstance(node.this, exp.Identifier)
        and not any(_sees(node, cte) for cte in definitions.get(node.name.lower(), ()))
    ]


def _sees(node: exp.Expr, cte: exp.Expr) -> bool:
    """A name given by WITH holds in its query, in the later definitions, and if recursive in its own."""
    with_ = cte.parent
    assert isinstance(with_, exp.With) and cte.index is not None
    while node.parent is not None and node is not with_.parent:
        if node.parent is with_:
            return with_.recursive if node is cte else (node.index or 0) > cte.index
        node = node.parent
    return node is with_.parent


def _tokens(text: str, locate: Locator) -> list[Token]:
    if len(text) > MAX_LENGTH:
        raise NotAQuery(f"the SQL is longer than {MAX_LENGTH:,} characters", locate(0, 1))
    tokens = prepared_tokens(text, locate)
    if not tokens:
        raise NotAQuery("the SQL is empty", locate(0, len(text)))
    return tokens


def _parse(text: str, tokens: list[Token], locate: Locator) -> tuple[exp.Expr | None, list[exp.Expr]]:
    """The tree, if it is a query, and its `naming` nodes."""
    try:
        tree = SPARK.parser().parse(tokens, text)[0]
    except ParseError as error:
        raise _syntax_error(error, text, tokens, locate) from None
    except TypeError:  # sqlglot's compiled nodes check their parts, as in `and(select 1)`.
        raise SqlError("syntax error", locate(0, len(text))) from None
    except RecursionError:
        raise SqlError("the SQL nests too deeply", locate(0, 1), "split it into steps with WITH") from None
    if tree is None or not isinstance(tree, _QUERIES):
        return None, []
    origin = Origin(locate)
    tree.meta.update(start=0, end=len(text) - 1)
    marked: list[exp.Expr] = []
    others: list[exp.Expr] = []
    for node in tree.dfs():
        if type(node) is exp.Identifier and "start" in (meta := node.meta):
            # A third of all nodes, and nothing can be wrong with them.
            meta["origin"] = origin
            if node.args["this"][-1:] == MARK:
                marked.append(node)
            continue
        others.append(node)
        if node.meta_get("start") is not None:
            node.meta["origin"] = origin
            if type(name := node.args.get("this")) is str and name[-1:] == MARK:
                marked.append(node)
    for node in reversed(marked):
        _unmark(node)
    check_nodes(others)
    notable = [node for node in others if type(node) in _NAMING_OR_OPERATORS]
    # The calls that stood for casts have left the tree.
    naming = [node for node in notable if type(node) in _NAMING and node.parent is not None]
    for node in naming:
        if type(node) is exp.Table and text[node.this.meta_get("start") or 0] in "'\"":
            hint = "a query reads its inputs by their names; `backticks` quote a name"
            raise SqlError("syntax error: a string is not a table", span_of(node.this), hint)
    regroup_operators(notable)
    return tree, naming


def _syntax_error(error: ParseError, text: str, tokens: list[Token], locate: Locator) -> SqlError:
    detail = error.errors[0] if error.errors else {}
    place = (detail.get("line"), detail.get("col"))
    token = next((token for token in tokens if (token.line, token.col) == place), tokens[-1])
    description = detail.get("description") or ""
    expected = description.startswith("Expect") and "<" not in description
    hint = description[0].lower() + description[1:] if expected else None
    written = text[token.start : token.end + 1]
    if written == "-" and text[token.start - 1 : token.start].isalnum():
        hint = "in SQL, an ID has _ for -"
    return SqlError(f'syntax error near "{written[:40]}"', locate(token.start, token.end + 1), hint)


def _unmark(node: exp.Expr) -> None:
    name, parent = node.args["this"], node.parent
    node.args["this"] = name[:-1]
    if name == MARK and isinstance(parent, exp.Alias):
        parent.replace(parent.this)
    if type(node) is not exp.Literal or parent is None:
        return
    if name.startswith("$"):
        call = exp.Anonymous(this="variant_get", expressions=[parent.this, node])
        keys = ["".join(key) for key in re.findall(r"\.(\w+)|'(.*?)'", name)]
        call.meta.update(node.meta, label=keys[-1] if keys else None)
        parent.replace(call)
        return
    # Any other marked string is a type: the last argument of CAST, or the subscript that stands for `::`.
    *operands, _ = [parent.this, node] if isinstance(parent, exp.Bracket) else parent.expressions or [node]
    if len(operands) != 1:
        raise SqlError("syntax error: write CAST(value AS type)", span_of(parent))
    to = exp.DataType(this=exp.DType.USERDEFINED, kind=name[:-1])
    is_try = isinstance(parent, exp.Anonymous) and parent.name.lower().startswith("try_cast")
    cast = exp.TryCast(this=operands[0], to=to, safe=True) if is_try else exp.Cast(this=operands[0], to=to)
    cast.meta.update(parent.meta if isinstance(parent, exp.Anonymous) else node.meta)
    parent.replace(cast)
