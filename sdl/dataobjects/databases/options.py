"""`jdbcOptions`, which are Spark's."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from sdl.config.model import Text
from sdl.errors import SdlError, did_you_mean
from sdl.sql.ddl import parse_schema
from sdl.sql.types import DataType

_KNOWN = ("createTableColumnTypes", "createTableOptions", "customSchema")
_TUNING = (
    "batchsize cascadetruncate fetchsize isolationlevel lowerbound numpartitions partitioncolumn "
    "pushdownaggregate pushdownlimit pushdownoffset pushdownpredicate pushdowntablesample truncate upperbound"
)
_TYPED_NAME = re.compile(
    r"""\s*(?:`(?P<quoted>[^`]+)`|(?P<plain>\w+))\s+(?P<type>(?:[^,()']|\([^()]*\)|'[^']*')+)(?:,|$)"""
)


class JdbcOptions(NamedTuple):
    column_types: Mapping[Text, str]
    """SQL types for new columns."""
    table_options: str
    custom_schema: Mapping[Text, DataType]

    @classmethod
    def parse(cls, given: Mapping[str, Text]) -> "JdbcOptions":
        options = {key.lower(): value for key, value in given.items()}
        for key, value in given.items():
            if key.lower() not in (*map(str.lower, _KNOWN), *_TUNING.split()):
                hint = did_you_mean(key, _KNOWN) or f"the options are {', '.join(_KNOWN)}"
                raise SdlError(f'sdl does not support the option "{key}"', value.span, hint)
        custom = options.get("customschema")
        fields = parse_schema(custom, custom.locate) if custom else ()
        return cls(
            _column_types(options.get("createtablecolumntypes", Text(""))),
            options.get("createtableoptions", ""),
            {Text(field.name, custom.span if custom else None): field.type for field in fields},
        )


def _column_types(text: Text) -> dict[Text, str]:
    found, position = {}, 0
    while position < len(text):
        if not (entry := _TYPED_NAME.match(text, position)):
            hint = 'write it as "name VARCHAR(40), price DECIMAL(9,2)"'
            raise SdlError("expected a column and its type", text.locate(position, len(text)), hint)
        found[Text(entry["quoted"] or entry["plain"], text.locate(*entry.span()))] = entry["type"].strip()
        position = entry.end()
    return found
