"""From the results of a run to the facts that it exports."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta

from sdl.actions.base import Action
from sdl.config.diagnostics import excerpt
from sdl.config.masking import mask
from sdl.errors import SdlError, TransientError
from sdl.handlers.facts import Facts
from sdl.run.result import ActionResult
from sdl.run.watch.events import Problem

_MOST_ERRORS = 20


def describe(errors: Sequence[SdlError]) -> str:
    """The cause comes first, as a phone shows only the start of a message."""
    lines = [
        "; ".join(filter(None, [error.headline, error.hint, error.span and f"at {error.span}"]))
        for error in errors[:_MOST_ERRORS]
    ]
    more = len(errors) - len(lines)
    return _plain("\n".join([*lines, f"and {more:,} more"] if more else lines))


def causes(errors: Sequence[SdlError], phase: str) -> list[str]:
    """Equal for all the data objects that one server or one login has let down."""

    def cause(error: SdlError) -> str:
        if (error.owner or "").startswith("DataObject~"):
            if isinstance(error, TransientError):
                return error.message
            if phase == "Prepare":
                return f"{error.span}: {error.message}"
        return str(error)

    return [cause(error) for error in errors]


def problems(errors: Sequence[SdlError]) -> list[Problem]:
    def parts(error: SdlError) -> list[str | None]:
        place, lines = (str(error.span), excerpt(error.span)) if error.span else (None, None)
        return [error.owner, place, lines, error.during, error.hint, error.rule]

    return [
        Problem(_plain(error.message), *(part and _plain(part) for part in parts(error)))
        for error in errors[:_MOST_ERRORS]
    ]


def _plain(text: str) -> str:
    return mask(text).encode(errors="replace").decode()


def action_facts(action: Action, result: ActionResult, phase: str) -> Facts:
    metrics, main = result.metrics, action.main_output.id if action.outputs else None
    written = [metrics.get(output.id, {}) for output in action.outputs]
    counts = [count for m in written if isinstance(count := m.get("count", m.get("records_written")), int)]
    return Facts(
        component=action.id,
        status=result.state,
        phase=phase,
        started_at=result.started,
        completed_at=result.started + timedelta(seconds=result.seconds)
        if result.started
        else datetime.now(UTC),
        duration=round(result.seconds, 3) if result.started else None,
        message=describe(result.errors) or (result.message and _plain(result.message)),
        row_count=sum(counts) if counts and result.state == "SUCCEEDED" else None,
        tries=result.tries or None,
        metrics={
            name if output == main else f"{output}.{name}": value
            for output, values in metrics.items()
            for name, value in values.items()
        },
    )


def run_facts(
    application: str, status: str, phase: str, message: str, started: datetime, actions: Collection[Facts]
) -> Facts:
    now = datetime.now(UTC)
    counts = [facts.row_count for facts in actions if facts.row_count is not None]
    return Facts(
        component=application,
        status=status,
        phase=phase,
        started_at=started,
        completed_at=now,
        duration=round((now - started).total_seconds(), 3),
        message=message,
        row_count=sum(counts) if counts else None,
    )
