"""Reads a `{ ... }` block into its `ConfigObject` class."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache, cached_property
from pkgutil import resolve_name
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

import msgspec

from sdl.config import masking, sdlb, shapes
from sdl.config.catalog import Catalog
from sdl.config.diagnostics import ConfigWarning
from sdl.config.model import ConfigObject, Entity, Origin, Parsed, Ref, Text
from sdl.config.reader import LayoutError, Reader, Reported, ShapeError, kebab
from sdl.config.shapes import Define, JsonSchema, Shape, is_null
from sdl.config.user_code import NotRun
from sdl.errors import Objection, SdlError, closest, did_you_mean
from sdl.hocon import Object, Scalar, Value
from sdl.source import Span


@cache
def shape_of(annotation: Any) -> Shape:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType) and len(arguments) == 2 and NoneType in arguments:
        return shape_of(next(argument for argument in arguments if argument is not NoneType))
    if origin is Annotated:
        return shapes.NumberShape(arguments[0] is int, arguments[1].ge)
    if origin is Literal:
        return shapes.ChoiceShape(list(arguments))
    if origin is tuple:
        return shapes.ListShape(shape_of(arguments[0]))
    if origin is Mapping:
        return shapes.MapShape(shape_of(arguments[1]))
    if origin is Ref:
        return shapes.RefShape(arguments[0])
    if annotation in (str, Text):
        return shapes.StringShape(keep_position=annotation is Text)
    if annotation is bool:
        return shapes.BooleanShape()
    if annotation in (int, float):
        return shapes.NumberShape(annotation is int, None)
    if isinstance(annotation, type) and issubclass(annotation, Parsed):
        return shapes.ParsedShape(annotation)
    if isinstance(annotation, type) and issubclass(annotation, ConfigObject):
        return FamilyShape(annotation, annotation.catalog) if annotation.catalog else block_shape(annotation)
    raise SdlError(
        f"a config attribute cannot have the type {annotation}",
        hint="use str, bool, int, float, Literal, tuple[X, ...], Mapping[str, X], Ref or a ConfigObject",
    )


class Attribute(NamedTuple):
    name: str
    key: str
    shape: Shape
    required: bool
    default: Any


class BlockShape:
    """The attributes of one class."""

    def __init__(self, cls: type[ConfigObject]) -> None:
        self.cls = cls
        self.label = cls.__name__
        self._is_entity = issubclass(cls, Entity)
        lineage = [base.__name__ for base in cls.__mro__]
        self._lacking = {
            spelling: hint
            for name in lineage
            for key, hint in sdlb.LACKING_ATTRIBUTES.get(name, {}).items()
            for spelling in (key, kebab(key))
        }
        tuning = [key for name in lineage for key in sdlb.TUNING_ATTRIBUTES.get(name, ())]
        self._old_twins = {
            spelling: key
            for name in lineage
            for key in sdlb.SECRET_VARIABLES.get(name, ())
            for spelling in (f"{key}Variable", f"{key}-variable")
        }
        self.ignored_keys = {*tuning, *map(kebab, tuning)}
        self.ignored_keys |= {"id"} if self._is_entity else set()
        self.ignored_keys |= {"type"} if cls.catalog else set()

    @cached_property
    def attributes(self) -> list[Attribute]:
        return [
            Attribute(field.name, field.encode_name, shape_of(field.type), field.required, field.default)
            for field in msgspec.structs.fields(self.cls)
            if field.name != "origin" and not (self._is_entity and field.name == "id")
        ]

    @cached_property
    def by_spelling(self) -> dict[str, Attribute]:
        return {key: attribute for attribute in self.attributes for key in self._spellings(attribute)}

    def _spellings(self, attribute: Attribute) -> list[str]:
        twins = (twin for twin, key in self._old_twins.items() if key == attribute.key)
        return list(dict.fromkeys((attribute.key, kebab(attribute.key), *twins)))

    @cached_property
    def _required(self) -> list[Attribute]:
        return [attribute for attribute in self.attributes if attribute.required]

    def read(self, value: Value, reader: Reader, span: Span | None = None, **given: Any) -> Any:
        if isinstance(value, Scalar) and (key := self.cls.shorthand):
            value = Object({key: value}, {key: value.place}, value.place)
        if not isinstance(value, Object):
            raise reader.mismatch(value, "an object", "write it as { key = value }")
        span = span or value.span
        incomplete_before = reader.incomplete_values
        spans: dict[str, Span] = {}
        misspelt = set()
        for key, item in value.fields.items():
            attribute = self.by_spelling.get(key)
            if attribute is None:
                if key not in self.ignored_keys and (meant := self._report_unknown(key, value, reader)):
                    misspelt.add(meant)
                    reader.incomplete_values += 1
            elif key != attribute.key and attribute.key in value.fields:
                message = f'"{key}" and "{attribute.key}" are the same attribute'
                reader.report(ShapeError(message, value.key_span(key), "keep one of them"))
            elif not (is_null(item) or attribute.name in given):
                spans[attribute.name] = item.span
                reader.attribute = key
                try:
                    item = _as_secret_reference(item, reader) if key in self._old_twins else item
                    given[attribute.name] = attribute.shape.read(item, reader)
                except Reported:
                    reader.incomplete_values += 1
        missing = [attribute for attribute in self._required if attribute.name not in given]
        for attribute in missing:
            if attribute.name not in spans and attribute.key not in misspelt:
                message = f"missing setting '{attribute.key}' of {self.label}"
                reader.report(LayoutError(message, span, f"add {attribute.key} = <{attribute.shape.label}>"))
        choices = self.cls.needs_one_of
        unchosen = bool(choices) and not any(self.by_spelling[key].name in spans for key in choices)
        if unchosen and not misspelt.intersection(choices):
            message = f"missing setting {' or '.join(map(repr, choices))} of {self.label}"
            reader.report(LayoutError(message, span, "add one of them"))
        if missing or unchosen:
            raise Reported
        built = self.cls(origin=Origin(span, spans), **given)
        if reader.incomplete_values == incomplete_before:
            _check(built, reader)
        return built

    def _report_unknown(self, key: str, block: Object, reader: Reader) -> str | None:
        """Gives the attribute that was probably meant."""
        masking.learn_if_misspelt(key, block.fields[key])
        span = block.key_span(key)
        if key in self._lacking:
            reader.report(ShapeError(f'sdl does not support SDLB\'s "{key}"', span, self._lacking[key]))
            return "className" if kebab(key) in map(kebab, sdlb.INLINE_SCALA) else None
        unused = [a.key for a in self.attributes if not {a.key, kebab(a.key)} & block.fields.keys()]
        meant = next(iter(closest(key, unused)), None)
        hint = (
            self._nested_home(key)
            or (meant and did_you_mean(key, [meant]))
            or "the keys are " + ", ".join(attribute.key for attribute in self.attributes)
        )
        reader.report(
            (ShapeError if meant else LayoutError)(f'unknown key "{key}" in {self.label}', span, hint)
        )
        return meant

    def _nested_home(self, key: str) -> str | None:
        for attribute in self.attributes:
            if isinstance(attribute.shape, BlockShape) and key in attribute.shape.by_spelling:
                return f"write {attribute.key}.{key}"
        return None

    def json_schema(self, define: Define) -> JsonSchema:
        block = define(self.label, lambda: self._definition(define))
        if self.cls.shorthand:
            short = self.by_spelling[self.cls.shorthand].shape.json_schema(define)
            return {"if": {"type": "object"}, "then": block, "else": short}
        return block

    def _definition(self, define: Define) -> JsonSchema:
        from sdl.config.docstrings import attribute_docs, summary

        docs = attribute_docs(self.cls)
        properties: JsonSchema = dict.fromkeys(sorted(self.ignored_keys), True)
        rules: list[JsonSchema] = []
        for attribute in self.attributes:
            schema = attribute.shape.json_schema(define)
            if not attribute.required:
                schema = {"if": {"type": "null"}, "else": schema}
            if isinstance(attribute.default, str | int | float):
                schema = {**schema, "default": attribute.default}
            properties[attribute.key] = {"description": docs.get(attribute.name, ""), **schema}
            spellings = self._spellings(attribute)
            for other in spellings[1:]:
                properties[other] = {"$ref": f"#/$defs/{self.label}/properties/{attribute.key}"}
            if attribute.required:
                rules.append({"oneOf": [{"required": [spelling]} for spelling in spellings]})
            elif len(spellings) > 1:
                rules.append({"not": {"required": spellings}})
        if choices := self.cls.needs_one_of:
            given = {"not": {"type": "null"}}
            spelled = dict.fromkeys(spelling for key in choices for spelling in (key, kebab(key)))
            rules.append({"anyOf": [{"required": [key], "properties": {key: given}} for key in spelled]})
        schema = {"description": summary(self.cls), "type": "object", "properties": properties}
        return {**schema, "additionalProperties": False, **({"allOf": rules} if rules else {})}


block_shape = cache(BlockShape)


def _as_secret_reference(value: Value, reader: Reader) -> Scalar:
    if not (isinstance(value, Scalar) and re.fullmatch(r"[\w-]+#.+", value.text, re.DOTALL)):
        raise reader.mismatch(value, "PROVIDER#name", 'write one such as "ENV#API_TOKEN"')
    return Scalar(f"###{value.text}###", value.place)


def _check(block: ConfigObject, reader: Reader) -> None:
    problems = []
    try:
        for problem in block.problems():
            problems.append(problem)
    except SdlError as problem:
        problems.append(problem)
    for found in problems:
        reader.report(found, block.origin.span)
    reader.incomplete_values += any(not isinstance(found, ConfigWarning | Objection) for found in problems)


class FamilyShape:
    """A block whose `type` chooses its class."""

    def __init__(self, base: type[ConfigObject], catalog: Catalog) -> None:
        self.base = base
        self.catalog = catalog
        self.label = catalog.family

    def class_of(self, value: Value, reader: Reader, span: Span) -> type[ConfigObject]:
        if not isinstance(value, Object):
            raise reader.mismatch(value, "an object", "write it as { type = ... }")
        name = value.fields.get("type")
        if name is None or is_null(name):
            misspelt = next((key for key in value.fields if closest(key, ["type"])), None)
            hint = f'rename "{misspelt}" to "type"' if misspelt else f"add type = <{self.label}>"
            raise reader.report(LayoutError("missing setting 'type'", span, hint))
        if not isinstance(name, Scalar):
            reader.attribute = "type"
            raise reader.mismatch(name, "a string")
        try:
            cls = self.catalog.find(Text(name.text, name.span), self.base, reader.user_code)
            _ = block_shape(cls).attributes  # A user's class may have an annotation that we cannot read.
        except NotRun as notice:
            raise reader.report(notice) from notice
        except SdlError as error:
            raise reader.report(ShapeError(error.message, name.span, error.hint)) from error
        return cls

    def read(self, value: Value, reader: Reader) -> Any:
        return block_shape(self.class_of(value, reader, value.span)).read(value, reader)

    def built_in(self) -> list[BlockShape]:
        return [block_shape(resolve_name(target)) for _, target in sorted(self.catalog.built_in.items())]

    def json_schema(self, define: Define) -> JsonSchema:
        return define(self.label, lambda: self._definition(define))

    def _definition(self, define: Define) -> JsonSchema:
        package = re.escape(sdlb.PACKAGE)
        cases, names = [], []
        for block in self.built_in():
            spellings = [block.label, *(old for old, new in sdlb.TYPE_ALIASES.items() if new == block.label)]
            names += spellings
            pattern = rf"^({package}(.*\.)?)?({'|'.join(spellings)})$"
            is_type = {"properties": {"type": {"type": "string", "pattern": pattern}}, "required": ["type"]}
            cases.append({"if": is_type, "then": block.json_schema(define)})
        full_name = {"pattern": rf"^{package}(.*\.)?({'|'.join(names)})$"}
        python_path = {"pattern": rf"^(?!{package}).+\..+$"}
        name = {"type": "string", "anyOf": [{"enum": names}, full_name, python_path]}
        return {"type": "object", "required": ["type"], "properties": {"type": name}, "allOf": cases}
