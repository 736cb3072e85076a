"""The two families of transformers: one frame to one, and many to many."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

import msgspec

from sdl.config.catalog import Catalog
from sdl.config.model import ConfigObject, Text
from sdl.context import Context
from sdl.engines.base import EngineName, Frame
from sdl.errors import SdlError
from sdl.expressions import RunExpression
from sdl.storage.partitions import Partitions

_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_]")


class Place(msgspec.Struct, frozen=True):
    """Where a transformer stands in its action, as far as the config says."""

    input_names: Sequence[str]
    """Many to many: every frame so far. One to one: the names that its one input goes by."""
    output_ids: Sequence[str]
    previous: str | None = None
    """The name of the one-to-one transformer before it."""
    primary_key: Sequence[Text] = ()
    """That of the main output."""

    def options(self, is_exec: bool) -> dict[str, str]:
        options = {"isExec": str(is_exec).lower()}
        if len(self.output_ids) == 1:
            options["outputDataObjectId"] = self.output_ids[0]
        if self.previous:
            options["previousTransformerName"] = self.previous
        return options


class Step(msgspec.Struct, frozen=True):
    """One application of a transformer."""

    context: Context
    place: Place
    partitions: Partitions


def view_name(name: str) -> str:
    return _NOT_IN_A_NAME.sub("_", name)


class TransformerBase(ConfigObject, frozen=True, kw_only=True):
    default_name: ClassVar[str] = "transform"

    name: str | None = None
    """Its name; in a chain, the next SQL step can read its result by that name."""
    description: str | None = None
    """What it does."""

    @property
    def step_name(self) -> str:
        return self.name or self.default_name

    @property
    def required_engine(self) -> EngineName | None:
        """None if it runs on either."""
        return None

    def problems_at(self, place: Place) -> Iterable[SdlError]:
        """Mistakes that show once the names of its inputs are known."""
        return ()

    def prepare(self, context: Context) -> None:
        """Loads what it needs, such as user code."""

    def map_partitions(self, step: Step) -> Partitions:
        """The output partition that the rows of each of the step's partitions go to."""
        return step.partitions


class Transformer(TransformerBase, frozen=True, kw_only=True):
    catalog: ClassVar[Catalog | None] = Catalog(
        "DfTransformer",
        "sdl.transformers",
        {
            "AdditionalColumnsTransformer": "sdl.transformers.columns",
            "BlacklistTransformer": "sdl.transformers.columns",
            "ColumnsTransformer": "sdl.transformers.columns",
            "ConvertNullValuesTransformer": "sdl.transformers.values",
            "DataValidationTransformer": "sdl.transformers.rows",
            "DebugTransformer": "sdl.transformers.debug",
            "DecryptColumnsTransformer": "sdl.transformers.encryption",
            "DeduplicateTransformer": "sdl.transformers.rows",
            "EncryptColumnsTransformer": "sdl.transformers.encryption",
            "FilterTransformer": "sdl.transformers.rows",
            "PythonCodeDfTransformer": "sdl.transformers.python.spark_code",
            "PythonDfTransformer": "sdl.transformers.python.steps",
            "SQLDfTransformer": "sdl.transformers.sql",
            "SparkFlattenDfTransformer": "sdl.transformers.flatten",
            "SparkRepartitionTransformer": "sdl.transformers.rows",
            "StandardizeColNamesTransformer": "sdl.transformers.names",
            "StandardizeSparkDatatypesTransformer": "sdl.transformers.values",
            "WhitelistTransformer": "sdl.transformers.columns",
        },
    )

    def apply(self, frame: Frame, step: Step) -> Frame:
        raise NotImplementedError


class MultiTransformer(TransformerBase, frozen=True, kw_only=True):
    catalog: ClassVar[Catalog | None] = Catalog(
        "DfsTransformer",
        "sdl.multi_transformers",
        {
            "DfTransformerWrapperDfsTransformer": "sdl.transformers.wrapper",
            "PythonCodeDfsTransformer": "sdl.transformers.python.spark_code",
            "PythonDfsTransformer": "sdl.transformers.python.steps",
            "SQLDfsTransformer": "sdl.transformers.sql",
        },
    )

    def result_names(self, place: Place) -> Sequence[str] | None:
        """None if only running it would tell."""
        return None

    def apply(self, frames: Mapping[str, Frame], step: Step) -> Mapping[str, Frame]:
        """Gives its own results only."""
        raise NotImplementedError


def options_for(
    step: Step, options: Mapping[str, Text], runtime_options: Mapping[str, RunExpression]
) -> dict[str, str]:
    """The built-in options, then the configured ones, those evaluated now but for nulls, and the mode's."""
    values = step.place.options(step.context.phase == "Exec")
    values |= {str(key): str(value) for key, value in options.items()}
    for key, expression in runtime_options.items():
        if (value := expression.as_text(step.context, step.partitions)) is not None:
            values[str(key)] = value
    return values | dict(step.context.mode_options)
