"""Validates a whole config, and holds the result."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sdl.actions.base import Action
from sdl.config.blocks import block_shape
from sdl.config.diagnostics import ConfigError, ConfigWarning
from sdl.config.files import ConfigFiles, duplicate_ids
from sdl.config.model import Entity
from sdl.config.reader import LayoutError, Reader, Reported, ShapeError, kebab
from sdl.config.secret_providers import read_providers
from sdl.config.sections import Entities
from sdl.config.shapes import is_null
from sdl.connections import Connection
from sdl.dataobjects.base import DataObject
from sdl.engines.spark.settings import master_problems
from sdl.errors import SdlError, did_you_mean
from sdl.handlers.base import Handler
from sdl.hocon import Object
from sdl.run import checks, engines, housekeeping, increments, job_checks, safety, transactions
from sdl.run.dag import Dag
from sdl.run.job import Job
from sdl.run.settings import Global
from sdl.run.watch import wiring
from sdl.storage.location import canonical

if TYPE_CHECKING:
    from sdl.columns.cache import Cache

GLOBAL = "global"
SECTIONS: dict[str, type[Entity]] = {
    "connections": Connection,
    "dataObjects": DataObject,
    "actions": Action,
    "handlers": Handler,
    "jobs": Job,
}
REQUIRED_SECTIONS = ("dataObjects", "actions")


class Pipeline(NamedTuple):
    """A config, with the problems that validation found in it."""

    files: ConfigFiles
    settings: Global
    data_objects: Mapping[str, DataObject]
    dag: Dag
    problems: Sequence[SdlError]
    """In file order. Unless all are warnings, the other fields hold only the parts that are whole."""
    owners_with_secrets: Collection[str]
    handlers: Mapping[str, Handler]
    jobs: Mapping[str, Job]
    master: str | None
    """Of the Spark that frame actions run on, unless they name their engine."""
    flawed: Collection[str]
    """The labels of the entities that could not be read in full, or that use such a one."""
    connections: Mapping[str, Connection]

    @property
    def has_errors(self) -> bool:
        return any(not isinstance(problem, ConfigWarning) for problem in self.problems)

    def data_object(self, id: str) -> DataObject:
        if id not in self.data_objects:
            hint = (
                did_you_mean(id, self.data_objects)
                or f"the IDs are {', '.join(list(self.data_objects)[:20])}"
            )
            raise ConfigError([SdlError(f"key not found: DataObject~{id}", hint=hint)])
        return self.data_objects[id]

    def with_secrets_for(self, entities: Sequence[Entity], with_references: bool) -> Pipeline:
        """The same config, with the secrets that these entities need and no others."""
        if not self.owners_with_secrets:
            return self
        needed, pending = {GLOBAL}, list(entities)
        while pending:
            entity = pending.pop()
            if entity.label not in needed:
                needed.add(entity.label)
                pending += [reference.target for reference in entity.references() if with_references]
        if needed.isdisjoint(self.owners_with_secrets):
            return self
        return validate(self.files, needed, self.master)


def validate(
    files: ConfigFiles, revealed_owners: Collection[str] = (), master: str | None = None
) -> Pipeline:
    master = engines.chosen_master(master)
    root = files.resolved.root
    reader = Reader(files.user_code, revealed_owners)
    problems: list[SdlError] = list(files.resolved.errors)
    broken = {error.span.source for document in files.documents for error in document.errors if error.span}
    settings = _read_global(root, reader)
    access = settings.access
    entities = Entities(reader, files.memory, surroundings=(access, list(reader.secrets.providers)))
    problems += _agent_problems(root, entities)
    misspelt = dict(_misspelt_sections(root))
    problems += misspelt.values()
    for name, base in SECTIONS.items():
        section = root.fields.get(name)
        absent = section is None or is_null(section)
        if name in misspelt or (absent and name in REQUIRED_SECTIONS):
            entities.give_up_on(base.kind)
            if name not in misspelt and not files.resolved.errors:
                start = files.sources[0].locate(0, 0)
                problems.append(ShapeError(f"missing section '{name}'", start, f"add {name} {{ ... }}"))
        entities.read_section(name, section, base)
        problems += duplicate_ids(files.documents, name, base.kind)
    for entity in entities.built.values():
        if isinstance(entity, DataObject):
            entity.adopt_access(access)
    problems += entities.link(list(broken))
    problems += reader.problems
    problems = [
        *engines.left_to_spark(problems, entities.built, master is not None),
        *master_problems(master),
    ]
    whole = [entity for label, entity in entities.built.items() if label not in entities.flawed]
    objects = [entity for entity in whole if isinstance(entity, DataObject)]
    dag = Dag(entity for entity in entities.built.values() if isinstance(entity, Action))
    problems += list(dag.cycle_problems()) or transactions.problems(dag)
    problems += increments.recursion_problems(dag, settings)
    problems += increments.comparison_problems(dag, (e for e in whole if isinstance(e, Action)))
    by_id = {obj.id: obj for obj in objects}
    handlers = {entity.id: entity for entity in whole if isinstance(entity, Handler)}
    jobs = {entity.id: entity for entity in whole if isinstance(entity, Job)}
    is_whole = not broken and all(label.startswith("Job~") for label in entities.flawed)
    problems += job_checks.problems(jobs, dag if is_whole else None, settings.runner)
    calls = wiring.calls_of(settings, dag, jobs.values())
    problems += wiring.handler_problems(calls, handlers.values(), entities.ids(Action.kind))
    problems += wiring.log_problems(settings, by_id, entities.ids(DataObject.kind))
    problems += safety.name_clashes(objects)
    problems += housekeeping.problems(entity for entity in whole if isinstance(entity, Action))
    problems += checks.problems(dag, objects)
    configs = {str(path): f"the config {path}" for path in files.paths}
    place_of = files.memory.disk.kept(canonical, lambda: cache(canonical)) if files.memory else canonical
    problems += safety.target_problems(dag, objects, configs, place_of)
    problems = [
        p
        for p in problems
        if not (isinstance(p, LayoutError) and p.span and p.span.in_file().source in broken)
    ]
    return Pipeline(
        files,
        settings,
        by_id,
        dag,
        in_file_order(problems, files),
        reader.owners_with_secrets,
        handlers,
        jobs,
        master,
        entities.flawed,
        {entity.id: entity for entity in whole if isinstance(entity, Connection)},
    )


def lint(
    files: ConfigFiles, rule_files: Sequence[Path] = (), master: str | None = None
) -> Sequence[SdlError]:
    """The problems of a config and of its columns, with those that a team's own JSON Schemas find."""
    problems = all_problems(validate(files, master=master))
    if rule_files and not files.resolved.errors:
        from sdl.run.team_rules import violations

        kinds = {name: base.kind for name, base in SECTIONS.items()}
        problems += [found for file in rule_files for found in violations(files.resolved.root, file, kinds)]
    return in_file_order(problems, files)


