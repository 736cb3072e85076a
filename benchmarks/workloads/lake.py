"""10M orders and 500,000 customers: two CSV files cleaned into Parquet, then joined and aggregated."""

from benchmarks.answers import parquet_writers
from benchmarks.bench import Bench, draw, pick
from benchmarks.pipeline import Pipeline, Source, Step
from benchmarks.race import race
from benchmarks.report import Target
from benchmarks.tools import dbt, floor, kedro, pyspark, sdl, sqlmesh

TOOLS = {
    "sdl": sdl.run,
    "floor": floor.run,
    "sqlmesh": sqlmesh.run,
    "kedro": kedro.run,
    "kedro-ibis": kedro.run_on_ibis,
    "dbt": dbt.run,
    "pyspark": pyspark.run,
}

_ORDERS = """
select cast(order_id as bigint) as order_id, cast(customer_id as int) as customer_id,
       cast(ordered_at as timestamp) as ordered_at, lower(trim(status)) as status,
       upper(trim(product)) as product, cast(quantity as int) as quantity,
       cast(price as decimal(10, 2)) as price, coalesce(cast(discount as int), 0) as discount
from {raw_orders}
where customer_id is not null and cast(quantity as int) > 0 and lower(trim(status)) <> 'test'
"""
_CUSTOMERS = """
select cast(customer_id as int) as customer_id, trim(name) as name, lower(trim(email)) as email,
       upper(trim(country)) as country, coalesce(segment, 'unknown') as segment,
       cast(signed_up as date) as signed_up
from {raw_customers}
where email like '%@%'
"""
_REVENUE = """
select c.country, c.segment, cast(year(o.ordered_at) as int) as order_year,
       cast(month(o.ordered_at) as int) as order_month, count(*) as order_count,
       cast(sum(o.quantity) as bigint) as units, cast(sum(o.quantity * o.price) as decimal(18, 2)) as revenue,
       max(o.discount) as top_discount
from {orders} o join {customers} c on c.customer_id = o.customer_id
where o.status <> 'cancelled'
group by 1, 2, 3, 4
"""


def run(bench: Bench) -> str:
    contenders = parquet_writers(bench, pipeline(bench, 10_000_000), TOOLS)
    return race(bench, "lake", contenders, Target(2, or_of_floor=1.1, gigabytes=1))


def pipeline(bench: Bench, rows: int) -> Pipeline:
    order_count, customer_count = bench.scaled(rows), bench.scaled(rows // 20)
    orders = {
        "order_id": "i + 1",
        "customer_id": f"if({draw(1, 200)} = 0, null, {draw(2, customer_count)})",
        "ordered_at": f"timestamp '2023-01-01' + to_seconds({draw(3, 730 * 86400)})",
        "status": pick(4, *["shipped"] * 9, *["Delivered"] * 6, " OPEN", "open ", "cancelled", "Test"),
        "product": f"{pick(5, 'sku-', 'SKU-', ' sku-')} || {draw(6, 20_000)}",
        "quantity": draw(7, 25),
        "price": f"(99 + {draw(8, 50_000)}) * 0.01",
        "discount": f"if({draw(9, 4)} = 0, 5 * {draw(10, 7)}, null)",
    }
    first_name = pick(11, "Anna", "Björn", " Chloé", "Dev", "Emil ", "Fatima", "Grace", "Hiro")
    last_name = pick(12, " Meier", " Rossi", " García ", " Smith, Jr.", " Novak", " Tanaka")
    customers = {
        "customer_id": "i",
        "name": f"{first_name} || {last_name}",
        "email": f"if({draw(13, 100)} = 0, 'n/a', 'User' || i || {pick(14, '@example.com', '@Mail.test ')})",
        "country": pick(15, "CH", "ch", "DE", " de", "FR", "IT", "AT", "US", "us ", "GB", "JP", "ES"),
        "segment": f"nullif({pick(16, 'retail', 'retail', 'business', 'public', '')}, '')",
        "signed_up": f"date '2015-01-01' + {draw(17, 2900)}::int",
    }
    sources = {
        "raw_orders": _csv(bench, "orders.csv", orders, order_count),
        "raw_customers": _csv(bench, "customers.csv", customers, customer_count),
    }
    steps = [Step("orders", _ORDERS), Step("customers", _CUSTOMERS), Step("revenue", _REVENUE)]
    return Pipeline(sources, steps)


def _csv(bench: Bench, file_name: str, columns: dict[str, str], rows: int) -> Source:
    return Source(bench.data(file_name, columns, rows), tuple(columns))
