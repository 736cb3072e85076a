"""`schemas/` is current, and agrees with the loader on the structure of a config."""

import copy
import json
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sdl.config.blocks import BlockShape, FamilyShape, shape_of
from sdl.config.files import read_config
from sdl.config.reader import ShapeError, kebab
from sdl.config.shapes import BooleanShape, ChoiceShape, ListShape, MapShape, NumberShape
from sdl.run.json_schema import config_schema
from sdl.run.pipeline import SECTIONS, validate
from sdl.run.settings import Global

ROOT = Path(__file__).parents[2]
SCHEMA = json.loads((ROOT / "schemas/config.schema.json").read_text())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)
ODD_VALUES = [None, True, "yes", "No", 0, 1, -1, 1.5, 2.0, "7", "-7", "0", "x", "append", "", [], ["x"], [None], [[]],
              {}, {"a": "b"}, {"a": {"b": 1}}, {"a": None}, {"a": []}, {"type": "x"}]  # fmt: skip


def loader_accepts(config):
    """References, SQL and the like are beyond a JSON Schema, so only errors of structure count."""
    return not any(isinstance(problem, ShapeError) for problem in validate(read_config([config])).problems)


def example(shape, depth=0):
    """A value of the right structure, with every attribute."""
    match shape:
        case FamilyShape():
            return example(shape.built_in()[0], depth)
        case BlockShape():
            wanted = [
                a for a in shape.attributes if depth < 2 or a.required or a.key in shape.cls.needs_one_of
            ]
            block = {attribute.key: example(attribute.shape, depth + 1) for attribute in wanted}
            return {"type": shape.label, **block} if shape.cls.catalog else block
        case ListShape():
            return [example(shape.item, depth)]
        case MapShape():
            return {"k": example(shape.item, depth)}
        case ChoiceShape():
            return [*shape.choices.values()][-1]
        case BooleanShape():
            return True
        case NumberShape():
            return 1
    return "x"


def examples(shape, wrap, seen):
    """A config for each built-in type, wherever it can stand."""
    if isinstance(shape, FamilyShape):
        for block in shape.built_in():
            yield from examples(block, wrap, seen)
    elif isinstance(shape, ListShape):
        yield from examples(shape.item, lambda value: wrap([value]), seen)
    elif isinstance(shape, BlockShape) and shape.label not in seen:
        seen.add(shape.label)
        yield shape.label, wrap, example(shape, depth=1)
        least = example(shape, depth=2)
        for attribute in shape.attributes:
            yield from examples(
                attribute.shape, lambda value, key=attribute.key: wrap({**least, key: value}), seen
            )


def all_examples():
    empty, seen = {"dataObjects": {}, "actions": {}}, set()
    yield from examples(shape_of(Global), lambda value: {**empty, "global": value}, seen)
    for name, base in SECTIONS.items():
        yield from examples(
            shape_of(base), lambda value, name=name: {**empty, name: {"some-id": value}}, seen
        )


EXAMPLES = list(all_examples())


def test_the_schema_is_current_and_valid():
    assert config_schema() == SCHEMA, "run scripts/generate.sh"
    jsonschema.Draft202012Validator.check_schema(SCHEMA)


def test_every_type_and_attribute_is_described():
    for name, definition in SCHEMA["$defs"].items():
        if "description" in definition:
            described = [
                p["description"]
                for p in definition["properties"].values()
                if p is not True and "description" in p
            ]
            assert all([definition["description"], *described]), name


def test_the_example_fits():
    VALIDATOR.validate(read_config([ROOT / "feeds"]).resolved.root.plain())


@pytest.mark.parametrize(
    ("wrap", "block"), [case[1:] for case in EXAMPLES], ids=[case[0] for case in EXAMPLES]
)
def test_both_agree_on_each_key_of_each_type(wrap, block):
    assert VALIDATOR.is_valid(wrap(block))
    assert loader_accepts(wrap(block))
    variants = [{kebab(key): value for key, value in block.items()}, {**block, "noSuchKey": 1}]
    for key, value in block.items():
        variants += [
            {k: v for k, v in block.items() if k != key},
            {**block, key: None},
            {**block, kebab(key): value},
        ]
    for variant in variants:
        assert VALIDATOR.is_valid(wrap(variant)) == loader_accepts(wrap(variant)), variant


@settings(derandomize=True, deadline=None, max_examples=600)
@given(st.sampled_from(EXAMPLES), st.sampled_from(ODD_VALUES), st.data())
def test_both_agree_on_any_value_in_any_place(case, value, data):
    _, wrap, block = case
    config = holder = copy.deepcopy(wrap(block))
    while True:
        key = data.draw(st.sampled_from(list(holder) if isinstance(holder, dict) else range(len(holder))))
        if not (isinstance(holder[key], dict | list) and holder[key] and data.draw(st.integers(0, 9))):
            break
        holder = holder[key]
    holder[key] = value
    assert VALIDATOR.is_valid(config) == loader_accepts(config)
