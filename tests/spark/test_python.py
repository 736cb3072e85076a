"""PySpark scripts, and Python functions on the executors."""

import os
import traceback

import pytest

from sdl.columns.redaction import redacted
from sdl.config import masking
from sdl.config.model import Text
from sdl.config.user_code import PythonObject
from sdl.engines.spark.failures import explained, sent_to_driver
from sdl.engines.streams import DataError
from sdl.errors import SdlError
from sdl.run.tries import is_transient
from sdl.transformers.python import shipping

MANY_TASKS = (
    'global.sparkOptions { "spark.sql.files.maxPartitionBytes" = 4k, "spark.sql.files.openCostInBytes" = 4k }'
)


def script(code, more=""):
    return f'{{ type = PythonCodeDfTransformer, code = """{code}"""\n{more} }}'


def test_scripts_of_one_and_of_several_frames(copy, on_spark):
    copy.workspace.write(
        "feeds/both.py",
        """
        inputDfs["out"].createOrReplaceTempView("loaded")
        total = session.sql("select sum(n) as total from loaded")
        setOutputDfs({"joined": inputDfs["src"].where("id = 1").crossJoin(total)})
        """,
    )
    code = """
        |from pyspark.sql.functions import col, lit
        |assert isinstance(inputDf, DataFrame)
        |setOutputDf(inputDf.select((col("id") * int(options["by"])).alias("n"), lit(dataObjectId)))"""
    copy.define(
        script(code, "options.by = 10"),
        more="""
        dataObjects.joined { type = ParquetFileDataObject, path = joined }
        actions.join { type = CustomDataFrameAction, inputIds = [src, out], outputIds = [joined]
          transformers = [{ type = PythonCodeDfsTransformer, file = both.py }] }""",
    )
    copy.workspace.run()
    assert copy.rows() == [(10, "src"), (20, "src"), (30, "src")]
    assert copy.workspace.rows("joined") == [(1, "a", 60)]


@pytest.mark.parametrize(
    ("code", "told"),
    [
        ("x = 1", "end it with a call of setOutputDf"),
        ("setOutputDf([])", "setOutputDf was given a builtins.list"),
        ("x = 1\nx / 0", "app.conf:6:1: error: (Action~load) the script failed: ZeroDivisionError"),
        ("setOutputDf(inputDf.select('nam'))", "[UNRESOLVED_COLUMN"),
        ("sc.range(1)", "Spark Connect has no Spark context"),
    ],
)
def test_mistakes_in_a_script_show_in_init(copy, on_spark, code, told):
    copy.define(script(code))
    assert told in copy.workspace.run(status=3)


def test_batches_are_transformed_on_the_executors_and_their_types_united(copy, on_spark):
    copy.workspace.write("src/rows.csv", "id,name\n" + "".join(f"{n},{'x' * 100}\n" for n in range(100)))
    copy.workspace.write("feeds/helper.py", "import os\nprocess = os.getpid")
    copy.workspace.write(
        "feeds/steps.py",
        """
        import pyarrow as pa
        from helper import process

        def tag(batch: pa.RecordBatch):
            ids = batch["id"].to_pylist()
            late = [n / 2 if min(ids) > 50 else None for n in ids]
            return pa.table({"id": ids, "late": late, "process": [process()] * len(ids)})
        """,
    )
    copy.define("{ type = PythonDfTransformer, className = steps.tag }", more=MANY_TASKS)
    copy.workspace.run()
    ids, late, processes = zip(*copy.rows(), strict=True)
    assert ids == tuple(range(100)) and (late[0], late[99]) == (None, 49.5)
    assert os.getpid() not in processes


def test_code_runs_where_its_project_is_not(tmp_path):
    for version in (1, 2):
        sources = {"shipped/__init__.py": b"", "shipped/steps.py": b"from aside import answer"}
        parcel = shipping.Parcel(
            "shipped.steps.answer", tmp_path / "gone", {**sources, "aside.py": b"answer = %d" % version}
        )
        source = shipping.unpack(parcel)
        assert source.load() == version
    (source.project_folder / "unused.py").touch()
    assert shipping.pack(PythonObject(Text(parcel.name), source.project_folder)).sources == parcel.sources


def sent(error):
    """As the driver gets it, through the text of Spark's own exception."""
    with pytest.raises(RuntimeError) as caught, sent_to_driver():
        raise error
    return explained(Exception(f"Traceback\nRuntimeError: {caught.value}"), "local")


def test_an_executors_error_holds_no_password_for_spark_to_log():
    masking.remember(password := "open-sesame")
    with pytest.raises(RuntimeError) as caught, sent_to_driver():
        raise SdlError(f"refused {password}") from ValueError(f"bad {password}")
    logged = "".join(traceback.format_exception(caught.value))
    assert "ValueError: bad ***" in logged and password not in logged


def test_an_executors_error_is_retried_and_masked_like_one_of_the_driver():
    class Declined(Exception):
        pass

    def failure_of(cause):
        failure = SdlError(f"f failed: {type(cause).__name__}: {cause}")
        failure.__cause__ = cause
        return failure

    assert is_transient(sent(failure_of(ConnectionResetError("gone")))) and is_transient(sent(TimeoutError()))
    assert not is_transient(sent(failure_of(BrokenPipeError())))
    for error in (failure_of(Declined("alice")), DataError("a.csv", 12, '"alice" is no int')):
        masked = redacted(sent(error), lambda _: False).message
        assert masked == redacted(error, lambda _: False).message and "alice" not in masked
