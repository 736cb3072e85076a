"""The second day's snapshot of 5M customers, 2% of them changed, new or gone, goes into their history."""

from collections.abc import Callable
from pathlib import Path

import duckdb

from benchmarks.answers import fingerprint
from benchmarks.bench import Bench, draw, pick
from benchmarks.race import Answer, Command, Contender, measure, race
from benchmarks.report import Target
from benchmarks.tools import histories
from benchmarks.tools.histories import DATABASE, INPUT, Keeper

SetUp = Callable[[Bench, dict[str, str], Path], Keeper]
TOOLS: dict[str, SetUp] = {
    "sdl": histories.sdl,
    "floor": histories.floor,
    "dbt": histories.dbt,
    "sqlmesh": histories.sqlmesh,
    "dlt": histories.dlt,
}
_TYPES = {
    "id": "bigint",
    "name": "varchar",
    "email": "varchar",
    "country": "varchar",
    "segment": "varchar",
    "balance": "decimal(12, 2)",
    "signed_up": "date",
}


def run(bench: Bench) -> str:
    days = _snapshots(bench, bench.scaled(5_000_000))
    contenders = [_contender(bench, name, set_up, days) for name, set_up in TOOLS.items()]
    return race(bench, "history", contenders, Target(2, gigabytes=1.5))


def _snapshots(bench: Bench, keys: int) -> list[Path]:
    first = {
        "id": "i",
        "name": f"{pick(1, 'Anna', 'Björn', 'Chloé', 'Dev', 'Emil')} || ' Family' || {draw(2, 200_000)}",
        "email": f"'user' || i || {pick(3, '@example.com', '@mail.test')}",
        "country": pick(4, "CH", "DE", "FR", "IT", "AT", "US", "GB", "JP", "ES"),
        "segment": f"nullif({pick(5, 'retail', 'retail', 'business', 'public', '')}, '')",
        "balance": f"{draw(6, 1_000_000)} * 0.01",
        "signed_up": f"date '2015-01-01' + {draw(7, 2900)}::int",
    }
    fate = draw(8, 1000)
    second = first | {
        "id": f"if({fate} = 0, i + {keys}, i)",
        # No value changes to or from null: SQLMesh would put the other version's value in its place.
        "country": f"if({fate} between 1 and 4, 'NL', {first['country']})",
        "balance": f"{first['balance']} + if({fate} between 5 and 18, 10, 0)",
    }
    typed = ({name: f"({sql})::{_TYPES[name]}" for name, sql in day.items()} for day in (first, second))
    return [bench.data(Path(histories.SNAPSHOT).name, columns, keys) for columns in typed]


def _contender(bench: Bench, name: str, set_up: SetUp, days: list[Path]) -> Contender:
    keepers: dict[Path, Keeper] = {}

    def prepare(folder: Path) -> Command:
        keeper = keepers[folder] = set_up(bench, _TYPES, folder)
        (folder / INPUT).symlink_to(days[0].parent)
        measure(keeper.first_day, folder)
        (folder / INPUT).unlink()
        (folder / INPUT).symlink_to(days[1].parent)
        return keeper.second_day

    return Contender(name, prepare, lambda folder: _versions(keepers[folder], folder))


def _versions(keeper: Keeper, folder: Path) -> Answer:
    with duckdb.connect() as database:
        if (folder / DATABASE).exists():
            database.execute(f"attach '{folder / DATABASE}' as db (read_only)")
        rows = f"select {', '.join(_TYPES)} from {keeper.versions()}"
        return {
            "open": fingerprint(database, f"{rows} where {keeper.is_open}"),
            "closed": fingerprint(database, f"{rows} where not ({keeper.is_open})"),
        }
