"""Opens what one run, or one look at data, works with."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial

from sdl.config.diagnostics import Problems
from sdl.config.model import Entity
from sdl.context import ConfigFacts, Context, RunFacts
from sdl.engines.scratch import Scratch
from sdl.errors import SdlError
from sdl.resources import Resources
from sdl.run import checks, columns, engines, increments
from sdl.run.dag import Dag
from sdl.run.pipeline import Pipeline
from sdl.transaction import Transaction


def with_secrets(pipeline: Pipeline, entities: Sequence[Entity], with_references: bool = True) -> Pipeline:
    revealed = pipeline.with_secrets_for(entities, with_references)
    if revealed.has_errors:
        raise Problems(revealed.problems)
    return revealed


def reveal(pipeline: Pipeline, selected: Dag, with_references: bool = True) -> tuple[Pipeline, Dag]:
    """Both again, with the secrets that the selected actions need."""
    revealed = with_secrets(pipeline, list(selected.actions.values()), with_references)
    if revealed is pipeline:
        return pipeline, selected
    return revealed, Dag(revealed.dag.actions[id] for id in selected.actions)


def _facts_of(pipeline: Pipeline) -> ConfigFacts:
    dag = pipeline.dag
    return ConfigFacts(
        pipeline=pipeline,
        has_master=pipeline.master is not None,
        checked_on_read=checks.checked_on_read(dag, pipeline.data_objects.values()),
        input_counts_wanted=checks.input_counts_wanted(dag),
        holding_increments=increments.holding_increments(dag),
        merged_into=increments.merged_into(dag),
        consumed_inputs=increments.consumed_inputs(dag),
        unsafe_to_reload=increments.unsafe_to_reload(dag),
        co_writers=increments.co_writers(dag),
    )


@contextmanager
def open_context(
    pipeline: Pipeline, feed: str = "", application: str = "", run_id: int = 1
) -> Iterator[Context]:
    from sdl.engines.duckdb.engine import DuckDbEngine

    run = RunFacts(feed=feed, application=application or feed, run_id=run_id, started=datetime.now(UTC))
    scratch, resources, transaction = Scratch(), Resources(), Transaction()
    memory = limit.byte_count if (limit := pipeline.settings.memory_limit) else None
    engine = DuckDbEngine(pipeline.settings.sql_settings(run.started), scratch, memory=memory)
    allowed = pipeline.settings.allow_overwrite_all_partitions_without_partition_values
    try:
        yield Context(
            engine=engine,
            spark_engine=partial(engines.spark_engine, pipeline.settings, pipeline.master),
            scratch=scratch,
            resources=resources,
            transaction=transaction,
            run=run,
            phase="Exec",
            config=_facts_of(pipeline),
            secrecy=columns.Masks(pipeline) if columns.has_sensitive_columns(pipeline) else None,
            overwrite_all_allowed=frozenset(reference.id for reference in allowed),
        )
    except SdlError as error:
        scratch.name_origins(error)
        raise
    finally:
        transaction.close()
        resources.close()
        engine.close()
        scratch.clear()
