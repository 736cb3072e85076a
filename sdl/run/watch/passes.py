"""Puts a watcher around each pass of a run."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from sdl.config.diagnostics import ConfigError, Problems
from sdl.context import Phase
from sdl.errors import SdlError
from sdl.logs import Sink, collecting
from sdl.run.columns import has_sensitive_columns
from sdl.run.dag import Dag
from sdl.run.phases import Progress
from sdl.run.pipeline import Pipeline
from sdl.run.record import file_stem
from sdl.run.request import RunRequest
from sdl.run.result import RunResult
from sdl.run.watch.dispatch import ready_handlers
from sdl.run.watch.log_files import debug_filter
from sdl.run.watch.watcher import Watcher


def watched(
    passes: Callable[[Progress | None], Iterator[RunResult]],
    pipeline: Pipeline,
    selected: Dag,
    request: RunRequest,
    progress: Progress | None,
    run: Callable[[Pipeline, RunRequest], object],
) -> Iterator[RunResult]:
    """`run` starts the runs of clean-up actions."""
    sink = Sink(lambda record: None, None, _debugs(selected, request), has_sensitive_columns(pipeline))
    if request.test:  # A dry run writes no log and calls nobody.
        if problems := ready_handlers(pipeline, selected)[1]:
            raise Problems(problems)
        with collecting(sink):
            result = next(passes(progress))
        yield result
        return

    def run_actions(ids: Sequence[str], parameters: Mapping[str, str]) -> None:
        run(pipeline, clean_up_request(request, ids, parameters))

    def changed(phase: Phase, result: RunResult, id: str) -> None:
        watcher.changed(phase, result, id)
        if progress:
            progress(phase, result, id)

    remaining = passes(changed)
    while True:
        watcher = Watcher(pipeline, selected, request, run_actions)
        with watcher.watching(sink):
            result = watcher.result = next(remaining)
        yield result


def _debugs(selected: Dag, request: RunRequest) -> Callable[..., bool] | None:
    if request.debug is True:
        return lambda work: True
    try:
        return debug_filter(selected, request.debug) if request.debug else None
    except SdlError as error:
        raise ConfigError([error]) from error


def clean_up_request(request: RunRequest, ids: Sequence[str], parameters: Mapping[str, str]) -> RunRequest:
    return RunRequest(
        feed_sel=f"ids:(?-i:{'|'.join(ids)})",
        name=f"{file_stem(request.application)[:80]}-clean-up",
        state_path=request.state_path,
        environment=request.environment,
        parameters=parameters,
        log_format=request.log_format,
        debug=request.debug is True,
        fresh=True,
        is_clean_up=True,
    )
