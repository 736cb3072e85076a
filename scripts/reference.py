"""Prints the reference page, from the declarations of the commands and the config types."""

import json
from collections.abc import Iterator
from typing import Any

from typer.main import get_command

from sdl.cli.app import app
from sdl.config.blocks import Attribute, BlockShape, FamilyShape, shape_of
from sdl.config.docstrings import attribute_docs, summary
from sdl.config.shapes import ListShape, MapShape, Shape
from sdl.run.pipeline import SECTIONS
from sdl.run.settings import Global

INTRO = """# Reference

Every command, type and attribute. This page is generated from the source by `scripts/generate.sh`.
Attributes may also be written in kebab-case. [Configuration](config.md) has the rules that all share.

## Commands

`--help` explains a command's options.

| Command | Does | Options |
|---|---|---|"""


def command_rows(command: Any, name: str) -> Iterator[str]:
    if hasattr(command, "commands"):
        for word, child in sorted(command.commands.items()):
            yield from command_rows(child, f"{name} {word}")
        return
    arguments, flags = [name], []
    for parameter in command.params:
        if parameter.param_type_name == "argument":
            word = (parameter.metavar or parameter.name).upper().strip("[]").replace("|", "\\|")
            arguments.append(word if parameter.required else f"[{word}]")
        elif not parameter.hidden:
            flags.append(f"`{max(parameter.opts, key=len)}`")
    yield f"| `{' '.join(arguments)}` | {command.help.splitlines()[0]} | {' '.join(flags)} |"


def inner(shape: Shape) -> Shape:
    return inner(shape.item) if isinstance(shape, ListShape | MapShape) else shape


def link(name: str) -> str:
    return f"[{name}](#{name.lower()})"


def row(attribute: Attribute, description: str) -> str:
    kind, block = attribute.shape.label, inner(attribute.shape)
    if isinstance(block, BlockShape | FamilyShape):
        kind = kind.replace(block.label, link(block.label))
    default = "required" if attribute.required else ""
    if isinstance(attribute.default, str | int | float):
        default = f"`{json.dumps(attribute.default)}`"
    return "| " + " | ".join([f"`{attribute.key}`", kind, default, description.replace("|", "\\|")]) + " |"


def sections(shape: Shape, seen: set[str], level: str = "###") -> Iterator[str]:
    if not isinstance(shape, BlockShape | FamilyShape) or shape.label in seen:
        return
    seen.add(shape.label)
    if isinstance(shape, FamilyShape):
        blocks = shape.built_in()
        yield f"## {shape.label}\n\n`type` is one of {', '.join(link(block.label) for block in blocks)}.\n"
    else:
        blocks = [shape]
    for block in blocks:
        docs = attribute_docs(block.cls)
        attributes = sorted(block.attributes, key=lambda attribute: not attribute.required)
        rows = "".join(row(attribute, docs[attribute.name]) + "\n" for attribute in attributes)
        table = f"\n| Attribute | Type | Default | Meaning |\n|---|---|---|---|\n{rows}" if rows else ""
        yield f"{level} {block.label}\n\n{summary(block.cls)}\n{table}"
    nested = [inner(attribute.shape) for block in blocks for attribute in block.attributes]
    for part in sorted(nested, key=lambda part: isinstance(part, FamilyShape)):
        yield from sections(part, seen)


def page() -> str:
    seen: set[str] = set()
    parts = list(sections(shape_of(Global), seen, "##"))
    parts += [part for base in SECTIONS.values() for part in sections(shape_of(base), seen)]
    return "\n".join([INTRO, *command_rows(get_command(app), "sdl"), "", *parts])


if __name__ == "__main__":
    print(page(), end="")
