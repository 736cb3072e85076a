"""GROUP BY, with ROLLUP, CUBE and GROUPING SETS."""

from collections.abc import Sequence
from functools import cached_property
from itertools import product

from sqlglot import exp

from sdl.sql.analysis.calls import has_aggregate
from sdl.sql.analysis.expressions import Expressions
from sdl.sql.analysis.operators import dotted_name
from sdl.sql.analysis.scope import Reference, Scope
from sdl.sql.analysis.select_list import Source, ordinal, value_of
from sdl.sql.analysis.stages import Stages, with_columns
from sdl.sql.analysis.stars import Expanded
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.positions import span_of
from sdl.sql.rules.value import Value
from sdl.sql.types import MapType, has_map, is_nested

MAX_SETS = 4096
Sets = list[list[str]]


class Grouping:
    def __init__(self, scope: Scope, stages: Stages, sources: Sequence[Source] = ()) -> None:
        self._scope = scope
        self._plain = Expressions(scope, "GROUP BY")
        self._stages = stages
        self._sources = sources
        self._columns = {column.sql for column in scope.columns}
        self._computed: dict[str, Source] = {}
        self._definitions: list[str] = []
        self._sets: Sets = [[]]
        self.item_keys: dict[int, Value] = {}
        """The select items that GROUP BY names, by their index."""

    def read(self, group: exp.Expr) -> None:
        mark = len(self._plain.references)
        if group.args.get("all"):
            self._sets = [[self._item(index) for index in range(len(self._sources)) if self._is_key(index)]]
        else:
            self._read_listed(group)
        self._match_nested_keys()
        self._plain.references[mark:] = [
            r for r in self._plain.references[mark:] if r.sql not in self._columns
        ]

    def _read_listed(self, group: exp.Expr) -> None:
        parts = list(group.expressions)
        for trailing in (*group.args.get("rollup", ()), *group.args.get("cube", ())):
            # Without columns of its own, it is WITH ROLLUP or WITH CUBE.
            if not trailing.expressions:
                self._sets = self._subtotals(trailing, [self._keys(part) for part in parts])
                return
            parts.append(trailing)
        if listed := group.args.get("grouping_sets"):
            allowed = [self._key(part) for part in parts]
            self._sets = self._expand(listed[0])
            if allowed and not set(self._stages.keys.values()) <= set(allowed):
                raise SqlError("GROUPING SETS names a column that GROUP BY does not", span_of(listed[0]))
            return
        for part in parts:
            if isinstance(part, exp.Tuple) and not part.expressions:
                raise SqlError("syntax error: () belongs in GROUPING SETS", span_of(part))
            sets = self._expand(part)
            _check_count(len(sets) * len(self._sets), part)
            self._sets = [first + second for first, second in product(self._sets, sets)]

    def _is_key(self, index: int) -> bool:
        source = self._sources[index]
        return isinstance(source, Expanded) or not has_aggregate(source)

    def _expand(self, node: exp.Expr) -> Sets:
        if isinstance(node, exp.Rollup | exp.Cube):
            return self._subtotals(node, [self._keys(part) for part in node.expressions])
        if not isinstance(node, exp.GroupingSets):
            return [self._keys(node) if isinstance(node, exp.Tuple) else [self._key(node)]]
        self._stages.has_grouping_sets = True
        return [keys for part in node.expressions for keys in self._expand(part)]

    def _subtotals(self, node: exp.Expr, units: Sets) -> Sets:
        self._stages.has_grouping_sets = True
        if isinstance(node, exp.Rollup):
            return [[key for unit in units[:count] for key in unit] for count in range(len(units), -1, -1)]
        _check_count(2 ** len(units), node)
        return [
            [key for unit in chosen for key in unit] for chosen in product(*([unit, []] for unit in units))
        ]

    def _keys(self, node: exp.Expr) -> list[str]:
        while isinstance(node, exp.Paren):
            node = node.this
        return [self._key(part) for part in (node.expressions if isinstance(node, exp.Tuple) else [node])]

    def _key(self, node: exp.Expr) -> str:
        index = ordinal(node, len(self._sources), "GROUP BY")
        if index is None:
            parts = dotted_name(node.unnest() if isinstance(node, exp.Paren) else node) or []
            if len(parts) == 1 and not self._scope.find(parts):
                index = self._aliases.get(parts[0].lower())
        if index is not None:
            return self._item(index)
        return self.add(self._plain.but(aliases=self._alias).value(node), node)

    @cached_property
    def _aliases(self) -> dict[str, int]:
        """The first of each name."""
        last_to_first = reversed(list(enumerate(self._sources)))
        return {
            source.alias.lower(): index for index, source in last_to_first if isinstance(source, exp.Alias)
        }

    def _alias(self, name: str, is_column: bool, before: int | None = None) -> Value | None:
        index = None if is_column else self._aliases.get(name.lower())
        if index is None or (before is not None and index >= before):
            return None
        return self._item_value(index)

    def _item_value(self, index: int) -> Value:
        earlier = self._plain.but(aliases=lambda name, is_column: self._alias(name, is_column, index))
        return value_of(earlier, self._sources[index])

    def _item(self, index: int) -> str:
        value = self._item_value(index)
        key = self.add(value, self._sources[index])
        self.item_keys[index] = Value(key, value.type, value.name, label=value.label)
        return key

    def add(self, value: Value, source: Source | None = None) -> str:
        keys = self._stages.keys
        self._scope.analysis.note_conditions(value.sql)
        if value.sql in self._columns and not has_map(value.type):
            keys[value.sql] = value.sql
        elif value.sql not in keys:
            keys[value.sql] = self._scope.analysis.new_name("key")
            self._scope.analysis.derive(keys[value.sql], value.sql)
            self._definitions.append(f"{_comparable(value)} AS {keys[value.sql]}")
            if source is not None:
                self._computed[value.sql] = source
        return keys[value.sql]

    def _match_nested_keys(self) -> None:
        """With keys `a + b` and `f(a + b)`, the select list comes to the second as `f(key)`."""
        keys = self._stages.keys
        grouped = self._plain.but(stages=self._stages, aliases=self._alias)
        for sql in sorted(self._computed, key=len):
            if any(other in sql for other in self._computed if other != sql):
                keys.setdefault(value_of(grouped, self._computed[sql]).sql, keys[sql])

    def group_by_all_of(self, values: list[Value]) -> None:
        self._sets = [[self.add(value) for value in values]]

    def check(self, references: list[Reference]) -> None:
        """Refuses a column that has no single value in a group."""
        for sql, node in references:
            if sql in self._columns and sql not in self._stages.keys:
                name = next(column.name for column in self._scope.columns if column.sql == sql)
                hint = f"add it to GROUP BY, or use an aggregate such as max({name})"
                raise SqlError(f'the column "{name}" is neither grouped nor aggregated', span_of(node), hint)

    def applied_to(self, source: str) -> str:
        keys = list(dict.fromkeys(self._stages.keys.values()))
        outputs = keys + [f"{sql} AS {name}" for sql, name in self._stages.aggregates.items()]
        select = f"SELECT {', '.join(outputs) or 'count(*)'} FROM {with_columns(source, self._definitions)}"
        if not (self._stages.has_grouping_sets and keys):
            return f"({select} GROUP BY {', '.join(keys)})" if keys else f"({select})"
        sets = ", ".join(f"({', '.join(dict.fromkeys(keys))})" for keys in self._sets)
        # For no rows Spark gives no grand total.
        kept = "count(*) > 0"
        if {key for listed in self._sets for key in listed} != set(keys):
            # DuckDB wants each key in some set.
            sets += f", ({', '.join(keys)})"
            kept += f" AND grouping({', '.join(keys)}) > 0"
        return f"({select} GROUP BY GROUPING SETS ({sets}) HAVING {kept})"


def _comparable(key: Value) -> str:
    """Spark groups by a map with its keys sorted."""
    if not has_map(key.type):
        return key.sql
    if not isinstance(key.type, MapType) or is_nested(key.type.key) or has_map(key.type.value):
        raise Unsupported(f"GROUP BY a {key.type}")
    return f"map_from_entries(list_sort(map_entries({key})))"


def _check_count(count: int, node: exp.Expr) -> None:
    if count > MAX_SETS:
        raise SqlError(f"GROUP BY makes more than {MAX_SETS} grouping sets", span_of(node))
