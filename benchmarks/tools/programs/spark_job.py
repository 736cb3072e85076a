"""Runs the steps of job.json on Spark."""

import json
from pathlib import Path

from pyspark.sql import SparkSession

job = json.loads(Path("job.json").read_text())
spark = SparkSession.builder.getOrCreate()
spark.sparkContext.setLogLevel("WARN")
for name, path, csv_schema in job["sources"]:
    frame = spark.read.csv(path, csv_schema, header=True) if csv_schema else spark.read.parquet(path)
    frame.createTempView(name)
for name, sql in job["steps"]:
    frame = spark.sql(sql)
    frame.write.parquet(f"out/{name}")
    spark.read.schema(frame.schema).parquet(f"out/{name}").createTempView(name)
spark.stop()
