"""The columns of a table that is merged into, deduplicated or historized."""

from typing import cast

from sqlglot import exp

from sdl.actions.base import Action
from sdl.actions.keyed.actions import HistorizeAction
from sdl.actions.keyed.columns import END, REPEATS, START
from sdl.actions.keyed.loader import KeyedLoader
from sdl.actions.keyed.trees import NEW
from sdl.actions.loaders import Loader
from sdl.actions.save_options import SaveModeMergeOptions
from sdl.columns.links import How, Links, combined
from sdl.columns.outlines import Outline
from sdl.context import Context
from sdl.expressions import Expression
from sdl.sql import build
from sdl.sql.types import VOID, Field, Schema


def loaded(context: Context, action: Action, loader: Loader, rows: Outline) -> Outline:
    """Raises for names and conditions that do not fit."""
    keyed = cast(KeyedLoader, loader)
    options = getattr(action, "save_mode_options", None)
    changed: dict[str, Links] = {}
    tested: list[str] = list(keyed.table.primary_key)
    if isinstance(options, SaveModeMergeOptions):
        for name, value in options.insert_values_override.items():
            inserted = cast(Outline, context.engine.query(build.select([value.tree()], NEW), {NEW: rows}))
            parts = [(inserted.sources[0], How.COPIED), (rows.sources_of(name), How.COPIED)]
            changed[name.lower()] = combined(parts)
        conditions = (getattr(options, field) for field in options.__struct_fields__)
        trees = (condition.tree() for condition in conditions if isinstance(condition, Expression))
        tested += [column.name for tree in trees for column in tree.find_all(exp.Column) if _is_new(column)]
    elif isinstance(action, HistorizeAction):
        changed = dict.fromkeys((END, REPEATS), combined([(rows.sources_of(START), How.COMPUTED)]))
        tested += filter(None, [action.cdc_column])
    # An override counts even where the table's columns cannot be told.
    schema = rows.schema if rows.is_open else keyed.columns(context, None, rows.schema)
    if not rows.is_open:
        keyed.key(schema)
    elif missing := [name for name in changed if changed[name] and not schema.find(name)]:
        schema = Schema((*schema.fields, *(Field(name, VOID) for name in missing)))
    table = rows.as_schema(schema, changed)
    table.conditions = table.conditions.union(*map(rows.sources_of, tested))
    return table


def _is_new(column: exp.Column) -> bool:
    return column.table.lower() in ("", NEW)
