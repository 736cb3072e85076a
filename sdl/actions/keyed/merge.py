"""The save mode Merge."""

from sqlglot import exp

from sdl.actions.keyed import trees
from sdl.actions.keyed.loader import ONE_ROW_PER_KEY, Counts, KeyedLoader, Plan, Stored
from sdl.actions.keyed.rows import KeyedRows
from sdl.actions.keyed.trees import EXISTING, NEW, existing, new, when
from sdl.actions.loaders import Load
from sdl.actions.save_options import SaveModeMergeOptions
from sdl.context import Context
from sdl.dataobjects.changes import TransactionalTable
from sdl.engines.base import Frame
from sdl.engines.frames import conform
from sdl.expressions import Expression
from sdl.sql import build
from sdl.sql.convert import convert
from sdl.sql.schemas import require_column, without
from sdl.sql.types import Field, Schema

_STORED = "_dl_stored"
_INSERTS = "_dl_inserts"
_IS_DELETE = "_dl_is_delete"
_OLD = "_dl_old "
_OVERRIDE = "_dl_override "
_OUTCOME = "_dl_outcome"
_INSERT, _UPDATE, _UPDATE_ALL, _DELETE = range(4)


class MergeLoader(KeyedLoader):
    passes_increment = True

    def __init__(self, table: TransactionalTable, options: SaveModeMergeOptions) -> None:
        super().__init__(table)
        self._options = options

    def columns(self, context: Context, stored: Schema | None, incoming: Schema) -> Schema:
        options, engine = self._options, context.engine
        for name in options.insert_columns_to_ignore:
            require_column(incoming, name, "insertColumnsToIgnore column")
        wanted = without(incoming, options.insert_columns_to_ignore)
        for name in options.update_columns:
            require_column(wanted, name, "updateColumns column")
        for column, value in options.insert_values_override.items():
            query = build.select([build.alias(value.tree(), str(column))], NEW)
            [computed] = engine.query(query, {NEW: engine.empty(incoming)}).schema
            if not wanted.find(column):
                wanted = Schema((*wanted.fields, (stored and stored.find(column)) or computed))
        schema = self.table.evolved(stored, wanted)
        sides = {NEW: engine.empty(self._typed(incoming, schema)), EXISTING: engine.empty(schema)}
        for condition in (
            options.additional_merge_predicate,
            options.delete_condition,
            options.update_condition,
            options.update_existing_condition,
        ):
            if condition:
                query = trees.joined([condition.tree()], "LEFT", exp.true())
                condition.require_condition(engine.query(query, sides).schema.fields[0].type)
        if condition := options.insert_condition:
            query = build.select([condition.tree()], NEW)
            condition.require_condition(engine.query(query, sides).schema.fields[0].type)
        return schema

    def _typed(self, incoming: Schema, schema: Schema) -> Schema:
        """The incoming columns, in the table's types where they are stored."""
        kept = without(schema, self._options.insert_columns_to_ignore)
        return Schema(tuple(kept.find(field.name) or field for field in incoming))

    def plan(self, context: Context, rows: KeyedRows, stored: Stored, load: Load) -> Plan:
        engine, schema = context.engine, stored.schema
        typed = conform(engine, load.frame, self._typed(load.frame.schema, schema))
        incoming, loaded = rows.unique(typed, ONE_ROW_PER_KEY)
        pairs = self._pairs(rows, stored, incoming)
        changes, _ = engine.materialize(self._changes(rows, stored, pairs))
        kinds = _is(_INSERT), _is(_UPDATE, _UPDATE_ALL), _is(_DELETE)
        counts = Counts(loaded, *rows.totals(changes, *(build.call("count_if", kind) for kind in kinds)))
        removed = rows.where(changes, trees.negated(_is(_INSERT)))
        added = rows.where(changes, trees.negated(_is(_DELETE)))
        return Plan(counts, self._increment(rows, schema, incoming, pairs), removed, [added])

    def _pairs(self, rows: KeyedRows, stored: Stored, incoming: Frame) -> Frame:
        """Each incoming row with its `_OUTCOME`, and the values and locator of its stored row."""
        options = self._options
        delivered = without(incoming.schema, options.insert_columns_to_ignore)
        is_delete = build.literal(False)
        if options.delete_condition:
            is_delete = trees.is_true(
                _without_stored(options.delete_condition.tree().unalias(), incoming.schema)
            )
        # These look at the incoming row alone, so bare names are its own.
        own = {_INSERTS: _holds(options.insert_condition, default=True), _IS_DELETE: is_delete}
        own |= {_OVERRIDE + name: value.tree() for name, value in options.insert_values_override.items()}
        known = stored.rows(keys=incoming)
        query = build.select([build.star(), *(build.alias(value, name) for name, value in own.items())], NEW)
        incoming = rows.engine.query(query, {NEW: incoming})

        inserts = trees.all_of([new(_INSERTS), trees.negated(new(_IS_DELETE))])
        outcome = _first_of(
            (trees.is_null(existing(_STORED)), when(inserts, build.literal(_INSERT))),
            (_holds(options.delete_condition, default=False), build.literal(_DELETE)),
            (_holds(options.update_condition, default=True), build.literal(_UPDATE)),
            (_holds(options.update_existing_condition, default=False), build.literal(_UPDATE_ALL)),
        )
        columns = [
            build.alias(outcome, _OUTCOME),
            *map(new, (*delivered.names, *own)),
            *(build.alias(existing(name), _OLD + name) for name in stored.schema.names),
            *map(existing, stored.locator.names),
        ]
        on = [predicate.tree().unalias() for predicate in [options.additional_merge_predicate] if predicate]
        return rows.paired(incoming, rows.extended(known, {_STORED: exp.true()}), "LEFT", columns, *on)

    def _changes(self, rows: KeyedRows, stored: Stored, pairs: Frame) -> Frame:
        """Each row that changes, with its values afterwards, its locator and its `_OUTCOME`."""
        values = {field: self._value(field, pairs.schema) for field in stored.schema}
        unchanged = trees.all_of(
            trees.same(value.copy(), build.column(_OLD + field.name), field.type)
            for field, value in values.items()
        )
        is_updated = trees.all_of([_is(_UPDATE, _UPDATE_ALL), trees.negated(unchanged)])
        columns: list[exp.Expr] = [build.alias(value, field.name) for field, value in values.items()]
        columns += map(build.column, (_OUTCOME, *stored.locator.names))
        return rows.select(pairs, columns, trees.any_of([_is(_INSERT, _DELETE), is_updated]))

    def _value(self, field: Field, pairs: Schema) -> exp.Expr:
        value: exp.Expr = build.column(_OLD + field.name)
        if pairs.find(field.name):
            listed = [name.lower() for name in self._options.update_columns]
            is_listed = not listed or field.name.lower() in listed
            value = when(_is(_INSERT, _UPDATE_ALL, *[_UPDATE] * is_listed), build.column(field.name), value)
        if override := pairs.find(_OVERRIDE + field.name):
            value = when(_is(_INSERT), convert(build.column(override.name), override.type, field.type), value)
        return value

    def _increment(self, rows: KeyedRows, schema: Schema, incoming: Frame, pairs: Frame) -> Frame:
        """The incoming rows in the table's columns. Those that they lack have the table's values."""
        hides_columns = bool(self._options.insert_columns_to_ignore)
        if not hides_columns and not without(schema, incoming.schema.names).fields:
            return conform(rows.engine, incoming, schema)
        columns = [
            build.alias(
                build.column(f.name) if pairs.schema.find(f.name) else self._value(f, pairs.schema), f.name
            )
            for f in schema
        ]
        # A successor that cannot see what marks a delete would take it for a row.
        is_row = trees.negated(trees.any_of([build.column(_IS_DELETE), trees.is_true(_is(_DELETE))]))
        return rows.engine.materialize(rows.select(pairs, columns, is_row if hides_columns else None))[0]


def _holds(condition: Expression | None, default: bool) -> exp.Expr:
    return trees.is_true(condition.tree().unalias()) if condition else build.literal(default)


def _without_stored(condition: exp.Expr, incoming: Schema) -> exp.Expr:
    """Each test that looks at the stored row becomes unknown."""
    if isinstance(condition, exp.And | exp.Or | exp.Not | exp.Paren):
        for operand in list(condition.iter_expressions()):
            operand.replace(_without_stored(operand, incoming))
        return condition
    variables = [
        variable.name for function in condition.find_all(exp.Lambda) for variable in function.expressions
    ]
    known = {name.lower() for name in (NEW, *incoming.names, *variables)} - {EXISTING}
    is_own = all(column.parts[0].name.lower() in known for column in condition.find_all(exp.Column))
    return condition if is_own else exp.Null()


def _first_of(*branches: tuple[exp.Expr, exp.Expr]) -> exp.Expr:
    return exp.Case(ifs=[exp.If(this=condition, true=value) for condition, value in branches])


def _is(*outcomes: int) -> exp.Expr:
    return exp.In(this=build.column(_OUTCOME), expressions=[build.literal(outcome) for outcome in outcomes])
