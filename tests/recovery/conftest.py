from contextlib import contextmanager

import pytest

KINDS = {
    "folder": "type = ParquetFileDataObject, path = {id}",
    "delta": "type = DeltaLakeTableDataObject, path = {id}, table {{ name = {id}, primaryKey = [id] }}",
    "iceberg": "type = IcebergTableDataObject, path = {id}, table {{ name = {id}, primaryKey = [id] }}",
    "hive": "type = HiveTableDataObject, path = {id}, table {{ name = {id}, primaryKey = [id] }}",
    "csv": "type = CsvFileDataObject, path = {id}",
    "db": "type = JdbcTableDataObject, connectionId = db, table.name = {id}",
}


class Lake:
    """A source `src` with the column `id`, and targets that are given as `kind[, setting]`."""

    def __init__(self, workspace, monkeypatch):
        self.workspace, self._monkeypatch = workspace, monkeypatch
        self.deliver(1)

    def deliver(self, *ids):
        self.workspace.write("src/1.csv", "id\n" + "".join(f"{id}\n" for id in ids))

    def config(self, *blocks, **targets):
        lines = ['dataObjects.src { type = CsvFileDataObject, path = src, schema = "id int" }']
        for id, target in targets.items():
            kind, _, settings = target.partition(",")
            lines.append(f"dataObjects.{id} {{ {KINDS[kind].format(id=id)}\n {settings} }}")
        self.workspace.config("\n".join(["global.retry.delay = 1ms", *lines, *blocks]))

    @staticmethod
    def copy(source, target, more="", sql=None):
        """The action is named after its target."""
        step = f'transformers = [{{ type = SQLDfTransformer, code = "{sql}" }}]' if sql else ""
        return f"actions.to-{target} {{ type = CopyAction, inputId = {source}, outputId = {target}\n {more}\n {step} }}"

    def ids(self, id):
        return [row[0] for row in self.workspace.rows(id)]

    @contextmanager
    def failing(self, owner, method, error, after=False, skip=0, times=1):
        """The method raises the error, in place of its work or after it, once `skip` calls have passed."""
        original, calls = getattr(owner, method), []

        def replacement(*arguments, **options):
            calls.append(method)
            is_due = skip < len(calls) <= skip + times
            result = None if is_due and not after else original(*arguments, **options)
            if is_due:
                raise error
            return result

        with self._monkeypatch.context() as patch:
            patch.setattr(owner, method, replacement)
            yield
        assert len(calls) > skip

    def leftovers(self):
        signs = ("stage-", "prepared", "pending", "decisions/")
        return [name for name in self.workspace.snapshot() if any(sign in name for sign in signs)]


@pytest.fixture
def lake(workspace, monkeypatch):
    return Lake(workspace, monkeypatch)
