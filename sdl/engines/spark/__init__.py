"""The engine on Apache Spark. Only `settings` may be imported where pyspark is not installed."""
