"""Object stores and the other formats, with executors doing the reading and writing."""

from itertools import pairwise


def test_files_and_a_table_in_an_object_store(copy, aws, bucket, on_spark):
    options = (
        f'"fs.s3a.endpoint" = "{aws.endpoint}", "fs.s3a.access.key" = testing, "fs.s3a.secret.key" = testing'
    )
    copy.workspace.config(f"""
        global.sparkOptions {{ {options.replace('"fs.', '"spark.hadoop.fs.')} }}
        global.spark.stagingPath = "s3://{bucket}/staging"
        dataObjects.src {{ type = CsvFileDataObject, path = src }}
        dataObjects.raw {{ type = JsonFileDataObject, path = "s3://{bucket}/raw", partitions = [name] }}
        dataObjects.t {{ type = DeltaLakeTableDataObject, path = "s3://{bucket}/t", table {{ name = t, primaryKey = [id] }} }}
        actions.land {{ type = CopyAction, inputId = src, outputId = raw }}
        actions.keep {{ type = DeduplicateAction, inputId = raw, outputId = t }}
    """)
    copy.workspace.run()
    assert [row[:2] for row in copy.workspace.rows("t")] == [("1", "a"), ("2", "b"), ("3", "c")]
    assert not aws.client("s3").list_objects_v2(Bucket=bucket, Prefix="staging/")["KeyCount"]


def test_the_other_formats(copy, on_spark):
    kinds = ["src", "Avro", "Excel", "Xml"]
    steps = (
        f"dataObjects.{kind} {{ type = {kind}FileDataObject, path = {kind} }}\n"
        f"actions.to{kind} {{ type = CopyAction, inputId = {before}, outputId = {kind} }}\n"
        for before, kind in pairwise(kinds)
    )
    copy.define(more=f"{''.join(steps)}actions.load.inputId = Xml")
    copy.workspace.run()
    assert copy.rows() == [(1, "a"), (2, "b"), (3, "c")]
