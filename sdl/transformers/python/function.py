"""A user's function, and what its signature asks for."""

import inspect
import re
from collections.abc import Callable
from typing import Any, NamedTuple, get_type_hints

from sdl.config.user_code import PythonObject
from sdl.errors import SdlError
from sdl.storage.partitions import Partitions, as_texts

_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_ARROW = r"\b(?:pa|pyarrow)\.|\b(?:Table|RecordBatch)\b"
_STREAM = r"\b(?:Iterator|Iterable|Generator)\b"
_FOREIGN = r"\b(?:pyspark|polars|snowflake|RecordBatchReader)\b"


class DataForm(NamedTuple):
    arrow: bool
    stream: bool
    record_batches: bool


def data_form(source: PythonObject, function: Callable[..., Any], position: int) -> DataForm:
    """What the annotation of that parameter asks for."""
    annotation = _annotation(function, list(inspect.signature(function).parameters.values())[position])
    if foreign := re.search(_FOREIGN, annotation):
        hint = "take a pandas.DataFrame, a pyarrow.Table, or an Iterator of DataFrames or RecordBatches"
        raise SdlError(f"{source.name} asks for {foreign[0]} data", source.name.span, hint)
    is_arrow, is_stream = (bool(re.search(pattern, annotation)) for pattern in (_ARROW, _STREAM))
    return DataForm(is_arrow, is_stream, "RecordBatch" in annotation)


class UserFunction:
    def __init__(self, source: PythonObject, takes_many: bool) -> None:
        self.source = source
        self._loaded = source.load()
        function = self.fresh()
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except (TypeError, ValueError) as error:
            raise self._unusable("is neither a function nor a class with a transform method") from error
        self._roles = self._roles_of(parameters, takes_many)
        self.form = data_form(source, function, self._roles.index("data"))
        self.wants_batches = self.form.stream or self.form.record_batches

    def fresh(self) -> Callable[..., Any]:
        """A class gets a new instance each time, so that init leaves no state for exec."""
        owner = self._instance()
        function: Callable[..., Any] = getattr(owner, "transform", owner)
        return function

    def _instance(self) -> Any:
        try:
            return self._loaded() if inspect.isclass(self._loaded) else self._loaded
        except (Exception, SystemExit) as error:
            raise self.source.failure(error, "its constructor is called without arguments") from error

    def map_partitions(self, partitions: Partitions, options: Callable[[], dict[str, str]]) -> Partitions:
        """By the class's `transform_partition_values(partition_values, options)`, if it has one."""
        if not hasattr(self._loaded, "transform_partition_values"):
            return partitions
        given, owner = options(), self._instance()
        try:
            return as_texts(owner.transform_partition_values(p, dict(given)) for p in as_texts(partitions))
        except (Exception, SystemExit) as error:
            hint = "transform_partition_values(partition_values, options) takes one dict and returns one"
            raise self.source.failure(error, hint) from error

    def arguments(self, data: object, options: dict[str, str], input_id: str) -> list[object]:
        values = {"data": data, "options": dict(options), "session": None, "id": input_id}
        return [values[role] for role in self._roles]

    def _roles_of(self, parameters: list[inspect.Parameter], takes_many: bool) -> list[str]:
        positional = [p for p in parameters if p.kind in _POSITIONAL]
        filled = [
            p for at, p in enumerate(positional) if p.default is p.empty or (p.name, at) == ("options", 1)
        ]
        as_in_sdlb = ["session", "options", "data"] + ([] if takes_many else ["id"])
        needs_keyword = any(p.kind is p.KEYWORD_ONLY and p.default is p.empty for p in parameters)
        if positional and not needs_keyword:
            if len(filled) <= 2:
                return ["data", "options"][: max(len(filled), 1)]
            if len(filled) == len(as_in_sdlb) and filled[1].name == "options":
                return as_in_sdlb
        raise self._unusable(f"takes ({', '.join(p.name for p in parameters)})")

    def _unusable(self, reason: str) -> SdlError:
        hint = "write a function (df) or (df, options), or a class with such a transform method"
        return SdlError(f"{self.source.name} {reason}", self.source.name.span, hint)


def _annotation(function: Callable[..., Any], parameter: inspect.Parameter) -> str:
    try:
        return str(get_type_hints(function)[parameter.name])
    except Exception:  # There is none, or its names are imported for type checkers only.
        return str(parameter.annotation)
