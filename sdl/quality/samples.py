"""A few rows as text, for an error."""

from collections.abc import Callable, Sequence

from sqlglot import exp

from sdl.config.masking import MASK
from sdl.config.model import Text
from sdl.engines.base import Engine, Frame
from sdl.sql import build, types
from sdl.sql.schemas import require_column
from sdl.sql.types import Field, Schema

MOST_ROWS = 5
_MOST_COLUMNS = 12
_LONGEST_VALUE = 80


def printable(text: str) -> str:
    """Bounded, and unable to break a line or steer a terminal."""
    shown = "".join(char if char.isprintable() else repr(char)[1:-1] for char in text[:_LONGEST_VALUE])
    return shown + ("..." if len(text) > _LONGEST_VALUE else "")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shown_columns(schema: Schema, key: Sequence[Text], chosen: Sequence[Text]) -> list[Field]:
    # A source need not have the primary key that the config gives it.
    named = [field for name in key if (field := schema.find(name))]
    named += [require_column(schema, name, "column") for name in chosen]
    simple = [field for field in schema if not types.is_nested(field.type)]
    return list(dict.fromkeys(named)) or (simple or list(schema))[:_MOST_COLUMNS]


def sample_lines(engine: Engine, rows: Frame, columns: Sequence[Field], hides: Callable[[str], bool]) -> str:
    """Each row on a new line."""
    query = build.select([build.literal(MASK) if hides(f.name) else _as_text(f) for f in columns], "rows")
    query.set("limit", exp.Limit(expression=build.literal(MOST_ROWS)))
    names = [printable(field.name) for field in columns]
    return "".join(
        "\n    " + ", ".join(f"{name}={_shown(value)}" for name, value in zip(names, row, strict=True))
        for row in engine.rows(engine.query(query, {"rows": rows}))
    )


def _as_text(field: Field) -> exp.Expr:
    value = build.column(field.name)
    text = build.call("hex", value) if field.type == types.BINARY else build.cast(value, types.STRING)
    return build.call("substring", text, build.literal(1), build.literal(_LONGEST_VALUE + 1))


def _shown(value: str | None) -> str:
    return "null" if value is None else printable(value) or '""'
