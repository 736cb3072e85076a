"""Sends an alert about no real run, to show that it arrives."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from sdl.config import masking
from sdl.config.diagnostics import ConfigError
from sdl.errors import SdlError, as_sdl_error, did_you_mean
from sdl.handlers.alert import Alert
from sdl.handlers.base import Occasion
from sdl.handlers.facts import RunIdentity
from sdl.run.pipeline import Pipeline
from sdl.run.session import with_secrets
from sdl.run.watch.outcomes import run_facts

_NAME = "sdl alerts test"


def send_trials(
    pipeline: Pipeline, ids: Sequence[str], environment: str | None
) -> Iterator[tuple[str, SdlError | None]]:
    """Gives each alert's label, and its error if it has failed."""
    alerts = {id: handler for id, handler in pipeline.handlers.items() if isinstance(handler, Alert)}
    if unknown := [id for id in ids if id not in alerts]:
        raise ConfigError(
            [SdlError(f'no alert has the ID "{id}"', hint=did_you_mean(id, alerts)) for id in unknown]
        )
    if not alerts:
        raise ConfigError([SdlError("the config has no alert", hint="add one to the section handlers")])
    facts = run_facts(_NAME, "TEST", "Exec", "This is a trial. Nothing has failed.", datetime.now(UTC), ())
    run = RunIdentity(application=_NAME, feed="", environment=environment)
    for id in ids or alerts:
        try:
            alert = with_secrets(pipeline, [alerts[id]]).handlers[id]
            alert.prepare()
            alert.handle(Occasion(facts, run, {}, alert.parameters))
        except Exception as error:
            yield alerts[id].label, masking.scrub(as_sdl_error(error, alerts[id].label))
        else:
            yield alerts[id].label, None
