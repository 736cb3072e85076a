"""Turns nested columns into plain ones."""

from typing import ClassVar

from sqlglot import exp

from sdl.engines.base import Frame
from sdl.sql import build
from sdl.sql.types import ArrayType, StructType
from sdl.transformers.base import Step, Transformer
from sdl.transformers.names import require_distinct
from sdl.transformers.queries import number, numbered, select


class SparkFlattenDfTransformer(Transformer, frozen=True, kw_only=True):
    """Replaces each struct, at any depth, with `parent_child` columns at the end. Maps stay."""

    default_name: ClassVar[str] = "sparkFlattenDataFrame"

    enable_explode: bool = False
    """Gives a row for each element of an array, and one with null for an array without any."""

    def apply(self, frame: Frame, step: Step) -> Frame:
        paths: list[tuple[str, ...]] = [(name,) for name in frame.schema.names]
        while True:
            kinds = [field.type for field in frame.schema]
            columns: list[exp.Expr] = [number(at) for at in range(len(kinds))]
            # All structs up to the first array open in one query; that array is exploded in the same.
            at = 0
            while at < len(kinds):
                kind = kinds[at]
                if isinstance(kind, StructType):
                    path, parent, _ = paths.pop(at), columns.pop(at), kinds.pop(at)
                    for field in kind:
                        paths.append((*path, field.name))
                        columns.append(exp.Dot(this=parent.copy(), expression=build.identifier(field.name)))
                        kinds.append(field.type)
                elif isinstance(kind, ArrayType) and self.enable_explode:
                    columns[at] = build.call("explode_outer", columns[at])
                    break
                else:
                    at += 1
            frame = select(step, numbered(step, frame), columns)
            if at == len(kinds):
                names = ["_".join(path) for path in paths]
                require_distinct([".".join(path) for path in paths], names)
                return step.context.engine.renamed(frame, names)
