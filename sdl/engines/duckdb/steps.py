"""One of Spark's casts or functions, as DuckDB's SQL over the column `operand`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sdl.sql.settings import Settings
from sdl.sql.types import DataType, Field, Schema

if TYPE_CHECKING:
    from sdl.sql.translate import ExpressionTranslation

Step = DataType | tuple[str, str]
"""A cast, or a function with its second argument."""


def translate_step(operand: DataType, step: Step, settings: Settings) -> ExpressionTranslation:
    from sdl.sql import build
    from sdl.sql.translate import translate_expression

    column = build.column("operand")
    tree = (
        build.call(step[0], column, build.literal(step[1]))
        if isinstance(step, tuple)
        else build.cast(column, step)
    )
    return translate_expression(tree, Schema((Field("operand", operand),)), settings)
