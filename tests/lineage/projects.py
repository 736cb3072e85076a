"""Pieces of configs."""

import json

PEOPLE = "id int, name string, email string, country string, salary int, tags array<string>"
ORDERS = "id int, person int, amount int, day date"
KEY = "0123456789abcdef"


def source(id, schema=None, extra=""):
    declared = f'schema = "{schema}"' if schema else ""
    return f'dataObjects.{id} {{\n type = CsvFileDataObject\n path = "in/{id}"\n {declared}\n {extra}\n}}\n'


def target(id, extra=""):
    return f'dataObjects.{id} {{\n type = ParquetFileDataObject\n path = "out/{id}"\n {extra}\n}}\n'


def table(id, key="id", extra=""):
    named = f'path = "out/{id}", table {{ name = {id}, primaryKey = [{key}] }}'
    return f"dataObjects.{id} {{\n type = DeltaLakeTableDataObject, {named}\n {extra}\n}}\n"


def copy(input, output, *steps, extra="", type="CopyAction"):
    wiring = f"type = {type}, inputId = {input}, outputId = {output}"
    return f"actions.to-{output} {{\n {wiring}\n transformers = [{', '.join(steps)}]\n {extra}\n}}\n"


def sql(query, extra=""):
    return f"{{\n type = SQLDfTransformer, code = {json.dumps(query)}\n {extra}\n}}"


def step(type, settings):
    return f"{{ type = {type}Transformer, {settings} }}"


def join(inputs, output, query, extra=""):
    wiring = f"type = CustomDataFrameAction, inputIds = [{inputs}], outputIds = [{output}]"
    steps = f"transformers = [{{ type = SQLDfsTransformer, code.{output} = {json.dumps(query)} }}]"
    return f"actions.to-{output} {{\n {wiring}\n {steps}\n {extra}\n}}\n"


def python_step(workspace, extra=""):
    """Its module fails as it is imported."""
    workspace.write("feeds/never.py", "raise SystemExit('it ran')\ndef change(df):\n    return df\n")
    return f"{{\n type = PythonDfTransformer, className = never.change\n {extra}\n}}"


def lint(workspace, *pieces):
    """Each finding has `typed`, the text at its position."""
    if pieces:
        workspace.config("".join(pieces))
    outcome = workspace.sdl("lint", "--format", "json")
    findings = json.loads(outcome.stdout)
    assert outcome.status == (2 if findings else 0)
    for found in findings:
        line = (workspace.root / found["file"]).read_text().split("\n")[found["line"] - 1]
        found["typed"] = line[found["column"] - 1 : found["endColumn"] - 1]
    return findings
