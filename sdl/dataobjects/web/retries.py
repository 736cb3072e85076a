"""Repeats a request that has failed for a reason that passes."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import NoReturn, TypeVar, cast

import tenacity

from sdl.context import Context
from sdl.dataobjects.web.settings import RequestRetry
from sdl.errors import TransientError
from sdl.logs import log

Result = TypeVar("Result")


class Unavailable(TransientError):
    retry_after = 0.0
    """Seconds that the server has asked for."""
    may_have_arrived = True


class Unreachable(Unavailable):
    may_have_arrived = False


def with_retries(
    context: Context,
    policy: RequestRetry,
    request: tuple[str, str],
    attempt: Callable[[], Result],
    repeats: Callable[[Unavailable], bool],
) -> Result:
    """A `request` (method and URL) that has used up its attempts gets just one each time that its action
    is tried again, so that the two counts add up and do not multiply."""
    given_up: dict[tuple[str, str], float] = context.memo.setdefault(Unavailable, {})
    attempts = policy.attempts
    delay = policy.delay.length.total_seconds() if policy.delay else 0.5
    most_seconds = policy.max_wait.length.total_seconds() if policy.max_wait else 300

    def sleep(seconds: float) -> None:
        context.cancelled.wait(max(seconds, 0))
        context.stop_if_cancelled()

    if request in given_up:
        if (seconds := given_up[request] - time.monotonic()) > most_seconds:
            message = f"{' '.join(request)} was not sent, as the server asks to wait another {seconds:,.0f} s"
            raise TransientError(message, hint="run again later, or raise retry.maxWait")
        sleep(seconds)
        attempts = 1
        given_up.pop(request, None)

    def give_up(state: tenacity.RetryCallState) -> NoReturn:
        error = _failure(state)
        given_up[request] = time.monotonic() + error.retry_after
        error.message += f" ({state.attempt_number} attempts)" if state.attempt_number > 1 else ""
        if error.retry_after and state.attempt_number < attempts:
            error.hint = f"the server asks to wait {error.retry_after:,.0f} s, more than retry.maxWait leaves"
        raise error

    backoff = tenacity.wait_exponential(multiplier=delay, max=60) + tenacity.wait_random(0, delay / 4)
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda error: isinstance(error, Unavailable) and repeats(error)),
        wait=lambda state: max(backoff(state), _failure(state).retry_after),
        stop=lambda s: s.attempt_number >= attempts or s.idle_for + s.upcoming_sleep > most_seconds,
        before_sleep=lambda s: log.warning(
            "%s - trying again in %.1f s", _failure(s).message, s.upcoming_sleep
        ),
        sleep=sleep,
        retry_error_callback=give_up,
    )(attempt)


def _failure(state: tenacity.RetryCallState) -> Unavailable:
    assert state.outcome
    return cast(Unavailable, state.outcome.exception())
