"""A small shop's lake with a past, for the tests and for the README's picture."""

import random
from contextlib import chdir, suppress

import sdl

CONFIG = """
dataObjects {
  raw-orders {
    type = CsvFileDataObject, path = in/orders
    schema = "id int, customer int, amount decimal(9,2), day date, note string"
    metadata { layer = raw, description = "The shop's nightly export" }
  }
  raw-customers {
    type = CsvFileDataObject, path = in/customers, schema = "id int, email string, country string"
    sensitiveColumns = [email]
    metadata { layer = raw, description = "From the CRM", tags = [personal] }
  }
  orders {
    type = ParquetFileDataObject, path = lake/orders
    constraints = [{ name = positive, expression = "amount > 0", description = "Refunds come separately" }]
    expectations = [
      { type = CountExpectation, name = enough, expectation = "> 100" }
      {
        type = SQLFractionExpectation, name = noNote, countConditionExpression = "note is null"
        expectation = "< 0.1", failedSeverity = Warn
      }
    ]
    metadata { layer = clean, description = "One row for each paid order", tags = [finance] }
  }
  customers {
    type = ParquetFileDataObject, path = lake/customers, sensitiveColumns = [email]
    metadata { layer = clean, description = "One row for each customer", tags = [personal] }
  }
  sales { type = ParquetFileDataObject, path = lake/sales, metadata.layer = mart }
  revenue {
    type = ParquetFileDataObject, path = lake/revenue
    constraints = [
      { name = plausible, expression = "total < 100000", errorMsgCols = [country, total] }
    ]
    metadata { layer = mart, description = "By country and day", tags = [finance] }
  }
  markets { type = ParquetFileDataObject, path = lake/markets, metadata.layer = mart }
  report { type = CsvFileDataObject, path = out/report, metadata.layer = export }
}
actions {
  load-orders { type = CopyAction, inputId = raw-orders, outputId = orders }
  load-customers { type = CopyAction, inputId = raw-customers, outputId = customers }
  join-sales {
    type = CustomDataFrameAction, inputIds = [orders, customers], outputIds = [sales]
    transformers = [{
      type = SQLDfsTransformer
      code.sales = "select o.id, amount, day, country from orders o join customers c on customer = c.id"
    }]
  }
  sum-revenue {
    type = CopyAction, inputId = sales, outputId = revenue
    transformers = [{ type = SQLDfTransformer, code = "select country, day, sum(amount) total from sales group by 1, 2" }]
  }
  rank-markets {
    type = CopyAction, inputId = customers, outputId = markets
    transformers = [{ type = SQLDfTransformer, code = "select country, count(*) people from customers group by 1" }]
  }
  export { type = CopyAction, inputId = revenue, outputId = report }
}
jobs {
  nightly {
    feedSel = "ids:.*", parameters.region = all
    schedule { cron = "30 2 29 2 *", timeZone = "Europe/Zurich" }
    metadata.description = "From the exports to the report"
  }
  crm { feedSel = "ids:load-customers" }
  profiles { profileIds = [orders, customers], metadata.description = "For the catalog" }
}
"""
MARKUP = '<img src=x onerror="document.title=1"><b>bold</b>'


def _write(file, lines):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("\n".join(lines) + "\n")


def build(root, runs):
    """Each run succeeds, but the last, in which one amount is far too high."""
    dice = random.Random(1)
    _write(root / "feeds/app.conf", [CONFIG])
    countries = ["CH"] * 5 + ["DE"] * 3 + ["FR", "FR", "IT", "AT"]
    people = (f"{id},person{id}@example.com,{dice.choice(countries)}" for id in range(400))
    _write(root / "in/customers/all.csv", ["id,email,country", *people])
    notes = ["web", "web", "web", "app", "app", "phone", "", '"' + MARKUP.replace('"', '""') + '"']
    with chdir(root):
        for number in range(runs):
            orders = [
                f"{id},{dice.randrange(400)},{dice.gammavariate(2, 30) + 1:.2f},2027-01-{dice.randint(1, 28):02},{dice.choice(notes)}"
                for id in range(2000 + 60 * number + dice.randrange(400))
            ]
            if number == runs - 1:
                orders.append("99999,7,1250000.00,2027-01-28,web")
            _write(root / "in/orders/all.csv", ["id,customer,amount,day,note", *orders])
            with suppress(sdl.RunFailed):
                sdl.load("feeds").run("ids:.*", name="nightly")
