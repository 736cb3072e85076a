"""A seeded DAG of ordinary queries: projections, filters, joins, aggregates, windows, unions and CTEs."""

from random import Random
from typing import NamedTuple

from benchmarks.bench import Bench, draw, pick
from benchmarks.pipeline import Pipeline, Source, Step

_ROWS = 1000
_SOURCES = 5

# The kinds of column: n for a number, m for money, t for text and d for a date.
_NAMES = {
    "n": ["quantity", "score", "visits", "stock", "priority"],
    "m": ["price", "cost", "balance", "fee", "margin"],
    "t": ["region", "channel", "category", "status", "brand"],
    "d": ["created", "shipped", "due", "paid", "updated"],
}
# {k} is a small constant. Values stay bounded, however long the chain.
_EXPRESSIONS = {
    "n": [
        "({n} * {k} + {n2}) % 1000",
        "abs({n} - {n2})",
        "coalesce(nullif({n}, {k}), {n2})",
        "case when {m} > {k}0 then {n} else {k} end",
        "cast(length({t}) + {k} as int)",
        "cast(month({d}) as int)",
        "greatest({n}, {k})",
    ],
    "m": [
        "cast({m} * 0.9{k} as decimal(12, 2))",
        "cast(least({m} + {m2}, 9999.99) as decimal(12, 2))",
        "cast(round({m}, 1) as decimal(12, 2))",
        "case when {t} like '%e%' then {m} else {m2} end",
        "cast({n} * 1.{k}5 as decimal(12, 2))",
    ],
    "t": [
        "upper({t})",
        "lower(trim({t}))",
        "substring({t}, 1, {k})",
        "concat(left({t}, 4), '-', cast({n} % {k} as string))",
        "replace({t}, '-', '_')",
        "case when {n} < {k}0 then 'low' when {n} < {k}00 then 'medium' else 'high' end",
    ],
    "d": [
        "{d} + {k}",
        "last_day({d})",
        "greatest({d}, {d2})",
        "case when {n} > {k}00 then {d} else {d2} end",
    ],
}
# Each keeps nearly all rows.
_FILTERS = [
    "{n} <> {k}{k}",
    "{m} >= 0.{k} or {n} > {k}",
    "{t} is not null and {t} not in ('void', 'test')",
    "{d} between date '2020-01-0{k}' and date '2035-12-31'",
    "{t} not like 'x{k}%'",
]
_WINDOWS = [
    ("n", "cast(row_number() over (partition by {t} order by {d} desc, id) as int)"),
    ("n", "cast(dense_rank() over (order by {n}) as int)"),
    ("m", "max({m}) over (partition by {t} order by id rows between {k} preceding and current row)"),
    ("d", "coalesce(lag({d}) over (partition by {t} order by id), {d})"),
]
_AGGREGATES = [
    ("n", "cast(count(*) as int)"),
    ("n", "cast(count(distinct {n}) as int)"),
    ("n", "cast(sum({n}) % 1000 as int)"),
    ("m", "max({m})"),
    ("d", "min({d})"),
]

Columns = list[tuple[str, str]]
"""Pairs of a kind and SQL."""


class _Table(NamedTuple):
    """It has a unique `id`, and a column of each kind."""

    name: str
    columns: Columns

    def __str__(self) -> str:
        return f"{{{self.name}}}"

    def aliased(self, alias: str) -> Columns:
        return [(kind, f"{alias}.{name}") for kind, name in self.columns]


def varied_pipeline(bench: Bench, steps: int) -> Pipeline:
    random = Random(1)
    pipeline = Pipeline({}, [])
    tables = []
    for number in range(_SOURCES):
        salt = 4 * number
        values = {
            "id": "i",
            "quantity": f"{draw(salt, 1000)}::int",
            "price": f"({draw(salt + 1, 50_000)} * 0.01)::decimal(12, 2)",
            "region": pick(salt + 2, "North", "South ", "East", " west", "Centre", "over-seas"),
            "created": f"date '2020-01-01' + {draw(salt + 3, 1500)}::int",
        }
        name = f"source_{number}"
        pipeline.sources[name] = Source(bench.data(f"{name}.parquet", values, _ROWS))
        tables.append(_Table(name, [(kind, names[0]) for kind, names in _NAMES.items()]))
    for number in range(bench.scaled(steps)):
        query = _Query(random)
        pipeline.steps.append(Step(f"step_{number}", query.over(*random.sample(tables, 2))))
        tables.append(_Table(f"step_{number}", query.outputs))
    return pipeline


class _Query:
    def __init__(self, random: Random) -> None:
        self.random = random
        kinds = [*_NAMES, *random.choices(list(_NAMES), k=random.randint(0, 4))]
        # The suffix keeps an output's name from hiding an input's.
        self.outputs = [
            (kind, f"{name}_{random.randrange(100_000)}")
            for kind, names in _NAMES.items()
            for name in random.sample(names, kinds.count(kind))
        ]

    def over(self, a: _Table, b: _Table) -> str:
        own = a.columns
        match self.random.choice(["plain", "filter", "filter", "join", "join", "group", "window", "union"]):
            case "plain":
                return f"{self._select('id', own)}\nfrom {a}"
            case "filter":
                return f"{self._select('id', own)}\nfrom {a}\nwhere {self._filter(own)}"
            case "join":
                both = a.aliased("a") + b.aliased("b")
                return f"{self._select('a.id', both)}\nfrom {a} a\njoin {b} b on b.id = a.id"
            case "group":
                key = self._fill("{t}", own)
                kind, aggregate = self.random.choice(_AGGREGATES)
                totals = f"select {key} as k, {self._fill(aggregate, own)} as total from {a} group by {key}"
                select = self._select("a.id", a.aliased("a"), (kind, "g.total"))
                return f"with totals as ({totals})\n{select}\nfrom {a} a\nleft join totals g on g.k = a.{key}"
            case "window":
                kind, window = self.random.choice(_WINDOWS)
                return f"{self._select('id', own, (kind, self._fill(window, own)))}\nfrom {a}"
            case _:
                split = self.random.randrange(_ROWS)
                first = f"{self._select('id', own)}\nfrom {a} where id < {split}"
                return f"{first}\nunion all\n{self._select('id', b.columns)}\nfrom {b} where id >= {split}"

    def _select(self, id: str, columns: Columns, *given: tuple[str, str]) -> str:
        pending = dict(given)
        items = [id]
        for kind, name in self.outputs:
            template = self.random.choice(_EXPRESSIONS[kind]) if self.random.random() < 0.5 else f"{{{kind}}}"
            items.append(f"{pending.pop(kind, None) or self._fill(template, columns)} as {name}")
        return "select " + ",\n  ".join(items)

    def _filter(self, columns: Columns) -> str:
        return self._fill(self.random.choice(_FILTERS), columns)

    def _fill(self, template: str, columns: Columns) -> str:
        chosen = {
            kind + suffix: self.random.choice([sql for own, sql in columns if own == kind])
            for kind in _NAMES
            for suffix in ("", "2")
        }
        return template.format(k=self.random.randint(2, 9), **chosen)
