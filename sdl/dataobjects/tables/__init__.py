"""Tables made of Parquet files: one logic for reads and writes, and a store for each format."""
