"""The JSON Schema of a resolved config, generated from the types."""

from collections.abc import Callable

from sdl.config.blocks import shape_of
from sdl.config.sections import ID_PATTERN
from sdl.config.shapes import JsonSchema
from sdl.run.pipeline import GLOBAL, REQUIRED_SECTIONS, SECTIONS
from sdl.run.settings import Global


def config_schema() -> JsonSchema:
    definitions: dict[str, JsonSchema] = {}

    def define(name: str, build: Callable[[], JsonSchema]) -> JsonSchema:
        if name not in definitions:
            definitions[name] = {}  # Ends the recursion of a type that holds its own family.
            definitions[name] = build()
        return {"$ref": f"#/$defs/{name}"}

    def or_null(schema: JsonSchema) -> JsonSchema:
        return {"if": {"type": "null"}, "else": schema}

    properties = {GLOBAL: or_null(shape_of(Global).json_schema(define))}
    for name, base in SECTIONS.items():
        properties[name] = {
            "type": "object" if name in REQUIRED_SECTIONS else ["object", "null"],
            "patternProperties": {ID_PATTERN: or_null(shape_of(base).json_schema(define))},
            "additionalProperties": {"type": "null"},
        }
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "sdl config",
        "description": "A config after merging and resolving. Other top-level keys are free for variables.",
        "type": "object",
        "properties": properties,
        "required": list(REQUIRED_SECTIONS),
        "$defs": dict(sorted(definitions.items())),
    }
