"""The save mode Merge."""

from sqlglot import exp

from sdl.actions.keyed import trees
from sdl.actions.keyed.loader import ONE_ROW_PER_KEY, Counts, KeyedLoader, Plan, Stored, require_condition
from sdl.actions.keyed.rows import KeyedRows
from sdl.actions.keyed.trees import EXISTING, NEW, existing, new, when
from sdl.actions.loaders import Load
from sdl.actions.save_options import SaveModeMergeOptions
from sdl.context import Context
from sdl.dataobjects.changes import TransactionalTable
from sdl.engines.base import Engine, Frame
from sdl.engines.frames import conform
from sdl.expressions import Expression
from sdl.sql import build
from sdl.sql.convert import convert
from sdl.sql.schemas import require_column, without
from sdl.sql.types import Field, Schema

_STORED = "_dl_stored"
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
                require_condition(engine.query(query, sides), condition)
        if condition := options.insert_condition:
            require_condition(engine.query(build.select([condition.tree()], NEW), sides), condition)
        return schema

    def _typed(self, incoming: Schema, schema: Schema) -> Schema:
        """The incoming columns, in the table's types where they are stored."""
        kept = without(schema, self._options.insert_columns_to_ignore)
        return Schema(tuple(kept.find(field.name) or field for field in incoming))

    def plan(self, context: Context, rows: KeyedRows, stored: Stored, load: Load) -> Plan:
        engine, schema = context.engine, stored.schema
        typed = conform(engine, load.frame, self._typed(load.frame.schema, schema))
        incoming, loaded = rows.unique(typed, ONE_ROW_PER_KEY)
        changes, _ = engine.materialize(self._changes(rows, stored, incoming))
        inserted, updated, deleted = rows.totals(
            changes,
            *(
                build.call("count_if", _is(*kinds))
                for kinds in ([_INSERT], [_UPDATE, _UPDATE_ALL], [_DELETE])
            ),
        )
        removed = rows.where(changes, trees.negated(_is(_INSERT)))
        added = rows.where(changes, trees.negated(_is(_DELETE)))
        return Plan(
            Counts(loaded, inserted, updated, deleted),
            self._increment(engine, incoming, schema),
            removed,
            [added],
        )

    def _changes(self, rows: KeyedRows, stored: Stored, incoming: Frame) -> Frame:
        """Each row that changes, with its values afterwards, its locator and its `_OUTCOME`."""
        options, schema = self._options, stored.schema
        delivered = without(incoming.schema, options.insert_columns_to_ignore)
        inserts, marked = "_dl_inserts", {_STORED: exp.true()}
        overrides = {name.lower(): value for name, value in options.insert_values_override.items()}
        # What holds for an insert is worked out on the incoming row alone, where bare names are its own.
        ahead = {inserts: _holds(options.insert_condition, default=True)}
        ahead |= {f"_dl_override {name}": value.tree() for name, value in overrides.items()}
        query = build.select(
            [build.star(), *(build.alias(value, name) for name, value in ahead.items())], NEW
        )
        incoming = rows.engine.query(query, {NEW: incoming})

        insertable = trees.all_of([new(inserts), trees.negated(self._deletes_by_itself())])
        outcome = _first_of(
            (trees.is_null(existing(_STORED)), when(insertable, build.literal(_INSERT))),
            (_holds(options.delete_condition, default=False), build.literal(_DELETE)),
            (_holds(options.update_condition, default=True), build.literal(_UPDATE)),
            (_holds(options.update_existing_condition, default=False), build.literal(_UPDATE_ALL)),
        )
        columns: list[exp.Expr] = [build.alias(outcome, _OUTCOME), *map(existing, stored.locator.names)]
        columns += [build.alias(existing(name), f"_dl_old {name}") for name in schema.names]
        columns += [new(name) for name in (*delivered.names, *ahead)]
        on = (
            [options.additional_merge_predicate.tree().unalias()]
            if options.additional_merge_predicate
            else []
        )
        pairs = rows.paired(incoming, rows.extended(stored.rows(), dict(marked)), "LEFT", columns, *on)

        values = {field: self._value(field, delivered, pairs.schema) for field in schema}
        unchanged = trees.all_of(
            trees.same(value.copy(), _old(field), field.type) for field, value in values.items()
        )
        counts = trees.any_of(
            [_is(_INSERT, _DELETE), trees.all_of([_is(_UPDATE, _UPDATE_ALL), trees.negated(unchanged)])]
        )
        results = [build.alias(value, field.name) for field, value in values.items()]
        return rows.select(pairs, [*results, *map(build.column, (_OUTCOME, *stored.locator.names))], counts)

    def _value(self, field: Field, delivered: Schema, pairs: Schema) -> exp.Expr:
        value = _old(field)
        if delivered.find(field.name):
            listed = [name.lower() for name in self._options.update_columns]
            sets = [_INSERT, _UPDATE_ALL, *([_UPDATE] if not listed or field.name.lower() in listed else [])]
            value = when(_is(*sets), build.column(field.name), value)
        if override := pairs.find(f"_dl_override {field.name}"):
            value = when(_is(_INSERT), convert(build.column(override.name), override.type, field.type), value)
        return value

    def _deletes_by_itself(self) -> exp.Expr:
        """Whether an incoming row meets `deleteCondition`, whatever is stored."""
        condition = self._options.delete_condition
        return trees.is_true(_without_existing(condition.tree().unalias())) if condition else exp.false()

    def _increment(self, engine: Engine, incoming: Frame, schema: Schema) -> Frame:
        """A successor that cannot see what marks a delete would take it for a row."""
        if self._options.insert_columns_to_ignore:
            query = build.select([build.star()], NEW, trees.negated(self._deletes_by_itself()))
            incoming = engine.query(query, {NEW: incoming})
        return conform(engine, incoming, schema)


def _holds(condition: Expression | None, default: bool) -> exp.Expr:
    return trees.is_true(condition.tree().unalias()) if condition else build.literal(default)


def _without_existing(condition: exp.Expr) -> exp.Expr:
    """Each test that looks at the stored row becomes unknown."""
    if isinstance(condition, exp.And | exp.Or | exp.Not | exp.Paren):
        for operand in list(condition.iter_expressions()):
            operand.replace(_without_existing(operand))
        return condition
    names = (part.name.lower() for column in condition.find_all(exp.Column) for part in column.parts[:-1])
    return exp.Null() if EXISTING in names else condition


def _first_of(*branches: tuple[exp.Expr, exp.Expr]) -> exp.Expr:
    return exp.Case(ifs=[exp.If(this=condition, true=value) for condition, value in branches])


def _is(*outcomes: int) -> exp.Expr:
    return exp.In(this=build.column(_OUTCOME), expressions=[build.literal(outcome) for outcome in outcomes])


def _old(field: Field) -> exp.Expr:
    return build.column(f"_dl_old {field.name}")
