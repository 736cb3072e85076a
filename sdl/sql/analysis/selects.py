"""One SELECT: puts its clauses in the order in which Spark evaluates them."""

from contextlib import suppress

from sqlglot import exp

from sdl.sql.analysis.expressions import Expressions
from sdl.sql.analysis.grouping import Grouping
from sdl.sql.analysis.ordering import limit_and_offset, order_by, sort_key
from sdl.sql.analysis.scope import Relation, Scope
from sdl.sql.analysis.select_list import SelectList, ordinal, sources_of
from sdl.sql.analysis.shared_tests import share_tested
from sdl.sql.analysis.stages import Stages, filtered
from sdl.sql.errors import SqlError, Unsupported
from sdl.sql.positions import span_of
from sdl.sql.rules.call import SortKey
from sdl.sql.rules.row_numbers import uncast
from sdl.sql.rules.value import Value


def select(node: exp.Expr, source: Relation, outer: Scope, modifiers: exp.Expr) -> Relation:
    """`modifiers` holds ORDER BY, LIMIT and their like."""
    return _Select(node, source, outer).translate(modifiers)


class _Select:
    def __init__(self, node: exp.Expr, source: Relation, outer: Scope) -> None:
        self.node = node
        self.source = source
        self.scope = outer.inner(source.columns)
        self.stages = Stages(outer.analysis)
        self.expressions = Expressions(self.scope, "the select list", self.stages)
        windows = node.args.get("windows") or ()
        self.expressions.named_windows = {window.this.name.lower(): window for window in windows}
        self.list = SelectList(self.expressions, self.stages)

    def translate(self, modifiers: exp.Expr) -> Relation:
        args, stages, references = self.node.args, self.stages, self.expressions.references
        where = args.get("where") and Expressions(self.scope, "WHERE").condition(args["where"].this)
        sources = sources_of(self.node, self.scope)
        grouping = Grouping(self.scope, stages, sources)
        if args.get("group"):
            grouping.read(args["group"])
        mark = len(references)
        for index, source in enumerate(sources):
            self.list.add(source, grouping.item_keys.get(index))
        is_grouped = bool(args.get("group") or args.get("having") or stages.aggregates)
        having = self._filter(
            "having",
            allows_windows=False,
            aliases=self._grouped_column_first,
            never_aliases=self._names_within_keys(),
        )
        qualify = self._filter("qualify", aliases=self._only_meaning, aliases_in_windows=self._column_first)
        keys = self._sort_keys(modifiers)
        if stages.aggregates and not is_grouped:
            raise SqlError(
                "an aggregate needs GROUP BY, or an aggregate in the select list", span_of(modifiers)
            )

        if trace := self.scope.analysis.trace:
            tested = [where, having and having[0], qualify and qualify[0], *(key.value for key in keys)]
            trace.conditions += [value.sql for value in tested if value]

        sql = self.source.sql
        if where and (is_grouped or self.list.generators or stages.has_pending):
            sql, where = filtered(sql, where), None
        if where and not (args.get("joins") or args.get("distinct")):
            tests = Expressions(self.scope, "WHERE")
            sql, where = share_tested(sql, where, args["where"].this, tests, self.list.items)
        if is_grouped:
            grouping.check(references[mark:])
            sql = grouping.applied_to(sql)
        if having:
            if stages.inputs_of(having[1]) & stages.windows:
                raise SqlError("a window function is not allowed in HAVING", span_of(args["having"]))
            sql = filtered(stages.provide(sql, having[1]), having[0])
        for generator in self.list.generators:
            sql = generator.applied_to(stages.provide(sql, generator.needs))
        sql = stages.provide(sql, self.expressions.read_since(mark))
        if qualify:
            if not stages.windows:
                raise SqlError("QUALIFY needs a window function", span_of(args["qualify"]), "use WHERE")
            where = qualify[0]
        tail = f" WHERE {where}" if where else ""
        return self._project(sql + tail + order_by(keys) + limit_and_offset(modifiers, self.scope))

    def _project(self, rest: str) -> Relation:
        distinct = "DISTINCT " if self.node.args.get("distinct") else ""
        if distinct:
            self.list.check_distinct()
        columns = self.list.columns()
        outputs = (
            f"{uncast(item.value.sql)} AS {column.sql}"
            for item, column in zip(self.list.items, columns, strict=True)
        )
        return Relation(f"(SELECT {distinct}{', '.join(outputs)} FROM {rest})", columns)

    def _filter(self, clause: str, **options: object) -> tuple[Value, set[str]] | None:
        """The condition, and the columns that it reads."""
        if not self.node.args.get(clause):
            return None
        mark = len(self.expressions.references)
        condition = self.expressions.but(clause=clause.upper(), **options).condition(
            self.node.args[clause].this
        )
        return condition, self.expressions.read_since(mark)

    def _column_first(self, name: str, is_column: bool) -> Value | None:
        return None if is_column else self.list.output(name)

    def _only_meaning(self, name: str, is_column: bool) -> Value | None:
        if self.list.hides(name):
            raise Unsupported(f'"{name}" as both a column and an alias in QUALIFY', hint="rename the alias")
        return self._column_first(name, is_column)

    def _names_within_keys(self) -> set[int]:
        """In HAVING, an expression of GROUP BY reads the columns of FROM, even those that aliases hide."""
        having, found = self.node.args.get("having"), set()
        plain, keys = Expressions(self.scope, "HAVING"), self.stages.keys
        mark = len(plain.references)
        for name in having.find_all(exp.Column) if having else ():
            node = name.parent if self.list.hides(name.name) else None
            with suppress(SqlError):
                while node and not isinstance(node, exp.Having | exp.And | exp.Or | exp.Select):
                    if plain.value(node).sql in keys:
                        found.add(id(name))
                    node = node.parent
        del plain.references[mark:]
        return found

    def _grouped_column_first(self, name: str, is_column: bool) -> Value | None:
        is_key = is_column and any(column.value.sql in self.stages.keys for column in self.scope.named(name))
        return None if is_key else self.list.output(name, is_column)

    def _sort_keys(self, modifiers: exp.Expr) -> list[SortKey]:
        """There is one partition here, so SORT BY and CLUSTER BY sort all rows, and DISTRIBUTE BY is idle."""
        keys = []
        for name in ("order", "sort", "cluster", "distribute"):
            for node in modifiers.args[name].expressions if modifiers.args.get(name) else ():
                expressions = self.expressions.but(
                    clause=f"{name.upper()} BY", aliases=self.list.output, allows_windows=False
                )
                values = self._sorted_values(
                    expressions, node.this if isinstance(node, exp.Ordered) else node
                )
                if name != "distribute":
                    keys += [sort_key(value, node) for value in values]
        return keys

    def _sorted_values(self, expressions: Expressions, node: exp.Expr) -> list[Value]:
        items = self.list.items
        if isinstance(node, exp.Var) and node.name.upper() == "ALL":
            return [self.list.use(item) for item in items]
        if (index := ordinal(node, len(items), expressions.clause)) is not None:
            return [self.list.use(items[index])]
        mark = len(expressions.references)
        value = expressions.value(node)
        if self.node.args.get("distinct") and not self.list.gives(value):
            selected = {uncast(sql) for item in items for sql in (item.first_sql, item.value.sql)}
            own = {column.sql for column in self.scope.columns} | set(self.stages.keys.values())
            if uncast(value.sql) not in selected and (expressions.read_since(mark) & own) - selected:
                raise SqlError("with DISTINCT, only selected columns can be sorted by", span_of(node))
        return [value]
