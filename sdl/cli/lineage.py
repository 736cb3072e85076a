"""`sdl graph`, `sdl lineage`, `sdl profile` and `sdl schemas`."""

from __future__ import annotations

import math
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from sdl.cli.options import Config, Env, Overrides, StatePath, valid_pipeline
from sdl.cli.reporting import BAD_USAGE_OR_CONFIG, FAILED_IN_EXEC, exit_on_error, print_error
from sdl.cli.tables import local_time, print_json, print_table, printable
from sdl.errors import SdlError

if TYPE_CHECKING:
    from sdl.lineage.columns import Link
    from sdl.lineage.histograms import Histogram
    from sdl.lineage.profile import Profile

Output = Annotated[Literal["text", "json"], typer.Option("--format")]
_DEEPEST_INDENT = 20
_LONGEST_BAR = 30

schemas = typer.Typer(help="Save the sources' columns, for checks with no connection.", no_args_is_help=True)


@schemas.command()
def export(
    config: Config = None,
    env: Env = None,
    overrides: Overrides = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; fail if the file is out of date.")
    ] = False,
) -> None:
    """Ask each source for its columns, and save them in a file to commit."""
    from sdl.lineage.export import export_schemas

    with exit_on_error():
        path, saved, changed, failures = export_schemas(
            valid_pipeline(config, env, overrides), writes=not check
        )
        for failure in failures:
            print_error(failure)
        outcome = f"{'out of date' if check else 'changed'}: {', '.join(changed)}" if changed else "no change"
        print(f"{path}: {len(saved):,} {'schema' if len(saved) == 1 else 'schemas'}; {outcome}")
        if failures:
            print("The sources that failed keep their earlier entries.", file=sys.stderr)
    if failures or (check and changed):
        raise typer.Exit(FAILED_IN_EXEC)


def graph(
    feed_sel: Annotated[
        str | None, typer.Argument(metavar="[SELECTOR]", help="As --feed-sel of sdl run.")
    ] = None,
    config: Config = None,
    env: Env = None,
    overrides: Overrides = None,
    output: Annotated[Literal["text", "mermaid", "svg"], typer.Option("--format")] = "text",
) -> None:
    """Print the actions and the data objects between them."""
    from sdl.lineage import drawing
    from sdl.lineage.graph import graph_of

    draw = {"text": drawing.as_text, "mermaid": drawing.as_mermaid, "svg": drawing.as_svg}[output]
    with exit_on_error():
        sys.stdout.buffer.write(draw(graph_of(valid_pipeline(config, env, overrides), feed_sel)).encode())
        sys.stdout.buffer.flush()


def lineage(
    column: Annotated[
        str, typer.Argument(metavar="ID.COLUMN", help="A data object, and one of its columns.")
    ],
    config: Config = None,
    env: Env = None,
    overrides: Overrides = None,
    output: Output = "text",
) -> None:
    """Show where a column comes from, and what depends on it. No connection is opened."""
    from sdl.lineage.columns import lineage_of
    from sdl.run.columns import columns_of

    with exit_on_error(BAD_USAGE_OR_CONFIG):
        pipeline, (id, _, name) = valid_pipeline(config, env, overrides), column.partition(".")
        if not name:
            raise SdlError(f'"{column}" names no column', hint=f"write {id}.<column>")
        survey = columns_of(pipeline, traces=True)
        found = lineage_of(pipeline, id, name, survey)
        if output == "json":
            print_json(found)
        else:
            print(printable(f"{found.column} {found.type or ''}".strip()))
            for title, links in (("comes from", found.upstream), ("goes into", found.downstream)):
                print(f"\n{title}{'' if links else ' nothing'}")
                for line in _tree(found.column, links, backwards=links is found.upstream):
                    print(printable(line))
        if survey.problems:
            print("Mistakes in the config may hide links; sdl lint shows them.", file=sys.stderr)
        elif found.column.endswith(".*") or any(
            link.how == "unknown" for link in (*found.upstream, *found.downstream)
        ):
            print(
                "Not all columns are known; sdl schemas export finds those of the sources.", file=sys.stderr
            )


def _tree(start: str, links: Sequence[Link], backwards: bool) -> Iterator[str]:
    """What lies behind a column is shown where that first appears."""
    children = defaultdict(list)
    for link in links:
        near = (start if link.how == "condition" else link.target) if backwards else link.source
        children[near].append(link)
    pending, seen = [(link, 1) for link in reversed(children[start])], {start}
    while pending:
        link, depth = pending.pop()
        far, is_condition = link.source if backwards else link.target, link.how == "condition"
        way = f"{link.how} {'of' if is_condition else 'by'} {link.action}" if link.action else "same data"
        behind = [] if is_condition else children[far]
        way += "; see above" if behind and far in seen else ""
        yield f"{'  ' * min(depth, _DEEPEST_INDENT)}{far}  ({way})"
        if behind and far not in seen:
            seen.add(far)
            pending += [(child, depth + 1) for child in reversed(behind)]


def profile(
    id: Annotated[str, typer.Argument(help="A data object.")],
    config: Config = None,
    env: Env = None,
    overrides: Overrides = None,
    state_path: StatePath = None,
    output: Output = "text",
    stored: Annotated[
        bool, typer.Option("--stored", help="Show the latest profile, and read no data.")
    ] = False,
) -> None:
    """Measure each column of a data object: nulls, distinct values, range and histogram."""
    from sdl.lineage.profile import profile_of, stored_profile
    from sdl.run.request import RunRequest
    from sdl.run.session import with_secrets

    with exit_on_error():
        pipeline = valid_pipeline(config, env, overrides)
        access = with_secrets(pipeline, []).settings.access
        folder = RunRequest(feed_sel="", state_path=state_path, environment=env, access=access).state_folder
        found = (stored_profile if stored else profile_of)(pipeline, id, folder)
        if found is None:
            raise SdlError(f"{folder} has no profile of {id}", hint="leave out --stored")
        (print_json if output == "json" else _print_profile)(found)


def _print_profile(found: Profile) -> None:
    from sdl.config.masking import MASK

    print(f"{found.data_object}: {found.rows:,} rows at {local_time(found.taken_at)}\n")
    rows = (
        [
            c.name,
            c.type,
            f"{c.nulls:,}",
            f"{c.distinct:,}",
            *(MASK if c.masked else end or "" for end in (c.min, c.max)),
        ]
        for c in found.columns
    )
    print_table(["COLUMN", "TYPE", "NULLS", "DISTINCT", "MIN", "MAX"], rows)
    for column in found.columns:
        if column.histogram:
            print(f"\n{printable(column.name)}: {column.histogram.of}")
            print("\n".join(_bars(column.histogram)))


def _bars(histogram: Histogram) -> Iterator[str]:
    bars = [(printable(bar.label) or '""', bar.count) for bar in histogram.bars]
    bars += [("(others)", histogram.others)] if histogram.others else []
    width, most = max(len(label) for label, _ in bars), max(1, *(count for _, count in bars))
    for label, count in bars:
        bar = "#" * math.ceil(count * _LONGEST_BAR / most)
        yield f"  {label:<{width}}  {count:>{len(f'{most:,}')},}  {bar}".rstrip()
