"""Finds out whether a run would do anything, and changes nothing."""

from contextlib import closing

from sdl.actions.publication import Publication
from sdl.actions.subfeed import SubFeed
from sdl.modes.base import NoData
from sdl.run.dag import Dag
from sdl.run.phases import Phases
from sdl.run.pipeline import Pipeline
from sdl.run.request import RunRequest
from sdl.run.result import RunFailed
from sdl.run.runner import check, opened
from sdl.run.session import reveal
from sdl.run.tries import Failure, Retrier, Try


def can_be_idle(selected: Dag) -> bool:
    """Whether each action at the start takes only what is new."""
    starts = [action for id, action in selected.actions.items() if not selected.predecessors[id]]
    return bool(starts) and all(action.takes_only_news for action in starts)


def finds_work(pipeline: Pipeline, request: RunRequest) -> bool:
    """Raises where a source is out of reach."""
    pipeline, selected = reveal(pipeline, check(pipeline, request))
    retrier = Retrier(pipeline.settings.retry)
    phases = Phases(selected, request.partitions, None, pipeline.settings.retry)
    with opened(pipeline, selected, request, run_id=1) as context:
        phases.prepare(context.in_phase("Prepare"))
        if phases.result.failed_phase:
            raise RunFailed(phases.result)
        for action in selected.in_order():
            feeds = phases.feeds_of(action)
            if not action.reason_to_skip(context, feeds):
                try:
                    if retrier.run(context, [action], lambda attempt: _has_work(attempt, phases)):
                        return True
                except Failure as failure:
                    raise failure.error from None
            phases.result.actions[action.id].feeds = {r.id: SubFeed(skipped=True) for r in action.all_outputs}
    return False


def _has_work(attempt: Try, phases: Phases) -> bool:
    action = attempt.action
    if not action.takes_only_news:
        return True
    # A mode is asked with the outputs open. They are left without publishing.
    with closing(Publication(attempt.context, [action])) as publication:
        try:
            return action.finds_work(publication.context, phases.feeds_of(action))
        except NoData:  # A config may say that no data is a failure.
            action.check_metrics(publication.context, {r.id: {} for r in action.outputs}, skipped=True)
            return False
