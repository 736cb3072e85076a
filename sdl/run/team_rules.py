"""Checks a resolved config against a team's own JSON Schema."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path

import jsonschema
import referencing.exceptions

from sdl.config import masking
from sdl.errors import SdlError
from sdl.hocon import Array, Object, Value


def violations(root: Object, schema_file: Path, kinds: Mapping[str, str]) -> Iterator[SdlError]:
    """`kinds` names what each section holds."""
    try:
        schema = json.loads(schema_file.read_bytes())
        kind = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
        kind.check_schema(schema)
        # An empty registry keeps the library from fetching a $ref over the network.
        errors = list(kind(schema, registry=referencing.Registry()).iter_errors(root.plain()))
    except jsonschema.SchemaError as error:
        yield SdlError(f"{schema_file} is no valid JSON Schema: {error.message}")
    except (OSError, ValueError, TypeError, RecursionError, referencing.exceptions.Unresolvable) as error:
        yield SdlError(f"cannot use the JSON Schema {schema_file}: {error}")
    else:
        masked = masking.masked_values(root) if errors else None
        yield from (_violation(root, masked, error, schema_file, kinds) for error in errors)


def _violation(
    root: Object,
    masked: object,
    error: jsonschema.ValidationError,
    schema_file: Path,
    kinds: Mapping[str, str],
) -> SdlError:
    value: Value = root
    span, path = root.span, list(error.absolute_path)
    for step in path:
        if isinstance(value, Object):
            span, value = value.key_span(str(step)), value.fields[str(step)]
        elif isinstance(value, Array):
            value = value.items[int(step)]
            span = value.span
        masked = masked[step]  # type: ignore[index]
    shown = "this block" if isinstance(masked, dict | list) else repr(masked)
    message = error.message.replace(repr(error.instance), shown)
    owner = f"{kinds[str(path[0])]}~{path[1]}" if len(path) > 1 and path[0] in kinds else None
    rule = error.schema.get("description") if isinstance(error.schema, dict) else None
    place = ".".join(map(str, path)) or "the config"
    return SdlError(f"{place}: {message}", span, rule or f"a rule of {schema_file}", owner)
