"""What is shown about the thing under the cursor, as Markdown."""

from __future__ import annotations

import json
import os
import re
from contextlib import suppress

from sdl import hocon
from sdl.config import masking
from sdl.config.docstrings import attribute_docs, summary
from sdl.config.reader import Reader, Reported
from sdl.hocon import Invalid
from sdl.hocon.write import to_hocon
from sdl.lsp.cursor import Cursor
from sdl.lsp.mentions import DATA_OBJECTS, Mention
from sdl.lsp.navigation import is_id
from sdl.lsp.project import Version
from sdl.lsp.queries import Query
from sdl.lsp.scopes import frames_at
from sdl.lsp.slots import Slot
from sdl.source import Source, Span

_MOST_LINES = 60
_MOST_CHARACTERS = 4000
_MOST_NAMES = 10


def hover(cursor: Cursor) -> tuple[Span, str] | None:
    version, mention = cursor.version, cursor.mention
    if mention and is_id(mention.path):
        span, parts = mention.span, _entity(version, version.root.at(mention.path))
    elif mention and not mention.is_definition:
        span, parts = mention.span, _substitution(version, mention)
    elif cursor.query:
        return _in_sql(cursor, cursor.query)
    elif cursor.expression and (found := _in_sql(cursor, cursor.expression)):
        return found
    elif cursor.key:
        span, parts = cursor.key[1], _key(version, cursor.key[0])
    elif cursor.value:
        span, parts = cursor.value[1].span, _key(version, cursor.value[0])
    else:
        return None
    return _joined(span, parts)


def _joined(span: Span, parts: list[str | None]) -> tuple[Span, str] | None:
    return (span, "\n\n".join(filter(None, parts))) if any(parts) else None


def shown_value(version: Version, slot: Slot) -> str | None:
    """Resolved, with credentials masked."""
    if isinstance(slot.value, Invalid | None) or -1 in slot.path:
        return None
    value = version.masked_values
    try:
        for key in slot.path:
            value = value[key]
    except (LookupError, TypeError):  # It is overridden.
        return None
    if isinstance(value, dict):
        return to_hocon(value).rstrip()
    if value == slot.text and "~{" in value:
        value = _with_local_values(version, slot) or value
    return json.dumps(value, ensure_ascii=False)


def _with_local_values(version: Version, slot: Slot) -> str | None:
    """Taken from the masked block, as they may be credentials."""
    entity = slot.entity
    if entity is None:
        return None
    section, id = entity.path
    block = hocon.parse(Source("masked", json.dumps(version.masked_values[section][id]))).root
    reader = Reader(version.pipeline.files.user_code)
    reader.enter("", str(id), block)
    with suppress(Reported):
        return masking.mask(reader.text(slot.value)) if slot.value else None
    return None


def _code(text: str | None, language: str = "hocon") -> str | None:
    if not text:
        return None
    cut = "\n".join(text[:_MOST_CHARACTERS].split("\n")[:_MOST_LINES])
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", cut))])
    return f"{fence}{language}\n{cut}{'' if cut == text else ' ...'}\n{fence}"


def _entity(version: Version, entity: Slot) -> list[str | None]:
    if entity.value is None:
        return []
    section, id = map(str, entity.path)
    parts = [f"**{id}**: {entity.block.label}" if entity.block else None, _code(shown_value(version, entity))]
    if section == DATA_OBJECTS:
        dag, columns = version.pipeline.dag, version.columns(id)
        lines = [f"{field.name} {field.type}" for field in columns.schema]
        lines += ["-- and maybe others"] if lines and columns.is_open else []
        parts.append(_code("\n".join(lines), "sql"))
        for verb, actions in (("Written", dag.writers.get(id)), ("Read", dag.readers.get(id))):
            if actions:
                more = f" and {len(actions) - _MOST_NAMES} more" if len(actions) > _MOST_NAMES else ""
                parts.append(f"{verb} by {', '.join(f'`{name}`' for name in actions[:_MOST_NAMES])}{more}.")
    return parts


def _substitution(version: Version, mention: Mention) -> list[str | None]:
    slot = version.root.at(mention.path)
    if slot.value is not None:
        return [_code(shown_value(version, slot))]
    is_set = ".".join(mention.path) in os.environ  # Its value may be a secret.
    return ["From the environment." if is_set else "Set neither in the config nor in the environment."]


def _key(version: Version, slot: Slot) -> list[str | None]:
    block, attribute = slot.parent and slot.parent.block, slot.attribute
    if block and attribute:
        facts = attribute.shape.label + (", required" if attribute.required else "")
        if isinstance(attribute.default, str | int | float):
            facts += f", by default `{json.dumps(attribute.default)}`"
        docs = attribute_docs(block.cls).get(attribute.name)
        return [f"**{attribute.key}**: {facts}", docs, _code(shown_value(version, slot))]
    if block and slot.path[-1] == "type":
        return [f"**{block.label}**", summary(block.cls)]
    return [] if block else [_code(shown_value(version, slot))]


def _in_sql(cursor: Cursor, query: Query) -> tuple[Span, str] | None:
    from sdl.sql.rules.registry import find_rules

    views, version = query.views(), cursor.version
    for name in query.names():
        if not cursor.is_in(span := query.text.locate(name.start, name.end).in_file()):
            continue
        if name.role == "function":
            rules = find_rules(name.text)
            calls = "\n".join(f"{name.text}: {rule.notation}" for rule in rules)
            return _joined(span, [_code(calls, "text"), *{rule.options.get("note") for rule in rules}])
        if name.role != "other":
            id = views.get(name.table or "")
            return _joined(span, _entity(version, version.root.at((DATA_OBJECTS, id))) if id else [])
        frames = frames_at(version, query.slot)
        own = query.views(frames).get(name.table or "", "")
        ids = [own] if own in frames else query.read_among(frames)
        fields = {id: frames[id].find(name.text) for id in ids}
        lines = [f"{id}.{field.name} {field.type}" for id, field in fields.items() if field]
        return _joined(span, [_code("\n".join(lines), "sql")])
    return None
