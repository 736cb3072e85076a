"""Operations on frames whose rows have a key."""

from collections.abc import Callable, Iterable, Sequence

from sqlglot import exp

from sdl.actions.keyed import trees
from sdl.actions.keyed.trees import EXISTING, NEW
from sdl.config.masking import MASK
from sdl.engines.base import Engine, Frame
from sdl.engines.frames import count_rows, filtered, union_by_name
from sdl.errors import SdlError
from sdl.sql import build, types
from sdl.sql.types import Field

_KEYS_SHOWN = 5
_PLACE = "_dl_place"


class KeyedRows:
    def __init__(self, engine: Engine, key: Sequence[Field], hides: Callable[[str], bool]) -> None:
        self.engine = engine
        self.hides = hides
        """Whether the values of a column must not be shown."""
        self.key = key
        self.key_names = [field.name for field in key]

    def select(self, frame: Frame, columns: Iterable[exp.Expr], where: exp.Expr | None = None) -> Frame:
        return self.engine.query(build.select(columns, "rows", where), {"rows": frame})

    def only(self, frame: Frame, names: Iterable[str], where: exp.Expr | None = None) -> Frame:
        return self.select(frame, map(build.column, names), where)

    def where(self, frame: Frame, condition: exp.Expr) -> Frame:
        return filtered(self.engine, frame, condition)

    def extended(self, frame: Frame, values: dict[str, exp.Expr]) -> Frame:
        return self.select(frame, [build.star(), *(build.alias(v, name) for name, v in values.items())])

    def totals(self, frame: Frame, *aggregates: exp.Expr) -> list[int]:
        """Null counts as 0."""
        named = [build.alias(aggregate, f"total{at}") for at, aggregate in enumerate(aggregates)]
        return [total or 0 for total in self.engine.rows(self.select(frame, named))[0]]

    def count(self, frame: Frame) -> int:
        return count_rows(self.engine, frame)

    def paired(
        self, new: Frame, existing: Frame, kind: str, columns: Iterable[exp.Expr], *on: exp.Expr
    ) -> Frame:
        """A LEFT or FULL join on the key and on further conditions."""
        query = trees.joined(columns, kind, trees.all_of([trees.sides_agree(self.key), *on]))
        return self.engine.query(query, {NEW: new, EXISTING: existing})

    def matching(self, frame: Frame, others: Frame, *on: exp.Expr) -> Frame:
        """The rows that share their key with one of the others. In `on`, the frame is `new`."""
        return self.paired(frame, others, "SEMI", [build.star(NEW)], *on)

    def unmatched(self, frame: Frame, others: Frame, *on: exp.Expr) -> Frame:
        return self.paired(frame, others, "ANTI", [build.star(NEW)], *on)

    def repeated(self, frame: Frame) -> Frame:
        """Each key that has several rows, once."""
        several = exp.GT(this=build.count_all(), expression=build.literal(1))
        columns = [build.column(name) for name in self.key_names]
        query = build.select(columns, "rows").group_by(*(column.copy() for column in columns)).having(several)
        return self.engine.query(query, {"rows": frame})

    def unique(self, frame: Frame, hint: str) -> tuple[Frame, int]:
        """One row for each key, materialized, and their number. Rows of one key must be equal."""
        frame, count = self.engine.materialize(frame)
        keys, repeats = self.engine.materialize(self.repeated(frame))
        if not repeats:
            return frame, count
        twins = self.matching(frame, keys)
        place = trees.over(build.call("row_number"), trees.comparables(frame.schema), build.literal(True))
        is_first = exp.EQ(this=build.column(_PLACE), expression=build.literal(1))
        distinct = self.only(self.extended(twins, {_PLACE: place}), frame.schema.names, is_first)
        distinct, _ = self.engine.materialize(distinct)
        self.refuse(
            self.repeated(distinct), "the input has rows with the same key and different values", hint
        )
        return self.engine.materialize(union_by_name(self.engine, [self.unmatched(frame, keys), distinct]))

    def refuse(self, frame: Frame, problem: str, hint: str) -> None:
        """Raises if the frame has rows, and names some of their keys."""
        texts = [
            build.alias(
                build.literal(MASK) if self.hides(name) else build.cast(build.column(name), types.STRING),
                f"key{at}",
            )
            for at, name in enumerate(self.key_names)
        ]
        order = [exp.Ordered(this=value, nulls_first=True) for value in map(build.column, self.key_names)]
        query = build.select(texts, "rows").order_by(*order).limit(_KEYS_SHOWN + 1)
        found = self.engine.rows(self.engine.query(query, {"rows": frame}))
        if found:
            shown = [self._described(values) for values in found[:_KEYS_SHOWN]]
            more = ["and more"] * (len(found) > _KEYS_SHOWN)
            raise SdlError(f"{problem}: {', '.join([*dict.fromkeys(shown), *more])}", hint=hint)

    def _described(self, values: Sequence[str | None]) -> str:
        pairs = zip(self.key_names, values, strict=True)
        return "(" + ", ".join(f"{n}={'null' if value is None else value[:80]}" for n, value in pairs) + ")"