def all_problems(pipeline: Pipeline, kept: Cache | None = None) -> list[SdlError]:
    """With those of the columns."""
    from sdl.run.columns import column_problems

    return in_file_order([*pipeline.problems, *column_problems(pipeline, kept)], pipeline.files)


def in_file_order(problems: Sequence[SdlError], files: ConfigFiles) -> list[SdlError]:
    """A mistake in a template shows in every object that uses it, and is listed once."""
    ranks = {source: rank for rank, source in enumerate(files.sources)}
    unique: dict[object, SdlError] = {}
    for problem in problems:
        problem.span = problem.span and problem.span.in_file()
        unique.setdefault((str(problem.span), problem.message), problem)
    return sorted(
        unique.values(),
        key=lambda p: (
            (ranks.get(p.span.source, len(ranks)), p.span.source.name, p.span.start)
            if p.span
            else (-1, "", 0)
        ),
    )


def _read_global(root: Object, reader: Reader) -> Global:
    block = root.fields.get(GLOBAL)
    if block is None or is_null(block):
        return Global()
    providers = read_providers(block, reader)
    reader.enter(GLOBAL, GLOBAL, block)
    try:
        settings: Global = block_shape(Global).read(
            block, reader, root.key_span(GLOBAL), secret_providers=providers
        )
    except Reported:
        return Global()
    return settings


def _agent_problems(root: Object, entities: Entities) -> Iterator[SdlError]:
    agents = root.fields.get("agents")
    if not isinstance(agents, Object):
        return
    for id, agent in agents.fields.items():
        if isinstance(agent, Object):
            message = "sdl does not support SDLB's agents"
            yield SdlError(message, agents.key_span(id), "run sdl on that machine", f"Agent~{id}")
            connections = agent.fields.get("connections")
            for name in connections.fields if isinstance(connections, Object) else ():
                entities.give_up_on_one(f"{Connection.kind}~{name}")


def _misspelt_sections(root: Object) -> Iterator[tuple[str, SdlError]]:
    """Other top-level keys are free for variables, so one must also hold what the section would."""
    names = {name.lower(): name for name in (GLOBAL, *SECTIONS)}
    global_keys = {kebab(attribute.key) for attribute in block_shape(Global).attributes}
    for key, block in root.fields.items():
        if key in names.values() or not isinstance(block, Object):
            continue
        for close in get_close_matches(key.lower(), names, n=1, cutoff=0.8):
            if close == GLOBAL:
                fits = any(kebab(inner) in global_keys for inner in block.fields)
            else:
                fits = any(
                    isinstance(inner, Object) and "type" in inner.fields for inner in block.fields.values()
                )
            if fits:
                hint = f'did you mean "{names[close]}"?'
                yield names[close], LayoutError(f'unknown section "{key}"', root.key_span(key), hint)
