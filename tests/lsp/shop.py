"""A project with a little of everything."""

OBJECTS, ACTIONS, JOBS = "feeds/objects.conf", "feeds/actions.conf", "feeds/jobs.conf"
QUERY, SHARED, PROD = "sql/totals.sql", "shared/variables.conf", "envConfig/prod.conf"

FILES = {
    SHARED: """\
lake.root = data
lake.key = "hunter2-hunter2"
templates.parquet { type = ParquetFileDataObject }
""",
    OBJECTS: """\
include "../shared/variables.conf"
connections.db { type = JdbcTableConnection, url = "jdbc:postgresql://127.0.0.1:1/shop", authMode {
  type = BasicAuthMode, user = shopper, password = ${lake.key}
} }
dataObjects {
  raw-orders {
    type = JsonFileDataObject
    path = ${lake.root}"/~{id}"
    schema = "id int, amount double, buyer struct<city: string>"
    expectations = [{ type = SQLQueryExpectation, name = n, code = "select count(*) as n from raw_orders" }]
  }
  orders = ${templates.parquet} { path = ${lake.root}"/orders" }
  totals { type = ParquetFileDataObject, path = "data/totals", saveMode = Overwrite }
  "top" { type = ParquetFileDataObject, path = "data/top" }
  scans { type = RawFileDataObject, path = "data/scans" }
}
""",
    ACTIONS: '''\
actions {
  clean {
    type = CopyAction
    inputId = raw-orders
    outputId = orders
    transformers = [{ type = SQLDfTransformer, code = "select raw_orders.id, amount from raw_orders" }]
  }
  sum-up {
    type = CustomDataFrameAction
    inputIds = [orders, "raw-orders"]
    outputIds = [totals, top]
    mainInputId = raw-orders
    executionCondition.expression = "not inputSubFeeds['raw-orders'].isSkipped"
    transformers = [{
      type = SQLDfsTransformer
      files.totals = "sql/totals.sql"
    }, {
      type = SQLDfsTransformer
      code.top = """
        select t.total, 'raw_orders' as raw_orders -- raw_orders
        from totals t, %{inputViewName_raw-orders} r where r.id = t.id"""
    }]
    metadata.feed = main
  }
}
''',
    JOBS: """\
jobs.night { feedSel = "ids:clean|sum-up,startFromDataObjectIds:raw-orders,ids:clean.*" }
jobs.all { steps = [night] }
""",
    QUERY: """\
select o.id, sum(o.amount) as total
from orders o join RAW_ORDERS on raw_orders.id = o.id
group by o.id
""",
    PROD: """\
lake.root = "/srv/lake"
dataObjects.raw-orders.path = ${lake.root}"/in"
actions.clean.inputId = raw-orders
""",
}


def changed(name, old, new):
    assert old in FILES[name]
    return FILES[name].replace(old, new, 1)
