"""Problems of a config, and how they read."""

from collections.abc import Sequence
from typing import Any

from sdl.config import masking
from sdl.errors import SdlError
from sdl.source import Span

_EXCERPT_WIDTH = 160


class ConfigWarning(SdlError):
    """A problem that does not stop a run."""


class Problems(SdlError):
    """Several errors, found together."""

    def __init__(self, problems: Sequence[SdlError]) -> None:
        super().__init__("\n".join(str(masking.scrub(problem)) for problem in problems))
        self.problems = problems


class ConfigError(Problems):
    """The config, or the way it was asked for, is wrong. Nothing has run."""


def problems_in(error: SdlError) -> Sequence[SdlError]:
    return error.problems if isinstance(error, Problems) else [error]


def severity(problem: SdlError) -> str:
    return "warning" if isinstance(problem, ConfigWarning) else "error"


def excerpt(span: Span) -> str:
    """The source line, and a line with a marker below it."""
    line, column = span.source.line_and_column(span.start)
    text = masking.masked_line(span).replace("\t", " ")
    skipped = column - _EXCERPT_WIDTH // 2 if column > _EXCERPT_WIDTH else 0
    text, indent = text[skipped : skipped + _EXCERPT_WIDTH], column - 1 - skipped
    width = max(1, min(span.end - span.start, len(text) - indent))
    return f"{line:>5} | {text}\n      | {' ' * indent}{'^' * width}"


def render(problem: SdlError) -> str:
    """The place and the message, the source line with a marker, and the hint; credentials masked."""
    place = f"{problem.span}: " if problem.span else ""
    lines = [f"{place}{severity(problem)}: {masking.mask(problem.headline)}"]
    if problem.span:
        lines.append(excerpt(problem.span))
    if problem.during:
        lines.append(f"      during: {problem.during}")
    if problem.hint:
        lines.append(f"      hint: {masking.mask(problem.hint)}")
    return "\n".join(lines)


def as_dict(problem: SdlError) -> dict[str, Any]:
    """For JSON, with credentials masked."""
    finding: dict[str, Any] = dict.fromkeys(("file", "line", "column", "endLine", "endColumn"))
    if span := problem.span:
        finding["file"] = span.source.name
        finding["line"], finding["column"] = span.source.line_and_column(span.start)
        finding["endLine"], finding["endColumn"] = span.source.line_and_column(span.end)
    return finding | {
        "severity": severity(problem),
        "object": problem.owner,
        "message": masking.mask(problem.headline),
        "hint": problem.hint and masking.mask(problem.hint),
        **({"during": problem.during} if problem.during else {}),
    }
